//! Where a plan's bytes go.

use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use rustix::io::Errno;

use crate::data::NamedFile;
use crate::error::IoContext;
use crate::{Context, Data, Error, ErrorKind, Result};

/// An empty target that takes writes at any offset, from any thread. What is not written is zero.
pub(crate) trait Sink: Sync {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()>;

    fn set_len(&self, len: u64) -> Result<()>;

    fn copy_at(&self, offset: u64, data: &Data) -> Result<()> {
        copy_through_memory(self, offset, data)
    }
}

fn copy_through_memory(sink: &(impl Sink + ?Sized), mut offset: u64, data: &Data) -> Result<()> {
    let mut buffer = Vec::new();
    for chunk in data.chunks(512 << 10) {
        sink.write_at(offset, chunk.read_with(&mut buffer)?)?;
        offset += chunk.len();
    }
    Ok(())
}

impl Sink for NamedFile {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, offset).cannot("write", &self.path)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.file.set_len(len).cannot("write", &self.path)
    }

    fn copy_at(&self, offset: u64, data: &Data) -> Result<()> {
        let Some((source, start)) = data.location() else {
            return copy_through_memory(self, offset, data);
        };
        let (mut from, mut to) = (start, offset);
        while from < start + data.len() {
            let len = (start + data.len() - from).min(1 << 30) as usize;
            match rustix::fs::copy_file_range(
                &source.file,
                Some(&mut from),
                &self.file,
                Some(&mut to),
                len,
            ) {
                Ok(0) => return Err(Error::from(ErrorKind::Changed).in_file(&source.path)),
                Ok(_) | Err(Errno::INTR) => {}
                // The kernel cannot copy between these two. A real I/O error will come up again.
                Err(_) => return copy_through_memory(self, to, &data.skip(from - start)),
            }
        }
        Ok(())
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
