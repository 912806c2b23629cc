//! From the paths that a user names to the distinct files under them.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use elfwright_elf::{Context, Error, Target};
use rayon::prelude::*;
use walkdir::WalkDir;

/// One inode.
#[derive(Clone, Debug)]
pub struct Found {
    /// Its first name in path order.
    pub path: PathBuf,
    /// Its other hard links in the run.
    pub(crate) other_names: Vec<PathBuf>,
    pub(crate) metadata: Metadata,
}

impl Found {
    pub(crate) fn names(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.path).chain(&self.other_names)
    }

    pub(crate) fn is_at(&self, target: &Target) -> bool {
        target.existing().is_some_and(|existing| inode(existing) == inode(&self.metadata))
    }

    pub(super) fn unnamed_links(&self) -> u64 {
        self.metadata.nlink().saturating_sub(self.names().count() as u64)
    }
}

/// What tells files apart, whatever their names.
pub(crate) fn inode(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

type Failure = (PathBuf, Error);
type Listed = Result<(PathBuf, Metadata), Failure>;

/// The files that `paths` name or hold, in path order. A symlink is followed only if it is named.
pub fn find(paths: &[PathBuf]) -> (Vec<Found>, Vec<Failure>) {
    distinct(paths.iter().flat_map(|path| list(path, usize::MAX)).collect())
}

/// The files that `paths` name, and those directly in `folders`, less any that cannot be listed.
pub(crate) fn find_beside<'a>(
    paths: impl Iterator<Item = &'a Path>,
    folders: impl Iterator<Item = &'a Path>,
) -> Vec<Found> {
    distinct(paths.chain(folders).flat_map(|path| list(path, 1)).collect()).0
}

fn list(path: &Path, depth: usize) -> Vec<Listed> {
    let failure = |path: &Path, action, cause: io::Error| {
        (path.to_owned(), Error::io(action, cause).in_file(path))
    };
    let follow = || {
        let metadata = fs::metadata(path)?;
        let is_link_to_file = metadata.is_file() && path.is_symlink();
        Ok((if is_link_to_file { fs::canonicalize(path)? } else { path.to_owned() }, metadata))
    };
    match follow() {
        Ok((_, metadata)) if metadata.is_dir() => {}
        named => return vec![named.map_err(|cause| failure(path, "open", cause))],
    }
    let walk_failure = |error: walkdir::Error| {
        let at = error.path().unwrap_or(path).to_owned();
        failure(
            &at,
            "list",
            error.into_io_error().expect("symlinks are not followed, so none loops"),
        )
    };
    (WalkDir::new(path).max_depth(depth).into_iter())
        .filter(|entry| !entry.as_ref().is_ok_and(|entry| !entry.file_type().is_file()))
        .par_bridge()
        .map(|entry| {
            let entry = entry.map_err(walk_failure)?;
            let metadata = entry.metadata().map_err(walk_failure)?;
            Ok((entry.into_path(), metadata))
        })
        .collect()
}

fn distinct(listed: Vec<Listed>) -> (Vec<Found>, Vec<Failure>) {
    let mut failures = Vec::new();
    let mut names: Vec<_> = listed
        .into_iter()
        .filter_map(|name| name.map_err(|failure| failures.push(failure)).ok())
        .collect();
    names.sort_by(|(left, _), (right, _)| left.cmp(right));

    let mut found: Vec<Found> = Vec::new();
    let mut by_inode: HashMap<_, usize> = HashMap::new();
    for (path, metadata) in names {
        match by_inode.entry(inode(&metadata)) {
            Entry::Occupied(first) => found[*first.get()].other_names.push(path),
            Entry::Vacant(slot) => {
                slot.insert(found.len());
                found.push(Found { path, other_names: Vec::new(), metadata });
            }
        }
    }
    // One name may have been reached by two spellings.
    for file in found.iter_mut().filter(|file| !file.other_names.is_empty()) {
        let mut seen = HashSet::from([fs::canonicalize(&file.path).ok()]);
        file.other_names.retain(|name| seen.insert(fs::canonicalize(name).ok()));
    }
    (found, failures)
}
