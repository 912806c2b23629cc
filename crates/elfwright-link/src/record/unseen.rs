//! Finds the links that passed the shims by, from the files that they leave.
//!
//! To be told of each program that a build runs would change the build: seccomp and ptrace take
//! their privileges from sudo and its kin, and a preloaded library upsets sanitizers. So nothing
//! is watched. Afterwards, each new file that a linker has made must be the output of a link that
//! a shim saw, or a copy of such an output or of an older file.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use elfwright_elf::Elf;
use elfwright_elf::rules::Patterns;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::host::configured_folders;
use super::linked::{is_linked, marks, sources};
use super::moment::Moment;
use super::outputs::OutputLog;
use super::places::Places;
use super::probe::is_probe_at;
use crate::command::with_sysroot;
use crate::format::digest::Digest;
use crate::format::recording::Recording;
use crate::paths::{bytes_of, name_of};
use crate::tools::folders_in;

/// Fewer files than this are not worth a thread's while.
const FILES_PER_TASK: usize = 64;

#[derive(Debug)]
pub(super) struct Search {
    start: Moment,
    recording: PathBuf,
    log: OutputLog,
    log_start: usize,
    pub(super) places: Places,
    pub(super) ignored: Patterns,
}

/// An ELF file that the build has written.
struct NewFile {
    path: PathBuf,
    size: u64,
    /// `None` for a compiler's object.
    marks: Option<Vec<Digest>>,
}

impl Search {
    pub(super) fn new(recording: &Recording, start: Moment) -> Self {
        let log = OutputLog::of(recording);
        let (places, ignored) = Default::default();
        let recording = recording.folder().to_owned();
        Self { start, recording, log_start: log.end(), log, places, ignored }
    }

    /// The outputs of the links that no shim saw.
    pub(super) fn run(&self) -> BTreeSet<PathBuf> {
        let places = self.places.resolve();
        let written = self.written_in(&places);
        let new: Vec<_> =
            written.par_iter().with_min_len(FILES_PER_TASK).filter_map(NewFile::read).collect();
        let seen = self.log.read(self.log_start);
        let (linked, objects): (Vec<_>, Vec<_>) = new.iter().partition(|it| it.marks.is_some());
        let mut unseen: Vec<_> = linked
            .into_iter()
            .filter(|file| !seen.has_any(file.marks()) && !seen.has_path(&file.path))
            .filter(|file| !is_probe_at(&file.path))
            .collect();
        if !unseen.is_empty() {
            let copied = self.originals(&unseen, &places);
            let compiled = LazyCell::new(|| {
                objects.iter().flat_map(|object| object.sources()).collect::<HashSet<_>>()
            });
            // A second build folder holds the same files as the first, and yet no copies.
            unseen.retain(|file| {
                !file.marks().iter().any(|mark| copied.contains(mark))
                    || !file.sources().is_disjoint(&compiled)
            });
        }
        unseen.into_iter().map(|file| file.path.clone()).collect()
    }

    /// The files, and the folders before what is in them.
    fn walk<'a>(&'a self, places: &'a BTreeSet<PathBuf>) -> impl Iterator<Item = DirEntry> {
        let is_wanted = |entry: &DirEntry| {
            let is_walked_apart = || entry.depth() > 0 && places.contains(entry.path());
            let is_skipped = entry.file_type().is_dir()
                && (entry.file_name() == ".git"
                    || entry.path() == self.recording
                    || is_walked_apart());
            !is_skipped && !self.is_ignored(entry.path())
        };
        let walk = move |place| {
            WalkDir::new(place).same_file_system(true).into_iter().filter_entry(is_wanted)
        };
        // What cannot be read is someone else's.
        places.iter().flat_map(walk).flatten()
    }

    fn is_ignored(&self, path: &Path) -> bool {
        if self.ignored.is_empty() {
            return false;
        }
        let bytes = bytes_of(path);
        let mut ends = memchr::memchr_iter(b'/', bytes).map(|slash| &bytes[slash + 1..]);
        self.ignored.matches(bytes) || ends.any(|end| self.ignored.matches(end))
    }

    /// Each with its size.
    fn written_in(&self, places: &BTreeSet<PathBuf>) -> Vec<(PathBuf, u64)> {
        // For each folder on the way to an entry, whether a name has been added to it.
        let mut have_grown = Vec::new();
        let mut written = Vec::new();
        for entry in self.walk(places) {
            let new = || entry.metadata().ok().filter(|it| self.is_new(it));
            have_grown.truncate(entry.depth());
            if entry.file_type().is_dir() {
                have_grown.push(entry.metadata().is_ok_and(|it| self.has_changed(&it)));
                continue;
            }
            // Most files are sources in such folders. Some linkers write over their last output.
            let name = name_of(entry.path());
            let may_be_new = have_grown.last() != Some(&false)
                || !name.contains('.')
                || [".so", ".elf", ".out"].iter().any(|end| name.contains(end));
            if may_be_new && let Some(file) = new().filter(Metadata::is_file) {
                written.push((entry.into_path(), file.len()));
            }
        }
        written
    }

    /// The marks of the older files that `copies` may come from.
    fn originals(&self, copies: &[&NewFile], places: &BTreeSet<PathBuf>) -> HashSet<Digest> {
        let names: HashSet<_> = copies.iter().filter_map(|copy| copy.path.file_name()).collect();
        let sizes: HashSet<_> = copies.iter().map(|copy| copy.size).collect();
        let has_name = |path: &Path| path.file_name().is_some_and(|name| names.contains(name));
        let root = Path::new("/");
        let libraries = configured_folders(root).into_iter().map(|it| with_sysroot(&it, root));
        let folders = libraries.chain(folders_in("PATH")).chain(folders_in("LD_LIBRARY_PATH"));
        let entries = folders.flat_map(|folder| folder.read_dir()).flatten().flatten();
        let installed = entries.map(|entry| entry.path()).filter(|path| {
            has_name(path) || path.metadata().is_ok_and(|file| sizes.contains(&file.len()))
        });
        let nearby = self.walk(places).map(DirEntry::into_path).filter(|path| has_name(path));
        let is_old =
            |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && !self.is_new(&it));
        installed
            .chain(nearby)
            .filter(is_old)
            .flat_map(Elf::open)
            .flat_map(|it| marks(&it))
            .collect()
    }

    /// What is unpacked or only moved keeps its old date.
    fn is_new(&self, file: &Metadata) -> bool {
        self.has_changed(file) && Moment::modified(file) >= self.start
    }

    fn has_changed(&self, file: &Metadata) -> bool {
        Moment::changed(file) >= self.start
    }
}

impl NewFile {
    fn read((path, size): &(PathBuf, u64)) -> Option<Self> {
        let elf = Elf::open(path).ok()?;
        Some(Self { path: path.clone(), size: *size, marks: is_linked(&elf).then(|| marks(&elf)) })
    }

    fn marks(&self) -> &[Digest] {
        self.marks.as_deref().unwrap_or_default()
    }

    fn sources(&self) -> HashSet<String> {
        Elf::open(&self.path).map(|elf| sources(&elf)).unwrap_or_default()
    }
}
