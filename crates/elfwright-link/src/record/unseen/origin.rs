//! Where a new file that no shim saw has come from, by the files around it.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use elfwright_elf::Elf;
use rayon::prelude::*;

use super::linked::{definitions, is_linked, marks, may_be_linked, sources};
use super::moment::Moment;
use super::walk::Walk;
use super::{FILES_PER_TASK, NewFile};
use crate::format::digest::Digest;
use crate::paths::name_of;

const OBJECTS: &[&str] = &["o", "obj", "os", "lo"];
const SOURCES: &[&str] = &["c", "cc", "cpp", "cxx", "C", "m", "f", "f90", "F90"];
/// gcc adds it to every program.
const STARTUP_SOURCE: &str = "crtstuff.c";

pub(super) enum Origin {
    /// Of a file that was there before.
    Copy,
    LinkedHere,
    Unknown,
}

pub(super) struct Surroundings {
    start: Moment,
    objects: Vec<(PathBuf, Moment)>,
    old_linked: Vec<PathBuf>,
    /// Only their names. A package that is fetched may bring its sources along.
    old_sources: HashSet<String>,
}

impl Surroundings {
    pub(super) fn of(walk: &Walk, start: Moment) -> Self {
        let (mut objects, mut old_linked, mut old_sources) = (vec![], vec![], HashSet::new());
        walk.run(|_, entry| {
            let name = entry.file_name();
            let Ok(file) = entry.metadata() else { return };
            let is_old = !start.precedes(&file);
            if has_extension(&name, OBJECTS) {
                objects.push((entry.path(), Moment::modified(&file)));
            } else if is_old && has_extension(&name, SOURCES) {
                old_sources.extend(name.into_string());
            } else if is_old && (may_be_linked(&name) || file.mode() & 0o111 != 0) {
                old_linked.push(entry.path());
            }
        });
        Self { start, objects, old_linked, old_sources }
    }

    /// One for each of `files`. `seen` are the new files that are accounted for.
    pub(super) fn origins(mut self, files: &[NewFile], seen: &[NewFile]) -> Vec<Origin> {
        for source in seen.iter().flat_map(|file| sources_at(&file.path)) {
            self.old_sources.remove(&source);
        }
        let (originals, compiled) = (self.marks_of_old_files(), self.dates_of_definitions());
        let captured: HashSet<_> = seen.iter().flat_map(|it| definitions_at(&it.path)).collect();
        let origin = |file: &NewFile| {
            let has_twin = file.marks.iter().any(|mark| originals.contains(mark));
            let mut own = definitions_at(&file.path);
            own.retain(|definition| !has_twin || !captured.contains(definition));
            match own.iter().filter_map(|definition| compiled.get(definition)).max() {
                // A second build folder holds the same files as the first, and yet no copies.
                Some(newest) if (self.start..=file.modified).contains(newest) => Origin::LinkedHere,
                _ if has_twin => Origin::Copy,
                // Such as the last build's program, which this one put aside before it compiled.
                Some(newest) if *newest > file.modified => Origin::Unknown,
                Some(_) => Origin::LinkedHere,
                None if self.is_from_sources(&file.path) || self.is_rustcs(&file.path) => {
                    Origin::LinkedHere
                }
                None => Origin::Unknown,
            }
        };
        files.par_iter().map(origin).collect()
    }

    fn marks_of_old_files(&self) -> HashSet<Digest> {
        let objects = self.objects.iter().filter(|(_, modified)| *modified < self.start);
        let paths: Vec<_> = self.old_linked.iter().chain(objects.map(|(path, _)| path)).collect();
        let read = |path| Elf::open(path).ok().filter(is_linked).map(|elf| marks(&elf));
        paths.into_par_iter().with_min_len(FILES_PER_TASK).filter_map(read).flatten_iter().collect()
    }

    /// For each definition, the date of the newest object that has it.
    fn dates_of_definitions(&self) -> HashMap<u64, Moment> {
        let read = |(path, modified): &(PathBuf, Moment)| {
            let object = Elf::open(path).ok().filter(|elf| !is_linked(elf))?;
            Some((definitions(&object), *modified))
        };
        let objects = self.objects.par_iter().with_min_len(FILES_PER_TASK).filter_map(read);
        let mut newest = HashMap::new();
        for (definitions, modified) in objects.collect::<Vec<_>>() {
            for definition in definitions {
                let known = newest.entry(definition).or_insert(modified);
                *known = modified.max(*known);
            }
        }
        newest
    }

    /// `cc app.c` leaves no object. Any program may have a `main.c`, so most must be here.
    fn is_from_sources(&self, file: &Path) -> bool {
        let mut named = sources_at(file);
        named.retain(|name| has_extension(name, SOURCES) && name != STARTUP_SOURCE);
        2 * named.intersection(&self.old_sources).count() > named.len()
    }

    /// Nor does rustc, but it writes a list of the sources beside its output.
    fn is_rustcs(&self, file: &Path) -> bool {
        let name = name_of(file);
        let library = name.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".so"));
        let list = file.with_file_name(format!("{}.d", library.unwrap_or(name)));
        list.metadata().is_ok_and(|list| self.start.precedes(&list))
    }
}

fn sources_at(path: &Path) -> HashSet<String> {
    Elf::open(path).map(|elf| sources(&elf)).unwrap_or_default()
}

fn definitions_at(path: &Path) -> Vec<u64> {
    Elf::open(path).map(|elf| definitions(&elf)).unwrap_or_default()
}

fn has_extension(name: &impl AsRef<Path>, extensions: &[&str]) -> bool {
    name.as_ref().extension().is_some_and(|own| extensions.iter().any(|it| own == *it))
}
