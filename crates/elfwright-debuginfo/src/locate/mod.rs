//! Finding the debug info of a file. Every candidate is verified, and every attempt is recorded.

mod attempt;
mod debug_file;
mod root;
mod search;
mod side_files;
mod source;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use attempt::summarize;
pub use attempt::{Attempt, Verdict, Wanted};
use elfwright_elf::{Elf, Section, abi};
pub(crate) use root::Root;
use search::Found;
pub use search::build_id_path;
pub(crate) use side_files::gathered_dwo_path;
pub use side_files::supplementary_id;
pub use source::DebugSource;

use crate::Reason;
use crate::split::mini;
use crate::symbolize::GoTable;

/// Where to look for debug files, besides the usual places.
#[derive(Clone, Default)]
pub struct Locator {
    /// Folders laid out like `/usr/lib/debug`. They are tried before it, and are on our own file
    /// system even for another process's files.
    pub debug_dirs: Vec<PathBuf>,
    /// Asked last, in order.
    pub sources: Vec<Arc<dyn DebugSource>>,
}

/// A file and the debug info that was found for it.
#[derive(Clone)]
pub struct Located {
    locator: Locator,
    program: Found,
    /// A separate file with DWARF or, failing that, with symbols.
    debug: Option<Found>,
    /// The program, if it has no section headers, with the sections that its segments imply.
    inferred: Option<Elf>,
    supplementary: Option<Elf>,
    packages: Vec<Elf>,
    attempts: Vec<Attempt>,
}

impl Locator {
    /// Finds the debug info of `program`, which may be a debug file itself.
    pub fn locate(&self, program: Elf) -> Located {
        self.locate_in(Root::Ours, program)
    }

    pub(crate) fn locate_in(&self, root: Root, elf: Elf) -> Located {
        let mut attempts = Vec::new();
        let program = Found { elf, root };
        let debug = self.find_debug_file(&program, &mut attempts);
        self.complete(program, debug, attempts)
    }

    /// Finds a debug file by build ID alone, for a program that is not at hand.
    pub fn locate_build_id(&self, id: &[u8]) -> Result<Located, Vec<Attempt>> {
        let mut attempts = Vec::new();
        let places = self.by_build_id(&Root::Ours, id).chain(self.at_sources(id));
        match debug_file::best_of(places, &mut attempts, |candidate| {
            search::check_build_id(candidate, id)
        }) {
            Some(debug) => Ok(self.complete(debug, None, attempts)),
            None => Err(attempts),
        }
    }

    fn complete(
        &self,
        program: Found,
        debug: Option<Found>,
        mut attempts: Vec<Attempt>,
    ) -> Located {
        let holder = debug.as_ref().unwrap_or(&program);
        let supplementary = self.find_supplementary(holder, &mut attempts);
        let packages = self.find_packages(&program, holder, &mut attempts);
        let inferred = program.elf.with_inferred_sections().ok().flatten();
        Located {
            locator: self.clone(),
            program,
            debug,
            inferred,
            supplementary,
            packages,
            attempts,
        }
    }
}

/// Whether `elf` has DWARF units of its own.
pub fn has_dwarf(elf: &Elf) -> bool {
    let is_info =
        |section: &Section| *section.plain_name() == *b".debug_info" && section.has_bytes();
    elf.sections().any(|(_, section)| is_info(section) && section.content.size() > 0)
}

impl Located {
    /// A file by itself, with no search.
    pub(crate) fn alone(elf: Elf) -> Self {
        Locator::default().complete(Found { elf, root: Root::Ours }, None, Vec::new())
    }

    /// The file that was asked about.
    pub fn program(&self) -> &Elf {
        &self.program.elf
    }

    /// The richest file: a separate debug file if one was found, or else the program.
    pub fn best(&self) -> &Elf {
        &self.debug.as_ref().unwrap_or(&self.program).elf
    }

    /// [`best`](Self::best) and the program, with inferred sections if it has no headers for them.
    pub(crate) fn with_sections(&self) -> [&Elf; 2] {
        let program = self.inferred.as_ref().unwrap_or(self.program());
        [self.debug.as_ref().map_or(program, |debug| &debug.elf), program]
    }

    pub(crate) fn has_inferred_sections(&self) -> bool {
        self.inferred.is_some()
    }

    /// Whether [`best`](Self::best) has DWARF.
    pub fn has_dwarf(&self) -> bool {
        has_dwarf(self.best())
    }

    /// The dwz file that the DWARF refers to, if it does and that was found.
    pub fn supplementary(&self) -> Option<&Elf> {
        self.supplementary.as_ref()
    }

    /// The `.dwp` files, which may be of other builds.
    pub(crate) fn packages(&self) -> &[Elf] {
        &self.packages
    }

    /// Each place that was tried, and then the tables that name what DWARF does not.
    pub fn attempts(&self) -> Vec<Attempt> {
        let has = |pick: fn(&Section) -> bool| self.section(pick).is_some();
        let tables = [
            (".symtab", has(|section| section.kind == abi::SHT_SYMTAB)),
            (".gopclntab", GoTable::find(self, || Some(0)).is_some()),
            (".gnu_debugdata", has(|section| section.name == mini::SECTION)),
            (".dynsym", has(|section| section.kind == abi::SHT_DYNSYM)),
        ];
        let names = tables.map(|(name, is_there)| {
            let verdict = if is_there { Verdict::Found } else { Verdict::Missing };
            Attempt { wanted: Wanted::Names, place: name.into(), verdict }
        });
        self.attempts.iter().cloned().chain(names).collect()
    }

    /// The sections that have bytes: those of the best file, then those of the program.
    pub(crate) fn sections(&self) -> impl Iterator<Item = (&Elf, &Section)> {
        let files = self.with_sections().into_iter().take(1 + usize::from(self.debug.is_some()));
        let all = files.flat_map(|elf| elf.sections().map(move |(_, section)| (elf, section)));
        all.filter(|(_, section)| section.has_bytes())
    }

    /// The first of those that `pick` chooses.
    pub(crate) fn section(&self, pick: impl Fn(&Section) -> bool) -> Option<(&Elf, &Section)> {
        self.sections().find(|(_, section)| pick(section))
    }

    /// `None` if there is some.
    pub(crate) fn why_no_dwarf(&self) -> Option<Reason> {
        let tried = self.attempts.iter().filter(|attempt| attempt.wanted == Wanted::Dwarf);
        (!self.has_dwarf()).then(|| Reason::NoDebugInfo(summarize(tried).into()))
    }

    /// Each place where the dwz file was looked for, in one line.
    pub fn why_no_supplementary(&self) -> String {
        format!(
            "no dwz file: {}",
            summarize(
                self.attempts.iter().filter(|attempt| attempt.wanted == Wanted::Supplementary)
            )
        )
    }
}

impl Found {
    /// The folder that holds the file itself, not a symlink to it.
    fn real_folder(&self) -> PathBuf {
        self.root.real_path(self.elf.path()).parent().unwrap_or(Path::new("")).to_owned()
    }
}
