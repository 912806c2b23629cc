//! Paths and words as bytes.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The kernel's own limit.
pub(crate) const MAX_SYMLINKS: u32 = 40;

pub(crate) fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn bytes_of(text: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    text.as_ref().as_bytes()
}

/// The last component, or nothing if it is not text.
pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `path` less its first slash.
pub(crate) fn unrooted(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}

/// How a file in the folder `from` would name `to`. Both are absolute and free of symlinks.
pub(crate) fn relative(to: &Path, from: &Path) -> PathBuf {
    let path = pathdiff::diff_paths(to, from).expect("both are absolute");
    if path.as_os_str().is_empty() { ".".into() } else { path }
}

/// The folders in a variable such as `PATH`, which has the default that `execvp` gives it.
pub(crate) fn folders_in(variable: &str) -> Vec<PathBuf> {
    let default = || (variable == "PATH").then(|| "/bin:/usr/bin".into());
    env::var_os(variable)
        .or_else(default)
        .map(|list| env::split_paths(&list).collect())
        .unwrap_or_default()
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    let inode = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    inode(one).is_some_and(|one| Some(one) == inode(other))
}

/// Whether `text` is `count` letters and digits, as `mkstemp` draws them.
pub(crate) fn is_drawn(text: &str, count: usize) -> bool {
    text.len() == count && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
