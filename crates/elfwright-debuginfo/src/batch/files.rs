//! From the paths that a user names to the distinct files under them.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use elfwright_elf::{Context, Error, TEMP_PREFIX, folder_of};
use elfwright_locate::{Inode, Ties, is_debug_folder, likely_partners, real_path};
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

/// A store or a link recording has one of these files at its top. What lies below is named by its
/// hash, so rewriting it would destroy it.
const VAULT_MARKERS: [&str; 2] = ["elfwright-store", "elfwright-recording"];
/// A marker holds a version number. A larger file of that name is something else.
const LARGEST_MARKER: u64 = 16;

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
    /// All its names in the run.
    pub fn names(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.path).chain(&self.other_names)
    }

    pub(super) fn unnamed_links(&self) -> u64 {
        self.metadata.nlink().saturating_sub(self.names().count() as u64)
    }
}

type Failure = (PathBuf, Error);

/// The files that `paths` name or hold, in path order. A symlink is followed only if it is named.
/// Stores and link recordings are not entered.
pub fn find(paths: &[PathBuf]) -> (Vec<Found>, Vec<Failure>) {
    let listing = Listing::of(paths, Access::Read);
    (listing.files, listing.failures)
}

/// What a run does to the files that it is given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Access {
    #[default]
    Read,
    Replace,
}

/// All that was seen under some paths.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) files: Vec<Found>,
    pub(crate) failures: Vec<Failure>,
    /// Stores, recordings and named paths within them, which were left out.
    pub(crate) vaults: Vec<PathBuf>,
    access: Access,
    symlinks: Vec<PathBuf>,
    /// The files to be replaced that a program outside the run may link to.
    exposed: Vec<PathBuf>,
}

enum Seen {
    File(PathBuf, Metadata),
    Symlink(PathBuf),
    Failure(Failure),
}

impl Listing {
    pub(crate) fn of(paths: &[PathBuf], access: Access) -> Self {
        let mut listing = Self { access, ..Self::default() };
        let mut seen = Vec::new();
        let mut debug_folders = HashSet::new();
        let mut in_vault = HashMap::new();
        for named in paths {
            let (path, metadata) = match follow(named) {
                Ok(followed) => followed,
                Err(cause) => {
                    listing.failures.push(failure(named, "open", cause));
                    continue;
                }
            };
            let folder = if metadata.is_dir() { &path } else { folder_of(&path) };
            if access == Access::Replace
                && *in_vault.entry(folder.to_owned()).or_insert_with(|| is_within_vault(folder))
            {
                listing.vaults.push(path);
            } else if metadata.is_dir() {
                // The folder above a `.debug` folder has its programs.
                if is_debug_folder(&path) {
                    debug_folders.insert(path.clone());
                }
                seen.extend(walk(&path, &mut listing.vaults));
            } else {
                if *named != path {
                    listing.symlinks.push(named.clone());
                    listing.exposed.push(named.clone());
                }
                listing.exposed.push(path.clone());
                seen.push(Seen::File(path, metadata));
            }
        }

        let mut names = Vec::new();
        for entry in seen {
            match entry {
                Seen::File(path, metadata) => names.push((path, metadata)),
                Seen::Symlink(path) => listing.symlinks.push(path),
                Seen::Failure(failure) => listing.failures.push(failure),
            }
        }
        let paths = names.iter().map(|(path, _)| path);
        let in_debug_folder = |path: &&PathBuf| debug_folders.contains(folder_of(path));
        listing.exposed.extend(paths.filter(in_debug_folder).cloned());
        if access == Access::Read {
            listing.exposed.clear();
        }
        Self { files: distinct(names), ..listing }
    }

    pub(crate) fn replaces_files(&self) -> bool {
        self.access == Access::Replace
    }

    /// The links to all that the run may replace: these files, and those of `outputs` that exist.
    pub(crate) fn ties<'a>(&self, outputs: impl IntoIterator<Item = &'a Path>) -> Ties {
        self.survey(Vec::new(), outputs)
    }

    /// The same, with the likely partners of these files among the [stripped files](Ties::stripped_files).
    pub(crate) fn ties_with_partners(&self, output: Option<&Path>) -> Ties {
        self.survey(likely_partners(&self.exposed), output)
    }

    /// Only the links among these files.
    pub(crate) fn ties_within(&self) -> Ties {
        let files = self.files.iter().flat_map(Found::names).cloned();
        Ties::survey(files.collect(), self.symlinks.clone(), &[])
    }

    fn survey<'a>(
        &self,
        mut files: Vec<PathBuf>,
        outputs: impl IntoIterator<Item = &'a Path>,
    ) -> Ties {
        files.extend(self.files.iter().flat_map(Found::names).cloned());
        let existing = outputs.into_iter().filter(|path| path.is_file()).map(Path::to_owned);
        let look_around: Vec<_> = existing.chain(self.exposed.iter().cloned()).collect();
        Ties::survey(files, self.symlinks.clone(), &look_around)
    }
}

fn failure(path: &Path, action: &'static str, cause: io::Error) -> Failure {
    (path.to_owned(), Error::io(action, cause).in_file(path))
}

/// A symlink to a file gives the path of that file.
fn follow(path: &Path) -> io::Result<(PathBuf, Metadata)> {
    let metadata = fs::metadata(path)?;
    let is_link_to_file = metadata.is_file() && path.is_symlink();
    Ok((if is_link_to_file { fs::canonicalize(path)? } else { path.to_owned() }, metadata))
}

fn is_vault(folder: &Path) -> bool {
    let is_marker = |file: Metadata| file.is_file() && file.len() <= LARGEST_MARKER;
    VAULT_MARKERS.iter().any(|name| folder.join(name).metadata().is_ok_and(is_marker))
}

fn is_within_vault(folder: &Path) -> bool {
    real_path(folder).ancestors().any(is_vault)
}

fn walk(folder: &Path, vaults: &mut Vec<PathBuf>) -> Vec<Seen> {
    let may_enter = |entry: &DirEntry| {
        let is_vault = entry.file_type().is_dir() && is_vault(entry.path());
        if is_vault {
            vaults.push(entry.path().to_owned());
        }
        !is_vault
    };
    let failed = |error: walkdir::Error| {
        let path = error.path().unwrap_or(folder).to_owned();
        let cause = error.into_io_error().expect("symlinks are not followed, so none loops");
        Seen::Failure(failure(&path, "list", cause))
    };
    let examine = |entry: walkdir::Result<DirEntry>| match entry {
        // Another run is about to rename it, or has been killed.
        Ok(entry)
            if entry.depth() > 0
                && entry.file_name().as_bytes().starts_with(TEMP_PREFIX.as_bytes()) =>
        {
            None
        }
        Ok(entry) if entry.file_type().is_symlink() => Some(Seen::Symlink(entry.into_path())),
        Ok(entry) if entry.file_type().is_file() => Some(match entry.metadata() {
            Ok(metadata) => Seen::File(entry.into_path(), metadata),
            Err(error) => failed(error),
        }),
        Ok(_) => None,
        Err(error) => Some(failed(error)),
    };
    let entries = WalkDir::new(folder).into_iter().filter_entry(may_enter);
    entries.par_bridge().filter_map(examine).collect()
}

/// Gathers the names of each inode.
pub(crate) fn distinct(mut names: Vec<(PathBuf, Metadata)>) -> Vec<Found> {
    names.sort_by(|(left, _), (right, _)| left.cmp(right));
    let mut found: Vec<Found> = Vec::new();
    let mut by_inode: HashMap<_, usize> = HashMap::new();
    for (path, metadata) in names {
        match by_inode.entry(Inode::of(&metadata)) {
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
    found
}
