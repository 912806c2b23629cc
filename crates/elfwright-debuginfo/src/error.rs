use std::path::{Path, PathBuf};

use elfwright_elf::Printable;

use crate::advice::BuildIdAdvice;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Elf(#[from] elfwright_elf::Error),
    /// The files are readable, but the job cannot or must not be done.
    #[error("{}: {problem}", Printable::path(path))]
    Refused {
        /// The file that is left as it was.
        path: PathBuf,
        /// The reason.
        problem: Problem,
    },
}

/// The reasons for [`Error::Refused`]. Each message says what to do instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum Problem {
    #[error("it has no debug info and no symbols")]
    NothingToExtract,
    #[error("it has no build ID, so it is filed by its path, and that is not under --root; {0}")]
    OutsideRoot(BuildIdAdvice),
    #[error(
        "--remove-section matches {0}, which it cannot do without; spare that with --keep-section"
    )]
    NeededSection(String),
    #[error(
        "keeping only part of the debug info in place would lose the rest; write to another file"
    )]
    LossyInPlace,
    #[error("the stripped file and the debug file cannot have one name")]
    OneNameForBoth,
    #[error("one output is named, so the input must be one file")]
    OneOutputForMany,
    #[error("it exists and is not a debug file; remove it, or choose another name")]
    NotADebugFile,
    #[error(
        "it is from the same build and holds {0}, which the new file lacks; remove it, or choose another name"
    )]
    HoldsMore(String),
    /// A program has its DWARF in this file, and this in itself alone.
    #[error(
        "the input has its DWARF in this file, which lacks {0}; `elfwright split` can join the two"
    )]
    LinkedFileLacks(String),
    #[error("it holds DWARF that other files refer to; choose another name")]
    SideFileInTheWay,
    #[error(
        "{} has its debug info in this file; move the two away together, or choose another name",
        Printable::path(.0)
    )]
    InUseBy(PathBuf),
    #[error(
        "gdb would look here for a dwz, .dwp or .dwo file of this build, and find another file; \
         move that away, or choose another folder"
    )]
    NeededForPart,
    #[error(
        "gdb finds it by a path that climbs out of the program's folder, and would not from the \
         new one; pack the .dwo files with dwp first"
    )]
    StrandedDwo,
    #[error(
        "this hard link could not find the debug file from its folder; use --debug-dir \
         with a build ID, or make it a copy"
    )]
    NoPlaceBesideHardLink,
    #[error(
        "left unstripped: {} is taken by a different file, {}",
        Printable::path(target),
        Printable::path(rival)
    )]
    TargetTaken { target: PathBuf, rival: PathBuf },
    #[error("{0} bytes lie outside its sections and segments; the limit is 256 MiB")]
    TooMuchUnaccounted(u64),
    #[error("left unsplit: its headers contradict each other, so `merge` could not give it back")]
    NotRestorable,
    #[error("it is a debug file; the stripped file comes first")]
    HalvesSwapped,
    #[error("it does not belong to {}: {why}", Printable::path(stripped))]
    NotAPair { stripped: PathBuf, why: String },
    #[error(
        "it would lose its link to {}, which holds more; merge that, or write to another file",
        Printable::path(.0)
    )]
    BetterDebugFile(PathBuf),
    #[error("its merge record has version {0}; use a newer elfwright")]
    NewerRecord(u8),
    #[error("not shrunk: {0}")]
    CannotShrink(String),
    #[error("it is not a shared library, a program or a kernel module")]
    StillToBeLinked,
    #[error("{0} section already present: it refers to a shared file, and is left as it is")]
    AlreadyShared(String),
    #[error("Too many DIEs, not optimizing: the limit is {0}, and -L raises it")]
    TooManyEntries(u64),
    #[error("it exists and is not a shared DWARF file; remove it, or choose another name")]
    NotASharedFile,
    #[error("{0}")]
    Unusable(elfwright_symbolize::Reason),
}

impl Problem {
    pub(crate) fn at(self, path: &Path) -> Error {
        Error::Refused { path: path.to_owned(), problem: self }
    }
}
