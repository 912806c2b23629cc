//! Putting many files into a store.

mod candidate;
mod content;
mod file;
mod fruitless;
mod landmarks;
mod names;
mod other_form;
mod package;
mod ranks;
mod report;
mod source_folders;
mod sources;
mod survey;
mod types;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub(crate) use content::is_dwz_file;
#[cfg(feature = "server")]
pub(crate) use content::{
    debug_fingerprint, executable_fingerprint, name_table_of, names_fingerprint,
};
#[cfg(feature = "client")]
pub(crate) use content::{id_of, rank_of};
use elfwright_debuginfo::batch::{Workers, find, largest_first};
use elfwright_debuginfo::{ExtractOptions, Outcome, Progress, Report, Skip};
use elfwright_elf::Elf;
use elfwright_locate::Locator;
use elfwright_symbolize::{Module, Process};
use fruitless::report_fruitless;
pub use package::{PackagedFile, unpack};
pub use report::{Added, NotPublished, PublishReport, Published};
pub use source_folders::SourceFolders;
use survey::{Member, Surveyor};

use crate::store::Writer;
use crate::{BuildId, Error, Location, Refusal, Result, Store};

/// What to publish of each file.
#[derive(Clone, Debug, Default)]
pub struct PublishOptions {
    /// What the debug file holds, and how.
    pub extract: ExtractOptions,
    /// Whether to store programs and libraries too.
    pub executables: bool,
    /// Whether to store no index, which saves time and room.
    pub no_index: bool,
    /// Where sources may be taken from.
    pub sources: SourceFolders,
    /// Whether to store a source that has no MD5 sum, though it is newer than its program or its
    /// functions have moved.
    pub ignore_source_dates: bool,
    /// Where else to look for the debug file of a stripped input, and for dwz files.
    pub debug_dirs: Vec<PathBuf>,
    /// The most bytes that one package may inflate to, in place of the [usual limit](unpack).
    pub max_unpacked: Option<u64>,
}

/// Adds files to a store. Each is durable, and served, by the time that it is reported.
pub struct Publisher<'a> {
    writer: Writer<'a>,
    options: PublishOptions,
    stored_dwz_files: Mutex<HashSet<BuildId>>,
}

type Reports = Vec<PublishReport>;

impl<'a> Publisher<'a> {
    /// Makes the store if it is new. A bucket must exist.
    pub fn new(store: &'a Store, options: PublishOptions) -> Result<Self> {
        Ok(Self { writer: Writer::open(store)?, options, stored_dwz_files: Mutex::default() })
    }

    fn locator(&self) -> Locator {
        Locator { debug_dirs: self.options.debug_dirs.clone(), sources: Vec::new() }
    }

    /// How a walk of `folder` spells the store, if it leads there.
    fn store_within(&self, folder: &Path) -> Option<PathBuf> {
        let Location::Folder(store) = self.writer.store.location() else { return None };
        let store = store.canonicalize().ok()?;
        let below = store.strip_prefix(folder.canonicalize().ok()?).ok()?;
        (below != "").then(|| folder.join(below))
    }

    /// Publishes the ELF files that `paths` name or hold, in folders or in packages, and reports on
    /// each, in path order. It is an error if one of `paths` has nothing to give.
    pub fn publish(&self, paths: &[PathBuf], progress: &(dyn Fn(Progress) + Sync)) -> Reports {
        let (found, failures) = find(paths);
        let files = found.iter().map(|file| file.path.clone());
        let own: Vec<_> = paths.iter().filter_map(|path| self.store_within(path)).collect();
        let is_input = |file: &PathBuf| !own.iter().any(|store| file.starts_with(store));
        let surveyor = Surveyor::new(paths, self.options.max_unpacked);
        let (inputs, mut reports) = surveyor.survey(files.filter(is_input).collect());
        let failed =
            |(path, error): (_, elfwright_elf::Error)| Report { path, result: Err(error.into()) };
        reports.extend(failures.into_iter().map(failed));

        let inputs = Arc::new(inputs);
        let locator = Locator { sources: vec![inputs.clone()], ..self.locator() };
        let size = |members: &&Vec<Member>| members.iter().map(|member| member.size).sum();
        let builds: Vec<_> = inputs.by_id.values().collect();
        let workers = Workers::for_bytes(builds.iter().map(size).sum(), progress);
        let publish = |member: &Member, build: &[Member]| {
            let elf = member.open().and_then(|input| Elf::read(&input)).map_err(Error::from);
            let located = elf.map(|elf| inputs.add_dwp_files(locator.locate(elf), build));
            let result = located.and_then(|located| self.publish_file(&member.path, located));
            workers.advance(member.size);
            Report { path: member.path.clone(), result }
        };
        let done = largest_first(builds, size, |build| {
            Vec::from_iter(build.iter().map(|member| publish(member, build)))
        });
        reports.extend(done.into_iter().flatten());
        report_fruitless(paths, &found, &inputs.side_files, &mut reports);
        in_path_order(reports)
    }

    /// The same for all that a process has mapped, with debug files from within its own root.
    pub fn publish_process(
        &self,
        pid: u32,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reports> {
        let process = Process::open(pid, &self.locator())?;
        let locate = |module| {
            let located = process.locate(module);
            (module, located.as_ref().map_or(0, |it| it.best().original().len()), located)
        };
        let modules: Vec<(&Module, u64, _)> = process.modules().iter().map(locate).collect();
        let workers = Workers::for_bytes(modules.iter().map(|(_, size, _)| size).sum(), progress);
        let reports = largest_first(
            modules,
            |(_, size, _)| *size,
            |(module, size, located)| {
                let result = match located {
                    Ok(located) => self.publish_file(module.path(), located),
                    Err(_) if module.is_not_elf() => Ok(Outcome::Skipped(Skip::NotElf.into())),
                    Err(reason) => Err(Refusal::Unreadable(reason).at(module.path())),
                };
                workers.advance(size);
                Report { path: module.path().to_owned(), result }
            },
        );
        Ok(in_path_order(reports))
    }
}

fn in_path_order(mut reports: Reports) -> Reports {
    reports.sort_by(|left, right| left.path.cmp(&right.path));
    reports
}
