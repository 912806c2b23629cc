use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::{FileKind, Printable};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A cause, with the file and section that it concerns.
#[derive(Debug)]
pub struct Error(Box<Located>);

#[derive(Debug)]
struct Located {
    kind: ErrorKind,
    path: Option<PathBuf>,
    section: Option<Vec<u8>>,
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A system call failed.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being done, as a verb phrase.
        action: &'static str,
        /// What the system answered.
        cause: io::Error,
    },
    /// The input is some other kind of file.
    #[error("not an ELF file ({0})")]
    NotElf(FileKind),
    /// The input is truncated or contradicts itself.
    #[error("{0}")]
    Malformed(String),
    /// The input may be sound, but uses an unknown feature or passes a stated limit.
    #[error("{0}")]
    Unsupported(String),
    /// The edit would damage the file.
    #[error("{0}")]
    Refused(String),
    /// Another process changed the input.
    #[error("the file changed while it was being read")]
    Changed,
    /// A signal was caught; see [`signals`](crate::signals).
    #[error("interrupted")]
    Interrupted,
    /// The edit would leave a signature on bytes that it does not sign.
    #[error("the kernel module is signed, and a change would void the signature")]
    Signed,
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The file that is at fault, if it has a name.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The message for a place that names the file already.
    pub fn without_path(&self) -> String {
        match &self.0.section {
            Some(section) => format!("section {}: {}", Printable(section), self.0.kind),
            None => self.0.kind.to_string(),
        }
    }

    /// Whether the cause is a system error of this kind.
    pub fn is_io(&self, kind: io::ErrorKind) -> bool {
        matches!(self.kind(), ErrorKind::Io { cause, .. } if cause.kind() == kind)
    }

    /// A failed system call. `action` completes "cannot ...".
    pub fn io(action: &'static str, cause: impl Into<io::Error>) -> Self {
        ErrorKind::Io { action, cause: cause.into() }.into()
    }

    pub(crate) fn malformed(why: impl fmt::Display) -> Self {
        ErrorKind::Malformed(why.to_string()).into()
    }

    pub(crate) fn unsupported(why: impl fmt::Display) -> Self {
        ErrorKind::Unsupported(why.to_string()).into()
    }

    pub(crate) fn refused(why: impl fmt::Display) -> Self {
        ErrorKind::Refused(why.to_string()).into()
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Located { kind, path: None, section: None }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.0.path {
            write!(f, "{}: ", Printable::path(path))?;
        }
        if let Some(section) = &self.0.section {
            write!(f, "section {}: ", Printable(section))?;
        }
        self.0.kind.fmt(f)
    }
}

impl std::error::Error for Error {}

/// Says where an error happened. The innermost place wins.
pub trait Context {
    /// Names the file.
    fn in_file(self, path: &Path) -> Self;
    /// Names the section.
    fn in_section(self, name: &[u8]) -> Self;
}

impl Context for Error {
    fn in_file(mut self, path: &Path) -> Self {
        if self.0.path.is_none() && !path.as_os_str().is_empty() {
            self.0.path = Some(path.to_owned());
        }
        self
    }

    fn in_section(mut self, name: &[u8]) -> Self {
        self.0.section.get_or_insert_with(|| name.to_owned());
        self
    }
}

impl<T> Context for Result<T> {
    fn in_file(self, path: &Path) -> Self {
        self.map_err(|error| error.in_file(path))
    }

    fn in_section(self, name: &[u8]) -> Self {
        self.map_err(|error| error.in_section(name))
    }
}

/// Turns a system error into an [`Error`] that names the action and the file.
pub(crate) trait IoContext<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, cause).in_file(path))
    }
}
