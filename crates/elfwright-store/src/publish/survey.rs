//! A look at the headers of every input, to learn which belong to one build.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use elfwright_debuginfo::{BuildIdAdvice, Keep, Outcome, Report, Skip};
use elfwright_elf::{Elf, FileKind, Input, Spool, abi};
use elfwright_locate::{DebugSource, Inode, Located, Parts};
use rayon::prelude::*;

use super::content::{id_of, is_dwz_file, name_table_of, rank_of};
use super::package::{PackagedFile, has_package_name, unpack};
use crate::{BuildId, NameTable, PublishReport, Refusal, Result};

/// An ELF file among the inputs. It is not held open, as a tree may have more files than a process may.
pub(super) struct Member {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    /// The package that it was in, and what was unpacked.
    packaged: Option<(PathBuf, PackagedFile)>,
    richness: (Option<Keep>, Option<NameTable>),
}

impl Member {
    pub(super) fn open(&self) -> elfwright_elf::Result<Input> {
        let Some((package, file)) = &self.packaged else { return Input::open(&self.path) };
        Ok(Input::open(package)?.member(file.path.clone(), file.data.clone(), file.modified))
    }
}

/// What the inputs of a run are.
#[derive(Default)]
pub(super) struct Builds {
    /// The inputs of each build. The richest is first, so that the others cost no work.
    pub(super) by_id: BTreeMap<BuildId, Vec<Member>>,
    /// The dwz, `.dwp` and `.dwo` files, which may be of use though nothing of them is stored.
    pub(super) side_files: Vec<PathBuf>,
    /// The `.dwp` and `.dwo` files, by their file names.
    split_files: HashMap<OsString, Vec<Member>>,
}

impl Builds {
    /// Adds the `.dwp` files that are named after any of a build's `members`, wherever they lie.
    pub(super) fn add_dwp_files(&self, located: Located, members: &[Member]) -> Located {
        if !Parts::may_exist_for(located.best()) {
            return located;
        }
        let names = members.iter().flat_map(|member| {
            [member.path.with_added_extension("dwp"), member.path.with_extension("dwp")]
        });
        let names: Vec<_> = names.filter_map(|path| Some(path.file_name()?.to_owned())).collect();
        let files = names.iter().flat_map(|name| self.split_files_called(name));
        files.filter_map(|input| Elf::read(&input).ok()).fold(located, Located::with_package)
    }
}

/// A part of a build that is among the inputs is found wherever it lies.
impl DebugSource for Builds {
    fn name(&self) -> String {
        "the other inputs".into()
    }

    fn fetch(&self, id: &[u8]) -> Result<Option<Input>, Box<dyn std::error::Error + Send + Sync>> {
        let members = BuildId::new(id).and_then(|id| self.by_id.get(&id));
        Ok(members.map(|members| members[0].open()).transpose()?)
    }

    fn split_files_called(&self, name: &OsStr) -> Box<dyn Iterator<Item = Input> + '_> {
        let members = self.split_files.get(name).into_iter().flatten();
        Box::new(members.filter_map(|member| member.open().ok()))
    }
}

/// What one file has turned out to be.
enum Sighting {
    Part(BuildId, Member),
    DwzFile(BuildId, Member),
    SplitFile(Member),
    Unsuitable(Skip),
}

type Sightings = Vec<(PathBuf, Result<Sighting>)>;

pub(super) struct Surveyor {
    /// The files that the user has named. They may be packages, whatever they are called.
    named: HashSet<Inode>,
    max_unpacked: Option<u64>,
    /// All packages share it. It is made for the first.
    spool: Mutex<Option<Arc<Spool>>>,
}

impl Surveyor {
    pub(super) fn new(named: &[PathBuf], max_unpacked: Option<u64>) -> Self {
        let named = named.iter().filter_map(|path| Inode::at(path)).collect();
        Self { named, max_unpacked, spool: Mutex::default() }
    }

    /// The builds, and a report for each input that is part of none.
    pub(super) fn survey(&self, paths: Vec<PathBuf>) -> (Builds, Vec<PublishReport>) {
        let look =
            |path: PathBuf| self.look_at(&path).unwrap_or_else(|error| vec![(path, Err(error))]);
        let seen: Sightings = match paths.len() {
            ..=1 => paths.into_iter().flat_map(look).collect(),
            _ => paths.into_par_iter().with_max_len(1).flat_map_iter(look).collect(),
        };
        let (mut builds, mut reports) = (Builds::default(), Vec::new());
        let skipped = |path, why: Skip| Report { path, result: Ok(Outcome::Skipped(why.into())) };
        for (path, sighting) in seen {
            if matches!(sighting, Ok(Sighting::DwzFile(..) | Sighting::SplitFile(_))) {
                builds.side_files.push(path.clone());
            }
            match sighting {
                Ok(Sighting::Part(id, member) | Sighting::DwzFile(id, member)) => {
                    builds.by_id.entry(id).or_default().push(member);
                }
                Ok(Sighting::SplitFile(member)) => {
                    let name = path.file_name().unwrap_or_default().to_owned();
                    builds.split_files.entry(name).or_default().push(member);
                    reports.push(skipped(path, Skip::NotLinked));
                }
                Ok(Sighting::Unsuitable(why)) => reports.push(skipped(path, why)),
                Err(error) => reports.push(Report { path, result: Err(error) }),
            }
        }
        for members in builds.by_id.values_mut() {
            members.sort_by_key(|member| Reverse(member.richness));
        }
        (builds, reports)
    }

    fn look_at(&self, path: &Path) -> Result<Sightings> {
        let input = Input::open(path)?;
        let only = |sighting| Ok(vec![(path.to_owned(), Ok(sighting))]);
        let why = match FileKind::of(&input.unwrapped()?)? {
            FileKind::Elf => return only(look_at_elf(&input, None)?),
            FileKind::Archive | FileKind::ThinArchive => Skip::Archive,
            _ => Skip::NotElf,
        };
        if !has_package_name(path) && !self.named.contains(&Inode::of(input.metadata())) {
            return only(Sighting::Unsuitable(why));
        }
        let look_within = |file: PackagedFile| {
            let member = input.clone().member(file.path.clone(), file.data.clone(), file.modified);
            (file.path.clone(), look_at_elf(&member, Some((path.to_owned(), file))))
        };
        match unpack(&input, &*self.spool()?, self.max_unpacked)? {
            None if has_package_name(path) => Err(Refusal::NotAPackage.at(path)),
            None => only(Sighting::Unsuitable(why)),
            Some(files) if files.is_empty() => only(Sighting::Unsuitable(Skip::NoElfWithin)),
            Some(files) => Ok(files.into_iter().map(look_within).collect()),
        }
    }

    fn spool(&self) -> Result<Arc<Spool>> {
        Ok(match &mut *self.spool.lock().expect("nothing panics while it is held") {
            Some(spool) => spool.clone(),
            none => none.insert(Spool::new()?.into()).clone(),
        })
    }
}

fn look_at_elf(input: &Input, packaged: Option<(PathBuf, PackagedFile)>) -> Result<Sighting> {
    let (elf, path) = (Elf::read(input)?, input.path());
    let rank = rank_of(&elf);
    let richness = (rank, if rank.is_none() { name_table_of(&elf) } else { None });
    let member = Member { path: path.into(), size: elf.original().len(), packaged, richness };
    // A build folder is full of objects and `.dwo` files, which no linker has given an ID.
    let is_linked =
        matches!(elf.header().kind, abi::ET_EXEC | abi::ET_DYN) || elf.is_kernel_module();
    if !is_linked && id_of(&elf)?.is_none() {
        let is_split = path.extension().is_some_and(|it| it == "dwo" || it == "dwp");
        return Ok(match is_split {
            true => Sighting::SplitFile(member),
            false => Sighting::Unsuitable(Skip::NotLinked),
        });
    }
    let id = required_id(&elf, path)?;
    Ok(if is_dwz_file(&elf) { Sighting::DwzFile(id, member) } else { Sighting::Part(id, member) })
}

pub(super) fn required_id(elf: &Elf, path: &Path) -> Result<BuildId> {
    let id = id_of(elf)?.ok_or_else(|| Refusal::NoBuildId(BuildIdAdvice::of(elf)).at(path))?;
    BuildId::new(&id).ok_or_else(|| Refusal::LongBuildId(id.len()).at(path))
}
