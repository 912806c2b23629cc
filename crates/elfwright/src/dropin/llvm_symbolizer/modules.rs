//! Opens the modules that requests name.

use std::path::Path;
use std::sync::Arc;

use elfwright_elf::Elf;
use elfwright_locate::Locator;
use elfwright_symbolize::{CachedModule, ModuleCache, Reason, Symbolizer};

use super::query::Module;
use crate::lookup::{SaidOnce, lasting_cache};
use crate::terminal;

pub(super) struct Modules<'a> {
    cache: ModuleCache,
    locator: Locator,
    /// `--dwp`.
    package: Option<&'a Path>,
    reported: SaidOnce,
}

impl<'a> Modules<'a> {
    pub(super) fn new(locator: Locator, max_bytes: u64, package: Option<&'a Path>) -> Self {
        let cache = lasting_cache(&locator, max_bytes);
        let usable = |path: &&Path| Elf::open(path).map_err(terminal::warning).is_ok();
        Self { cache, locator, package: package.filter(usable), reported: SaidOnce::default() }
    }

    /// A failure is reported once, though the module is tried again.
    pub(super) fn open(&mut self, module: Module) -> Result<CachedModule, Arc<str>> {
        self.open_quietly(module).inspect_err(|error| {
            if self.reported.is_new(&module.to_string()) {
                terminal::error(error);
            }
        })
    }

    pub(super) fn open_quietly(&self, module: Module) -> Result<CachedModule, Arc<str>> {
        let search = || self.search(module).map_err(|why| Reason::Unreadable(why.into()));
        self.cache.named(module.to_string().as_bytes(), search).map_err(|reason| match reason {
            Reason::Unreadable(why) => why,
            other => other.to_string().into(),
        })
    }

    fn search(&self, module: Module) -> Result<Symbolizer, String> {
        let symbolizer = match module {
            Module::Path(path) => {
                Symbolizer::open(path, &self.locator).map_err(|it| it.to_string())?
            }
            Module::BuildId(id) => (hex::decode(id).ok())
                .and_then(|id| Symbolizer::find_build(&self.locator, &id).ok())
                .ok_or_else(|| format!("no debug file has the build ID {}", id.escape_debug()))?,
        };
        Ok(match self.package.and_then(|path| Elf::open(path).ok()) {
            Some(package) => Symbolizer::new(symbolizer.located().clone().with_package(package)),
            None => symbolizer,
        })
    }
}
