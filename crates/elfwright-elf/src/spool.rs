//! Room on disk for bytes that arrive as a stream.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::data::NamedFile;
use crate::plan::{Sink, spool};
use crate::{Data, Error, Result};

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
        let mut buffer = Vec::with_capacity(most.min(BUFFER) as usize);
        while stream.by_ref().take(BUFFER).read_to_end(&mut buffer).map_err(cannot_read)? > 0 {
            self.file.write_at(end, &buffer)?;
            end += buffer.len() as u64;
            buffer.clear();
        }
        self.file.finish()?;
        Ok(Data::in_file(self.file.clone(), end).skip(start))
    }
}

pub(crate) fn cannot_read(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| Error::io("unpack", cause))
}
