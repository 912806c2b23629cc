//! The files near a file that may have a link to it.
//!
//! Nothing in a debug file says who links to it, so the only way to know is to open the others.
//! Where a missed link would be a loss, that takes all [`Neighbours`]. Where it would only stay as
//! it is, the few [`likely_partners`] will do, however large the folder.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_elf::folder_of;

use crate::paths::{is_debug_folder, real_path};

/// Listing stops here. It takes about a millisecond.
const MOST_LISTED: usize = 4096;
/// Opening this many takes about as long.
const MOST_OPENED: usize = 64;
/// A file with one of these extensions is seldom a program.
const DEBUG_EXTENSIONS: [&str; 5] = ["debug", "dbg", "dwo", "dwp", "dwz"];

/// The regular files and the symlinks near some files.
#[derive(Default)]
pub(crate) struct Neighbours {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) symlinks: Vec<PathBuf>,
}

impl Neighbours {
    /// All of them. For a symlink, that includes those of the file which it leads to.
    pub(crate) fn of(paths: &[PathBuf]) -> Self {
        let behind_symlinks = paths.iter().filter(|path| path.is_symlink());
        let behind_symlinks: Vec<_> = behind_symlinks.map(|path| real_path(path)).collect();
        let mut neighbours = Self::default();
        for folder in names_by_folder(paths.iter().chain(&behind_symlinks)).into_keys() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let path = path_in(&folder, &entry.file_name());
                match entry.file_type() {
                    Ok(kind) if kind.is_symlink() => neighbours.symlinks.push(path),
                    Ok(kind) if kind.is_file() => neighbours.files.push(path),
                    _ => {}
                }
            }
        }
        neighbours
    }
}

/// The files that are most likely to have a debug link to one of `paths`: all programs in a small
/// folder, and in a large one those with a similar name. Some of them may not exist.
pub fn likely_partners(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut partners = Vec::new();
    for (folder, subjects) in names_by_folder(paths.iter()) {
        let Ok(entries) = folder.read_dir() else { continue };
        let entries: Vec<_> = entries.flatten().take(MOST_LISTED).collect();
        let files = entries.iter().filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()));
        let names = files.map(|entry| entry.file_name()).collect();
        let chosen = worth_opening(&subjects, names, entries.len() < MOST_LISTED);
        partners.extend(chosen.iter().map(|name| path_in(&folder, name)));
    }
    partners
}

/// The file names of `paths`, by each folder from which gdb would find them: their own and, if that
/// is `.debug`, the one above.
fn names_by_folder<'a>(
    paths: impl Iterator<Item = &'a PathBuf>,
) -> BTreeMap<PathBuf, Vec<&'a OsStr>> {
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        by_folder.entry(folder_of(path).to_owned()).or_default().extend(path.file_name());
    }
    for (folder, names) in by_folder.clone() {
        if is_debug_folder(&folder) {
            // A folder that is spelled `.` or `..` has no name to take off.
            let named = if folder.file_name().is_some() { folder } else { real_path(&folder) };
            by_folder.entry(folder_of(&named).to_owned()).or_default().extend(names);
        }
    }
    by_folder
}

/// Spelled as a user would, with no `./` in front.
fn path_in(folder: &Path, name: &OsStr) -> PathBuf {
    if folder == "." { name.into() } else { folder.join(name) }
}

/// All of a small folder. Of a large one, the names that resemble one of `subjects`.
fn worth_opening(
    subjects: &[&OsStr],
    mut listed: Vec<OsString>,
    is_whole_folder: bool,
) -> BTreeSet<OsString> {
    listed.retain(|name| {
        let extension = Path::new(name).extension().unwrap_or_default();
        !DEBUG_EXTENSIONS.iter().any(|unlikely| extension == *unlikely)
    });
    if is_whole_folder && listed.len() <= MOST_OPENED {
        return listed.into_iter().collect();
    }
    let shortened: BTreeSet<_> = subjects.iter().flat_map(|name| shorter_names(name)).collect();
    let stems: BTreeSet<_> = subjects.iter().map(|name| stem(name)).collect();
    listed.retain(|name| stems.contains(stem(name)));
    listed.sort();
    listed.truncate(MOST_OPENED);
    shortened.into_iter().map(OsStr::to_owned).chain(listed).collect()
}

/// What comes before the first dot.
fn stem(name: &OsStr) -> &[u8] {
    name.as_bytes().split(|&byte| byte == b'.').next().unwrap_or_default()
}

/// For `app-1.full`, these are `app` and `app-1`.
fn shorter_names(name: &OsStr) -> impl Iterator<Item = &OsStr> {
    let bytes = name.as_bytes();
    let ends = (1..bytes.len()).filter(|&end| matches!(bytes[end], b'.' | b'-' | b'_'));
    ends.map(|end| OsStr::from_bytes(&bytes[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(subject: &str, listed: &[&str], others: usize) -> Vec<OsString> {
        let others = (0..others).map(|number| format!("other{number}").into());
        let listed = listed.iter().map(OsString::from).chain(others).collect();
        worth_opening(&[subject.as_ref()], listed, true).into_iter().collect()
    }

    #[test]
    fn all_programs_in_a_small_folder_are_opened() {
        assert_eq!(chosen("app.debug", &["copy", "b.debug", "a.dwo"], 1), ["copy", "other0"]);
    }

    #[test]
    fn only_similar_names_in_a_large_folder_are_opened() {
        assert_eq!(chosen("app.full", &["copy", "app.old"], 1000), ["app", "app.old"]);
    }
}
