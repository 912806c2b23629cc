use std::fmt::Display;
use std::io;
use std::path::PathBuf;

use elfwright_dwarf::gimli;
use elfwright_elf::Printable;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the work could not be done. A fault in the user's program is a
/// [`Diagnostic`](crate::Diagnostic) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An ELF file could not be read or written.
    #[error(transparent)]
    Elf(#[from] elfwright_elf::Error),
    /// The file is ELF, but has no BPF in it.
    #[error("not a BPF object, and none is embedded in it")]
    NotBpf,
    /// A part of the input is truncated or contradicts itself.
    #[error("{part}: {why}")]
    Malformed {
        /// A section, a function or a line of IR.
        part: String,
        /// What is wrong with it.
        why: String,
    },
    /// The compiler could not be run.
    #[error("cannot run {}: {cause}; name a clang from 14 on with --clang, or in $CLANG", Printable::path(.path))]
    Clang {
        /// The compiler.
        path: PathBuf,
        /// What the system answered.
        cause: io::Error,
    },
    /// What was asked for makes no sense.
    #[error("{0}")]
    Request(String),
}

impl Error {
    pub(crate) fn malformed(part: impl Display, why: impl Display) -> Self {
        Self::Malformed { part: part.to_string(), why: why.to_string() }
    }
}

impl From<elfwright_dwarf::Error> for Error {
    fn from(cause: elfwright_dwarf::Error) -> Self {
        use elfwright_dwarf::Error::{Damaged, MissingPart, Unreadable};
        let (Damaged(why) | MissingPart(why) | Unreadable(why)) = cause;
        Self::malformed("DWARF", why)
    }
}

impl From<gimli::Error> for Error {
    fn from(cause: gimli::Error) -> Self {
        Self::malformed("DWARF", cause)
    }
}
