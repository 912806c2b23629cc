//! Adding to a store. Nothing is ever changed or removed.

use elfwright_elf::Data;

use super::{Objects, Readers, Store};
use crate::layout::{Blob, MARKER, Record, VERSION};
use crate::runtime::block_on;
use crate::{BuildId, Result, Slot, StoreFault};

const HASH_CHUNK: u64 = 256 << 10;

/// Its methods block.
pub(crate) struct Writer<'a> {
    pub(crate) store: &'a Store,
}

impl<'a> Writer<'a> {
    /// Makes the store, if it is not one yet.
    pub(crate) fn open(store: &'a Store) -> Result<Self> {
        let writer = Self { store };
        let marker =
            async { store.objects.size(MARKER).await.map_err(|fault| store.failed(fault)) };
        if block_on(marker)?.is_none() {
            writer.create(MARKER, format!("{VERSION}\n").into())?;
        }
        block_on(store.check()).map(|()| writer)
    }

    /// Returns whether it is new.
    fn create(&self, key: &str, content: Vec<u8>) -> Result<bool> {
        match &self.store.objects {
            Objects::Folder(folder) => folder.create(key, &content.into()),
            #[cfg(feature = "s3")]
            Objects::Bucket(bucket) => block_on(async {
                bucket.create(key, content).await.map_err(|fault| self.store.failed(fault))
            }),
        }
    }

    pub(crate) fn record(&self, id: &BuildId, slot: &Slot) -> Result<Option<Record>> {
        block_on(self.store.record(id, slot))
    }

    /// Fills a slot, or returns the record that got there first. The blob must be stored already.
    pub(crate) fn claim(&self, id: &BuildId, slot: &Slot, new: &Record) -> Result<Option<Record>> {
        let mut json = serde_json::to_vec(new).expect("a record has no map keys");
        json.push(b'\n');
        if self.create(&slot.key(id), json)? {
            return Ok(None);
        }
        self.record(id, slot)?.map(Some).ok_or_else(|| self.store.failed(StoreFault::Gone))
    }

    /// `blob` must be [`name_of`](Self::name_of) `content`, which nothing else can change.
    pub(crate) fn put(&self, blob: &Blob, content: &Data, readers: Readers) -> Result<()> {
        if block_on(self.store.holds(blob))? {
            self.admit(blob, readers);
            return Ok(());
        }
        match &self.store.objects {
            Objects::Folder(folder) => {
                // If it has been unmounted, the folders would be made again on the disk below it.
                block_on(self.store.check())?;
                folder.put(&blob.key(), content, readers)
            }
            #[cfg(feature = "s3")]
            Objects::Bucket(bucket) => {
                block_on(bucket.put(&blob.key(), content, |fault| self.store.failed(fault)))
            }
        }
    }

    /// For a blob that shows no more than `readers` can read in an input.
    pub(crate) fn admit(&self, blob: &Blob, readers: Readers) {
        if let Some(folder) = self.store.objects.folder() {
            let _ = folder.admit(&blob.key(), readers);
        }
    }

    /// Whether [`admit`](Self::admit) might let in more.
    pub(crate) fn shuts_out(&self, blob: &Blob, readers: Readers) -> bool {
        self.store.objects.folder().is_some_and(|folder| folder.shuts_out(&blob.key(), readers))
    }

    pub(crate) fn name_of(content: &Data) -> Result<Blob> {
        let (mut hasher, mut buffer) = (blake3::Hasher::new(), Vec::new());
        for chunk in content.chunks(HASH_CHUNK) {
            hasher.update(chunk.read_with(&mut buffer)?);
        }
        Ok(Blob { blake3: hasher.finalize().into(), size: content.len() })
    }
}
