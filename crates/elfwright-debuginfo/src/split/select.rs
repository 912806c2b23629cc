//! Whether to split a file, and what stays in it.

use elfwright_elf::{Elf, Section, Strip};
use elfwright_locate::{Ties, has_dwarf};

use super::options::SplitOptions;
use super::policy::SplitPolicy;
use crate::batch::Job;
use crate::contents::{is_shrunk_mark, moves_to_debug_file};
use crate::{Outcome, Result, Skip};

/// A file that is to be split.
pub(super) struct Selected {
    pub(super) original: Elf,
    /// It has no debug link yet.
    pub(super) stripped: Elf,
}

pub(super) fn select(job: &Job, options: &SplitOptions, ties: &Ties) -> Result<Outcome<Selected>> {
    let original = match job.read()? {
        Outcome::Done(elf) if elf.is_debug_file() => return Ok(Outcome::Skipped(Skip::DebugFile)),
        Outcome::Done(elf) => elf,
        Outcome::Skipped(why) => return Ok(Outcome::Skipped(why)),
    };
    let Some(stripped) = stripped_half(&original, options.strip, &options.policy)? else {
        return Ok(Outcome::Skipped(Skip::NothingToRemove));
    };
    Ok(if original.is_signed() && !options.force {
        Outcome::Skipped(Skip::Signed)
    } else if job.is_in_place() && serves_another_file(&original, ties)? {
        Outcome::Skipped(Skip::ServesAsDebugFile)
    } else {
        Outcome::Done(Selected { original, stripped })
    })
}

/// gdb follows no link from a debug file, or from a `.dwo` file. What we moved out would be lost.
fn serves_another_file(elf: &Elf, ties: &Ties) -> Result<bool> {
    // With `-gsplit-dwarf=single`, each object is its own `.dwo` file.
    let has_split_units =
        elf.sections().any(|(_, section)| *section.plain_name() == *b".debug_info.dwo");
    Ok((has_split_units && elf.is_relocatable()) || ties.serves_as_debug_file(elf)?)
}

/// `None` if there is nothing to remove.
fn stripped_half(elf: &Elf, wanted: Option<Strip>, policy: &SplitPolicy) -> Result<Option<Elf>> {
    let level = strip_level(wanted, elf.is_relocatable());
    let mut stripped = elf.clone();
    // The mark of shrunk DWARF that another tool has stripped is not worth a debug file.
    let moves = |it: &Section| moves_to_debug_file(it) && (!is_shrunk_mark(it) || has_dwarf(elf));
    stripped.remove_sections(|_, section| moves(section) && !policy.keeps(section))?;
    policy.remove_sections(&mut stripped)?;
    // File and section symbols alone are not worth a debug file.
    if !stripped.is_edited() && level == Strip::Debug {
        return Ok(None);
    }
    policy.strip(&mut stripped, level)?;
    let has_changed = stripped.is_edited();
    stripped.drop_signature();
    Ok(has_changed.then_some(stripped))
}

/// An object always keeps what linking needs.
fn strip_level(wanted: Option<Strip>, is_object: bool) -> Strip {
    match wanted {
        None if is_object => Strip::Debug,
        None => Strip::All,
        Some(level) if is_object => level.min(Strip::Unneeded),
        Some(level) => level,
    }
}
