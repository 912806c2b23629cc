//! Reads a tar that may be damaged or hostile.
//!
//! Nothing can be written outside the target: names must be plain, no file is opened that exists,
//! and symlinks are made last, each pointing to somewhere within.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

use super::write_behind::with_writers;
use super::{Head, Link};
use crate::error::IoContext;
use crate::format::frames::Stream;
use crate::format::{MANIFEST, RESPONSE, VERSION};
use crate::paths::{folder_of, unrooted};
use crate::{Error, Result};

const MAX_ENTRIES: usize = 1 << 20;
/// For a manifest or a response file.
const MAX_TEXT: u64 = 256 << 20;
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

enum Entry<'a> {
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
fn walk(
    tar: impl Read,
    source: &Path,
    limit: SizeLimit,
    mut visit: impl FnMut(&Path, Entry) -> Result<bool>,
) -> Result<()> {
    let damaged = |cause: io::Error| Error::damaged(source, cause);
    let left = Cell::new(MAX_BETWEEN_FILES);
    let mut archive = tar::Archive::new(Rationed { source: tar, left: &left });
    let mut total = 0u64;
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
            EntryType::Directory => Entry::Folder,
            _ if path.as_os_str().is_empty() => return Err(refuse("is not in a top folder")),
            EntryType::Regular => Entry::File(size, &mut entry),
            EntryType::Symlink if stays_within(&path, &target) => Entry::Symlink(target),
            EntryType::Symlink => return Err(refuse("is a symlink that leads out of the folder")),
            EntryType::Link => Entry::HardLink(
                within_top(&target).ok_or_else(|| refuse("leads out of the folder"))?,
            ),
            _ => return Err(refuse("is not a file, a folder or a link")),
        };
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

fn check_size(size: u64, limit: SizeLimit, source: &Path) -> Result<()> {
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

pub(super) fn read_text(text: impl Read, source: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    text.take(MAX_TEXT + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| Error::damaged(source, cause))?;
    match bytes.len() as u64 {
        ..=MAX_TEXT => Ok(bytes),
        _ => Err(Error::TooLarge(source.to_owned(), "its description is over 256 MiB".into())),
    }
}

pub(super) fn read_head(tar: Stream, source: &Path) -> Result<Head> {
    let mut head = Head::default();
    walk(tar, source, SizeLimit::default(), |path, entry| {
        let slot = match path.to_str() {
            Some(MANIFEST) => &mut head.manifest,
            Some(RESPONSE) => &mut head.response,
            Some(VERSION) => &mut head.version,
            _ => return Ok(true),
        };
        if let Entry::File(_, text) = entry {
            *slot = Some(read_text(text, source)?);
        }
        Ok(head.manifest.is_none() && (head.response.is_none() || head.version.is_none()))
    })?;
    Ok(head)
}

impl Link {
    /// Walks the whole tar, and makes sure that it has each file that the manifest lists.
    fn read_all(
        &self,
        limit: SizeLimit,
        mut visit: impl FnMut(&Path, Entry) -> Result<()>,
    ) -> Result<()> {
        check_size(self.input_size(), limit, &self.source)?;
        // A case folder may have been cut down by hand.
        let listed = self.manifest.files.iter().filter(|_| self.folder().is_none());
        let mut awaited: HashSet<_> = listed.map(|file| unrooted(&file.path)).collect();
        walk(self.tar()?, &self.source, limit, |path, entry| {
            awaited.remove(path);
            visit(path, entry).map(|()| true)
        })?;
        match awaited.iter().min() {
            Some(path) => {
                Err(Error::damaged(&self.source, format_args!("{} is missing", path.display())))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check(&self, limit: SizeLimit) -> Result<()> {
        self.read_all(limit, |_, _| Ok(()))
    }

    /// `target` is empty, and no one else's to write to.
    pub(crate) fn unpack(&self, target: &Path, limit: SizeLimit) -> Result<()> {
        let (mut folders, mut symlinks) = (HashSet::new(), Vec::new());
        let unreadable = |cause: io::Error| match cause.kind() {
            io::ErrorKind::UnexpectedEof => Error::damaged(&self.source, "it is cut short"),
            _ => Error::damaged(&self.source, cause),
        };
        with_writers(|writers| {
            self.read_all(limit, |name, entry| {
                let path = target.join(name);
                let folder = if matches!(entry, Entry::Folder) { &path } else { folder_of(&path) };
                if folders.insert(folder.to_owned()) {
                    fs::create_dir_all(folder).cannot("create the folder", folder)?;
                }
                match entry {
                    Entry::Folder => {}
                    Entry::Symlink(to) => symlinks.push((path, to)),
                    Entry::HardLink(to) => {
                        fs::hard_link(target.join(to), &path).cannot("link", &path)?
                    }
                    // Another tool may list a file each time it opens it.
                    Entry::File(..) if !self.is_ours && path.is_file() => {}
                    Entry::File(size, content) => writers.create(path, size, |block| {
                        content.read_exact(block).map_err(unreadable)
                    })?,
                }
                Ok(())
            })
        })?;
        // All their folders exist by now, so none can stand in for a folder that another is in.
        symlinks.iter().try_for_each(|(path, to)| symlink(to, path).cannot("link", path))
    }
}
