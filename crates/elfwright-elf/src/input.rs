use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use rustix::fs::OFlags;

use crate::data::NamedFile;
use crate::error::IoContext;
use crate::lock::{self, Deputy};
use crate::{Context, Data, Error, ErrorKind, Printable, Result, Wrapping};

pub(crate) const ACCESS_LIST: &str = "system.posix_acl_access";

/// A regular file that is open for reading, and its state when it was opened.
#[derive(Clone, Debug)]
pub struct Input {
    named: Arc<NamedFile>,
    metadata: Arc<Metadata>,
    /// Whether the path leads to it, as opposed to only describing it.
    has_path: bool,
    /// On NFS, what is locked in place of a read-only file.
    _deputy: Option<Arc<Deputy>>,
    /// If it stands for a file within `named`.
    member: Option<Arc<Member>>,
    /// The content of a compressed module, once it has been asked for.
    inflated: Arc<OnceLock<Data>>,
}

#[derive(Debug)]
struct Member {
    path: PathBuf,
    data: Data,
    modified: Option<SystemTime>,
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
            named: Arc::new(NamedFile::new(file, path.to_owned())),
            metadata: metadata.into(),
            has_path: false,
            _deputy: None,
            member: None,
            inflated: Arc::default(),
        })
    }

    /// A file that was unpacked from this one. `path` is only what messages call it. Its metadata,
    /// and so who may read it, is that of this file.
    pub fn member(self, path: PathBuf, data: Data, modified: Option<SystemTime>) -> Self {
        let member = Some(Arc::new(Member { path, data, modified }));
        Self { member, inflated: Arc::default(), ..self }
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        self.member.as_ref().map_or(&self.named.path, |member| &member.path)
    }

    /// When it was last written.
    pub fn modified(&self) -> Option<SystemTime> {
        let as_member = self.member.as_ref().and_then(|member| member.modified);
        self.metadata.modified().into_iter().chain(as_member).min()
    }

    /// Its metadata when it was opened.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether a POSIX access list, and not its mode alone, says who may read it.
    pub fn has_access_list(&self) -> bool {
        xattr::FileExt::get_xattr(self.file(), ACCESS_LIST).is_ok_and(|list| list.is_some())
    }

    /// All its bytes, as they are stored.
    pub fn data(&self) -> Data {
        match &self.member {
            Some(member) => member.data.clone(),
            None => Data::in_file(self.named.clone(), self.metadata.len()),
        }
    }

    /// How it is compressed, if it is a compressed kernel module.
    pub fn wrapping(&self) -> Result<Option<Wrapping>> {
        if Wrapping::of_name(self.path()).is_none() {
            return Ok(None);
        }
        Ok(Wrapping::by_magic(&self.data().prefix(Wrapping::MAGIC_SIZE).read()?))
    }

    /// Its bytes, inflated if it is a compressed kernel module.
    pub fn unwrapped(&self) -> Result<Data> {
        if let Some(known) = self.inflated.get() {
            return Ok(known.clone());
        }
        let Some(wrapping) = self.wrapping()? else { return Ok(self.data()) };
        let inflated = wrapping.inflate(self.data()).in_file(self.path())?;
        Ok(self.inflated.get_or_init(|| inflated).clone())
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
        match if self.has_path { fs::metadata(&self.named.path) } else { self.file().metadata() } {
            Ok(now) if self.is(&now) && state(&now) == state(&self.metadata) => Ok(()),
            _ => Err(Error::from(ErrorKind::Changed).in_file(self.path())),
        }
    }
}
