//! How a staged file waits for its name, and how it takes it.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use tempfile::Builder;

use super::durability::folder_of;
use crate::signals::Uninterrupted;
use crate::temp_name::{TEMP_PREFIX, TempName};

const DESCRIPTORS: &str = "/proc/self/fd";

/// What a staged file is called until its commit.
#[derive(Debug)]
pub(super) enum Interim {
    /// Nothing, thanks to `O_TMPFILE`, so even `SIGKILL` leaves nothing behind.
    Unnamed,
    /// For file systems without `O_TMPFILE`, and chroots without the `/proc` that linking one needs.
    Named(TempName),
}

impl Interim {
    pub(super) fn create(folder: &Path, mode: u32) -> io::Result<(File, Self)> {
        static HAS_PROC: LazyLock<bool> = LazyLock::new(|| Path::new(DESCRIPTORS).exists());
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if *HAS_PROC && let Ok(file) = rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)) {
            return Ok((file.into(), Self::Unnamed));
        }
        // This gives the plain cause, without the random name that `tempfile` would add to it.
        rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)?;
        let guard = Uninterrupted::begin().map_err(io::Error::other)?;
        let named = Builder::new()
            .prefix(TEMP_PREFIX)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        let (file, path) = named.into_parts();
        Ok((file, Self::Named(TempName::new(path, &guard))))
    }

    /// Atomically makes `file` appear as `path`.
    pub(super) fn replace(self, file: &File, path: &Path, guard: &Uninterrupted) -> io::Result<()> {
        match self {
            Self::Named(temp) => temp.rename_over(path),
            Self::Unnamed => link_over(path, |name| link_unnamed(file, name), guard),
        }
    }

    /// The same if `path` is free. Returns whether it was.
    pub(super) fn take_free_name(self, file: &File, path: &Path) -> io::Result<bool> {
        let named = match self {
            Self::Named(temp) => temp.rename_to_free(path),
            Self::Unnamed => link_unnamed(file, path),
        };
        match named {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
            other => other.map(|()| true),
        }
    }
}

fn link_unnamed(file: &File, name: &Path) -> io::Result<()> {
    let descriptor = format!("{DESCRIPTORS}/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// Atomically makes `path` another name for `original`.
pub(super) fn hard_link_over(
    original: &Path,
    path: &Path,
    guard: &Uninterrupted,
) -> io::Result<()> {
    link_over(path, |name| fs::hard_link(original, name), guard)
}

/// Linux has no call that links a file over another, so it takes a link beside `path` and a rename.
/// `SIGKILL` between the two leaves that link. It is named after the inode that it was to replace,
/// so that the next run to replace that inode finds it and removes it.
fn link_over(
    path: &Path,
    link_as: impl Fn(&Path) -> io::Result<()>,
    _: &Uninterrupted,
) -> io::Result<()> {
    // Even a link that fails locks the folder, so a look comes first.
    let old_inode = match fs::symlink_metadata(path) {
        Ok(old) => old.ino(),
        Err(_) => match link_as(path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                fs::symlink_metadata(path)?.ino()
            }
            other => return other,
        },
    };
    let folder = folder_of(path);
    let beside = folder.join(format!("{TEMP_PREFIX}{old_inode:x}"));
    match link_as(&beside) {
        Ok(()) => fs::rename(&beside, path).inspect_err(|_| drop(fs::remove_file(&beside))),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            Builder::new().prefix(TEMP_PREFIX).make_in(folder, link_as)?.persist(path)?;
            remove_if_abandoned(&beside);
            Ok(())
        }
        Err(cause) => Err(cause),
    }
}

/// The link may also be that of a run which is about to rename it. Such a run holds a lock on it.
fn remove_if_abandoned(link: &Path) {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    if let Ok(file) = rustix::fs::open(link, flags, Mode::empty())
        && File::from(file).try_lock_shared().is_ok()
    {
        let _ = fs::remove_file(link);
    }
}
