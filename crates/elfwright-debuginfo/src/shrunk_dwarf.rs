//! Hands one file's DWARF to `elfwright-shrink`, together with the split files of its build.

use std::collections::HashSet;

use elfwright_dwarf::SplitFile;
use elfwright_elf::Elf;
use elfwright_locate::has_skeletons;
use elfwright_shrink::{Obstacle, ObstacleKind, Savings, is_shrunk};

use crate::build::Build;
use crate::carry::is_side_file;
use crate::{Result, Skip, record};

/// What shrinking has saved, or why the DWARF is as it was.
pub type Shrinkage = Result<Savings, Unshrunk>;

/// Why a file's DWARF was not shrunk.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unshrunk {
    /// There was nothing to do.
    #[error("{0}")]
    Skipped(Skip),
    /// It has a form, an operation or a section whose meaning is not known.
    #[error("{0}")]
    NotUnderstood(String),
    /// It is damaged or unreadable, or a `.dwo` file is missing.
    #[error("{0}")]
    Faulty(String),
}

/// Shrinks the DWARF of `elf`, which is a file of `build`. Also returns the size of the split files
/// that are now part of it.
pub(crate) fn shrink_dwarf(elf: &mut Elf, build: &Build) -> Result<(Savings, u64), Unshrunk> {
    if is_side_file(elf) {
        return Err(Unshrunk::Skipped(Skip::SideFile));
    }
    let may_fold = has_skeletons(elf) && !elf.is_relocatable();
    let split_files = if may_fold { split_files(build) } else { Vec::new() };

    let mut shrunk = elf.clone();
    let savings = elfwright_shrink::shrink(&mut shrunk, &split_files)
        .map_err(|obstacle| explain(&obstacle, elf, build))?;
    // It points into the old DWARF.
    shrunk.remove_sections(|_, section| section.name == record::SECTION).map_err(faulty)?;
    *elf = shrunk;
    Ok((savings, split_files.iter().map(|file| file.original().len()).sum()))
}

/// The `.dwp` and `.dwo` files that hold the build's units, each once.
fn split_files(build: &Build) -> Vec<Elf> {
    let mut files = Vec::new();
    let mut paths = HashSet::new();
    build.located().for_each_split_unit(|_, found| {
        if let Ok(SplitFile::Dwo(elf) | SplitFile::Package { elf, .. }) = found
            && paths.insert(elf.path().to_owned())
        {
            files.push(Elf::clone(&elf));
        }
    });
    files
}

fn explain(obstacle: &Obstacle, elf: &Elf, build: &Build) -> Unshrunk {
    match obstacle.kind() {
        ObstacleKind::NoDwarf => Unshrunk::Skipped(Skip::NoDwarf),
        ObstacleKind::NothingToGain if is_shrunk(elf) => Unshrunk::Skipped(Skip::AlreadyShrunk),
        ObstacleKind::NothingToGain => Unshrunk::Skipped(Skip::NothingToGain),
        ObstacleKind::NotLinked if elf.is_relocatable() => Unshrunk::Skipped(Skip::NotLinked),
        ObstacleKind::NotLinked => Unshrunk::Skipped(Skip::SideFile),
        ObstacleKind::NotUnderstood => Unshrunk::NotUnderstood(obstacle.to_string()),
        // The search can say where it has looked.
        ObstacleKind::MissingPart => match build.parts().missing.last() {
            Some(why) => faulty(why),
            None => faulty(obstacle),
        },
        ObstacleKind::Damaged | ObstacleKind::Unreadable => faulty(obstacle),
    }
}

fn faulty(why: impl ToString) -> Unshrunk {
    Unshrunk::Faulty(why.to_string())
}
