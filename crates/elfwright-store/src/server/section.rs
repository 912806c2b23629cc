//! Finds a section in a stored file by reading its headers only, be it in a bucket.

use std::ops::Range;
use std::sync::Arc;

use futures_util::TryStreamExt;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, FileKind, ReadCache, ReadCacheOps, ReadRef, elf};
use tokio::runtime::Handle;

use super::download::Download;
use super::routes::Shared;
use crate::layout::Blob;
use crate::{Error, Result, Store};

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
        locate(&shared.store, blob, &name)
    });
    Ok(search.await.expect("the search is not cancelled")?.map(|part| {
        file.part = part;
        file
    }))
}

fn locate(store: &Store, blob: Blob, name: &[u8]) -> Result<Option<Range<u64>>> {
    let cache = ReadCache::new(Reader { store, blob, position: 0, failure: None });
    let found = FileKind::parse(&cache).and_then(|kind| match kind {
        FileKind::Elf32 => search::<elf::FileHeader32<Endianness>>(&cache, name),
        _ => search::<elf::FileHeader64<Endianness>>(&cache, name),
    });
    if let Some(failure) = cache.into_inner().failure {
        return Err(failure);
    }
    let found = found.map_err(|why| store.damaged(blob.key(), why))?;
    Ok(found.filter(|range| range.end <= blob.size))
}

fn search<'a, H: FileHeader<Endian = Endianness>>(
    data: impl ReadRef<'a>,
    name: &[u8],
) -> object::Result<Option<Range<u64>>> {
    let header = H::parse(data)?;
    let order = header.endian()?;
    let section = header.sections(order, data)?.section_by_name(order, name);
    let range = section.and_then(|(_, section)| section.file_range(order));
    Ok(range.map(|(offset, size)| offset..offset.saturating_add(size)))
}

struct Reader<'a> {
    store: &'a Store,
    blob: Blob,
    position: u64,
    /// `object` has no room for a cause.
    failure: Option<Error>,
}

impl ReadCacheOps for Reader<'_> {
    fn len(&mut self) -> Result<u64, ()> {
        Ok(self.blob.size)
    }

    fn seek(&mut self, position: u64) -> Result<u64, ()> {
        self.position = position;
        Ok(position)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ()> {
        let len = self.blob.size.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        self.read_exact(&mut buffer[..len]).map(|()| len)
    }

    fn read_exact(&mut self, mut buffer: &mut [u8]) -> Result<(), ()> {
        let range = self.position..self.position + buffer.len() as u64;
        self.position = range.end;
        let filled = Handle::current().block_on(async {
            let mut chunks = self.store.read(&self.blob, range).await?;
            while let Some(chunk) = chunks.try_next().await.map_err(|why| self.store.failed(why))? {
                std::io::Write::write_all(&mut buffer, &chunk)
                    .map_err(|why| self.store.failed(why))?;
            }
            if buffer.is_empty() { Ok(()) } else { Err(self.store.lost(&self.blob)) }
        });
        filled.map_err(|failure| self.failure = Some(failure))
    }
}
