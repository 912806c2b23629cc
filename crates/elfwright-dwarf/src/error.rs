use std::sync::Arc;

use elfwright_elf::ErrorKind;
use gimli::DebugInfoOffset;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why part of the DWARF cannot be used. It is cheap to clone, because a table that fails to build
/// keeps its error and gives it to everyone who needs the table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes make no sense, or cannot be read.
    #[error("the debug info is damaged: {0}")]
    Damaged(Arc<str>),
    /// It is in a dwz, `.dwp` or `.dwo` file that is not at hand.
    #[error("{0}")]
    MissingPart(Arc<str>),
    /// The file has changed while it was being read, or uses something that is not supported.
    #[error("{0}")]
    Unreadable(Arc<str>),
}

impl Error {
    /// Damage, with its cause.
    pub fn damaged(why: impl ToString) -> Self {
        Self::Damaged(why.to_string().into())
    }

    /// Adds which unit is damaged, unless the error says so already.
    pub fn in_unit(self, DebugInfoOffset(offset): DebugInfoOffset) -> Self {
        match self {
            Self::Damaged(why) if !why.starts_with("the unit at") => {
                Self::damaged(format_args!("the unit at {offset:#x}: {why}"))
            }
            other => other,
        }
    }

    pub(crate) fn dangling_reference() -> Self {
        Self::damaged("a reference leads to no entry")
    }
}

impl From<gimli::Error> for Error {
    fn from(error: gimli::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<elfwright_elf::Error> for Error {
    fn from(error: elfwright_elf::Error) -> Self {
        match error.kind() {
            ErrorKind::Changed | ErrorKind::Unsupported(_) => {
                Self::Unreadable(error.to_string().into())
            }
            _ => Self::damaged(error),
        }
    }
}

/// The value in `cell`, which `build` makes on first use. A failure is remembered too.
pub(crate) fn cached<T>(
    cell: &std::sync::OnceLock<Result<T>>,
    build: impl FnOnce() -> Result<T>,
) -> Result<&T> {
    cell.get_or_init(build).as_ref().map_err(Error::clone)
}
