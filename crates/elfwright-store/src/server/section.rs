//! Finds a section in a stored file by reading its headers only, be it in a bucket.

use std::sync::Arc;

use elfwright_elf::Outline;

use super::download::Download;
use super::shared::Shared;
use crate::Result;

/// The section `name` of `file`, as it is stored, if it has bytes there.
pub(super) async fn of(
    shared: &Arc<Shared>,
    mut file: Download,
    name: &[u8],
) -> Result<Option<Download>> {
    let (blob, name) = (file.record.blob, name.to_owned());
    let search = shared.briefly_off_thread(move |shared| {
        shared.store.parse(blob, |data| Outline::parse(data)?.file_range(&name))
    });
    Ok(search.await?.map(|part| {
        file.part = part;
        file
    }))
}
