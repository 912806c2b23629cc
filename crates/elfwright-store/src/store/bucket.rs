//! Reading and writing a bucket.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use elfwright_elf::Data;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, WriteMultipart};

use super::{Chunks, Listed};
use crate::{Error, StoreFault};

/// S3 takes up to 10,000 parts of at least 5 MiB.
const PART: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;
const PARTS_IN_FLIGHT: usize = 2;
/// A deletion must not be retried for so long that it outlives the lease of its sweep.
const DELETE_LIMIT: Duration = Duration::from_secs(15);

type Result<T, E = StoreFault> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub(super) struct Bucket {
    pub(super) objects: Arc<dyn ObjectStore>,
    /// The client reads a container's token from it, whenever its keys expire.
    pub(super) _token_file: Option<Arc<File>>,
}

impl Bucket {
    pub(super) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        if_there(async { self.objects.get(&key.into()).await?.bytes().await }.await)
    }

    pub(super) async fn size(&self, key: &str) -> Result<Option<u64>> {
        Ok(if_there(self.objects.head(&key.into()).await)?.map(|object| object.size))
    }

    pub(super) async fn modified(&self, key: &str) -> Result<Option<SystemTime>> {
        Ok(if_there(self.objects.head(&key.into()).await)?.map(|it| it.last_modified.into()))
    }

    pub(super) async fn stream(
        &self,
        key: &str,
        range: Range<u64>,
    ) -> Result<Option<(u64, Chunks)>> {
        let Some((size, chunks)) = self.request(key, range.clone()).await? else { return Ok(None) };
        let download = Download { bucket: self.clone(), key: key.to_owned(), rest: range, chunks };
        Ok(Some((size, stream::try_unfold(download, Download::next_chunk).boxed())))
    }

    async fn request(&self, key: &str, range: Range<u64>) -> Result<Option<(u64, Chunks)>> {
        let options = GetOptions::new().with_range(Some(range));
        let object = if_there(self.objects.get_opts(&key.into(), options).await)?;
        Ok(object.map(|object| (object.meta.size, object.into_stream().err_into().boxed())))
    }

    /// The objects under `prefix` whose keys sort after `after`, in order.
    pub(super) fn list(&self, prefix: &str, after: &str) -> BoxStream<'static, Result<Listed>> {
        let objects = match Key::parse(after) {
            Ok(after) if !after.is_root() => {
                self.objects.list_with_offset(Some(&prefix.into()), &after)
            }
            _ => self.objects.list(Some(&prefix.into())),
        };
        let describe = |object: ObjectMeta| Listed {
            key: object.location.into(),
            size: object.size,
            modified: object.last_modified.into(),
            version: object.e_tag,
        };
        objects.map_ok(describe).err_into().boxed()
    }

    pub(super) async fn delete(&self, key: &str) -> Result<()> {
        let key = Key::parse(key).map_err(object_store::Error::from)?;
        let deleted = tokio::time::timeout(DELETE_LIMIT, self.objects.delete(&key)).await;
        if_there(deleted.map_err(io::Error::from)?).map(drop)
    }

    pub(super) async fn probe(&self) -> Result<()> {
        self.objects.list_with_delimiter(None).await?;
        Ok(())
    }

    /// Returns whether it is new.
    pub(super) async fn create(&self, key: &str, content: Vec<u8>) -> Result<bool> {
        match self.objects.put_opts(&key.into(), content.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Reading `content` can fail too, so `failed` is there to blame the store for the rest.
    pub(super) async fn put(
        &self,
        key: &str,
        content: &Data,
        failed: impl Fn(object_store::Error) -> Error + Copy,
    ) -> Result<(), Error> {
        let key = key.into();
        if content.len() <= PART {
            let bytes = content.read()?.into_owned();
            return self.objects.put(&key, bytes.into()).await.map(drop).map_err(failed);
        }
        let part_size = PART.max(content.len().div_ceil(MAX_PARTS));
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
    }
}

/// `object_store` counts its retries, and their time, from the start of a download. This one goes
/// on from where it has failed for as long as each new request brings some bytes.
struct Download {
    bucket: Bucket,
    key: String,
    rest: Range<u64>,
    chunks: Chunks,
}

impl Download {
    async fn next_chunk(mut self) -> Result<Option<(Bytes, Self)>> {
        if self.rest.is_empty() {
            // Reading to the end frees the connection for another request.
            let _ = self.chunks.next().await;
            return Ok(None);
        }
        let chunk = match self.chunks.try_next().await {
            Ok(chunk) => chunk,
            Err(failure) => {
                // A blob never changes, so the two parts are of one file.
                let resumed = self.bucket.request(&self.key, self.rest.clone()).await?;
                (_, self.chunks) = resumed.ok_or(failure)?;
                self.chunks.try_next().await?
            }
        };
        let chunk = chunk.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
        self.rest.start += chunk.len() as u64;
        Ok(Some((chunk, self)))
    }
}

fn if_there<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}
