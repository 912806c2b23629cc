//! A file, and the other files of its build.

use std::sync::Arc;

use elfwright_dwarf::Skeleton;
use elfwright_elf::{Elf, Section};

use crate::attempt::{Attempt, Verdict, Wanted, summarize};
use crate::debug_file::{best_of, has_dwarf};
use crate::locator::Locator;
use crate::place::{self, Found, check_build_id};
use crate::root::Root;
use crate::side_files::{check_supplementary, supplementary_id};
use crate::source::OpenIndex;

/// A file and the debug info that was found for it.
#[derive(Clone)]
pub struct Located {
    /// For the `.dwo` files, which are looked for only when a unit is needed. `None` if the caller
    /// chose not to search.
    locator: Option<Locator>,
    program: Found,
    /// A separate file with DWARF or, failing that, with symbols.
    debug: Option<Found>,
    /// The program, if it has no section headers, with the sections that its segments imply.
    inferred: Option<Elf>,
    supplementary: Option<Elf>,
    packages: Vec<Arc<Elf>>,
    attempts: Vec<Attempt>,
}

impl Locator {
    /// Finds the debug info of `program`, which may be a debug file itself. This opens the paths
    /// that the file names; [`Located::alone`] does not.
    pub fn locate(&self, program: Elf) -> Located {
        self.locate_in(Root::Ours, program)
    }

    /// The same for a file whose paths start at `root`.
    pub fn locate_in(&self, root: Root, elf: Elf) -> Located {
        self.search(Found::new(elf, root), None)
    }

    /// The same, but takes an index where a source has one. Its outline is then the
    /// [`best`](Located::best) file.
    pub fn locate_or_index(&self, root: Root, elf: Elf, open_index: OpenIndex) -> Located {
        self.search(Found::new(elf, root), Some(open_index))
    }

    fn search(&self, program: Found, open_index: Option<OpenIndex>) -> Located {
        let mut attempts = Vec::new();
        let debug = self.find_debug_file(&program, open_index, &mut attempts);
        self.with_side_files(program, debug, attempts)
    }

    /// Finds a debug file by build ID alone, for a program that is not at hand.
    pub fn locate_build_id(&self, id: &[u8]) -> Result<Located, Vec<Attempt>> {
        self.search_build(id, None)
    }

    /// The same, but takes an index where a source has one.
    pub fn locate_build_id_or_index(
        &self,
        id: &[u8],
        open_index: OpenIndex,
    ) -> Result<Located, Vec<Attempt>> {
        self.search_build(id, Some(open_index))
    }

    fn search_build<'a>(
        &'a self,
        id: &'a [u8],
        open_index: Option<OpenIndex<'a>>,
    ) -> Result<Located, Vec<Attempt>> {
        let mut attempts = Vec::new();
        let places = self.by_build_id(&Root::Ours, id).chain(self.at_sources(id, open_index));
        match best_of(places, &mut attempts, |candidate| check_build_id(candidate, id)) {
            Some(debug) => Ok(self.with_side_files(debug, None, attempts)),
            None => Err(attempts),
        }
    }

    /// Finds the side files for halves that the caller knows to belong together.
    pub fn pair(&self, program: Elf, debug: Elf) -> Located {
        let ours = |elf| Found::new(elf, Root::Ours);
        self.with_side_files(ours(program), Some(ours(debug)), Vec::new())
    }

    fn with_side_files(
        &self,
        program: Found,
        debug: Option<Found>,
        mut attempts: Vec<Attempt>,
    ) -> Located {
        let holder = debug.as_ref().unwrap_or(&program);
        let supplementary = self.find_supplementary(holder, &mut attempts);
        let packages = self.find_packages(&program, holder, &mut attempts);
        Located {
            locator: Some(self.clone()),
            debug,
            supplementary,
            packages: packages.into_iter().map(Arc::new).collect(),
            attempts,
            ..Located::only(program)
        }
    }
}

impl Located {
    /// A file by itself. Nothing is searched for and no other file is opened, now or when its DWARF
    /// is read, so this is safe for a stranger's file. What is in other files is reported as missing.
    pub fn alone(elf: Elf) -> Self {
        let attempts = vec![Attempt::in_the_file_itself(has_dwarf(&elf))];
        Self { attempts, ..Self::only(Found::new(elf, Root::Ours)) }
    }

    /// The outline from an index, by itself.
    pub fn outline(elf: Elf) -> Self {
        Self::only(Found::outline(elf))
    }

    /// Whether [`best`](Self::best) is only the outline from an index.
    pub fn is_outline(&self) -> bool {
        self.debug.as_ref().unwrap_or(&self.program).is_outline
    }

    /// Searches again for the debug file itself, if this has only an outline of it.
    pub fn in_full(self) -> Self {
        if !self.is_outline() {
            return self;
        }
        let Self { locator, program, packages, .. } = self;
        let id = program.elf.build_id().ok().flatten().unwrap_or_default();
        let searched = match &locator {
            Some(locator) if program.is_outline => locator.search_build(&id, None),
            Some(locator) => Ok(locator.search(program.clone(), None)),
            None => Err(vec![Attempt::not_searched(Wanted::Dwarf)]),
        };
        let without_dwarf = |attempts| Self { attempts, ..Self::alone(program.elf) };
        let mut found = searched.unwrap_or_else(without_dwarf);
        found.packages.splice(..0, packages);
        found
    }

    fn only(program: Found) -> Self {
        Self {
            locator: None,
            inferred: program.elf.with_inferred_sections().ok().flatten(),
            program,
            debug: None,
            supplementary: None,
            packages: Vec::new(),
            attempts: Vec::new(),
        }
    }

    /// Takes split units from this `.dwp` file, before any that a search has found.
    pub fn with_package(mut self, package: Elf) -> Self {
        self.packages.insert(0, package.into());
        self
    }

    /// Takes shared DWARF from this dwz file, if it is the one that the DWARF refers to.
    pub fn with_supplementary(mut self, shared: Elf) -> Result<Self, Verdict> {
        let id = supplementary_id(self.best());
        let id = id.ok_or_else(|| Verdict::OtherBuild("the DWARF refers to no dwz file".into()))?;
        check_supplementary(&shared, &id)?;
        self.supplementary = Some(shared);
        Ok(self)
    }

    /// The file that was asked about.
    pub fn program(&self) -> &Elf {
        &self.program.elf
    }

    /// The richest file: a separate debug file if one was found, or else the program.
    pub fn best(&self) -> &Elf {
        &self.debug.as_ref().unwrap_or(&self.program).elf
    }

    /// Whether the program has no section headers, so that its sections are inferred from its segments.
    pub fn has_inferred_sections(&self) -> bool {
        self.inferred.is_some()
    }

    fn program_with_sections(&self) -> &Elf {
        self.inferred.as_ref().unwrap_or(self.program())
    }

    pub(crate) fn best_with_sections(&self) -> &Elf {
        self.debug.as_ref().map_or(self.program_with_sections(), |debug| &debug.elf)
    }

    /// Whether [`best`](Self::best) has DWARF, or is the outline of a file that has.
    pub fn has_dwarf(&self) -> bool {
        self.is_outline() || has_dwarf(self.best())
    }

    /// The dwz file that the DWARF refers to, if it does and that was found.
    pub fn supplementary(&self) -> Option<&Elf> {
        self.supplementary.as_ref()
    }

    /// The `.dwp` files, which may be of other builds.
    pub fn packages(&self) -> &[Arc<Elf>] {
        &self.packages
    }

    /// Each place that was tried.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    /// The sections that have bytes: those of the debug file, then those of the program.
    pub fn sections(&self) -> impl Iterator<Item = (&Elf, &Section)> {
        let files = self.debug.iter().map(|debug| &debug.elf).chain([self.program_with_sections()]);
        let all = files.flat_map(|elf| elf.sections().map(move |(_, section)| (elf, section)));
        all.filter(|(_, section)| section.has_bytes())
    }

    /// The first of those that `pick` chooses.
    pub fn section(&self, pick: impl Fn(&Section) -> bool) -> Option<(&Elf, &Section)> {
        self.sections().find(|(_, section)| pick(section))
    }

    /// Each place where DWARF was looked for, in one line. `None` if some was found.
    pub fn why_no_dwarf(&self) -> Option<Arc<str>> {
        (!self.has_dwarf()).then(|| self.summary_of(Wanted::Dwarf).into())
    }

    /// Each place where the dwz file was looked for, in one line.
    pub fn why_no_supplementary(&self) -> String {
        match self.locator {
            Some(_) => format!("no dwz file: {}", self.summary_of(Wanted::Supplementary)),
            None => format!("no dwz file: {}", Attempt::not_searched(Wanted::Supplementary)),
        }
    }

    fn summary_of(&self, wanted: Wanted) -> String {
        summarize(self.attempts.iter().filter(|attempt| attempt.wanted == wanted))
    }

    /// Searches for the `.dwo` file of `skeleton`, until `accept` takes one.
    pub(crate) fn find_dwo(
        &self,
        skeleton: &Skeleton,
        mut accept: impl FnMut(Elf) -> Result<(), Verdict>,
    ) -> Result<(), Vec<Attempt>> {
        let Some(locator) = &self.locator else {
            return Err(vec![Attempt::not_searched(Wanted::SplitDwarf)]);
        };
        let holder = self.debug.as_ref().unwrap_or(&self.program);
        let places = locator.dwo_places(&self.program, holder, skeleton);
        let mut attempts = Vec::new();
        place::first(Wanted::SplitDwarf, places, &mut attempts, |found| accept(found.elf))
            .ok_or(attempts)
    }
}
