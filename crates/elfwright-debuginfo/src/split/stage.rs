//! Splitting one file, up to its commit.

use std::path::Path;

use elfwright_elf::Checksum;
use elfwright_locate::Ties;

use super::linked::Linked;
use super::options::{Split, SplitOptions};
use super::place::{DebugPlace, Site};
use super::plan::{Plan, Planner};
use super::select::{Selected, select};
use super::write::{DebugHalf, Written, WrittenDebugHalf, write_halves};
use crate::batch::{Job, Staged};
use crate::build::Build;
use crate::contents::Keep;
use crate::existing::Users;
use crate::rewrite::leave_as_it_is;
use crate::sharing::Sharing;
use crate::{BuildIdAdvice, Outcome, Problem, Report, Result, Skip};

/// `earlier` are the files of this run that wanted the same debug file.
pub(super) fn stage(
    job: &Job,
    earlier: &[Report<Split>],
    options: &SplitOptions,
    ties: &Ties,
    sharing: Option<&Sharing>,
) -> Result<Staged<Split>> {
    if job.is_in_place() && options.debug.keep != Keep::All {
        return Err(Problem::LossyInPlace.at(&job.found.path));
    }
    let selected = match select(job, options, ties)? {
        Outcome::Done(selected) => selected,
        Outcome::Skipped(why) if job.is_in_place() => return Ok(Staged::nothing(why)),
        Outcome::Skipped(why) => return leave_as_it_is(job, why, ties),
    };
    let site = Site::of(job, &selected.original, &options.debug_place, options.root.as_deref())?;
    let filed_by_path = site.by_path.as_ref().map(|mirror| mirror.advice);
    let other_names = job.other_names(&selected.original, ties);
    let build = Build::of(&selected.original).searching_tree_of(&site.named);
    let build = build.also_named(other_names.clone());
    let linked = Linked::find(&build, &site)?;
    if matches!(linked, Linked::OutOfReach) && job.is_in_place() && !options.force {
        return Ok(Staged::nothing(Skip::DebugFileElsewhere));
    }

    let checksum = selected.original.original().checksum()?;
    let users = Users { ties, except: Some(&job.target) };
    let rival = rival(earlier, checksum);
    let planner =
        Planner { job, options, selected: &selected, checksum, other_names, users, rival, sharing };
    let plan = planner.plan(site, build, linked)?;
    carry_out(job, selected, plan, checksum, filed_by_path, options)
}

/// The first of the `earlier` files that was split, unless the input is a copy of it.
fn rival(earlier: &[Report<Split>], input: Checksum) -> Option<&Path> {
    let (path, theirs) = earlier.iter().find_map(|report| match &report.result {
        Ok(Outcome::Done(split)) => Some((&report.path, split.original)),
        _ => None,
    })?;
    (theirs != input).then_some(path)
}

fn carry_out(
    job: &Job,
    selected: Selected,
    plan: Plan,
    original: Checksum,
    filed_by_path: Option<BuildIdAdvice>,
    options: &SplitOptions,
) -> Result<Staged<Split>> {
    let Plan { debug, debug_file, link_name, carry, losses, shrinkage } = plan;
    if let (DebugHalf::New(new), DebugPlace::Dir(_)) = (&debug, &options.debug_place) {
        job.durability().create_folder(new.target.folder())?;
    }
    let dropped_signature = selected.original.is_signed();
    let Written { stripped, debug } = write_halves(job, selected, debug, link_name, options)?;
    // The debug file takes its name first, so the program never links to a file that is not there.
    let (debug_size, commit) = match debug {
        WrittenDebugHalf::Kept(existing) => (None, job.commit().relying_on(&existing.input)?),
        WrittenDebugHalf::New(output) => (Some(output.data().len()), job.commit().then(*output)),
    };
    let split = Split {
        original,
        stripped_size: stripped.data().len(),
        debug_file,
        debug_size,
        filed_by_path,
        carried: carry.run(job.durability())?,
        names_left_behind: job.names_left_behind(),
        dropped_signature,
        losses,
        shrinkage,
    };
    Ok(Staged { commit: commit.then(stripped), outcome: Outcome::Done(split) })
}
