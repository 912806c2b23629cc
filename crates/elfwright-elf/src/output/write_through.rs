//! Writing into an existing inode, so that all its hard links see the new bytes.
//!
//! This is the one way of writing that is not atomic. To make up for that, the finished file gets
//! a name of its own first, and keeps it if the copy does not complete.

use std::fs::{self, OpenOptions};
use std::path::Path;

use rustix::fs::FallocateFlags;
use rustix::io::Errno;

use super::{Output, attributes};
use crate::data::NamedFile;
use crate::error::IoContext;
use crate::plan::Sink;
use crate::{Context, Error, Input, Result};

impl Input {
    /// Waits until no other elfwright is writing through to this inode, and keeps others from
    /// doing so until the result is dropped. The result has the file's state as it is then.
    pub fn locked(self) -> Result<Self> {
        self.file().lock().cannot("lock", self.path())?;
        self.refreshed()
    }
}

impl Output {
    /// Has the commit copy the bytes into `input`, which is [`locked`](Input::locked), and not
    /// replace it. The inode keeps its owner, mode and extended attributes.
    pub fn write_through(&mut self, input: &Input) {
        self.through = Some(input.clone());
    }

    pub(super) fn copy_into(mut self, input: &Input) -> Result<()> {
        let path = self.target.path().to_owned();
        let file = OpenOptions::new().write(true).open(&path).cannot("open for writing", &path)?;
        let saved = attributes::Volatile::read(input).in_file(&path)?;
        // A full disk must show now, while the old bytes are whole.
        match rustix::fs::fallocate(&file, FallocateFlags::KEEP_SIZE, 0, self.len.max(1)) {
            Err(Errno::OPNOTSUPP) => {}
            other => other.cannot("write", &path)?,
        }

        let spare = path.with_added_extension("elfwright-new");
        let temp = self.temp.take().expect("an input is not a stream");
        temp.publish(&self.staged.file, &spare).cannot("create", &spare)?;
        let sink = NamedFile { file, path };
        sink.copy_at(0, &self.data())
            .and_then(|()| sink.set_len(self.len))
            .map_err(|error| interrupted(error, &spare))?;
        fs::remove_file(&spare).cannot("remove", &spare)?;
        saved.restore(&sink.file).in_file(&sink.path)?;
        self.times
            .map_or(Ok(()), |times| sink.file.set_times(times))
            .cannot("set the dates", &sink.path)
    }
}

fn interrupted(error: Error, spare: &Path) -> Error {
    Error::refused(format!("{error}; the complete result is {}", crate::Printable::path(spare)))
}
