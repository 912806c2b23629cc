use std::path::Path;
use std::{fmt, io};

use elfwright_elf::Context as _;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command line, or the work on one file, failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The command line is wrong, in itself or for this file.
    #[error("{0}")]
    Usage(String),
    /// A file could not be read, edited or written.
    #[error(transparent)]
    File(#[from] elfwright_elf::Error),
    /// eu-strip may not write its debug file.
    #[error(transparent)]
    DebugFile(#[from] elfwright_debuginfo::Error),
}

impl Error {
    pub(crate) fn usage(why: impl fmt::Display) -> Self {
        Self::Usage(why.to_string())
    }

    pub(crate) fn io(action: &'static str, path: &Path, cause: io::Error) -> Self {
        elfwright_elf::Error::io(action, cause).in_file(path).into()
    }
}

/// Returns a usage error, with a message as for `format!`, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::Error::Usage(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
