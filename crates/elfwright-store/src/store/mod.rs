//! Looking things up in a store.

mod add;
#[cfg(feature = "s3")]
mod bucket;
mod folder;
mod headers;
mod index;
mod location;
mod notice;
mod objects;
mod pin;
mod readers;
#[cfg(feature = "client")]
mod remote;
mod renew;
#[cfg(feature = "s3")]
mod s3;
mod sweep;
mod write;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use elfwright_debuginfo::Keep;
use elfwright_elf::Printable;
use folder::Folder;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
pub use index::Indexing;
pub(crate) use index::Scrutiny;
pub use location::{BadLocation, Credentials, Location};
use objects::Objects;
pub(crate) use readers::Readers;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
pub(crate) use write::Writer;

use crate::layout::{Blob, MARKER, Record, VERSION};
use crate::{BuildId, Error, NameTable, Result, Slot, StoreFault};

/// The bytes of an object, as they arrive.
pub(crate) type Chunks = BoxStream<'static, Result<Bytes, StoreFault>>;

/// An object, as a listing shows it.
#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub(crate) key: String,
    pub(crate) size: u64,
    pub(crate) modified: SystemTime,
    /// It differs if the object has been deleted and written again with other bytes.
    pub(crate) version: Option<String>,
}

impl Listed {
    pub(crate) fn is_older_than(&self, age: Duration) -> bool {
        self.modified.elapsed().unwrap_or_default() >= age
    }
}

/// Files by build ID. It keeps no state of its own, so any number of processes can share one.
#[derive(Clone, Debug)]
pub struct Store {
    location: Location,
    objects: Objects,
    /// Before the marker is first seen, a store without one is just empty.
    has_had_marker: Arc<AtomicBool>,
    /// That of the server, whose connections to a bucket only it can drive.
    runtime: Option<Handle>,
}

impl Store {
    /// Checks the settings. The store itself is not asked anything yet. The token for a server is
    /// taken from `ELFWRIGHT_TOKEN`.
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
            #[cfg(feature = "client")]
            Location::Server(url) => {
                return Self::at_server(url, &std::env::var("ELFWRIGHT_TOKEN").unwrap_or_default());
            }
            #[cfg(not(feature = "client"))]
            Location::Server(_) => Err(StoreFault::BuiltWithoutClient),
        };
        Self::of(location, objects)
    }

    /// The store of a server that takes uploads with `token`. It can only be published to.
    #[cfg(feature = "client")]
    pub fn at_server(url: &str, token: &str) -> Result<Self> {
        let remote = remote::Remote::new(url, token);
        Self::of(Location::Server(url.to_owned()), remote.map(|it| Objects::Remote(it.into())))
    }

    fn of(location: Location, objects: Result<Objects, StoreFault>) -> Result<Self> {
        let objects =
            objects.map_err(|fault| Error::Store { store: location.to_string(), fault })?;
        Ok(Self { location, objects, has_had_marker: Arc::default(), runtime: None })
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// From now on no read holds up its thread, and one that takes longer than `limit` fails.
    pub(crate) fn stop_blocking(&mut self, limit: Duration) {
        self.objects.stop_blocking(limit);
    }

    pub(crate) fn run_on(&mut self, runtime: Handle) {
        self.runtime = Some(runtime);
    }

    /// Runs `work`, which uses this store, on the calling thread.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        match &self.runtime {
            Some(runtime) => runtime.block_on(work),
            None => crate::runtime::block_on(work),
        }
    }

    fn wait_for<T>(&self, work: impl Future<Output = Result<T, StoreFault>>) -> Result<T> {
        self.block_on(async { work.await.map_err(|fault| self.failed(fault)) })
    }

    /// The objects under the folder `prefix` whose keys sort after `after`, in order. This blocks.
    pub(crate) fn list<'a>(
        &'a self,
        prefix: &'a str,
        after: &'a str,
    ) -> Box<dyn Iterator<Item = Result<Listed>> + 'a> {
        match &self.objects {
            Objects::Folder(folder) => Box::new(
                folder.list(prefix, after).map(|it| it.map_err(|fault| self.failed(fault))),
            ),
            #[cfg(feature = "s3")]
            Objects::Bucket(bucket) => {
                use futures_util::TryStreamExt;
                let mut objects = bucket.list(prefix, after);
                Box::new(std::iter::from_fn(move || self.wait_for(objects.try_next()).transpose()))
            }
            #[cfg(feature = "client")]
            Objects::Remote(_) => Box::new([Err(self.failed(StoreFault::OnlyUploads))].into_iter()),
        }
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
        self.json(&slot.key(id)).await
    }

    pub(crate) async fn json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let parsed = self.get(key).await?.map(|json| serde_json::from_slice(&json)).transpose();
        parsed.map_err(|why| self.damaged(key.to_owned(), why))
    }

    /// All of a small object.
    pub(crate) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        self.objects.get(key).await.map_err(|fault| self.failed(fault))
    }

    pub(crate) async fn size(&self, key: &str) -> Result<Option<u64>> {
        self.objects.size(key).await.map_err(|fault| self.failed(fault))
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

    /// For a build that has no debug file: the file that is likely to have the most names.
    pub(crate) async fn find_names(&self, id: &BuildId) -> Result<Option<Record>> {
        let at = async |slot| self.record(id, &slot).await;
        let (mini, dynamic, executable) = tokio::try_join!(
            at(Slot::Names(NameTable::MiniDebugInfo)),
            at(Slot::Names(NameTable::Dynamic)),
            at(Slot::Executable)
        )?;
        Ok(mini.or(dynamic).or(executable))
    }

    pub(crate) async fn holds(&self, blob: &Blob) -> Result<bool> {
        Ok(self.size(&blob.key()).await? == Some(blob.size))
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

    /// All of `blob`, to be checked against its hash.
    #[cfg(feature = "client")]
    pub(crate) async fn transfer(&self, blob: &Blob) -> Result<crate::transfer::Transfer> {
        let (store, chunks) = (self.clone(), self.read(blob, 0..blob.size).await?);
        let chunks = chunks.map(move |chunk| chunk.map_err(|fault| store.failed(fault))).boxed();
        let (size, blake3) = (Some(blob.size), Some(blob.blake3));
        Ok(crate::transfer::Transfer { size, blake3, encoding: None, chunks })
    }

    /// `blob` as a file: in a folder where it lies, and else a copy with no name. This blocks.
    #[cfg(feature = "client")]
    pub(crate) fn open_blob(&self, blob: &Blob) -> Result<elfwright_elf::Input> {
        if let Some(path) = self.path_of(blob) {
            return match self.block_on(self.holds(blob))? {
                true => Ok(elfwright_elf::Input::open(path)?),
                false => Err(self.lost(blob)),
            };
        }
        let copy = self.block_on(async {
            let transfer = self.transfer(blob).await?;
            transfer.save(blob.size, Duration::MAX, crate::transfer::scratch_file).await
        })?;
        Ok(copy.read_back()?)
    }

    pub(crate) fn lost(&self, blob: &Blob) -> Error {
        self.damaged(blob.key(), "it is missing or has the wrong size; publish its file again")
    }

    /// Where `blob` can be opened as a file, if the store is a folder.
    pub(crate) fn path_of(&self, blob: &Blob) -> Option<PathBuf> {
        Some(self.objects.folder()?.root.join(blob.key()))
    }
}
