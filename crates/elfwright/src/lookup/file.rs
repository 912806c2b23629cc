//! The one file that a run is about.

use std::path::Path;

use elfwright_locate::Locator;
use elfwright_symbolize::{CachedModule, ModuleCache, Reason, Symbolizer};

use super::heap::lasting_cache;

/// A file whose debug info is searched for again between batches, for as long as it is missing. perf
/// keeps one symbolizer for hours, and a build may be published meanwhile.
pub(crate) struct SearchedFile<'a> {
    path: &'a Path,
    locator: Locator,
    cache: ModuleCache,
    module: CachedModule,
    /// Whether a batch has had `module`.
    is_used: bool,
}

impl<'a> SearchedFile<'a> {
    pub(crate) fn open(path: &'a Path, locator: Locator) -> anyhow::Result<Self> {
        let symbolizer = Symbolizer::open(path, &locator)?;
        let cache = lasting_cache(&locator, u64::MAX);
        let module = cache.named(b"", || Ok(symbolizer))?;
        Ok(Self { path, locator, cache, module, is_used: false })
    }

    /// What has been found so far.
    pub(crate) fn symbolizer(&self) -> &Symbolizer {
        &self.module
    }

    pub(crate) fn for_next_batch(&mut self) -> &Symbolizer {
        let search = || {
            let found = Symbolizer::open(self.path, &self.locator);
            found.map_err(|error| Reason::Unreadable(error.to_string().into()))
        };
        if std::mem::replace(&mut self.is_used, true)
            && let Ok(module) = self.cache.named(b"", search)
        {
            self.module = module;
        }
        &self.module
    }
}
