//! Reads parts of a stored file without fetching the rest, be it in a bucket.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use elfwright_elf::Data;
use futures_util::TryStreamExt;

use super::Store;
use crate::Result;
use crate::layout::Blob;

impl Store {
    /// What `parse` makes of `blob`. It fails if any read did, whatever `parse` made of that. This blocks.
    pub(crate) fn parse<T>(
        &self,
        blob: Blob,
        parse: impl FnOnce(Data) -> elfwright_elf::Result<T>,
    ) -> Result<T> {
        // The ELF reader would turn a failure of the store into mere text, so it is kept here.
        let failure = Arc::new(Mutex::new(None));
        let fetch = {
            let (store, failure) = (self.clone(), failure.clone());
            move |offset, buffer: &mut [u8]| {
                store.block_on(store.fill(&blob, offset, buffer)).map_err(|cause| {
                    *failure.lock().expect("nothing panics while it is held") = Some(cause);
                    io::ErrorKind::Other.into()
                })
            }
        };
        let parsed = parse(Data::fetched(blob.size, fetch));
        match failure.lock().expect("nothing panics while it is held").take() {
            Some(failure) => Err(failure),
            None => parsed.map_err(|why| self.damaged(blob.key(), why)),
        }
    }

    async fn fill(&self, blob: &Blob, offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        let mut chunks = self.read(blob, offset..offset + buffer.len() as u64).await?;
        while let Some(chunk) = chunks.try_next().await.map_err(|why| self.failed(why))? {
            buffer.write_all(&chunk).map_err(|why| self.failed(why))?;
        }
        if buffer.is_empty() { Ok(()) } else { Err(self.lost(blob)) }
    }
}
