//! Tells whether a file that is read little by little still has the bytes that it had.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use crate::data::NamedFile;
use crate::{Context, Elf, Error, ErrorKind, Result};

/// The state of a file when it was opened. It does not keep the file open.
///
/// Check it *after* reading: if it passes, all that was read came from that one state.
#[derive(Clone, Debug)]
pub struct Watch {
    file: Weak<NamedFile>,
    path: PathBuf,
    opened: Metadata,
    is_cut_short: Arc<AtomicBool>,
    /// The offset and the bytes of the note with the build ID.
    id_note: Option<(u64, Vec<u8>)>,
}

impl Watch {
    /// `None` if `elf` is in memory, or was unpacked to a temporary file, where nothing changes it.
    pub fn of(elf: &Elf) -> Option<Self> {
        const LONGEST_NOTE: u64 = 128;
        let (named, _) = elf.original().location()?;
        let input = elf.input().filter(|input| std::ptr::eq(input.file(), &named.file))?;
        let id_note = || {
            let (_, section) = elf.section_by_name(".note.gnu.build-id")?;
            let note = section.content.stored()?.prefix(LONGEST_NOTE);
            Some((note.location()?.1, note.read().ok()?.into_owned()))
        };
        Some(Self {
            file: Arc::downgrade(named),
            path: named.path.clone(),
            opened: input.metadata().clone(),
            is_cut_short: named.is_cut_short.clone(),
            id_note: id_note(),
        })
    }

    /// Fails if the file has been truncated or written to. To delete, rename or replace it does no
    /// harm, as what is open stays as it was.
    pub fn check(&self) -> Result<()> {
        if self.is_cut_short.load(Ordering::SeqCst) || self.is_overwritten() {
            return Err(Error::from(ErrorKind::Changed).in_file(&self.path));
        }
        Ok(())
    }

    fn is_overwritten(&self) -> bool {
        let named = self.file.upgrade();
        let now = named.as_ref().map_or_else(|| fs::metadata(&self.path), |it| it.file.metadata());
        let Ok(now) = now else { return false };
        if named.is_none() && inode(&now) != inode(&self.opened) {
            return false;
        }
        let content = |of: &Metadata| (of.len(), of.mtime(), of.mtime_nsec());
        let status = |of: &Metadata| (of.ctime(), of.ctime_nsec());
        if content(&now) != content(&self.opened) {
            return true;
        }
        if status(&now) == status(&self.opened) {
            return false;
        }
        // `cp -p` of one reproducible build over another can leave size and date as they were.
        match named.zip(self.id_note.as_ref()) {
            Some((named, (offset, note))) => {
                let mut bytes = vec![0; note.len()];
                named.file.read_exact_at(&mut bytes, *offset).is_err() || bytes != *note
            }
            None => !self.explains_new_status(&now),
        }
    }

    /// Whether the file has been renamed or linked, or has a new mode or owner.
    fn explains_new_status(&self, now: &Metadata) -> bool {
        let attributes = |of: &Metadata| (of.nlink(), of.mode(), of.uid(), of.gid());
        attributes(now) != attributes(&self.opened)
            || !fs::metadata(&self.path).is_ok_and(|at_path| inode(&at_path) == inode(now))
    }
}

fn inode(of: &Metadata) -> (u64, u64) {
    (of.dev(), of.ino())
}
