//! Writing and deleting single objects. `add.rs` and `sweep.rs` say when that is safe.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use elfwright_elf::Data;

use super::{Objects, Readers, Store};
use crate::layout::{Blob, MARKER, Record, VERSION};
use crate::{BuildId, Result, Slot, StoreFault};

const HASH_CHUNK: u64 = 256 << 10;

/// Its methods block.
pub(crate) struct Writer<'a> {
    pub(crate) store: &'a Store,
    /// The keys of the pins that last as long as the writer, by what they pin.
    pub(super) lasting_pins: Mutex<HashMap<String, String>>,
    /// What each sweep that has been met may delete.
    pub(super) sweeps: Mutex<HashMap<String, Arc<super::notice::Notice>>>,
    /// The last debug files that went to a bucket, the latest first.
    pub(super) copies: Mutex<Vec<(Blob, Data)>>,
}

impl<'a> Writer<'a> {
    /// Makes the store, if it is not one yet.
    pub(crate) fn open(store: &'a Store) -> Result<Self> {
        let writer = Self::unchecked(store);
        match &store.objects {
            #[cfg(feature = "client")]
            Objects::Remote(remote) => _ = store.wait_for(remote.terms())?,
            objects => {
                if store.wait_for(objects.size(MARKER))?.is_none() {
                    writer.create(MARKER, format!("{VERSION}\n").into())?;
                }
            }
        }
        store.block_on(store.check()).map(|()| writer)
    }

    /// Fails unless it is a store already, in a folder or a bucket.
    pub(crate) fn open_existing(store: &'a Store) -> Result<Self> {
        if store.location().is_server() {
            return Err(store.failed(StoreFault::OnlyUploads));
        }
        store.block_on(store.check())?;
        match store.wait_for(store.objects.size(MARKER))? {
            Some(_) => Ok(Self::unchecked(store)),
            None => Err(store.failed(StoreFault::NotAStore)),
        }
    }

    /// For a store that has been opened before.
    pub(crate) fn unchecked(store: &'a Store) -> Self {
        Self {
            store,
            lasting_pins: Mutex::default(),
            sweeps: Mutex::default(),
            copies: Mutex::default(),
        }
    }

    /// Whether a server writes the store, and this only uploads to it.
    pub(crate) fn is_remote(&self) -> bool {
        self.store.location().is_server()
    }

    /// Writes a small object for good, unless it exists. Returns whether it is new.
    pub(crate) fn create(&self, key: &str, content: Vec<u8>) -> Result<bool> {
        match &self.store.objects {
            Objects::Folder(folder) => folder.create(key, &content.into()),
            #[cfg(feature = "s3")]
            Objects::Bucket(bucket) => self.store.wait_for(bucket.create(key, content)),
            #[cfg(feature = "client")]
            Objects::Remote(_) => Err(self.store.failed(StoreFault::OnlyUploads)),
        }
    }

    /// Writes a small object that may be replaced, and that no file depends on after a power cut.
    pub(crate) fn signal(&self, key: &str, content: Vec<u8>) -> Result<()> {
        match &self.store.objects {
            Objects::Folder(folder) => folder.signal(key, &content.into()),
            #[cfg(feature = "s3")]
            Objects::Bucket(bucket) => {
                let content = content.into();
                self.store.block_on(bucket.put(key, &content, |fault| self.store.failed(fault)))
            }
            #[cfg(feature = "client")]
            Objects::Remote(remote) => self.store.wait_for(remote.pin(reqwest::Method::PUT, key)),
        }
    }

    /// It is no failure if it is not there.
    pub(crate) fn delete(&self, key: &str) -> Result<()> {
        match &self.store.objects {
            Objects::Folder(folder) => folder.delete(key),
            #[cfg(feature = "s3")]
            Objects::Bucket(bucket) => self.store.wait_for(bucket.delete(key)),
            #[cfg(feature = "client")]
            Objects::Remote(remote) => {
                self.store.wait_for(remote.pin(reqwest::Method::DELETE, key))
            }
        }
    }

    pub(crate) fn record(&self, id: &BuildId, slot: &Slot) -> Result<Option<Record>> {
        self.look_afresh_for(&slot.key(id));
        self.store.block_on(self.store.record(id, slot))
    }

    pub(crate) fn holds(&self, blob: &Blob) -> Result<bool> {
        self.look_afresh_for(&blob.key());
        self.store.block_on(self.store.holds(blob))
    }

    /// A writer relies on what it finds, so it must not find what another host has deleted.
    fn look_afresh_for(&self, key: &str) {
        if let Some(folder) = self.store.objects.folder() {
            folder.look_afresh_for(key);
        }
    }

    pub(super) fn put(&self, blob: &Blob, content: &Data, readers: Readers) -> Result<()> {
        match &self.store.objects {
            Objects::Folder(folder) => folder.put(&blob.key(), content, readers),
            #[cfg(feature = "s3")]
            Objects::Bucket(bucket) => {
                let failed = |fault| self.store.failed(fault);
                self.store.block_on(bucket.put(&blob.key(), content, failed))
            }
            #[cfg(feature = "client")]
            Objects::Remote(_) => Err(self.store.failed(StoreFault::OnlyUploads)),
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

impl Store {
    pub(crate) fn check_hash(&self, blob: &Blob, content: &Data) -> Result<()> {
        if Writer::name_of(content)? == *blob {
            return Ok(());
        }
        Err(self.damaged(blob.key(), "it does not match its hash"))
    }
}

impl Drop for Writer<'_> {
    /// A pin that stays expires by itself.
    fn drop(&mut self) {
        let pins = self.lasting_pins.get_mut().map(std::mem::take).unwrap_or_default();
        let _ = pins.values().try_for_each(|pin| self.delete(pin));
    }
}
