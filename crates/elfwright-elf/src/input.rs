use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;

use crate::data::NamedFile;
use crate::error::IoContext;
use crate::lock::{self, Deputy};
use crate::{Context, Data, Error, ErrorKind, Printable, Result};

pub(crate) const ACCESS_LIST: &str = "system.posix_acl_access";

/// A regular file that is open for reading, and its state when it was opened.
#[derive(Clone, Debug)]
pub struct Input {
    named: Arc<NamedFile>,
    metadata: Metadata,
    /// Whether the path leads to it, as opposed to only describing it.
    has_path: bool,
    /// On NFS, what is locked in place of a read-only file.
    _deputy: Option<Arc<Deputy>>,
}

impl Input {
    /// Opens `path`, following symlinks.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = lock::open(path, OFlags::RDONLY).cannot("open", path)?;
        Ok(Self { has_path: true, ..Self::from_file(file, path)? })
    }

    /// Opens `path` to replace it. This waits until no other run has the file open in this way, and
    /// keeps others waiting until the result and all that was read from it are dropped. If the run
    /// that it waited for has replaced the file, the result is the new one.
    ///
    /// Take several locks in a fixed order, and never two on one inode.
    pub fn open_locked(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, deputy) = lock::open_locked(path).cannot("open", path)?;
        let input = Self::from_file(file, path)?;
        if input.metadata.nlink() > 1 {
            input.check_not_half_written()?;
        }
        Ok(Self { has_path: true, _deputy: deputy.map(Arc::new), ..input })
    }

    /// Where the new content is kept while it is being copied into this file.
    pub(crate) fn spare_path(&self) -> PathBuf {
        let path = fs::canonicalize(self.path()).unwrap_or_else(|_| self.path().to_owned());
        path.with_added_extension("elfwright-new")
    }

    /// Working on a file that is half old and half new would hide the damage for good.
    pub(crate) fn check_not_half_written(&self) -> Result<()> {
        let spare = self.spare_path();
        if !spare.exists() {
            return Ok(());
        }
        let why = format!(
            "an earlier run was cut short while writing to it; its complete result is {}: \
             copy that over this file unless it has been rebuilt, then delete it",
            Printable::path(&spare)
        );
        Err(Error::refused(why).in_file(self.path()))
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
            _deputy: None,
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
