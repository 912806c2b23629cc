//! Looking things up in a store.

#[cfg(feature = "s3")]
mod bucket;
mod folder;
mod location;
mod objects;
mod readers;
#[cfg(feature = "s3")]
mod s3;
mod write;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use elfwright_debuginfo::Keep;
use elfwright_elf::Printable;
use folder::Folder;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
pub use location::{BadLocation, Credentials, Location};
use objects::Objects;
pub(crate) use readers::Readers;
pub(crate) use write::Writer;

use crate::layout::{Blob, MARKER, Record, VERSION};
use crate::{BuildId, Error, Result, Slot, StoreFault};

/// The bytes of an object, as they arrive.
pub(crate) type Chunks = BoxStream<'static, Result<Bytes, StoreFault>>;

/// Files by build ID. It keeps no state of its own, so any number of processes can share one.
#[derive(Debug)]
pub struct Store {
    location: Location,
    objects: Objects,
    /// Before the marker is first seen, a store without one is just empty.
    has_had_marker: AtomicBool,
}

impl Store {
    /// Checks the settings. The store itself is not asked anything yet.
    #[cfg_attr(
        not(feature = "s3"),
        expect(unused_variables, reason = "only a bucket needs credentials")
    )]
    pub fn new(location: Location, credentials: Credentials) -> Result<Self> {
        let objects = match &location {
            Location::Folder(root) => Ok(Objects::Folder(Folder::new(root.clone()))),
            #[cfg(feature = "s3")]
            Location::Bucket { name, prefix } => {
                s3::connect(name, prefix, credentials).map(Objects::Bucket)
            }
            #[cfg(not(feature = "s3"))]
            Location::Bucket { .. } => Err(StoreFault::BuiltWithoutS3),
        };
        let objects =
            objects.map_err(|fault| Error::Store { store: location.to_string(), fault })?;
        Ok(Self { location, objects, has_had_marker: AtomicBool::new(false) })
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// From now on no read holds up its thread, and one that takes longer than `limit` fails.
    pub(crate) fn stop_blocking(&mut self, limit: Duration) {
        self.objects.stop_blocking(limit);
    }

    pub(crate) fn failed(&self, fault: impl Into<StoreFault>) -> Error {
        Error::Store { store: self.location.to_string(), fault: fault.into() }
    }

    pub(crate) fn damaged(&self, key: String, why: impl ToString) -> Error {
        self.failed(StoreFault::Damaged { key, why: why.to_string() })
    }

    /// Fails unless a missing key means that nobody has published it.
    pub(crate) async fn check(&self) -> Result<()> {
        let checked = async {
            match self.objects.get(MARKER).await? {
                Some(version) if version.trim_ascii() == VERSION.as_bytes() => {
                    // Every request comes here, and a store on each would make the cores contend.
                    if !self.has_had_marker.load(Ordering::Relaxed) {
                        self.has_had_marker.store(true, Ordering::Relaxed);
                    }
                    Ok(())
                }
                Some(version) => {
                    Err(StoreFault::NewerLayout(format!("{:.20}", Printable(version.trim_ascii()))))
                }
                None if self.has_had_marker.load(Ordering::Relaxed) => Err(StoreFault::Gone),
                None => self.objects.probe().await,
            }
        };
        checked.await.map_err(|fault| self.failed(fault))
    }

    pub(crate) async fn record(&self, id: &BuildId, slot: &Slot) -> Result<Option<Record>> {
        let key = slot.key(id);
        let json = self.objects.get(&key).await.map_err(|fault| self.failed(fault))?;
        let record = json.map(|json| serde_json::from_slice(&json)).transpose();
        record.map_err(|why| self.damaged(key, why))
    }

    /// Like [`record`](Self::record), but `None` is certain.
    pub(crate) async fn find(&self, id: &BuildId, slot: &Slot) -> Result<Option<Record>> {
        let record = self.record(id, slot).await?;
        if record.is_none() || !self.has_had_marker.load(Ordering::Relaxed) {
            self.check().await?;
        }
        Ok(record)
    }

    /// The debug file of the highest rank. It takes a bucket two round trips at most.
    pub(crate) async fn find_debug_file(&self, id: &BuildId) -> Result<Option<(Keep, Record)>> {
        let at = async |rank| {
            Ok(self.record(id, &Slot::Debug(rank)).await?.map(|record| (rank, record)))
        };
        let all = at(Keep::All).await?;
        if all.is_some() && self.has_had_marker.load(Ordering::Relaxed) {
            return Ok(all);
        }
        let (lines, symbols, ()) =
            tokio::try_join!(at(Keep::Lines), at(Keep::Symbols), self.check())?;
        Ok(all.or(lines).or(symbols))
    }

    pub(crate) async fn holds(&self, blob: &Blob) -> Result<bool> {
        let size = self.objects.size(&blob.key()).await.map_err(|fault| self.failed(fault))?;
        Ok(size == Some(blob.size))
    }

    /// The bytes of `blob` in `range`. With an empty range, this only checks that it is whole.
    pub(crate) async fn read(&self, blob: &Blob, range: Range<u64>) -> Result<Chunks> {
        let chunks = if range.is_empty() {
            self.holds(blob).await?.then(|| futures_util::stream::empty().boxed())
        } else {
            let found = self.objects.stream(&blob.key(), range).await;
            let found = found.map_err(|fault| self.failed(fault))?;
            found.and_then(|(size, chunks)| (size == blob.size).then_some(chunks))
        };
        chunks.ok_or_else(|| self.lost(blob))
    }

    pub(crate) fn lost(&self, blob: &Blob) -> Error {
        self.damaged(blob.key(), "it is missing or has the wrong size; publish its file again")
    }

    /// Where `blob` can be opened as a file, if the store is a folder.
    pub(crate) fn path_of(&self, blob: &Blob) -> Option<PathBuf> {
        Some(self.objects.folder()?.root.join(blob.key()))
    }
}
