//! The files near a file that may have a link to it.
//!
//! Nothing in a debug file says who links to it, so the only way to know is to open the others. A
//! build system may call us once for each of a folder's 10,000 files, so that must have a bound.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::paths::{DEBUG_FOLDER, folder_of};

/// Listing stops here. It takes about a millisecond.
const MOST_LISTED: usize = 4096;
/// Opening this many takes about as long.
const MOST_OPENED: usize = 64;
/// Files with these extensions have no debug link.
const NEVER_PROGRAMS: [&str; 5] = ["debug", "dbg", "dwo", "dwp", "dwz"];

/// The regular files and the symlinks near some files.
#[derive(Default)]
pub(crate) struct Neighbours {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) symlinks: Vec<PathBuf>,
}

impl Neighbours {
    /// Looks in each folder from which gdb would find one of `paths`: its own and, if that is
    /// `.debug`, the one above.
    pub(crate) fn of(paths: &[PathBuf]) -> Self {
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            let (folder, Some(name)) = (folder_of(path), path.file_name()) else { continue };
            by_folder.entry(folder).or_default().push(name);
            if folder.ends_with(DEBUG_FOLDER) {
                by_folder.entry(folder_of(folder)).or_default().push(name);
            }
        }
        let mut neighbours = Self::default();
        for (folder, names) in by_folder {
            neighbours.add_folder(folder, &names);
        }
        neighbours
    }

    fn add_folder(&mut self, folder: &Path, subjects: &[&OsStr]) {
        let Ok(entries) = folder.read_dir() else { return };
        let path = |name: &OsStr| if folder == "." { name.into() } else { folder.join(name) };
        let mut names = Vec::new();
        let mut listed = 0;
        for entry in entries.flatten().take(MOST_LISTED) {
            listed += 1;
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => self.symlinks.push(path(&entry.file_name())),
                Ok(kind) if kind.is_file() => names.push(entry.file_name()),
                _ => {}
            }
        }
        let chosen = worth_opening(subjects, names, listed < MOST_LISTED);
        self.files.extend(chosen.iter().map(|name| path(name)));
    }
}

/// All of a small folder. Of a large one, the names that resemble one of `subjects`.
fn worth_opening(
    subjects: &[&OsStr],
    mut listed: Vec<OsString>,
    is_whole_folder: bool,
) -> BTreeSet<OsString> {
    listed.retain(|name| {
        let extension = Path::new(name).extension().unwrap_or_default();
        !NEVER_PROGRAMS.iter().any(|never| extension == *never)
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
