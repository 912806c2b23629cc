//! Paths and words as bytes.

use std::ffi::OsStr;
use std::fs::DirEntry;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use elfwright_elf::rules::{Patterns, Syntax};

use crate::Result;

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

/// As `Path::join`, with one allocation in place of two. A link may have 100,000 paths.
pub(crate) fn joined(folder: &Path, path: &Path) -> PathBuf {
    let mut joined = PathBuf::with_capacity(bytes_of(folder).len() + 1 + bytes_of(path).len());
    joined.extend([folder, path]);
    joined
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

pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    let inode = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    inode(one).is_some_and(|one| Some(one) == inode(other))
}

/// None if it cannot be read.
pub(crate) fn entries_in(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// The files that the glob `pattern` names from `folder`, in order.
pub(crate) fn matching(folder: &Path, pattern: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = vec![folder.to_owned()];
    for part in pattern {
        if !part.as_bytes().iter().any(|byte| b"*?[".contains(byte)) {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let names = Patterns::new([part.as_bytes()], Syntax::Glob)?;
        let entries = paths.iter().flat_map(|path| entries_in(path));
        let fitting = entries.filter(|entry| names.matches(entry.file_name().as_bytes()));
        paths = fitting.map(|entry| entry.path()).collect();
    }
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}
