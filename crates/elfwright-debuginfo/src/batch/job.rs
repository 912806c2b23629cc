//! One input of a run, and where its result goes.

use std::path::{Path, PathBuf};

use elfwright_elf::{Commit, Durability, Elf, FileKind, Input, Output, Target};

use elfwright_locate::{Inode, Parts, Ties, has_dwarf};

use super::files::{Access, Found, Listing};
use super::report::{Outcome, Report, Skip};
use crate::{Problem, Result};

/// The files under `paths`, and a report for each path that cannot be used.
pub(crate) fn inputs<T>(paths: &[PathBuf], output: Option<&Path>) -> (Listing, Vec<Report<T>>) {
    if let Some(output) = output.filter(|_| paths.len() != 1 || paths[0].is_dir()) {
        let result = Err(Problem::OneOutputForMany.at(output));
        return (Listing::default(), vec![Report { path: output.to_owned(), result }]);
    }
    let replaces_input = output.is_none_or(|output| Inode::at(output) == Inode::at(&paths[0]));
    let mut listing =
        Listing::of(paths, if replaces_input { Access::Replace } else { Access::Read });
    let mut reports = Vec::new();
    for (path, error) in listing.failures.drain(..) {
        reports.push(Report { path, result: Err(error.into()) });
    }
    for path in listing.vaults.drain(..) {
        reports.push(Report { path, result: Ok(Outcome::Skipped(Skip::StoreOrRecording)) });
    }
    (listing, reports)
}

/// A file that is rewritten, in place or to a named output. In place, other runs wait for it.
pub(crate) struct Job<'a> {
    pub(crate) found: &'a Found,
    pub(crate) input: Input,
    pub(crate) target: Target,
    is_in_place: bool,
}

impl<'a> Job<'a> {
    pub(super) fn open(found: &'a Found, output: Option<&Path>) -> Result<Self> {
        let is_in_place = output
            .is_none_or(|output| output != "-" && Inode::at(output) == Inode::at(&found.path));
        let input =
            if is_in_place { Input::open_locked(&found.path) } else { Input::open(&found.path) }?;
        // Only now, as the run that we waited for may have replaced the file.
        let target = output.map_or_else(|| Target::file(&found.path), Target::resolve)?;
        Ok(Self { found, input, is_in_place: is_in_place && !target.is_stream(), target })
    }

    /// For a look at a file that is to be rewritten in place later. It takes no lock.
    pub(crate) fn for_reading(found: &'a Found) -> Result<Self> {
        let (input, target) = (Input::open(&found.path)?, Target::file(&found.path)?);
        Ok(Self { found, input, target, is_in_place: true })
    }

    pub(crate) fn is_in_place(&self) -> bool {
        self.is_in_place
    }

    /// Other kinds of file are skipped, unless an output is expected.
    pub(crate) fn read(&self) -> Result<Outcome<Elf>> {
        Ok(match FileKind::of(&self.input.unwrapped()?)? {
            kind if kind == FileKind::Elf || !self.is_in_place => {
                Outcome::Done(Elf::read(&self.input)?)
            }
            FileKind::Archive | FileKind::ThinArchive => Outcome::Skipped(Skip::Archive),
            _ => Outcome::Skipped(Skip::NotElf),
        })
    }

    /// The input's hard links and symlinks, which matter only to DWARF that has side files.
    pub(crate) fn other_names(&self, elf: &Elf, ties: &Ties) -> Vec<PathBuf> {
        if !Parts::may_exist_for(elf) {
            return Vec::new();
        }
        let symlinks = ties.symlinks_to(Inode::of(&self.found.metadata));
        self.found.other_names.iter().chain(symlinks).cloned().collect()
    }

    pub(crate) fn durability(&self) -> Durability {
        Durability::when_replacing_input(self.is_in_place)
    }

    pub(crate) fn commit(&self) -> Commit {
        Commit::new(self.durability()).reading(&self.input)
    }

    pub(crate) fn write(&self, elf: Elf) -> Result<Output> {
        Ok(Output::stage(elf.into_plan()?, self.target.clone().expecting(self.durability()))?)
    }

    /// Gives a finished output the attributes of the input and, in place, its other names.
    pub(crate) fn with_identity(&self, mut output: Output) -> Result<Output> {
        output.copy_attributes(&self.input)?;
        // `publish` tells by the date of DWARF whether a source has been edited since the build.
        if Elf::parse(output.data()).is_ok_and(|elf| has_dwarf(&elf)) {
            output.copy_dates(&self.input)?;
        }
        if self.is_in_place {
            output.also_link(&self.found.other_names);
        }
        Ok(output)
    }

    /// The number of hard links that keep the old bytes, because the run does not name them.
    pub(crate) fn names_left_behind(&self) -> u64 {
        if self.is_in_place { self.found.unnamed_links() } else { 0 }
    }
}

/// Work that is done but for its commit.
pub(crate) struct Staged<T> {
    pub(crate) commit: Commit,
    pub(crate) outcome: Outcome<T>,
}

impl<T> Staged<T> {
    pub(crate) fn nothing(why: Skip) -> Self {
        Self { commit: Commit::new(Durability::Cached), outcome: Outcome::Skipped(why) }
    }
}
