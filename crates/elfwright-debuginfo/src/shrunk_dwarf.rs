//! Hands one file's DWARF to `elfwright-shrink`, together with the split files of its build.

use std::collections::HashSet;
use std::path::PathBuf;

use elfwright_dwarf::SplitFile;
use elfwright_elf::{Compression, Elf, Section};
use elfwright_locate::{has_dwarf, has_skeletons};
use elfwright_shrink::{
    Contribution, Link, LinkStyle, Obstacle, ObstacleKind, Savings, Shared, is_shrunk,
};

use crate::build::Build;
use crate::carry::is_side_file;
use crate::contents::Compress;
use crate::{Result, Skip, record};

/// About the room that a section takes besides its bytes.
const HEADERS_AND_NAME: u64 = 128;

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

/// The shared file that some DWARF is to refer to, and how.
pub(crate) struct Share<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) path: PathBuf,
    pub(crate) style: LinkStyle,
}

/// Whether the file has DWARF, and that has been shrunk. Other tools leave the mark when they strip.
pub fn has_shrunk_dwarf(elf: &Elf) -> bool {
    is_shrunk(elf) && has_dwarf(elf)
}

/// Shrinks the DWARF of a debug file that is then to be stored as `compress` says.
pub(crate) fn shrink_debug_file(
    debug: &mut Elf,
    build: &Build,
    compress: Compress,
    share: Option<Share>,
) -> Shrinkage {
    let mut shrunk = debug.clone();
    let (savings, folded_in) = shrink_dwarf(&mut shrunk, build, share)?;
    // The old sections would have been copied, and may be packed tighter than we pack the new ones.
    let is_compressed = debug.sections().any(|(_, section)| section.content.format().is_some());
    let has_gained = if is_compressed && !compress.recodes(debug) {
        compress_now(&mut shrunk).map_err(faulty)?;
        stored_size(&shrunk) < stored_size(debug) + folded_in
    } else {
        let new_sections = shrunk.sections().count().saturating_sub(debug.sections().count());
        savings.after + HEADERS_AND_NAME * (new_sections as u64) < savings.before
    };
    if !has_gained {
        return Err(Unshrunk::Skipped(Skip::NothingToGain));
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
    let size = |section: &Section| section.content.stored().map_or(0, |data| data.len());
    elf.sections().map(|(_, section)| HEADERS_AND_NAME + size(section)).sum()
}

/// Shrinks the DWARF of `elf`, which is a file of `build`. Also returns the size of the split files
/// that are now part of it.
pub(crate) fn shrink_dwarf(
    elf: &mut Elf,
    build: &Build,
    share: Option<Share>,
) -> Result<(Savings, u64), Unshrunk> {
    if is_side_file(elf) {
        return Err(Unshrunk::Skipped(Skip::SideFile));
    }
    let split_files = split_files(elf, build);

    let mut shrunk = elf.clone();
    let savings = match share {
        None => elfwright_shrink::shrink(&mut shrunk, &split_files),
        Some(Share { shared, path, style }) => elfwright_shrink::shrink_with(
            &mut shrunk,
            &split_files,
            shared,
            Link { path: &path, style },
        ),
    };
    let savings = savings.map_err(|obstacle| explain(&obstacle, elf, build))?;
    // It points into the old DWARF.
    shrunk.remove_sections(|_, section| section.name == record::SECTION).map_err(faulty)?;
    *elf = shrunk;
    Ok((savings, split_files.iter().map(|file| file.original().len()).sum()))
}

/// The DWARF of `elf`, read for a pool. `None` if it cannot be shared.
pub(crate) fn contribution(elf: &Elf, build: &Build) -> Option<Contribution> {
    Contribution::read(elf, &split_files(elf, build))
}

/// The `.dwp` and `.dwo` files that are to be folded into `elf`, each once.
fn split_files(elf: &Elf, build: &Build) -> Vec<Elf> {
    if !has_skeletons(elf) || elf.is_relocatable() {
        return Vec::new();
    }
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
