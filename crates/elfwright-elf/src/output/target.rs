//! What an output path leads to.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use crate::error::IoContext;
use crate::staged::folder_of;
use crate::{Durability, Input, Result, Wrapping};

/// The kernel's own limit.
const MAX_SYMLINKS: usize = 40;

/// An output path with its symlinks followed, so that they stay symlinks.
#[derive(Clone, Debug)]
pub struct Target {
    path: PathBuf,
    existing: Option<Metadata>,
    is_stream: bool,
    durability: Durability,
}

impl Target {
    /// Looks at `path`, which need not exist. `-` is standard output.
    pub fn resolve(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::file(if path == "-" { Path::new("/proc/self/fd/1") } else { path })
    }

    /// The same for a path that is known to name a file, such as an input's: `-` is not special.
    pub fn file(named: &Path) -> Result<Self> {
        let mut path = named.to_owned();
        let found = |path, existing, is_stream| {
            Ok(Self { path, existing, is_stream, durability: Durability::Cached })
        };
        for _ in 0..MAX_SYMLINKS {
            let existing = match fs::symlink_metadata(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {
                    return found(path, None, false);
                }
                other => other.cannot("stat", named)?,
            };
            if existing.is_dir() {
                return Err(Errno::ISDIR).cannot("write", named);
            }
            if !existing.is_symlink() {
                let is_stream = !existing.is_file();
                return found(path, Some(existing), is_stream);
            }
            // A link under /proc stands for an open descriptor, not for the name that it shows.
            let folder = folder_of(&path);
            if rustix::fs::statfs(folder).is_ok_and(|fs| fs.f_type == rustix::fs::PROC_SUPER_MAGIC)
            {
                return found(path, None, true);
            }
            path = folder.join(fs::read_link(&path).cannot("read the link", named)?);
        }
        Err(Errno::LOOP).cannot("write", named)
    }

    /// Says how the output will be committed. One that will be synced is sent to the disk as it is
    /// written.
    pub fn expecting(self, durability: Durability) -> Self {
        Self { durability, ..self }
    }

    /// Whether the commit will wait for the staged bytes to reach the disk. Those of a compressed
    /// module give way to others first.
    pub(super) fn will_wait_for_disk(&self) -> bool {
        let replaces_content = self.existing().is_some_and(|old| old.len() > 0);
        (self.durability == Durability::Synced || replaces_content)
            && Wrapping::of_name(&self.path).is_none()
    }

    /// The path of the file itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    /// Whether it is a device, a FIFO or a descriptor: written to, not replaced.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// The regular file that is there now, if any.
    pub fn existing(&self) -> Option<&Metadata> {
        self.existing.as_ref().filter(|existing| existing.is_file())
    }

    /// Whether writing to one of the two would replace the other, however they are spelled.
    pub fn collides_with(&self, other: &Self) -> bool {
        let folder = |target: &Self| fs::canonicalize(target.folder()).ok();
        !self.is_stream
            && self.path.file_name() == other.path.file_name()
            && folder(self) == folder(other)
    }

    /// Whether `input` is the file that is there now.
    pub fn is(&self, input: &Input) -> bool {
        self.existing().is_some_and(|existing| input.is(existing))
    }
}
