//! A look at the headers of every input, to learn which belong to one build.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use elfwright_debuginfo::{Outcome, Report, Skip};
use elfwright_elf::{Elf, FileKind, Input, abi};
use rayon::prelude::*;

use super::content::{is_dwz_file, rank_of};
use crate::{BuildId, Error, Rank, Refusal, Result};

/// An input. A tree may have more files than a process may hold open.
pub(super) enum Handle {
    Path(PathBuf),
    Open(Input),
}

impl Handle {
    pub(super) fn open(&self) -> Result<Input> {
        match self {
            Self::Path(path) => Ok(Input::open(path)?),
            Self::Open(input) => Ok(input.clone()),
        }
    }

    pub(super) fn path(&self) -> PathBuf {
        match self {
            Self::Path(path) => path.clone(),
            Self::Open(input) => input.path().to_owned(),
        }
    }
}

pub(super) struct Member {
    pub(super) handle: Handle,
    pub(super) size: u64,
    rank: Option<Rank>,
    is_dwz_file: bool,
}

/// The inputs that have one build ID. The richest is first, so that the others cost no work.
pub(super) struct Build(pub(super) Vec<Member>);

impl Build {
    pub(super) fn size(&self) -> u64 {
        self.0.iter().map(|member| member.size).sum()
    }

    pub(super) fn is_dwz_file(&self) -> bool {
        self.0[0].is_dwz_file
    }
}

/// The builds, and a report for each input that is part of none.
pub(super) fn survey<T>(handles: Vec<Handle>) -> (Vec<Build>, Vec<Report<T, Error>>) {
    let look = |handle: Handle| (handle.path(), look_at(handle));
    let seen: Vec<_> = match handles.len() {
        ..=1 => handles.into_iter().map(look).collect(),
        _ => handles.into_par_iter().map(look).collect(),
    };
    let (mut builds, mut reports) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (path, outcome) in seen {
        match outcome {
            Ok(Outcome::Done((id, member))) => builds.entry(id).or_default().push(member),
            Ok(Outcome::Skipped(why)) => {
                reports.push(Report { path, result: Ok(Outcome::Skipped(why)) })
            }
            Err(error) => reports.push(Report { path, result: Err(error) }),
        }
    }
    let builds = builds.into_values().map(|mut members| {
        members.sort_by_key(|member| Reverse(member.rank));
        Build(members)
    });
    (builds.collect(), reports)
}

fn look_at(handle: Handle) -> Result<Outcome<(BuildId, Member)>> {
    let input = handle.open()?;
    match FileKind::of(&input.data())? {
        FileKind::Elf => {}
        FileKind::Archive | FileKind::ThinArchive => return Ok(Outcome::Skipped(Skip::Archive)),
        _ => return Ok(Outcome::Skipped(Skip::NotElf)),
    }
    let elf = Elf::read(&input)?;
    // A build folder is full of objects and `.dwo` files, which no linker has given an ID.
    let is_module = elf.section_by_name(".gnu.linkonce.this_module").is_some();
    let is_linked = matches!(elf.header().kind, abi::ET_EXEC | abi::ET_DYN) || is_module;
    if !is_linked && elf.build_id()?.is_none() {
        return Ok(Outcome::Skipped(Skip::NotLinked));
    }
    let (size, rank, is_dwz_file) = (input.metadata().len(), rank_of(&elf), is_dwz_file(&elf));
    Ok(Outcome::Done((build_id_of(&elf)?, Member { handle, size, rank, is_dwz_file })))
}

pub(super) fn build_id_of(elf: &Elf) -> Result<BuildId> {
    let id = elf.build_id()?.ok_or_else(|| Refusal::NoBuildId.at(elf.path()))?;
    BuildId::new(&id).ok_or_else(|| Refusal::LongBuildId(id.len()).at(elf.path()))
}
