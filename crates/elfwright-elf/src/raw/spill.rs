//! Collects bytes whose number is not known in advance, in bounded memory.

use std::sync::Arc;

use crate::data::NamedFile;
use crate::plan::Sink;
use crate::spool::spool;
use crate::{Data, Result};

/// More than this goes to a temporary file.
const IN_MEMORY_UP_TO: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Spill {
    file: Option<Arc<NamedFile>>,
    in_file: u64,
    /// The bytes after those in the file.
    pending: Vec<u8>,
}

impl Spill {
    pub(super) fn len(&self) -> u64 {
        self.in_file + self.pending.len() as u64
    }

    #[inline]
    pub(super) fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.pending.len() + bytes.len() > IN_MEMORY_UP_TO {
            self.flush()?;
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn into_data(mut self) -> Result<Data> {
        let Some(file) = self.file.clone() else { return Ok(self.pending.into()) };
        self.flush()?;
        Ok(Data::in_file(file, self.in_file))
    }

    fn flush(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(spool()?),
        };
        file.write_at(self.in_file, &self.pending)?;
        self.in_file = self.len();
        self.pending.clear();
        Ok(())
    }
}
