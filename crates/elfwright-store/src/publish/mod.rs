//! Putting many files into a store.

mod content;
mod entry;
mod file;
mod sources;
mod survey;

use std::path::PathBuf;

pub(crate) use content::rank_of;
use elfwright_debuginfo::batch::{Workers, find, largest_first};
use elfwright_debuginfo::{ExtractOptions, Progress, Report};
pub use sources::SourceFolders;
use survey::{Build, Handle, survey};

use crate::store::Writer;
use crate::{BuildId, Error, Rank, Result, Store};

/// What to publish of each file.
#[derive(Clone, Debug, Default)]
pub struct PublishOptions {
    /// What the debug file holds, and how.
    pub extract: ExtractOptions,
    /// Whether to store programs and libraries too.
    pub executables: bool,
    /// Where sources may be taken from.
    pub sources: SourceFolders,
}

/// What one input has added to the store.
#[derive(Clone, Debug)]
pub struct Published {
    /// Its build ID.
    pub id: BuildId,
    /// The rank of the debug file that it gives, if it gives one.
    pub rank: Option<Rank>,
    /// Its debug file.
    pub debug_file: Added,
    /// The dwz file that it refers to.
    pub dwz_file: Added,
    /// Itself, as a program or library.
    pub executable: Added,
    /// Its sources.
    pub sources: Added,
    /// How many sources it names that are missing, or outside the folders that are allowed.
    pub sources_left_out: usize,
}

/// Files that were not in the store before.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Added {
    /// Their number.
    pub files: usize,
    /// Their size, as stored.
    pub bytes: u64,
}

impl FromIterator<u64> for Added {
    fn from_iter<T: IntoIterator<Item = u64>>(sizes: T) -> Self {
        let add = |sum: Self, size| Self { files: sum.files + 1, bytes: sum.bytes + size };
        sizes.into_iter().fold(Self::default(), add)
    }
}

/// Adds files to a store. Each is durable, and served, once it is reported.
pub struct Publisher<'a> {
    writer: Writer<'a>,
    options: PublishOptions,
}

type Reports = Vec<Report<Published, Error>>;

impl<'a> Publisher<'a> {
    /// Makes the store if it is new. A bucket must exist.
    pub fn new(store: &'a Store, options: PublishOptions) -> Result<Self> {
        Ok(Self { writer: Writer::open(store)?, options })
    }

    /// Publishes the ELF files that `paths` name or hold, and reports on each, in path order.
    pub fn publish(&self, paths: &[PathBuf], progress: &(dyn Fn(Progress) + Sync)) -> Reports {
        let (found, failures) = find(paths);
        let handles = found.into_iter().map(|file| Handle::Path(file.path)).collect();
        let failures =
            failures.into_iter().map(|(path, error)| Report { path, result: Err(error.into()) });
        self.run(handles, failures.collect(), progress)
    }

    fn run(
        &self,
        handles: Vec<Handle>,
        mut reports: Reports,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Reports {
        let (builds, left_out) = survey(handles);
        reports.extend(left_out);
        let workers = Workers::for_bytes(builds.iter().map(Build::size).sum(), progress);
        let publish = |build: Build| {
            let reports = build.0.into_iter().map(|member| {
                let result = member.handle.open().and_then(|input| self.publish_file(&input));
                workers.advance(member.size);
                Report { path: member.handle.path(), result }
            });
            reports.collect::<Vec<_>>()
        };
        // A debug file is of little use until its dwz file is there.
        let (shared, others) = builds.into_iter().partition(Build::is_dwz_file);
        for builds in [shared, others] {
            reports.extend(largest_first(builds, Build::size, publish).into_iter().flatten());
        }
        reports.sort_by(|left, right| left.path.cmp(&right.path));
        reports
    }
}
