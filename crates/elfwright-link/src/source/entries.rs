//! Reads a tar that may be damaged or hostile. Names must be plain, and links must stay within.

use std::cell::Cell;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

use crate::{Error, Result};

const MAX_ENTRIES: usize = 1 << 20;
/// For an entry's header with its long names, which `tar` holds in memory; and for what follows the end.
const MAX_BETWEEN_FILES: u64 = 1 << 20;

const END_BLOCK: u64 = 512;

/// The most bytes that one link may unpack to.
#[derive(Clone, Copy, Debug)]
pub struct SizeLimit(pub u64);

impl Default for SizeLimit {
    fn default() -> Self {
        Self(64 << 30)
    }
}

pub(super) enum TarMember<'a> {
    Folder,
    File(u64, &'a mut dyn Read),
    Symlink(PathBuf),
    HardLink(PathBuf),
}

/// Stops reading when an allowance runs out.
struct Rationed<'a, R> {
    source: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let left = self.left.get().checked_sub(count as u64);
        self.left
            .set(left.ok_or_else(|| io::Error::other("there is over 1 MiB between two files"))?);
        Ok(count)
    }
}

/// Gives `visit` each entry, by its path within the top folder, until it returns false.
pub(super) fn walk(
    tar: impl Read,
    source: &Path,
    limit: SizeLimit,
    mut visit: impl FnMut(&Path, TarMember) -> Result<bool>,
) -> Result<()> {
    let damaged = |cause: io::Error| Error::damaged(source, cause);
    let left = Cell::new(MAX_BETWEEN_FILES);
    let mut archive = tar::Archive::new(Rationed { source: tar, left: &left });
    let (mut total, mut top) = (0u64, None);
    for (index, entry) in archive.entries().map_err(damaged)?.enumerate() {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        let refuse = |why: &str| Error::damaged(source, format_args!("{} {why}", name.display()));
        let path = within_top(&name).ok_or_else(|| refuse("leads out of the folder"))?;
        let size = entry.size();
        total = total.saturating_add(size);
        check_size(total, limit, source)?;
        if index == MAX_ENTRIES {
            return Err(Error::TooLarge(
                source.to_owned(),
                format!("it has over {MAX_ENTRIES} entries"),
            ));
        }
        left.set(size.saturating_add(MAX_BETWEEN_FILES));
        let target = entry.link_name().map_err(damaged)?.unwrap_or_default().into_owned();
        let kind = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => TarMember::Folder,
            _ if path.as_os_str().is_empty() => return Err(refuse("is not in a top folder")),
            EntryType::Regular => TarMember::File(size, &mut entry),
            EntryType::Symlink if stays_within(&path, &target) => TarMember::Symlink(target),
            EntryType::Symlink => return Err(refuse("is a symlink that leads out of the folder")),
            EntryType::Link => TarMember::HardLink(
                within_top(&target).ok_or_else(|| refuse("leads out of the folder"))?,
            ),
            _ => return Err(refuse("is not a file, a folder or a link")),
        };
        // The files of two links would be mixed.
        if let Some(own_top) = name.iter().find(|part| *part != ".")
            && !matches!(kind, TarMember::Folder)
            && top.get_or_insert_with(|| own_top.to_owned()) != own_top
        {
            return Err(refuse("is in a second top folder; an archive holds one link"));
        }
        if !visit(&path, kind)? {
            return Ok(());
        }
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        left.set(MAX_BETWEEN_FILES);
    }
    // `tar` takes a cut between entries for the end. Reading on also checks the last checksum.
    match io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)? {
        ..END_BLOCK => Err(Error::damaged(source, "it is cut short")),
        _ => Ok(()),
    }
}

pub(super) fn check_size(size: u64, limit: SizeLimit, source: &Path) -> Result<()> {
    if size <= limit.0 {
        return Ok(());
    }
    let why = format!("it unpacks to over {} bytes; see --max-size", limit.0);
    Err(Error::TooLarge(source.to_owned(), why))
}

fn within_top(name: &Path) -> Option<PathBuf> {
    let parts = name.components().filter(|part| *part != Component::CurDir);
    parts.clone().all(|part| matches!(part, Component::Normal(_))).then(|| parts.skip(1).collect())
}

/// A target may only go up and then down, so that it stays within even through other such links.
fn stays_within(link: &Path, target: &Path) -> bool {
    let parts = target.components().filter(|part| *part != Component::CurDir);
    let up = parts.clone().take_while(|part| *part == Component::ParentDir).count();
    up < link.iter().count() && parts.skip(up).all(|part| matches!(part, Component::Normal(_)))
}
