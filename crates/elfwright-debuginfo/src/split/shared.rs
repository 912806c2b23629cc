//! The shared file of a split, which is written before any file is split.

use elfwright_locate::Ties;

use super::options::{Split, SplitOptions};
use super::place::DebugPlace;
use super::select::select;
use crate::batch::{Found, Job};
use crate::contents::Keep;
use crate::sharing::{Sharing, Wanted, in_pass, is_in_one_folder};
use crate::{Outcome, Progress, Report};

/// `None` if the files are to be shrunk each by itself, if at all.
pub(super) fn make(
    files: &[Found],
    options: &SplitOptions,
    ties: &Ties,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Option<Sharing>, Box<Report<Split>>> {
    let may_share =
        options.debug.shrink && options.debug.keep == Keep::All && options.output.is_none();
    let Some(path) = options.shared.as_deref().filter(|_| may_share) else { return Ok(None) };
    let tree = match &options.debug_place {
        DebugPlace::Dir(tree) => Some(tree.as_path()),
        DebugPlace::Beside | DebugPlace::File(_) => None,
    };
    let dwarf_of = |job: &Job| {
        let Outcome::Done(selected) = select(job, options, ties).ok()? else { return None };
        let mut debug = selected.original;
        debug.hollow_out(|_| false);
        // Unless it is filed by its ID, the debug file gets a name for each hard link of the program.
        let is_filed_by_id = tree.is_some() && debug.build_id().ok()?.is_some();
        (is_filed_by_id || is_in_one_folder(job.found)).then_some(debug)
    };
    let wanted = Wanted::at(path, tree, Some(options.debug.compress));
    match wanted.make(files, ties, &dwarf_of, &|it| progress(in_pass(0, it))) {
        Ok(sharing) => Ok(sharing.ok()),
        Err(error) => Err(Box::new(Report { path: path.to_owned(), result: Err(error) })),
    }
}
