//! A file together with the other parts of its build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use elfwright_elf::Elf;
use elfwright_locate::{Located, Locator, Parts, Ties, build_id_tree_of};

/// Most files have no other parts, so nothing is searched for until it is asked for.
pub(crate) struct Build {
    elf: Elf,
    locator: Locator,
    other_names: Vec<PathBuf>,
    located: OnceLock<Located>,
    parts: OnceLock<Parts>,
}

impl Build {
    pub(crate) fn of(elf: &Elf) -> Self {
        Self {
            elf: elf.clone(),
            locator: locator_for(elf.path()),
            other_names: Vec::new(),
            located: OnceLock::new(),
            parts: OnceLock::new(),
        }
    }

    pub(crate) fn already(located: Located) -> Self {
        let build = Self::of(located.program());
        Self { located: located.into(), ..build }
    }

    /// For a caller that sees to the side files itself.
    pub(crate) fn without_side_files(elf: &Elf) -> Self {
        Self { parts: Parts::default().into(), ..Self::of(elf) }
    }

    /// For halves that are known to belong together.
    pub(crate) fn of_pair(program: &Elf, debug: &Elf) -> Self {
        Self::already(locator_for(debug.path()).pair(program.clone(), debug.clone()))
    }

    /// Also searches the build ID tree that `path` is in, if it is in one.
    pub(crate) fn searching_tree_of(mut self, path: &Path) -> Self {
        self.locator.debug_dirs.extend(build_id_tree_of(path).map(Path::to_owned));
        self
    }

    /// Hard links and symlinks, after any of which the package may be named.
    pub(crate) fn also_named(self, other_names: Vec<PathBuf>) -> Self {
        Self { other_names, ..self }
    }

    /// If some side file is not found from this file, takes them from a copy that finds them all.
    pub(crate) fn borrowing_parts_from(self, copies: &[&Path]) -> Self {
        if copies.is_empty() || self.parts().missing.is_empty() {
            return self;
        }
        match with_dwarf(copies).find(|copy| copy.parts().missing.is_empty()) {
            Some(copy) => Self { parts: copy.parts, ..self },
            None => self,
        }
    }

    /// The file that the verb was given.
    pub(crate) fn program(&self) -> &Elf {
        &self.elf
    }

    /// The program's file name. Given only a debug file, that is a guess.
    pub(crate) fn program_name(&self) -> OsString {
        let path = self.elf.path();
        let has_suffix =
            self.elf.is_debug_file() && path.extension().is_some_and(|it| it == "debug");
        let name = if has_suffix { path.file_stem() } else { path.file_name() };
        name.unwrap_or_default().to_owned()
    }

    pub(crate) fn located(&self) -> &Located {
        self.located.get_or_init(|| {
            let open = |name: &PathBuf| Elf::open(name.with_added_extension("dwp")).ok();
            let packages = self.other_names.iter().filter_map(open);
            packages.fold(self.locator.locate(self.elf.clone()), Located::with_package)
        })
    }

    /// The result of the search, if there has been one.
    pub(crate) fn located_so_far(&self) -> Option<&Located> {
        self.located.get()
    }

    pub(crate) fn parts(&self) -> &Parts {
        self.parts.get_or_init(|| self.located().parts())
    }
}

/// gdb prefers a file in a build ID tree to the one that a link names. So if `debug_file` is in a
/// tree, it must also serve these stripped copies of `program`.
pub(crate) fn copies_served_by<'a>(
    debug_file: &Path,
    program: &Elf,
    ties: &'a Ties,
) -> Vec<&'a Path> {
    let id = build_id_tree_of(debug_file).and_then(|_| program.build_id().ok()?);
    id.map(|id| ties.stripped_copies(&id)).unwrap_or_default()
}

/// The first debug file with DWARF that one of `copies` leads to.
pub(crate) fn dwarf_of_any(copies: &[&Path]) -> Option<Elf> {
    with_dwarf(copies).next().map(|copy| copy.located().best().clone())
}

fn with_dwarf(copies: &[&Path]) -> impl Iterator<Item = Build> {
    let builds = copies.iter().filter_map(|path| Elf::open(path).ok()).map(|elf| Build::of(&elf));
    builds.filter(|copy| copy.located().has_dwarf())
}

fn locator_for(path: &Path) -> Locator {
    let debug_dirs = Vec::from_iter(build_id_tree_of(path).map(Path::to_owned));
    Locator { debug_dirs, ..Locator::default() }
}
