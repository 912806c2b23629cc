//! Gets a file's bytes to the disk before its name, at the least cost.
//!
//! A file system may record a rename long before it writes the bytes of the file. After a power cut
//! the name then leads to zeros, and the old file is gone. `fsync` before the rename prevents that
//! anywhere, but it also commits the journal and flushes the drive's cache, which is most of its
//! cost. A replacement needs neither to have happened, only to happen in the right order:
//!
//! 1. We wait until the drive has accepted the bytes. By then ext4 and XFS have put the file's size
//!    and extents in their journal.
//! 2. The rename goes into the same journal, behind them.
//! 3. Whenever the journal is committed, the drive's cache is flushed first.
//!
//! So no rename survives without its bytes, or without the names that were given before it. Every
//! other file system gets `fsync`.

use std::ffi::c_uint;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use libc::{SYNC_FILE_RANGE_WAIT_AFTER, SYNC_FILE_RANGE_WAIT_BEFORE, SYNC_FILE_RANGE_WRITE};
use rustix::fs::{major, minor};

use crate::data::NamedFile;
use crate::plan::Sink;
use crate::{Data, Result};

/// As a length, this reaches the end of the file.
const TO_THE_END: u64 = 0;

/// A journal that keeps that order, by the device of its file system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Journal(u64);

impl Journal {
    pub(crate) fn of(file: &File) -> Option<Self> {
        let kind = i128::from(rustix::fs::fstatfs(file).ok()?.f_type);
        let device = file.metadata().ok()?.dev();
        let keeps_order = kind == i128::from(libc::XFS_SUPER_MAGIC)
            || (kind == i128::from(libc::EXT4_SUPER_MAGIC) && has_internal_journal(device)?);
        keeps_order.then_some(Self(device))
    }
}

/// ext4 may have no journal, or one on another drive, whose flush does nothing for this one.
fn has_internal_journal(device: u64) -> Option<bool> {
    const JOURNAL_INODE: u32 = 8;
    let in_sysfs =
        fs::read_link(format!("/sys/dev/block/{}:{}", major(device), minor(device))).ok()?;
    let name = in_sysfs.file_name()?.to_str()?;
    Some(Path::new(&format!("/proc/fs/jbd2/{name}-{JOURNAL_INODE}")).exists())
}

/// Sends the bytes on their way. This is only a hint: the wait that follows reports any failure.
pub(super) fn start(file: &File) {
    let _ = sync_file_range(file, 0, TO_THE_END, SYNC_FILE_RANGE_WRITE);
}

/// Returns once a new name in its [`Journal`] cannot reach the disk without the content of `file`.
pub(super) fn wait_for_writes(file: &File) -> io::Result<()> {
    const WRITE_AND_WAIT: c_uint =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    match sync_file_range(file, 0, TO_THE_END, WRITE_AND_WAIT) {
        // Some sandboxes lack the call.
        Err(cause) if matches!(cause.raw_os_error(), Some(libc::ENOSYS | libc::EPERM)) => {
            file.sync_all()
        }
        other => other,
    }
}

#[expect(unsafe_code, reason = "rustix does not wrap sync_file_range")]
fn sync_file_range(file: &File, offset: u64, len: u64, flags: c_uint) -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    match unsafe { libc::sync_file_range(file.as_raw_fd(), offset as _, len as _, flags) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A file whose large writes start on their way to the disk at once. That keeps the disk busy while
/// the cores work, and leaves little to wait for at the end.
pub(super) struct EarlyWriteback<'a>(pub(super) &'a NamedFile);

impl EarlyWriteback<'_> {
    /// Smaller writes are not worth a request of their own.
    const FROM: u64 = 256 << 10;

    fn start(&self, offset: u64, len: u64) {
        if len >= Self::FROM {
            // This is only a hint. The wait at the end reports any failure.
            let _ = sync_file_range(&self.0.file, offset, len, SYNC_FILE_RANGE_WRITE);
        }
    }
}

impl Sink for EarlyWriteback<'_> {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.0.write_at(offset, bytes).inspect(|()| self.start(offset, bytes.len() as u64))
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }

    fn reserve(&self, range: Range<u64>) {
        self.0.reserve(range);
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.0.set_len(len)
    }

    fn copy_at(&self, offset: u64, data: &Data) -> Result<()> {
        self.0.copy_at(offset, data).inspect(|()| self.start(offset, data.len()))
    }
}
