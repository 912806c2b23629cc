//! Where a plan's bytes go.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{FallocateFlags, copy_file_range, fallocate};
use rustix::io::Errno;

use crate::data::NamedFile;
use crate::error::IoContext;
use crate::{Data, Error, Result, confirm_written};

/// An empty target that takes writes at any offset, from any thread. What is not written is zero.
pub(crate) trait Sink: Sync {
    /// Whether small writes cost no more than one large one.
    const IS_MEMORY: bool = false;

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()>;

    fn set_len(&self, len: u64) -> Result<()>;

    fn copy_at(&self, offset: u64, data: &Data) -> Result<()>;

    /// A hint that all of `range` is about to be written.
    fn reserve(&self, _range: Range<u64>) {}

    /// Fails if a write that seemed to succeed has failed since.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// It fits the L2 cache. Writes that are aligned to it fill whole large folios of the page cache,
/// which makes this copy faster than the kernel's own.
pub(super) const CHUNK: u64 = 256 << 10;
/// From this size on, one thread reads while another writes. More would only queue for the inode.
const TWO_THREADS_FROM: u64 = 6 << 20;
/// File systems share whole blocks only.
const BLOCK: u64 = 4096;

impl NamedFile {
    fn copy_through_memory(&self, offset: u64, data: &Data) -> Result<()> {
        let next = AtomicU64::new(offset / CHUNK);
        let copy = || {
            let mut buffer = vec![0; if data.in_memory().is_some() { 0 } else { CHUNK as usize }];
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let start = offset.max(index * CHUNK);
                match data.window(start - offset, (index + 1) * CHUNK - start) {
                    chunk if chunk.is_empty() => return Ok(()),
                    chunk => self.write_at(start, chunk.read_with(&mut buffer)?)?,
                }
            }
        };
        if data.len() < TWO_THREADS_FROM || data.in_memory().is_some() {
            return copy();
        }
        let (first, second) = rayon::join(copy, copy);
        first.and(second)
    }

    /// Whether `copy_file_range` could do better than copy: share blocks, or copy on a server.
    fn may_share_blocks(&self) -> bool {
        const NEVER: [i128; 2] = [libc::EXT4_SUPER_MAGIC as i128, libc::TMPFS_MAGIC as i128];
        !rustix::fs::fstatfs(&self.file).is_ok_and(|system| NEVER.contains(&system.f_type.into()))
    }

    /// Returns how much is done. The rest needs a plain copy.
    fn copy_in_kernel(&self, offset: u64, source: &NamedFile, start: u64, len: u64) -> Result<u64> {
        const MOST_PER_CALL: u64 = 1 << 30;
        let (mut from, mut to) = (start, offset);
        while from < start + len {
            let rest = (start + len - from).min(MOST_PER_CALL) as usize;
            match copy_file_range(&source.file, Some(&mut from), &self.file, Some(&mut to), rest) {
                Ok(1..) => {}
                // On NFS this may be the only news of an earlier write that failed.
                Err(cause @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG | Errno::IO)) => {
                    return Err(cause).cannot("write", &self.path);
                }
                Ok(0) | Err(_) => break,
            }
        }
        Ok(from - start)
    }
}

impl Sink for NamedFile {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, offset).cannot("write", &self.path)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.file.set_len(len).cannot("write", &self.path)
    }

    fn copy_at(&self, offset: u64, data: &Data) -> Result<()> {
        let mut done = 0;
        if let Some((source, start)) = data.location()
            && start % BLOCK == offset % BLOCK
            && self.may_share_blocks()
        {
            done = (offset.next_multiple_of(BLOCK) - offset).min(data.len());
            self.copy_through_memory(offset, &data.prefix(done))?;
            done += self.copy_in_kernel(
                offset + done,
                source,
                start + done,
                (data.len() - done) / BLOCK * BLOCK,
            )?;
        }
        self.copy_through_memory(offset + done, &data.skip(done))
    }

    fn finish(&self) -> Result<()> {
        confirm_written(&self.file).cannot("write", &self.path)
    }

    fn reserve(&self, range: Range<u64>) {
        // This saves ext4 its accounting for each page. A full disk shows again when writing.
        if range.end - range.start >= CHUNK && !self.may_share_blocks() {
            let _ = fallocate(
                &self.file,
                FallocateFlags::empty(),
                range.start,
                range.end - range.start,
            );
        }
    }
}

#[derive(Default)]
pub(super) struct MemorySink(Mutex<Vec<u8>>);

impl MemorySink {
    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner().expect("a panic has been passed on")
    }

    fn with_range<T>(
        &self,
        offset: u64,
        len: u64,
        fill: impl FnOnce(&mut [u8]) -> Result<T>,
    ) -> Result<T> {
        let mut bytes = self.0.lock().expect("a panic has been passed on");
        let end = usize::try_from(offset + len).unwrap_or(usize::MAX);
        if let Some(growth) = end.checked_sub(bytes.len()) {
            bytes
                .try_reserve(growth)
                .map_err(|cause| Error::io("hold the output in memory", cause))?;
            bytes.resize(end, 0);
        }
        fill(&mut bytes[offset as usize..end])
    }
}

impl Sink for MemorySink {
    const IS_MEMORY: bool = true;

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.with_range(offset, bytes.len() as u64, |range| {
            range.copy_from_slice(bytes);
            Ok(())
        })
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.write_at(len, &[])
    }

    fn copy_at(&self, offset: u64, data: &Data) -> Result<()> {
        self.with_range(offset, data.len(), |range| data.copy_to(range))
    }
}
