//! Reading objects.
//!
//! A folder is read with plain system calls on the calling thread. `object_store` would hand each
//! to another thread, which costs several times as much as the call itself.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};

use crate::StoreFault;

/// Large enough to spread the cost of a system call, and small enough to stay in the L2 cache.
const CHUNK: u64 = 128 << 10;

type Result<T> = std::result::Result<T, StoreFault>;

pub(crate) type Chunks = BoxStream<'static, Result<Bytes>>;

#[derive(Debug)]
pub(super) enum Objects {
    Folder(PathBuf),
    Bucket(Arc<dyn ObjectStore>),
}

impl Objects {
    /// All of a small object.
    pub(super) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        match self {
            Self::Folder(root) => Ok(if_on_disk(fs::read(root.join(key)))?.map(Bytes::from)),
            Self::Bucket(bucket) => {
                if_in_bucket(async { bucket.get(&key.into()).await?.bytes().await }.await)
            }
        }
    }

    pub(super) async fn size(&self, key: &str) -> Result<Option<u64>> {
        Ok(match self {
            Self::Folder(root) => if_on_disk(fs::metadata(root.join(key)))?.map(|file| file.len()),
            Self::Bucket(bucket) => {
                if_in_bucket(bucket.head(&key.into()).await)?.map(|object| object.size)
            }
        })
    }

    /// The size of the whole object, and the bytes in `range`, which is not empty.
    pub(super) async fn stream(
        &self,
        key: &str,
        range: Range<u64>,
    ) -> Result<Option<(u64, Chunks)>> {
        Ok(match self {
            Self::Folder(root) => match if_on_disk(File::open(root.join(key)))? {
                Some(file) => Some((file.metadata()?.len(), file_chunks(file, range))),
                None => None,
            },
            Self::Bucket(bucket) => {
                let options = GetOptions::new().with_range(Some(range));
                if_in_bucket(bucket.get_opts(&key.into(), options).await)?
                    .map(|object| (object.meta.size, object.into_stream().err_into().boxed()))
            }
        })
    }

    /// Fails unless the folder or the bucket exists. A missing key looks the same either way.
    pub(super) async fn probe(&self) -> Result<()> {
        match self {
            Self::Folder(root) => drop(fs::read_dir(root)?),
            Self::Bucket(bucket) => drop(bucket.list_with_delimiter(None).await?),
        }
        Ok(())
    }
}

fn file_chunks(file: File, range: Range<u64>) -> Chunks {
    let end = range.end;
    let read = move |offset: u64| {
        let mut chunk = vec![0; CHUNK.min(end - offset) as usize];
        file.read_exact_at(&mut chunk, offset)?;
        Ok(chunk.into())
    };
    stream::iter(range.step_by(CHUNK as usize).map(read)).boxed()
}

fn if_on_disk<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}

fn if_in_bucket<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}
