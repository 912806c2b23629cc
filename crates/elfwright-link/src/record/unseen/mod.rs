//! Finds the links that passed the shims by, from the files that they leave.
//!
//! To be told of each program that a build runs would change the build: seccomp and ptrace take
//! their privileges from sudo and its kin, and a preloaded library upsets sanitizers. So nothing
//! is watched. Afterwards, each new file that a linker has made should be the output of a link
//! that a shim saw, or a copy. Builds also fetch such files, so any other counts as a missed link
//! only if what it was made from is there too.

mod linked;
mod moment;
mod origin;
mod outputs;
mod places;
mod walk;

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use elfwright_elf::Elf;
use elfwright_elf::rules::Patterns;
pub(super) use linked::sources;
use linked::{is_linked, marks, may_be_linked};
use moment::Moment;
use origin::{Origin, Surroundings};
pub(super) use outputs::OutputLog;
use outputs::{SharedLogs, digest_of};
use places::Places;
use rayon::prelude::*;
use walk::Walk;

use super::probe::is_probe_at;
use crate::Result;
use crate::error::IoContext;
use crate::format::digest::Digest;

/// Fewer files than this are not worth a thread's while.
const FILES_PER_TASK: usize = 64;
/// A walk of a huge folder may take this share of the build's time.
const SHARE_OF_BUILD: f64 = 0.1;

#[derive(Debug)]
pub(super) struct Search {
    start: Moment,
    started: Instant,
    logs: SharedLogs,
    places: Places,
    pub(super) ignored: Patterns,
}

/// The new files that no recorded link accounts for.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) linked_here: BTreeSet<PathBuf>,
    pub(super) unexplained: BTreeSet<PathBuf>,
    pub(super) is_cut_short: bool,
}

/// A file that a linker has made, and the build has written.
struct NewFile {
    path: PathBuf,
    modified: Moment,
    marks: Vec<Digest>,
}

impl Search {
    /// `held` is the folder `session`. `home` is that of the shims.
    pub(super) fn start(session: &Path, held: &File, home: &Path) -> Result<Self> {
        let logs = SharedLogs::join(OutputLog::create(session)?, home);
        let start = Moment::next(held).cannot("write", session)?;
        let (places, ignored) = Default::default();
        Ok(Self { start, started: Instant::now(), logs, places, ignored })
    }

    /// Adds the places where `build` may leave its outputs.
    pub(super) fn cover(&mut self, build: &Command) {
        self.places.add(build);
    }

    pub(super) fn run(&self) -> Findings {
        let walk = Walk {
            places: self.places.resolve(),
            ignored: &self.ignored,
            allowance: self.started.elapsed().mul_f64(SHARE_OF_BUILD),
        };
        let mut written = Vec::new();
        let is_whole = walk.run(|folder, entry| {
            // Most files are sources in unchanged folders. Some linkers write over their last output.
            if Moment::changed(folder) >= self.start || may_be_linked(&entry.file_name()) {
                let new = entry.metadata().ok().filter(|file| self.start.precedes(file));
                written.extend(new.map(|file| (entry.path(), file)));
            }
        });
        let new = written.par_iter().with_min_len(FILES_PER_TASK).filter_map(NewFile::read);
        let (seen, unseen) = self.split_off_seen(new.collect());
        let mut findings = Findings { is_cut_short: !is_whole, ..Findings::default() };
        if unseen.is_empty() {
            return findings;
        }
        let origins = Surroundings::of(&walk, self.start).origins(&unseen, &seen);
        for (file, origin) in unseen.into_iter().zip(origins) {
            match origin {
                Origin::Copy => {}
                Origin::LinkedHere => drop(findings.linked_here.insert(file.path)),
                Origin::Unknown => drop(findings.unexplained.insert(file.path)),
            }
        }
        findings
    }

    /// First come the outputs of the links that shims saw, and the copies of those.
    fn split_off_seen(&self, mut new: Vec<NewFile>) -> (Vec<NewFile>, Vec<NewFile>) {
        new.retain(|file| !is_probe_at(&file.path));
        let mut noted = self.logs.read();
        // An output may have been edited before it was copied.
        let outputs: Vec<_> =
            new.iter().filter(|it| noted.contains(&digest_of(&it.path))).collect();
        noted.extend(outputs.into_iter().flat_map(|file| &file.marks));
        new.into_iter().partition(|file| file.marks.iter().any(|mark| noted.contains(mark)))
    }
}

impl NewFile {
    fn read((path, file): &(PathBuf, Metadata)) -> Option<Self> {
        let elf = Elf::open(path).ok().filter(is_linked)?;
        Some(Self { path: path.clone(), modified: Moment::modified(file), marks: marks(&elf) })
    }
}
