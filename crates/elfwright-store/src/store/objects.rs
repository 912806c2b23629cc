//! Reading objects, from a folder or a bucket.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};

use super::folder::Folder;
use crate::StoreFault;

type Result<T> = std::result::Result<T, StoreFault>;

pub(crate) type Chunks = BoxStream<'static, Result<Bytes>>;

#[derive(Debug)]
pub(super) enum Objects {
    Folder(Folder),
    Bucket(Arc<dyn ObjectStore>),
}

impl Objects {
    /// All of a small object.
    pub(super) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        match self {
            Self::Folder(folder) => folder.get(key).await,
            Self::Bucket(bucket) => {
                if_in_bucket(async { bucket.get(&key.into()).await?.bytes().await }.await)
            }
        }
    }

    pub(super) async fn size(&self, key: &str) -> Result<Option<u64>> {
        Ok(match self {
            Self::Folder(folder) => folder.size(key).await?,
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
            Self::Folder(folder) => folder.stream(key, range).await?,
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
            Self::Folder(folder) => folder.probe().await?,
            Self::Bucket(bucket) => drop(bucket.list_with_delimiter(None).await?),
        }
        Ok(())
    }
}

fn if_in_bucket<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}
