//! What a run says about each of its inputs.

use std::fmt;
use std::path::PathBuf;

use crate::Error;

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
    /// It is a package that has no ELF file in it.
    NoElfWithin,
    /// The user has excluded it.
    Excluded,
    /// It is a debug file already.
    DebugFile,
    /// It has code, but another file takes its debug info from it.
    ServesAsDebugFile,
    /// Its debug link names a file that cannot be found, and a new link would cut it off for good.
    DebugFileElsewhere,
    /// It is a store or a link recording, or lies in one.
    StoreOrRecording,
    /// It has nothing left to remove.
    NothingToRemove,
    /// It has no debug sections that are not in the wanted format.
    NothingToConvert,
    /// It has no debug info and no symbols.
    NothingToExtract,
    /// It is a signed kernel module.
    Signed,
    /// It is an object, a kernel module, a `.dwo` or a core dump.
    NotLinked,
    /// It has no DWARF to shrink.
    NoDwarf,
    /// It is a dwz, `.dwp` or `.dwo` file, whose DWARF other files point into.
    SideFile,
    /// Its DWARF has been shrunk before.
    AlreadyShrunk,
    /// Shrinking would not make it smaller.
    NothingToGain,
    /// Its DWARF has something whose meaning is not known.
    NotUnderstood,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotElf => "not ELF",
            Self::Archive => "archive",
            Self::NoElfWithin => "package without ELF files",
            Self::Excluded => "excluded",
            Self::DebugFile => "debug file",
            Self::ServesAsDebugFile => "holds another file's debug info",
            Self::DebugFileElsewhere => "debug file is elsewhere",
            Self::StoreOrRecording => "store or recording",
            Self::NothingToRemove => "nothing to remove",
            Self::NothingToConvert => "nothing to convert",
            Self::NothingToExtract => "nothing to extract",
            Self::Signed => "signed module",
            Self::NotLinked => "not linked",
            Self::NoDwarf => "no DWARF",
            Self::SideFile => "dwz, .dwp or .dwo file",
            Self::AlreadyShrunk => "already shrunk",
            Self::NothingToGain => "would not get smaller",
            Self::NotUnderstood => "DWARF not understood",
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
