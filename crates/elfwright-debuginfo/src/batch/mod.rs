//! What the verbs that take many paths have in common.

mod files;
mod workers;

use std::fmt;
use std::path::{Path, PathBuf};

use elfwright_elf::{Commit, Durability, Elf, FileKind, Input, Output, Target};
pub use files::{Found, find};
pub(crate) use files::{find_beside, inode};
pub use workers::{Workers, largest_first};

use crate::{Error, Problem, Result};

/// What became of one input.
#[derive(Debug)]
pub struct Report<T, E = Error, S = Skip> {
    /// The input, with symlinks followed.
    pub path: PathBuf,
    /// An error here concerns this input only.
    pub result: Result<Outcome<T, S>, E>,
}

/// An input that did not fail.
#[derive(Debug)]
pub enum Outcome<T, S = Skip> {
    /// The work was done.
    Done(T),
    /// There was none to do.
    Skipped(S),
}

/// Why a file was left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    /// It is not ELF.
    NotElf,
    /// It is a static archive.
    Archive,
    /// It is a debug file already.
    DebugFile,
    /// It has nothing left to remove.
    NothingToRemove,
    /// It has no debug sections that are not in the wanted format.
    NothingToConvert,
    /// It has no debug info and no symbols.
    NothingToExtract,
    /// It is a signed kernel module.
    Signed,
    /// It is an object, a `.dwo` or a core dump, and has no build ID.
    NotLinked,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotElf => "not ELF",
            Self::Archive => "archive",
            Self::DebugFile => "debug file",
            Self::NothingToRemove => "nothing to remove",
            Self::NothingToConvert => "nothing to convert",
            Self::NothingToExtract => "nothing to extract",
            Self::Signed => "signed module",
            Self::NotLinked => "not linked",
        })
    }
}

/// How far a run has come, in bytes of input.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The size of the files that are finished.
    pub done: u64,
    /// The size of all.
    pub total: u64,
}

/// The files under `paths`, and a report for each path that cannot be used.
pub(crate) fn inputs<T>(paths: &[PathBuf], output: Option<&Path>) -> (Vec<Found>, Vec<Report<T>>) {
    if let Some(output) = output.filter(|_| paths.len() != 1 || paths[0].is_dir()) {
        let result = Err(Problem::OneOutputForMany.at(output));
        return (Vec::new(), vec![Report { path: output.to_owned(), result }]);
    }
    let (found, errors) = find(paths);
    (
        found,
        errors
            .into_iter()
            .map(|(path, error)| Report { path, result: Err(error.into()) })
            .collect(),
    )
}

/// A file that is rewritten, in place or to a named output.
pub(crate) struct Rewrite<'a> {
    found: &'a Found,
    pub(crate) input: Input,
    pub(crate) target: Target,
}

impl<'a> Rewrite<'a> {
    pub(crate) fn open(found: &'a Found, output: Option<&Path>) -> Result<Self> {
        let target = output.map_or_else(|| Target::file(&found.path), Target::resolve)?;
        Ok(Self { found, input: Input::open(&found.path)?, target })
    }

    pub(crate) fn is_in_place(&self) -> bool {
        self.target.is(&self.input)
    }

    /// Other kinds of file are skipped, unless an output is expected.
    pub(crate) fn read(&self) -> Result<Result<Elf, Skip>> {
        Ok(match FileKind::of(&self.input.data())? {
            kind if kind == FileKind::Elf || !self.is_in_place() => Ok(Elf::read(&self.input)?),
            FileKind::Archive | FileKind::ThinArchive => Err(Skip::Archive),
            _ => Err(Skip::NotElf),
        })
    }

    pub(crate) fn durability(&self) -> Durability {
        Durability::when_replacing_input(self.is_in_place())
    }

    pub(crate) fn commit(&self) -> Commit {
        Commit::new(self.durability()).reading(&self.input)
    }

    pub(crate) fn stage(&self, elf: Elf) -> Result<Output> {
        self.with_identity(self.write(elf)?)
    }

    pub(crate) fn write(&self, elf: Elf) -> Result<Output> {
        Ok(Output::stage(elf.into_plan()?, self.target.clone().expecting(self.durability()))?)
    }

    /// Gives a finished output the attributes of the input and, in place, its other names.
    pub(crate) fn with_identity(&self, mut output: Output) -> Result<Output> {
        output.copy_attributes(&self.input)?;
        if self.is_in_place() {
            output.also_link(&self.found.other_names);
        }
        Ok(output)
    }

    /// A named output is written even when there is nothing to change.
    pub(crate) fn skip<T>(&self, why: Skip) -> Result<Staged<T>> {
        let mut commit = Commit::new(Durability::Cached);
        if !self.is_in_place() {
            commit = self.commit().then(self.stage(Elf::read(&self.input)?)?);
        }
        Ok(Staged { commit, outcome: Outcome::Skipped(why) })
    }

    /// The number of hard links that keep the old bytes, because the run does not name them.
    pub(crate) fn names_left_behind(&self) -> u64 {
        if self.is_in_place() { self.found.unnamed_links() } else { 0 }
    }
}

/// Work that is done but for its commit.
pub(crate) struct Staged<T> {
    pub(crate) commit: Commit,
    pub(crate) outcome: Outcome<T>,
}
