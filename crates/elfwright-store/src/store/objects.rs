//! Reading objects, from a folder, a bucket or a server.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::Chunks;
#[cfg(feature = "s3")]
use super::bucket::Bucket;
use super::folder::Folder;
#[cfg(feature = "client")]
use super::remote::Remote;
use crate::StoreFault;

type Result<T> = std::result::Result<T, StoreFault>;

/// The large futures of HTTP are boxed, or each request to a folder would move their bytes around.
#[derive(Clone, Debug)]
pub(super) enum Objects {
    Folder(Folder),
    #[cfg(feature = "s3")]
    Bucket(Bucket),
    #[cfg(feature = "client")]
    Remote(Box<Remote>),
}

impl Objects {
    pub(super) fn folder(&self) -> Option<&Folder> {
        match self {
            Self::Folder(folder) => Some(folder),
            #[cfg(feature = "s3")]
            Self::Bucket(_) => None,
            #[cfg(feature = "client")]
            Self::Remote(_) => None,
        }
    }

    pub(super) fn stop_blocking(&mut self, limit: Duration) {
        match self {
            Self::Folder(folder) => folder.stop_blocking(limit),
            #[cfg(feature = "s3")]
            Self::Bucket(_) => {}
            #[cfg(feature = "client")]
            Self::Remote(_) => {}
        }
    }

    /// All of a small object.
    pub(super) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        match self {
            Self::Folder(folder) => folder.get(key).await,
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Box::pin(bucket.get(key)).await,
            #[cfg(feature = "client")]
            Self::Remote(remote) => Box::pin(remote.get(key)).await,
        }
    }

    pub(super) async fn size(&self, key: &str) -> Result<Option<u64>> {
        match self {
            Self::Folder(folder) => folder.size(key).await,
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Box::pin(bucket.size(key)).await,
            #[cfg(feature = "client")]
            Self::Remote(remote) => Box::pin(remote.size(key)).await,
        }
    }

    pub(super) async fn modified(&self, key: &str) -> Result<Option<SystemTime>> {
        match self {
            Self::Folder(folder) => folder.modified(key).await,
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Box::pin(bucket.modified(key)).await,
            #[cfg(feature = "client")]
            Self::Remote(_) => Err(StoreFault::OnlyUploads),
        }
    }

    /// The size of the whole object, and the bytes in `range`, which is not empty.
    pub(super) async fn stream(
        &self,
        key: &str,
        range: Range<u64>,
    ) -> Result<Option<(u64, Chunks)>> {
        match self {
            Self::Folder(folder) => folder.stream(key, range).await,
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Box::pin(bucket.stream(key, range)).await,
            #[cfg(feature = "client")]
            Self::Remote(remote) => Box::pin(remote.stream(key, range)).await,
        }
    }

    /// Fails unless the folder or the bucket exists. A missing key looks the same either way.
    pub(super) async fn probe(&self) -> Result<()> {
        match self {
            Self::Folder(folder) => folder.probe().await,
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Box::pin(bucket.probe()).await,
            #[cfg(feature = "client")]
            Self::Remote(remote) => Box::pin(remote.terms()).await.map(drop),
        }
    }
}
