//! A moment by the clock that dates files, which ticks slowly and may be a file server's.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};

/// Some file systems count whole seconds.
const MAX_MILLISECONDS: u32 = 1000;

/// Seconds and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(i64, i64);

impl Moment {
    /// Waits for one that no file has yet. `scratch` is touched to read the clock.
    pub(super) fn next(scratch: &File) -> io::Result<Self> {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let read = || {
            futimens(scratch, &Timestamps { last_access: now, last_modification: now })?;
            scratch.metadata().map(|file| Self::modified(&file))
        };
        let first = read()?;
        for _ in 0..MAX_MILLISECONDS {
            match read()? {
                later if later > first => return Ok(later),
                _ => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        Ok(first)
    }

    /// Whether `file` has been written since. What is unpacked or only moved keeps its old date.
    pub(super) fn precedes(self, file: &Metadata) -> bool {
        self <= Self::changed(file) && self <= Self::modified(file)
    }

    pub(super) fn modified(file: &Metadata) -> Self {
        Self(file.mtime(), file.mtime_nsec())
    }

    /// No program can set this date.
    pub(super) fn changed(file: &Metadata) -> Self {
        Self(file.ctime(), file.ctime_nsec())
    }
}
