use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};

use crate::data::NamedFile;
use crate::error::IoContext;
use crate::{Context, Data, Error, ErrorKind, Result};

pub(crate) const ACCESS_LIST: &str = "system.posix_acl_access";

/// A regular file that is open for reading, and its state when it was opened.
#[derive(Clone, Debug)]
pub struct Input {
    named: Arc<NamedFile>,
    metadata: Metadata,
    /// Whether the path leads to it, as opposed to only describing it.
    has_path: bool,
}

impl Input {
    /// Opens `path`, following symlinks.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // Without NONBLOCK, opening a FIFO would wait for a writer.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty()).cannot("open", path)?);
        Ok(Self { has_path: true, ..Self::from_file(file, path)? })
    }

    /// Takes a file that is open already. `path` is only what messages call it.
    pub fn from_file(file: File, path: &Path) -> Result<Self> {
        let metadata = file.metadata().cannot("stat", path)?;
        if !metadata.is_file() {
            let what = if metadata.is_dir() { "is a folder" } else { "is not a regular file" };
            return Err(Error::unsupported(what).in_file(path));
        }
        Ok(Self {
            named: Arc::new(NamedFile { file, path: path.to_owned() }),
            metadata,
            has_path: false,
        })
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        &self.named.path
    }

    /// Its metadata when it was opened.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether a POSIX access list, and not its mode alone, says who may read it.
    pub fn has_access_list(&self) -> bool {
        xattr::FileExt::get_xattr(self.file(), ACCESS_LIST).is_ok_and(|list| list.is_some())
    }

    /// All its bytes.
    pub fn data(&self) -> Data {
        Data::in_file(self.named.clone(), self.metadata.len())
    }

    /// Whether `other` describes this same inode.
    pub fn is(&self, other: &Metadata) -> bool {
        (self.metadata.dev(), self.metadata.ino()) == (other.dev(), other.ino())
    }

    /// The same open file, as it is now.
    pub(crate) fn refreshed(self) -> Result<Self> {
        Ok(Self { metadata: self.file().metadata().cannot("stat", self.path())?, ..self })
    }

    pub(crate) fn file(&self) -> &File {
        &self.named.file
    }

    /// Fails if the file has been written to, or its path now leads to another.
    pub fn check_unchanged(&self) -> Result<()> {
        let state = |of: &Metadata| (of.len(), of.mtime(), of.mtime_nsec());
        match if self.has_path { fs::metadata(self.path()) } else { self.file().metadata() } {
            Ok(now) if self.is(&now) && state(&now) == state(&self.metadata) => Ok(()),
            _ => Err(Error::from(ErrorKind::Changed).in_file(self.path())),
        }
    }
}
