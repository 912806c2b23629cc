//! Writing to a bucket.

use elfwright_elf::Data;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, WriteMultipart};

use super::Store;
use crate::Result;
use crate::runtime::block_on;

/// S3 takes up to 10,000 parts of at least 5 MiB.
const PART: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;
const PARTS_IN_FLIGHT: usize = 2;

/// Returns whether it is new.
pub(super) fn create(
    store: &Store,
    bucket: &dyn ObjectStore,
    key: &str,
    content: Vec<u8>,
) -> Result<bool> {
    block_on(async {
        match bucket.put_opts(&key.into(), content.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(store.failed(error)),
        }
    })
}

pub(super) fn put(
    store: &Store,
    bucket: &dyn ObjectStore,
    key: &str,
    content: &Data,
) -> Result<()> {
    let key = key.into();
    let failed = |error| store.failed(error);
    if content.len() <= PART {
        let bytes = content.read()?.into_owned();
        return block_on(async { bucket.put(&key, bytes.into()).await.map(drop).map_err(failed) });
    }
    let part_size = PART.max(content.len().div_ceil(MAX_PARTS));
    block_on(async {
        let upload = bucket.put_multipart(&key).await.map_err(failed)?;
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
