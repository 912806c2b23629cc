use std::io;
use std::path::{Path, PathBuf};

use elfwright_elf::{Context, Printable};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read, parsed or written.
    #[error(transparent)]
    File(#[from] elfwright_elf::Error),
    /// A reproducer is cut short, corrupt or reaches outside its folder.
    #[error("{}: damaged reproducer: {}", Printable::path(.0), Printable(.1.as_bytes()))]
    Damaged(PathBuf, String),
    /// A reproducer is past a stated limit.
    #[error("{}: too large: {}", Printable::path(.0), .1)]
    TooLarge(PathBuf, String),
    /// A source holds no link.
    #[error("{}: no reproducer: {}", Printable::path(.0), .1)]
    NoReproducer(PathBuf, &'static str),
    /// A stored format is not the version that this build reads.
    #[error("{}: format version {} needs a newer elfwright", Printable::path(.0), .1)]
    Version(PathBuf, u32),
    /// Something else is where a case or a recording should go.
    #[error("{}: already exists, and {}", Printable::path(.0), .1)]
    Exists(PathBuf, &'static str),
    /// A link does something that a reproducer cannot hold, or that a replay may not do.
    #[error("{}", Printable(.0.as_bytes()))]
    Unsupported(String),
    /// A linker or a compiler is missing or misbehaves.
    #[error("{}", Printable(.0.as_bytes()))]
    Tool(String),
}

impl Error {
    pub(crate) fn damaged(path: &Path, why: impl ToString) -> Self {
        Self::Damaged(path.to_owned(), why.to_string())
    }
}

/// Turns a system error into an [`Error`] that names the action and the file.
pub(crate) trait IoContext<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| elfwright_elf::Error::io(action, cause).in_file(path).into())
    }
}
