//! Adding to a store. Nothing is ever changed or removed.

use std::path::Path;
use std::sync::Arc;

use elfwright_elf::{Data, Durability};
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, WriteMultipart};

use super::{Objects, Store};
use crate::layout::{Blob, MARKER, Record, VERSION};
use crate::runtime::block_on;
use crate::{BuildId, Result, Slot, StoreFault};

/// S3 takes up to 10,000 parts of at least 5 MiB.
const PART: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;
const PARTS_IN_FLIGHT: usize = 2;
const HASH_CHUNK: u64 = 256 << 10;

/// Its methods block.
pub(crate) struct Writer<'a> {
    pub(crate) store: &'a Store,
    objects: Arc<dyn ObjectStore>,
}

impl<'a> Writer<'a> {
    /// Makes the store, if it is not one yet.
    pub(crate) fn open(store: &'a Store) -> Result<Self> {
        let objects = match &store.objects {
            Objects::Bucket(bucket) => bucket.clone(),
            Objects::Folder(root) => {
                Durability::Synced.create_folder(root)?;
                open_folder(root).map_err(|fault| store.failed(fault))?
            }
        };
        let writer = Self { store, objects };
        block_on(async {
            if store.objects.size(MARKER).await.map_err(|fault| store.failed(fault))?.is_none() {
                writer.create(MARKER, format!("{VERSION}\n").into()).await?;
            }
            store.check().await
        })?;
        Ok(writer)
    }

    /// Returns whether it is new.
    async fn create(&self, key: &str, content: Vec<u8>) -> Result<bool> {
        match self.objects.put_opts(&key.into(), content.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(self.store.failed(error)),
        }
    }

    /// Fills a slot, or returns the record that got there first. The blob must be stored already.
    pub(crate) fn claim(&self, id: &BuildId, slot: &Slot, new: &Record) -> Result<Option<Record>> {
        let mut json = serde_json::to_vec(new).expect("a record has no map keys");
        json.push(b'\n');
        block_on(async {
            if self.create(&slot.key(id), json).await? {
                return Ok(None);
            }
            let first = self.store.record(id, slot).await?;
            first.map(Some).ok_or_else(|| self.store.failed(StoreFault::Gone))
        })
    }

    /// `blob` must be [`name_of`](Self::name_of) `content`, which nothing else can change.
    pub(crate) fn put(&self, blob: &Blob, content: &Data) -> Result<()> {
        if block_on(self.store.holds(blob))? {
            return Ok(());
        }
        let key = blob.key().into();
        let failed = |error| self.store.failed(error);
        if content.len() <= PART {
            let bytes = content.read()?.into_owned();
            return block_on(async {
                self.objects.put(&key, bytes.into()).await.map(drop).map_err(failed)
            });
        }
        let part_size = PART.max(content.len().div_ceil(MAX_PARTS));
        block_on(async {
            let upload = self.objects.put_multipart(&key).await.map_err(failed)?;
            let mut upload = WriteMultipart::new_with_chunk_size(upload, part_size as usize);
            let send = async {
                for part in content.chunks(part_size) {
                    upload.wait_for_capacity(PARTS_IN_FLIGHT).await.map_err(failed)?;
                    upload.put(part.read()?.into_owned().into());
                }
                Ok(())
            };
            match send.await {
                Ok(()) => upload.finish().await.map(drop).map_err(failed),
                Err(error) => {
                    // The first failure is the one to report.
                    let _ = upload.abort().await;
                    Err(error)
                }
            }
        })
    }

    pub(crate) fn name_of(content: &Data) -> Result<Blob> {
        let (mut hasher, mut buffer) = (blake3::Hasher::new(), Vec::new());
        for chunk in content.chunks(HASH_CHUNK) {
            hasher.update(chunk.read_with(&mut buffer)?);
        }
        Ok(Blob { blake3: hasher.finalize().into(), size: content.len() })
    }
}

fn open_folder(root: &Path) -> Result<Arc<dyn ObjectStore>, StoreFault> {
    // `object_store` panics on such a path when it loses a race.
    if root.canonicalize()?.to_str().is_none() {
        return Err(StoreFault::NotUtf8);
    }
    // The publisher may be about to delete its own copy.
    Ok(Arc::new(LocalFileSystem::new_with_prefix(root)?.with_fsync(true)))
}
