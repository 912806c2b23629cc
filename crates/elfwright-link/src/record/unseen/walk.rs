//! A walk that stays cheap beside the build, even if that was started in `/` or a home folder.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use elfwright_elf::rules::Patterns;

use crate::format::recording::Recording;
use crate::paths::{bytes_of, entries_in, folder_of};

/// This many entries are looked at however long that takes.
const MIN_ENTRIES: usize = 100_000;

pub(super) struct Walk<'a> {
    /// Files and folders, with no symlinks on their way. One may be within another.
    pub(super) places: BTreeSet<PathBuf>,
    pub(super) ignored: &'a Patterns,
    pub(super) allowance: Duration,
}

impl Walk<'_> {
    /// Shows `visit` each regular file with its folder, the nearest first, and says whether there
    /// was time for all. What cannot be read is someone else's.
    pub(super) fn run(&self, mut visit: impl FnMut(&Metadata, &DirEntry)) -> bool {
        let places = self.places.iter().filter(|place| !self.is_ignored(place));
        let (folders, files): (Vec<_>, Vec<_>) = places.partition(|place| place.is_dir());
        for folder in BTreeSet::from_iter(files.into_iter().map(|file| folder_of(file))) {
            let Ok(metadata) = folder.metadata() else { continue };
            let named = entries_in(folder).filter(|entry| self.places.contains(&entry.path()));
            named.filter(|entry| self.is_wanted_file(entry)).for_each(|it| visit(&metadata, &it));
        }

        let with_metadata = |folder: &PathBuf| Some((folder.clone(), folder.metadata().ok()?));
        let mut waiting: VecDeque<_> = folders.into_iter().filter_map(with_metadata).collect();
        let (start, mut count) = (Instant::now(), 0);
        while let Some((folder, metadata)) = waiting.pop_front() {
            if count > MIN_ENTRIES && start.elapsed() > self.allowance {
                return false;
            }
            for entry in entries_in(&folder) {
                count += 1;
                match self.is_wanted_file(&entry) {
                    true => visit(&metadata, &entry),
                    false => waiting.extend(self.as_subfolder(&entry, &metadata)),
                }
            }
        }
        true
    }

    fn is_wanted_file(&self, entry: &DirEntry) -> bool {
        entry.file_type().is_ok_and(|kind| kind.is_file())
            && (self.ignored.is_empty() || !self.is_ignored(&entry.path()))
    }

    fn as_subfolder(&self, entry: &DirEntry, parent: &Metadata) -> Option<(PathBuf, Metadata)> {
        entry.file_type().ok().filter(|kind| kind.is_dir() && entry.file_name() != ".git")?;
        let metadata = entry.metadata().ok().filter(|folder| folder.dev() == parent.dev())?;
        let path = entry.path();
        let is_skipped =
            self.places.contains(&path) || self.is_ignored(&path) || Recording::is_at(&path);
        (!is_skipped).then_some((path, metadata))
    }

    fn is_ignored(&self, path: &Path) -> bool {
        let bytes = bytes_of(path);
        let mut ends = memchr::memchr_iter(b'/', bytes).map(|slash| &bytes[slash + 1..]);
        !self.ignored.is_empty()
            && (self.ignored.matches(bytes) || ends.any(|end| self.ignored.matches(end)))
    }
}
