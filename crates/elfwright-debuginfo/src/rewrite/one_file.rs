//! Rewriting one file.

use std::path::{Path, PathBuf};

use elfwright_elf::{Checksum, Elf, Output};
use elfwright_locate::Ties;

use crate::batch::{Job, Staged};
use crate::build::Build;
use crate::carry::{Carried, Carry, destination, is_side_file};
use crate::compare::has_same_sections;
use crate::existing::{Existing, Shipped, Users};
use crate::{Error, Outcome, Problem, Result, Skip};

#[derive(Clone, Copy)]
pub(crate) struct RewriteOptions<'a> {
    /// Where the result goes, if not in place. The input must then be one file.
    pub(crate) output: Option<&'a Path>,
    /// Change signed kernel modules too, dropping the signature.
    pub(crate) force: bool,
    pub(crate) reach: Reach,
}

/// Which files a run writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Also the stripped files whose links are stale, and a named output that is only a copy.
    Full,
    /// Only those that the edit changes, and a named output if there was just nothing to gain.
    EditedFiles,
}

/// What an edit says of its work.
#[derive(Clone, Copy)]
pub(crate) enum Edit {
    /// The model is to be written, if it has changed.
    Made,
    /// The same, unless the file comes out larger than this.
    IfNoLargerThan(u64),
    /// The file stays as it is.
    Declined(Skip),
}

/// One file that was rewritten, or whose partners were.
#[derive(Debug)]
pub struct Converted {
    /// The size and CRC before. The file still has this CRC, unless no debug link can name it.
    pub input: Checksum,
    /// The size after.
    pub output_size: u64,
    /// The stripped files of the same build whose link to it had a stale CRC, and has been mended.
    pub mended_partners: Vec<PathBuf>,
    /// The side files that went with it to another folder.
    pub carried: Carried,
    /// The number of hard links, to it or to a partner, that still have the old bytes, because the
    /// run does not name them.
    pub names_left_behind: u64,
    /// Whether a module signature was dropped.
    pub dropped_signature: bool,
}

pub(super) fn stage(
    job: &Job,
    options: RewriteOptions,
    edit: &dyn Fn(&mut Elf, &Build) -> Result<Edit>,
    ties: &Ties,
) -> Result<Staged<Converted>> {
    let original = match job.read()? {
        Outcome::Done(elf) => elf,
        Outcome::Skipped(why) => return Ok(Staged::nothing(why)),
    };
    let build = Build::of(&original).also_named(job.other_names(&original, ties));
    let leave = |why| match (options.reach, why) {
        (Reach::Full, _) | (_, Skip::NothingToGain | Skip::AlreadyShrunk) => {
            leave_as_it_is(job, why, ties)
        }
        (Reach::EditedFiles, _) => Ok(Staged::nothing(why)),
    };
    let mut elf = original.clone();
    let size_limit = match edit(&mut elf, &build)? {
        Edit::Made => u64::MAX,
        Edit::IfNoLargerThan(limit) => limit,
        Edit::Declined(why) => return leave(why),
    };
    if !elf.is_edited() {
        return leave(Skip::NothingToConvert);
    } else if original.is_signed() && !options.force {
        return leave(Skip::Signed);
    }
    elf.drop_signature();

    let mut carry = carry_to_output(job, &build, &mut elf)?;
    let mut output = job.write(elf)?;
    // Sections that do not shrink are tried again on every run.
    if job.is_in_place() && has_same_sections(&original, &Elf::parse(output.data())?)? {
        return Ok(Staged::nothing(Skip::NothingToConvert));
    }
    let input = job.input.unwrapped()?.checksum()?;
    let crc_of_replaced = take_over_output(job, &build, &output, &mut carry, ties)?;
    if !is_side_file(&original) {
        output.keep_crc(crc_of_replaced.unwrap_or(input.crc))?;
    }
    if output.data().len() > size_limit {
        drop(output);
        return leave(Skip::NothingToGain);
    }

    let output = job.with_identity(output)?;
    let converted = Converted {
        input,
        output_size: output.data().len(),
        mended_partners: Vec::new(),
        carried: carry.run(job.durability())?,
        names_left_behind: job.names_left_behind(),
        dropped_signature: original.is_signed(),
    };
    Ok(Staged { commit: job.commit().then(output), outcome: Outcome::Done(converted) })
}

/// For a file with nothing to change. A named output is written all the same, as a copy.
pub(crate) fn leave_as_it_is<T>(job: &Job, why: Skip, ties: &Ties) -> Result<Staged<T>> {
    if job.is_in_place() {
        return Ok(Staged::nothing(why));
    }
    let original = Elf::read(&job.input)?;
    let (build, mut copy) = (Build::of(&original), original.clone());
    let mut carry = carry_to_output(job, &build, &mut copy)?;
    let is_relinked = copy.is_edited();
    let mut output = job.write(copy)?;
    let mut crc = take_over_output(job, &build, &output, &mut carry, ties)?;
    if crc.is_none() && is_relinked {
        crc = Some(job.input.unwrapped()?.checksum()?.crc);
    }
    if let Some(crc) = crc {
        output.keep_crc(crc)?;
    }
    let output = job.with_identity(output)?;
    carry.run(job.durability())?;
    Ok(Staged { commit: job.commit().then(output), outcome: Outcome::Skipped(why) })
}

/// In place, the side files stay within reach.
fn carry_to_output(job: &Job, build: &Build, elf: &mut Elf) -> Result<Carry> {
    if job.is_in_place() {
        return Ok(Carry::default());
    }
    let output_name = job.target.path().file_name().unwrap_or_default().to_owned();
    let program_name = if elf.is_debug_file() { build.program_name() } else { output_name };
    let to = destination(job.target.path(), &job.target, vec![program_name]);
    let carry = Carry::plan(build, elf, to.as_ref());
    carry.relink(elf)?;
    Ok(carry)
}

/// Sees to the debug file that a named output replaces, if there is one. Returns its CRC if the
/// output is to serve the same programs.
fn take_over_output(
    job: &Job,
    build: &Build,
    output: &Output,
    carry: &mut Carry,
    ties: &Ties,
) -> Result<Option<u32>> {
    let existing =
        if job.is_in_place() { None } else { Existing::behind_output(&job.target, ties)? };
    let Some(existing) = existing else { return Ok(None) };
    let users = Users { ties, except: None };
    let hand_over_to = |new: &Elf| existing.hand_over_to(new, build, Shipped::Alone, users);
    let handover = match hand_over_to(&Elf::parse(output.data())?) {
        // The output says all that the input does, though perhaps in other bytes.
        Err(Error::Refused { problem: Problem::HoldsMore(_), .. }) => hand_over_to(build.program()),
        other => other,
    }?;
    carry.add_names(handover.set_aside);
    Ok(handover.crc_to_keep)
}
