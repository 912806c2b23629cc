//! Finds vmlinux and the modules of one kernel.
//!
//! Not every distribution links these into `.build-id`, and a kernel that was built here has no links
//! at all. So after the usual search, this tries the paths that go by the kernel's release.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use elfwright_elf::{Elf, Printable};
use elfwright_locate::Root;
use walkdir::WalkDir;

use crate::cache::{CachedModule, ModuleCache};
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

pub(crate) struct KernelFiles {
    cache: ModuleCache,
    /// As `uname -r` prints it.
    release: Option<String>,
    /// The paths of the modules, by their names.
    modules: OnceLock<HashMap<String, Vec<PathBuf>>>,
}

impl KernelFiles {
    pub(crate) fn new(cache: &ModuleCache, release: Option<String>) -> Self {
        let release = release.filter(|release| !release.contains('/'));
        Self { cache: cache.clone(), release, modules: OnceLock::new() }
    }

    /// The vmlinux that has this build ID or, if that is not known, this release.
    pub(crate) fn image(&self, id: Option<&[u8]>) -> Result<CachedModule, Reason> {
        self.find(id, || {
            let paths = self.folders().into_iter().flat_map(|(folder, release)| {
                let modules = folder.join("lib/modules").join(release);
                let in_boot = folder.join(format!("boot/vmlinux-{release}"));
                [in_boot, modules.join("vmlinux"), modules.join("build/vmlinux")]
            });
            paths.collect()
        })
    }

    /// The same for the module called `name`.
    pub(crate) fn module(&self, name: &str, id: Option<&[u8]>) -> Result<CachedModule, Reason> {
        let paths = || self.modules.get_or_init(|| self.list_modules()).get(name);
        self.find(id, || paths().cloned().unwrap_or_default())
    }

    /// The file at `path`, which the user has named. It must have `id`, if that is known.
    pub(crate) fn given(&self, path: &Path, id: Option<&[u8]>) -> Result<CachedModule, Reason> {
        Ok(self.cache.file(path, |own| id.is_none() || own == id)?.1)
    }

    fn find(
        &self,
        id: Option<&[u8]>,
        paths: impl FnOnce() -> Vec<PathBuf>,
    ) -> Result<CachedModule, Reason> {
        let Some(id) = id else {
            let found = paths().iter().find_map(|path| self.given(path, None).ok());
            let why = match &self.release {
                Some(release) => format!("no file is there for release {}", release.escape_debug()),
                None => "neither its build ID nor the kernel's release is known".into(),
            };
            return found.ok_or(Reason::NoDebugInfo(why.into()));
        };
        self.cache.build_from(id, || {
            let by_id = self.cache.find_build(id);
            if by_id.as_ref().is_ok_and(|found| found.located().has_dwarf()) {
                return by_id;
            }
            let open = |path| {
                let elf = Elf::open(path).ok().filter(elfwright_locate::has_dwarf)?;
                let locator = self.cache.locator().filter(|_| has_id(&elf, id))?;
                Some(Symbolizer::find(locator, Root::Ours, elf))
            };
            paths().into_iter().find_map(open).map_or(by_id, Ok)
        })
    }

    /// The folders that may have `boot` and `lib/modules`, each with the release.
    fn folders(&self) -> Vec<(&Path, &str)> {
        let Some((locator, release)) = self.cache.locator().zip(self.release.as_deref()) else {
            return Vec::new();
        };
        let own = locator.debug_dirs.iter().map(PathBuf::as_path);
        own.chain(["/usr/lib/debug", "/"].map(Path::new)).map(|folder| (folder, release)).collect()
    }

    fn list_modules(&self) -> HashMap<String, Vec<PathBuf>> {
        let mut modules: HashMap<_, Vec<_>> = HashMap::new();
        for (folder, release) in self.folders() {
            for file in WalkDir::new(folder.join("lib/modules").join(release)).into_iter().flatten()
            {
                // The name may go on, as in `.ko.debug` and `.ko.xz`. The kernel spells `-` as `_`.
                let name = Printable::path(file.file_name().as_ref()).to_string();
                if let Some((stem, _)) = name.split_once(".ko") {
                    modules.entry(stem.replace('-', "_")).or_default().push(file.into_path());
                }
            }
        }
        modules
    }
}

fn has_id(elf: &Elf, id: &[u8]) -> bool {
    elf.build_id().is_ok_and(|own| own.as_deref() == Some(id))
}
