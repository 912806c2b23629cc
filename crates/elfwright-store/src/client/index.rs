//! Indexes for a client that needs only functions and lines: the origin's, or else its own.

use elfwright_debuginfo::Keep;
use elfwright_elf::{Elf, Input};
use elfwright_locate::{Located, has_dwarf, supplementary_id};
use elfwright_symbolize::{is_index, make_index};

use super::Client;
use super::cache::{Cache, CachedIndex};
use super::origin::Wanted;
use crate::publish::rank_of;
use crate::runtime::block_on;
use crate::{BuildId, Error, FetchFault, Result};

impl Client {
    /// The index of a build, for [`Symbolizer::from_index`](elfwright_symbolize::Symbolizer::from_index).
    /// If the origin has none, the cache makes one from the debug file. Where that cannot be done,
    /// and for a folder, this is the [`debug_file`](Self::debug_file).
    pub fn index_or_debug_file(&self, id: &BuildId) -> Result<Option<Input>> {
        if self.needs_signatures {
            return self.debug_file(id);
        }
        if self.origin.is_local() {
            // Others may be kept from reading the index, as from any blob.
            let found = block_on(self.transfer(id, None, Wanted::IndexOrFile));
            return found.or_else(|_| self.debug_file(id));
        }
        let cache = self.cache()?;
        let fetched = match cache.index(id) {
            CachedIndex::Found(index) => return Ok(Some(index)),
            CachedIndex::Impossible => return self.debug_file(id),
            CachedIndex::Missing if cache.get(id).is_some() => self.debug_file(id)?,
            CachedIndex::Missing => match self.download(id, None, Wanted::IndexOrFile) {
                Err(Error::Fetch(FetchFault::Damaged(_))) => self.debug_file(id)?,
                other => other?,
            },
        };
        Ok(fetched.map(|file| match is_index(&file.data()) {
            true => file,
            false => self.make_own_index(&cache, id, &file).unwrap_or(file),
        }))
    }

    /// This only saves time, so it may fail.
    fn make_own_index(&self, cache: &Cache, id: &BuildId, debug_file: &Input) -> Option<Input> {
        let mut located = Located::alone(Elf::read(debug_file).ok().filter(has_dwarf)?);
        if let Some(dwz_id) = supplementary_id(located.best()) {
            let shared = self.debug_file(&BuildId::new(&dwz_id)?).ok()??;
            located = located.with_supplementary(Elf::read(&shared).ok()?).ok()?;
        }
        // A cache that cannot be written would have each run make one in vain.
        let staged = cache.start_index(id).ok()?;
        match on_threads_of_its_own(|| make_index(&located))? {
            Ok(index) => cache.keep_index(staged, id, &index.into()).ok(),
            Err(_) => {
                if rank_of(located.best()) == Some(Keep::All) {
                    cache.mark_index_impossible(staged);
                }
                None
            }
        }
    }
}

/// The caller may be one of rayon's threads, and hold a lock for which all the others are waiting.
fn on_threads_of_its_own<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    let threads = rayon::current_num_threads();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()?;
    std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join().ok())
}
