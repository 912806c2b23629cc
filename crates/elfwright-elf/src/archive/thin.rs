//! Thin archives: the members that one names, and the same archive with other names.
//!
//! After the magic come an index of symbols and a table of names, each with its data, and then one
//! bare header for each member. `object` can read these, but not say where anything is.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem;

const MAGIC_SIZE: usize = 8;
const HEADER_SIZE: usize = 60;
const NAME: Range<usize> = 0..16;
const SIZE: Range<usize> = 48..58;
const END_OF_NAME: &[u8] = b"/\n";

/// An archive that only names its members, which are files of their own.
#[derive(Debug)]
pub struct ThinArchive<'a> {
    bytes: &'a [u8],
    /// Where the symbol index is, and the width of its numbers.
    index: Option<(Range<usize>, usize)>,
    names: Range<usize>,
    /// The place of each member's header, and its name.
    members: Vec<(usize, &'a Path)>,
}

impl<'a> ThinArchive<'a> {
    /// `None` if it is damaged. `bytes` must start as a [`FileKind::ThinArchive`](crate::FileKind).
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut archive = Self { bytes, index: None, names: 0..0, members: Vec::new() };
        let mut at = MAGIC_SIZE;
        while at < bytes.len() {
            let header = bytes.get(at..at + HEADER_SIZE)?;
            let data = at + HEADER_SIZE..(at + HEADER_SIZE).checked_add(number(&header[SIZE])?)?;
            let is_table = archive.members.is_empty() && archive.names.is_empty();
            match header[NAME].trim_ascii_end() {
                b"/" if is_table => archive.index = Some((data.clone(), 4)),
                b"/SYM64/" if is_table => archive.index = Some((data.clone(), 8)),
                b"//" if is_table => archive.names = data.clone(),
                field => {
                    let names = bytes.get(archive.names.clone())?;
                    let name = names.get(number(field.strip_prefix(b"/")?)?..)?;
                    let name = &name[..memmem::find(name, END_OF_NAME)?];
                    archive.members.push((at, Path::new(OsStr::from_bytes(name))));
                    at += HEADER_SIZE;
                    continue;
                }
            }
            bytes.get(data.clone())?;
            at = data.end.next_multiple_of(2);
        }
        Some(archive)
    }

    /// The path of each member, which is absolute or starts from the folder of the archive.
    pub fn members(&self) -> impl Iterator<Item = &'a Path> {
        self.members.iter().map(|&(_, name)| name)
    }

    /// The same archive with other paths for some members. `None` if they do not fit the format.
    pub fn renamed(&self, new_names: &BTreeMap<&Path, PathBuf>) -> Option<Vec<u8>> {
        let (mut names, mut headers) = (Vec::new(), Vec::new());
        for &(at, name) in &self.members {
            let header = &self.bytes[at..at + HEADER_SIZE];
            // A member of a nested archive is `/NAME:OFFSET`.
            let nested = str::from_utf8(&header[NAME])
                .ok()?
                .trim_start_matches(|c: char| c == '/' || c.is_ascii_digit());
            let field = format!("/{}{}", names.len(), nested.trim_end_matches([' ', '/']));
            headers.extend(padded(&field, NAME.len())?);
            headers.extend(&header[NAME.end..]);
            let name = new_names.get(name).map_or(name, PathBuf::as_path);
            names.extend(name.as_os_str().as_bytes());
            names.extend(END_OF_NAME);
        }
        names.resize(names.len().next_multiple_of(2), b'\n');

        let mut bytes = self.bytes[..self.names.start].to_vec();
        let size_field = &mut bytes[self.names.start.checked_sub(HEADER_SIZE)?..][SIZE];
        size_field.copy_from_slice(&padded(&names.len().to_string(), SIZE.len())?);
        // The index is a count, then the offset of a header for each symbol. All those have moved.
        if let Some((index, width)) = self.index.clone() {
            let shift =
                (names.len() as u64).wrapping_sub(self.names.len().next_multiple_of(2) as u64);
            let big_endian =
                |field: &[u8]| field.iter().fold(0, |sum: u64, &byte| sum << 8 | u64::from(byte));
            let mut fields = bytes.get_mut(index)?.chunks_exact_mut(width);
            let count = big_endian(fields.next()?);
            for field in fields.take(count.try_into().ok()?) {
                let moved = big_endian(field).wrapping_add(shift).to_be_bytes();
                field.copy_from_slice(&moved[8 - width..]);
            }
        }
        Some([bytes, names, headers].concat())
    }
}

/// The decimal number that a field starts with.
fn number(field: &[u8]) -> Option<usize> {
    let digits = field.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&field[..digits]).ok()?.parse().ok()
}

fn padded(text: &str, width: usize) -> Option<Vec<u8>> {
    (text.len() <= width).then(|| format!("{text:width$}").into_bytes())
}
