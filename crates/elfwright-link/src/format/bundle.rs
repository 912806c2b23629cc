//! Many small inputs in one file of a recording, since creating a file costs far more than
//! compressing a small object.
//!
//! A bundle ends at an input whose digest says so, and is named after the digests in it. So links
//! that have a run of inputs in common share its bundles, and a change to one object makes one new
//! bundle. No index is needed for that.
//!
//! On disk: the number of inputs, the digest and size of each, and then all their bytes as lz4.
//! Numbers are 32 bits, little-endian.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use elfwright_elf::Data;
use foldhash::HashMap;

use super::digest::Digest;
use super::frames;
use crate::Result;
use crate::access::Access;
use crate::inputs::SMALL_FILE;

/// A link with fewer small inputs stores each by itself, so that any other link can share it.
pub(crate) const BUNDLE_FROM: usize = 64;
/// On average.
const FILES_PER_BUNDLE: u8 = 128;
const MAX_FILES: usize = 1024;

pub(crate) struct Member<'a> {
    pub(crate) digest: Digest,
    pub(crate) data: &'a Data,
}

pub(crate) struct Bundle<'a>(&'a [Member<'a>]);

impl<'a> Bundle<'a> {
    pub(crate) fn cut(members: &'a [Member<'a>]) -> Vec<Self> {
        let is_last = |member: &Member| member.digest.bytes()[0].is_multiple_of(FILES_PER_BUNDLE);
        members.split_inclusive(is_last).flat_map(|run| run.chunks(MAX_FILES)).map(Self).collect()
    }

    /// A public link must not come to depend on a file that only one user can read.
    pub(crate) fn name(&self, access: Access) -> Digest {
        Digest::of(&[self.table(), vec![access as u8]].concat())
    }

    fn table(&self) -> Vec<u8> {
        let mut table = Vec::from((self.0.len() as u32).to_le_bytes());
        for Member { digest, data } in self.0 {
            table.extend(digest.bytes());
            table.extend((data.len() as u32).to_le_bytes());
        }
        table
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let size: u64 = self.0.iter().map(|member| member.data.len()).sum();
        let mut content = Vec::with_capacity(size as usize);
        for member in self.0 {
            content.extend_from_slice(&member.data.read()?);
        }
        Ok([self.table(), frames::lz4_frame(&content)].concat())
    }
}

/// Where each input is, among the inflated bytes of its bundle.
type Table = HashMap<Digest, Range<usize>>;

/// The bundles of one link, for reading its inputs roughly in order.
#[derive(Default)]
pub(super) struct Bundles {
    paths: Vec<PathBuf>,
    holders: HashMap<Digest, usize>,
    /// The one that was read last.
    table: Table,
    content: Vec<u8>,
}

impl Bundles {
    pub(super) fn open(paths: Vec<PathBuf>) -> io::Result<Self> {
        let mut holders = HashMap::default();
        for (index, path) in paths.iter().enumerate() {
            holders.extend(read_table(path)?.0.into_keys().map(|digest| (digest, index)));
        }
        Ok(Self { paths, holders, ..Self::default() })
    }

    /// `None` if it is in no bundle.
    pub(super) fn get(&mut self, digest: Digest) -> io::Result<Option<&[u8]>> {
        if !self.table.contains_key(&digest) {
            let Some(&index) = self.holders.get(&digest) else { return Ok(None) };
            let (table, rest) = read_table(&self.paths[index])?;
            self.table = table;
            self.content.clear();
            let content = frames::inflate(Box::new(rest))?;
            content.take(MAX_FILES as u64 * SMALL_FILE + 1).read_to_end(&mut self.content)?;
        }
        let bytes = self.table.get(&digest).and_then(|range| self.content.get(range.clone()));
        let intact = bytes.filter(|bytes| Digest::of(bytes) == digest);
        intact.map(Some).ok_or_else(|| io::Error::other("a bundle does not match its table"))
    }
}

/// Also returns the rest of the file.
fn read_table(path: &Path) -> io::Result<(Table, BufReader<File>)> {
    fn read<const SIZE: usize>(file: &mut impl Read) -> io::Result<[u8; SIZE]> {
        let mut bytes = [0; SIZE];
        file.read_exact(&mut bytes).map(|()| bytes)
    }
    let mut file = BufReader::new(File::open(path)?);
    let (mut table, mut start) = (Table::default(), 0usize);
    for _ in 0..u32::from_le_bytes(read(&mut file)?) {
        let digest = Digest::from_bytes(read(&mut file)?);
        let end = start.saturating_add(u32::from_le_bytes(read(&mut file)?) as usize);
        table.insert(digest, start..end);
        start = end;
    }
    Ok((table, file))
}
