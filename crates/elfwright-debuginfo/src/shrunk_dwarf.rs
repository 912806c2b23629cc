//! Hands one file's DWARF to `elfwright-shrink`, together with the split files of its build.

use std::collections::HashSet;

use elfwright_dwarf::SplitFile;
use elfwright_elf::{Compression, Elf, Section};
use elfwright_locate::{has_dwarf, has_skeletons};
use elfwright_shrink::{Obstacle, ObstacleKind, Savings, is_shrunk};

use crate::build::Build;
use crate::carry::is_side_file;
use crate::contents::Compress;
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

/// Whether the file has DWARF, and that has been shrunk. Other tools leave the mark when they strip.
pub fn has_shrunk_dwarf(elf: &Elf) -> bool {
    is_shrunk(elf) && has_dwarf(elf)
}

/// Shrinks the DWARF of a debug file that is then to be stored as `compress` says.
pub(crate) fn shrink_debug_file(debug: &mut Elf, build: &Build, compress: Compress) -> Shrinkage {
    let mut shrunk = debug.clone();
    let (savings, folded_in) = shrink_dwarf(&mut shrunk, build)?;
    // The old sections would have been copied, and may be packed tighter than we pack the new ones.
    let is_compressed = debug.sections().any(|(_, section)| section.content.format().is_some());
    if is_compressed && !compress.recodes(debug) {
        compress_now(&mut shrunk).map_err(faulty)?;
        if stored_size(&shrunk) >= stored_size(debug) + folded_in {
            return Err(Unshrunk::Skipped(Skip::NothingToGain));
        }
    }
    *debug = shrunk;
    Ok(savings)
}

/// Does in memory the compression that writing would do, so that its result can be measured.
fn compress_now(debug: &mut Elf) -> elfwright_elf::Result<()> {
    let written = Elf::parse(debug.clone().into_plan()?.into_bytes()?.into())?;
    for (_, new) in written.sections().filter(|(_, section)| section.content.format().is_some()) {
        let old = debug.sections().find(|(_, old)| old.plain_name() == new.plain_name());
        if let Some(id) = old.filter(|(_, old)| old.is_dwarf()).map(|(id, _)| id) {
            let section = &mut debug[id];
            (section.name, section.content) = (new.name.clone(), new.content.clone());
            section.convert(new.content.format().map(Compression::new));
        }
    }
    Ok(())
}

/// About the room that the sections take in the file.
fn stored_size(elf: &Elf) -> u64 {
    const HEADERS_AND_NAME: u64 = 128;
    let size = |section: &Section| section.content.stored().map_or(0, |data| data.len());
    elf.sections().map(|(_, section)| HEADERS_AND_NAME + size(section)).sum()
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
