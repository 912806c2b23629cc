//! A table whose entries are changed as they are read, so that it is never held in memory.

use std::sync::Arc;

use super::{Data, Store};
use crate::Result;

/// A smaller table is patched at once.
const LAZY_FROM: u64 = 32 << 10;

pub(super) struct Patched {
    source: Data,
    entry_size: usize,
    patch: Box<Patch>,
}

/// It is given whole entries.
type Patch = dyn Fn(&mut [u8]) -> Result<()> + Send + Sync;

impl Data {
    /// These bytes, a whole number of entries, as `patch` changes them. It may fail now or on reading.
    pub(crate) fn patched(
        &self,
        entry_size: usize,
        patch: impl Fn(&mut [u8]) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        if self.len < LAZY_FROM {
            let mut bytes = self.read()?.into_owned();
            return patch(&mut bytes).map(|()| bytes.into());
        }
        let patched = Patched { source: self.clone(), entry_size, patch: Box::new(patch) };
        Ok(Self { store: Store::Patched(Arc::new(patched)), start: 0, len: self.len })
    }

    pub(crate) fn is_patched(&self) -> bool {
        matches!(self.store, Store::Patched(_))
    }
}

impl Patched {
    pub(super) fn copy_to(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        let size = self.entry_size;
        while !buffer.is_empty() {
            let skipped = (offset % size as u64) as usize;
            let mut len = buffer.len() / size * size;
            if skipped == 0 && len > 0 {
                self.read_entries(offset, &mut buffer[..len])?;
            } else {
                let mut entry = vec![0; size];
                self.read_entries(offset - skipped as u64, &mut entry)?;
                len = buffer.len().min(size - skipped);
                buffer[..len].copy_from_slice(&entry[skipped..][..len]);
            }
            (offset, buffer) = (offset + len as u64, &mut buffer[len..]);
        }
        Ok(())
    }

    fn read_entries(&self, offset: u64, entries: &mut [u8]) -> Result<()> {
        self.source.skip(offset).copy_to(entries)?;
        (self.patch)(entries)
    }
}
