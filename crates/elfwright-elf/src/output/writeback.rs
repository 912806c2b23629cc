//! Keeps the disk busy while the cores compress, so that the final sync has little to wait for.

use std::ops::Range;
use std::os::fd::AsRawFd;

use crate::data::NamedFile;
use crate::plan::Sink;
use crate::{Data, Result};

/// Smaller writes are not worth a request of their own.
const FROM: u64 = 256 << 10;

/// A file whose large writes start on their way to the disk at once.
pub(super) struct EarlyWriteback<'a>(pub(super) &'a NamedFile);

impl EarlyWriteback<'_> {
    #[expect(unsafe_code, reason = "rustix does not wrap sync_file_range")]
    fn start(&self, offset: u64, len: u64) {
        if len >= FROM {
            // SAFETY: the call takes no pointers. It is only a hint: the sync reports any failure.
            unsafe {
                libc::sync_file_range(
                    self.0.file.as_raw_fd(),
                    offset as _,
                    len as _,
                    libc::SYNC_FILE_RANGE_WRITE,
                );
            }
        }
    }
}

impl Sink for EarlyWriteback<'_> {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.0.write_at(offset, bytes).inspect(|()| self.start(offset, bytes.len() as u64))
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
