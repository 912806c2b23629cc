//! Room on disk for bytes that arrive as a stream.

use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::data::NamedFile;
use crate::error::IoContext;
use crate::{Data, Error, Result, confirm_written};

const BUFFER: u64 = 256 << 10;
/// Each stream starts on a page of its own, so that threads do not write to the same one.
const PAGE: u64 = 4096;

/// One unnamed file in the temporary folder, which holds any number of streams. Threads may share it.
#[derive(Debug)]
pub struct Spool {
    file: Arc<NamedFile>,
    end: AtomicU64,
}

impl Spool {
    /// An empty one.
    pub fn new() -> Result<Self> {
        Ok(Self { file: spool()?, end: AtomicU64::new(0) })
    }

    /// Copies `stream`, up to `most` bytes of it. Room that it does not use is a hole in the file.
    pub fn keep(&self, stream: impl Read, most: u64) -> Result<Data> {
        let room = most.checked_next_multiple_of(PAGE).unwrap_or(most);
        let start = self.end.fetch_add(room, Ordering::Relaxed);
        let (mut stream, mut end) = (stream.take(most), start);
        let NamedFile { file, path, .. } = &*self.file;
        let mut buffer = Vec::with_capacity(most.min(BUFFER) as usize);
        while stream.by_ref().take(BUFFER).read_to_end(&mut buffer).map_err(cannot_read)? > 0 {
            file.write_all_at(&buffer, end).cannot("write", path)?;
            end += buffer.len() as u64;
            buffer.clear();
        }
        confirm_written(file).cannot("write", path)?;
        Ok(Data::in_file(self.file.clone(), end).skip(start))
    }
}

/// An unnamed file in the temporary folder.
pub(crate) fn spool() -> Result<Arc<NamedFile>> {
    let path = std::env::temp_dir();
    let file = tempfile::tempfile_in(&path).cannot("create a temporary file", &path)?;
    Ok(Arc::new(NamedFile::new(file, path)))
}

pub(crate) fn cannot_read(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| Error::io("unpack", cause))
}
