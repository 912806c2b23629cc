//! Reading and writing a bucket.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use elfwright_elf::Data;
use futures_util::{StreamExt, TryStreamExt};
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, PutMode, WriteMultipart};

use super::Chunks;
use crate::{Error, StoreFault};

/// S3 takes up to 10,000 parts of at least 5 MiB.
const PART: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;
const PARTS_IN_FLIGHT: usize = 2;

type Result<T, E = StoreFault> = std::result::Result<T, E>;

#[derive(Debug)]
pub(super) struct Bucket(pub(super) Arc<dyn ObjectStore>);

impl Bucket {
    pub(super) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        if_there(async { self.0.get(&key.into()).await?.bytes().await }.await)
    }

    pub(super) async fn size(&self, key: &str) -> Result<Option<u64>> {
        Ok(if_there(self.0.head(&key.into()).await)?.map(|object| object.size))
    }

    pub(super) async fn stream(
        &self,
        key: &str,
        range: Range<u64>,
    ) -> Result<Option<(u64, Chunks)>> {
        let options = GetOptions::new().with_range(Some(range));
        let object = if_there(self.0.get_opts(&key.into(), options).await)?;
        Ok(object.map(|object| (object.meta.size, object.into_stream().err_into().boxed())))
    }

    pub(super) async fn probe(&self) -> Result<()> {
        self.0.list_with_delimiter(None).await?;
        Ok(())
    }

    /// Returns whether it is new.
    pub(super) async fn create(&self, key: &str, content: Vec<u8>) -> Result<bool> {
        match self.0.put_opts(&key.into(), content.into(), PutMode::Create.into()).await {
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
            return self.0.put(&key, bytes.into()).await.map(drop).map_err(failed);
        }
        let part_size = PART.max(content.len().div_ceil(MAX_PARTS));
        let upload = self.0.put_multipart(&key).await.map_err(failed)?;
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

fn if_there<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}
