//! A file that has no final name until it is complete.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use tempfile::{Builder, TempPath};

use super::target::folder_of;

const PREFIX: &str = ".elfwright-";
const DESCRIPTORS: &str = "/proc/self/fd";

/// How to give a temporary file its name.
#[derive(Debug)]
pub(super) enum Temp {
    /// `O_TMPFILE`: even a kill leaves nothing behind.
    Unnamed,
    /// For file systems without `O_TMPFILE`, and chroots without the `/proc` that linking one needs.
    Named(TempPath),
}

impl Temp {
    pub(super) fn create(folder: &Path, mode: u32) -> io::Result<(File, Self)> {
        static HAS_PROC: LazyLock<bool> = LazyLock::new(|| Path::new(DESCRIPTORS).exists());
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if *HAS_PROC && let Ok(file) = rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)) {
            return Ok((file.into(), Self::Unnamed));
        }
        // This gives the plain cause, without the random name that `tempfile` would add to it.
        rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)?;
        let named = Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        let (file, path) = named.into_parts();
        Ok((file, Self::Named(path)))
    }

    /// Atomically makes `file` appear as `path`.
    pub(super) fn publish(self, file: &File, path: &Path) -> io::Result<()> {
        match self {
            Self::Named(temp) => Ok(temp.persist(path)?),
            Self::Unnamed => link_over(path, |name| {
                let descriptor = format!("{DESCRIPTORS}/{}", file.as_raw_fd());
                Ok(rustix::fs::linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
            }),
        }
    }
}

/// Atomically makes `path` another name for `original`.
pub(super) fn hard_link_over(original: &Path, path: &Path) -> io::Result<()> {
    link_over(path, |name| fs::hard_link(original, name))
}

/// A link cannot replace a file, but a rename can.
fn link_over(path: &Path, link_as: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    match link_as(path) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            let temp = Builder::new().prefix(PREFIX).make_in(folder_of(path), link_as)?;
            Ok(temp.into_temp_path().persist(path)?)
        }
        other => other,
    }
}
