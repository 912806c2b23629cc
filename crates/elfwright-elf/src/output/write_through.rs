//! Writing into an existing inode, so that all its hard links see the new bytes.
//!
//! This is the one way of writing that no file system makes atomic. To make up for that, the
//! finished file is first put on disk under a spare name, which it keeps until the copy is on disk
//! too.

use std::fs::{self, OpenOptions};

use rustix::fs::FallocateFlags;
use rustix::io::Errno;

use super::{Output, attributes};
use crate::data::NamedFile;
use crate::error::IoContext;
use crate::plan::Sink;
use crate::staged::folder_of;
use crate::{Context, Durability, Error, Input, Printable, Result, StagedFile};

impl Output {
    /// Has the commit copy the bytes into `input`, and not replace it. The inode keeps its owner,
    /// mode and extended attributes. An input with hard links must be [locked](Input::open_locked).
    pub fn write_through(&mut self, input: &Input) {
        self.through = Some(input.clone());
    }

    /// `staged` is on disk already.
    pub(super) fn copy_into(&self, input: &Input, staged: StagedFile) -> Result<()> {
        let path = self.target.path();
        let file = OpenOptions::new().write(true).open(path).cannot("open for writing", path)?;
        let inode = NamedFile::new(file, path.to_owned());
        let saved = attributes::Volatile::read(input).in_file(path)?;

        let spare = input.spare_path();
        if !staged.take_free_name(&spare)? {
            input.check_not_half_written()?;
            return Err(Errno::EXIST).cannot("create", &spare);
        }
        let old_len = input.metadata().len();
        let is_ready = Durability::Synced
            .sync_folder(folder_of(&spare))
            .and_then(|()| self.claim_space(&inode, old_len));
        if let Err(error) = is_ready {
            // The old bytes are whole, so the spare is of no use.
            let _ = saved.restore(&inode.file);
            let _ = fs::remove_file(&spare);
            return Err(error);
        }

        self.overwrite(&inode, old_len, saved).map_err(|error| {
            Error::refused(format!("{error}; the complete result is {}", Printable::path(&spare)))
        })?;
        fs::remove_file(&spare).cannot("remove", &spare)?;
        // If the spare came back after a power cut, the next run would take the file for damaged.
        Durability::Synced.sync_folder(folder_of(&spare))
    }

    /// Makes a full disk show while the old bytes are whole. This writes what goes behind them.
    fn claim_space(&self, inode: &NamedFile, old_len: u64) -> Result<()> {
        match rustix::fs::fallocate(&inode.file, FallocateFlags::KEEP_SIZE, 0, self.len.max(1)) {
            // NFS is among those that lack it.
            Err(Errno::OPNOTSUPP) => {}
            other => other.cannot("write", &inode.path)?,
        }
        let grown =
            inode.copy_at(old_len, &self.data().skip(old_len)).and_then(|()| inode.finish());
        grown.inspect_err(|_| drop(inode.set_len(old_len)))
    }

    fn overwrite(
        &self,
        inode: &NamedFile,
        old_len: u64,
        saved: attributes::Volatile,
    ) -> Result<()> {
        inode.copy_at(0, &self.data().prefix(old_len))?;
        inode.set_len(self.len)?;
        attributes::drop_signatures(&inode.file);
        saved.restore(&inode.file).in_file(&inode.path)?;
        if let Some(times) = self.times {
            inode.file.set_times(times).cannot("set the dates", &inode.path)?;
        }
        inode.file.sync_all().cannot("write", &inode.path)
    }
}
