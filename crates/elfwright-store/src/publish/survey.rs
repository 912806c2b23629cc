//! A look at the headers of every input, to learn which belong to one build.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use elfwright_debuginfo::{Keep, Outcome, Report, Skip};
use elfwright_elf::{Elf, FileKind, Input, abi};
use elfwright_locate::DebugSource;
use rayon::prelude::*;

use super::content::{id_of, rank_of};
use crate::{BuildId, PublishReport, Refusal, Result};

/// An input. It is not held open, as a tree may have more files than a process may.
pub(super) struct Member {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    rank: Option<Keep>,
}

/// The inputs of each build. The richest is first, so that the others cost no work.
#[derive(Default)]
pub(super) struct Builds(pub(super) BTreeMap<BuildId, Vec<Member>>);

/// A debug file or a dwz file among the inputs is found wherever it lies.
impl DebugSource for Builds {
    fn name(&self) -> String {
        "the other inputs".into()
    }

    fn fetch(&self, id: &[u8]) -> Result<Option<Input>, Box<dyn std::error::Error + Send + Sync>> {
        let members = BuildId::new(id).and_then(|id| self.0.get(&id));
        Ok(members.map(|members| Input::open(&members[0].path)).transpose()?)
    }
}

/// The builds, and a report for each input that is part of none.
pub(super) fn survey(paths: Vec<PathBuf>) -> (Builds, Vec<PublishReport>) {
    let look = |path: PathBuf| (look_at(&path), path);
    let seen: Vec<_> = match paths.len() {
        ..=1 => paths.into_iter().map(look).collect(),
        _ => paths.into_par_iter().map(look).collect(),
    };
    let (mut builds, mut reports) = (Builds::default(), Vec::new());
    for (outcome, path) in seen {
        match outcome {
            Ok(Outcome::Done((id, member))) => builds.0.entry(id).or_default().push(member),
            Ok(Outcome::Skipped(why)) => {
                reports.push(Report { path, result: Ok(Outcome::Skipped(why.into())) })
            }
            Err(error) => reports.push(Report { path, result: Err(error) }),
        }
    }
    builds.0.values_mut().for_each(|members| members.sort_by_key(|member| Reverse(member.rank)));
    (builds, reports)
}

fn look_at(path: &Path) -> Result<Outcome<(BuildId, Member)>> {
    let input = Input::open(path)?;
    match FileKind::of(&input.unwrapped()?)? {
        FileKind::Elf => {}
        FileKind::Archive | FileKind::ThinArchive => return Ok(Outcome::Skipped(Skip::Archive)),
        _ => return Ok(Outcome::Skipped(Skip::NotElf)),
    }
    let elf = Elf::read(&input)?;
    // A build folder is full of objects and `.dwo` files, which no linker has given an ID.
    let is_module = elf.section_by_name(".gnu.linkonce.this_module").is_some();
    let is_linked = matches!(elf.header().kind, abi::ET_EXEC | abi::ET_DYN) || is_module;
    if !is_linked && id_of(&elf)?.is_none() {
        return Ok(Outcome::Skipped(Skip::NotLinked));
    }
    let member = Member { path: path.into(), size: input.metadata().len(), rank: rank_of(&elf) };
    Ok(Outcome::Done((required_id(&elf, path)?, member)))
}

pub(super) fn required_id(elf: &Elf, path: &Path) -> Result<BuildId> {
    let id = id_of(elf)?.ok_or_else(|| Refusal::NoBuildId.at(path))?;
    BuildId::new(&id).ok_or_else(|| Refusal::LongBuildId(id.len()).at(path))
}
