//! Writes a link's files into a folder.
//!
//! Nothing can be written outside it: names are plain, no file is opened that exists, and symlinks
//! are made last.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use elfwright_elf::signals;
use foldhash::HashSet;

use super::Link;
use super::entries::{SizeLimit, TarMember, check_size, walk};
use super::write_behind::with_writers;
use crate::access::Access;
use crate::error::IoContext;
use crate::format::manifest::Manifest;
use crate::paths::{folder_of, unrooted};
use crate::{Error, Result};

impl Link {
    /// Walks the whole of its `tar`, and makes sure that it has each file that the manifest lists.
    pub(super) fn read_all(
        &self,
        tar: impl io::Read,
        manifest: &Manifest,
        limit: SizeLimit,
        mut visit: impl FnMut(&Path, TarMember) -> Result<()>,
    ) -> Result<()> {
        check_size(manifest.input_size(), limit, &self.source)?;
        // A case may have been cut down by hand.
        let is_whole = self.folder().is_none() && manifest.before_edits.is_none();
        let listed = manifest.files.iter().filter(|_| is_whole);
        let mut awaited: HashSet<_> = listed.map(|file| unrooted(&file.path)).collect();
        walk(tar, &self.source, limit, |path, entry| {
            signals::check()?;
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

    /// `target` is empty, and no one else's to write to.
    pub(crate) fn unpack(
        &self,
        manifest: &Manifest,
        target: &Path,
        limit: SizeLimit,
        access: Access,
    ) -> Result<()> {
        let mode = access.limit(0o666);
        let (mut folders, mut symlinks) = (HashSet::default(), Vec::new());
        let unreadable = |cause: io::Error| match cause.kind() {
            io::ErrorKind::UnexpectedEof => Error::damaged(&self.source, "it is cut short"),
            _ => Error::damaged(&self.source, cause),
        };
        with_writers(|writers| {
            self.read_all(self.tar(manifest, access)?, manifest, limit, |name, entry| {
                let path = target.join(name);
                let folder =
                    if matches!(entry, TarMember::Folder) { &path } else { folder_of(&path) };
                if folders.insert(folder.to_owned()) {
                    fs::create_dir_all(folder).cannot("create the folder", folder)?;
                }
                match entry {
                    TarMember::Folder => {}
                    TarMember::Symlink(to) => symlinks.push((path, to)),
                    TarMember::HardLink(to) => {
                        fs::hard_link(target.join(to), &path).cannot("link", &path)?
                    }
                    // Another tool may list a file each time it opens it.
                    TarMember::File(..) if !self.is_ours && path.is_file() => {}
                    TarMember::File(size, content) => {
                        writers.create(path, mode, size, |block| {
                            signals::check()?;
                            content.read_exact(block).map_err(unreadable)
                        })?
                    }
                }
                Ok(())
            })
        })?;
        // All their folders exist by now, so none can stand in for a folder that another is in.
        symlinks.iter().try_for_each(|(path, to)| symlink(to, path).cannot("link", path))
    }
}
