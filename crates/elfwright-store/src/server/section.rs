//! Finds a section in a stored file by reading its headers only, be it in a bucket.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use elfwright_elf::{Data, Outline};
use futures_util::TryStreamExt;
use tokio::runtime::Handle;

use super::download::Download;
use super::shared::Shared;
use crate::layout::Blob;
use crate::{Result, Store};

/// Each holds one of the runtime's 512 blocking threads, and its reads may need another.
pub(super) const MAX_SEARCHES: usize = 128;

/// The section `name` of `file`, as it is stored, if both exist and it has bytes there.
pub(super) async fn of(
    shared: &Arc<Shared>,
    file: Option<Download>,
    name: &[u8],
) -> Result<Option<Download>> {
    let Some(mut file) = file else { return Ok(None) };
    let (shared, blob, name) = (shared.clone(), file.record.blob, name.to_owned());
    let place = shared.section_searches.clone().acquire_owned().await.expect("it is never closed");
    let search = tokio::task::spawn_blocking(move || {
        let _held = place;
        locate(shared, blob, &name)
    });
    Ok(search.await.expect("the search is not cancelled")?.map(|part| {
        file.part = part;
        file
    }))
}

/// This blocks.
fn locate(shared: Arc<Shared>, blob: Blob, name: &[u8]) -> Result<Option<Range<u64>>> {
    // The ELF reader would turn a failure of the store into mere text, so it is kept here.
    let failure = Arc::new(Mutex::new(None));
    let fetch = {
        let (shared, failure) = (shared.clone(), failure.clone());
        move |offset, buffer: &mut [u8]| {
            Handle::current().block_on(fill(&shared.store, &blob, offset, buffer)).map_err(
                |cause| {
                    *failure.lock().expect("nothing panics while it is held") = Some(cause);
                    io::ErrorKind::Other.into()
                },
            )
        }
    };
    let found = Outline::parse(Data::fetched(blob.size, fetch))
        .and_then(|outline| outline.file_range(name));
    match failure.lock().expect("nothing panics while it is held").take() {
        Some(failure) => Err(failure),
        None => found.map_err(|why| shared.store.damaged(blob.key(), why)),
    }
}

async fn fill(store: &Store, blob: &Blob, offset: u64, mut buffer: &mut [u8]) -> Result<()> {
    let mut chunks = store.read(blob, offset..offset + buffer.len() as u64).await?;
    while let Some(chunk) = chunks.try_next().await.map_err(|why| store.failed(why))? {
        buffer.write_all(&chunk).map_err(|why| store.failed(why))?;
    }
    if buffer.is_empty() { Ok(()) } else { Err(store.lost(blob)) }
}
