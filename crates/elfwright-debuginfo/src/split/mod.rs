//! Splitting programs into a stripped file and a debug file.
//!
//! For each file, `stage` takes these steps in order. `select` says whether to split it and what
//! stays, `linked` finds the debug file that it has already, and `place` says where the new one
//! goes. `plan` looks at what is there now, and `decide` says what becomes of it. Up to here no file
//! has changed. Then `write` makes both halves.

mod decide;
mod hard_links;
mod linked;
mod options;
mod place;
mod plan;
mod policy;
mod select;
mod shared;
mod stage;
mod write;

use std::path::PathBuf;

pub use options::{Split, SplitOptions};
pub use place::DebugPlace;
pub use policy::SplitPolicy;

use crate::batch::{self, Workers};
use crate::sharing::in_pass;
use crate::{Progress, Report};

/// Splits the files that `paths` name or hold, in parallel, and reports on each in path order.
pub fn split(
    paths: &[PathBuf],
    options: &SplitOptions,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Split>> {
    let output = options.output.as_deref();
    let (mut listing, mut reports) = batch::inputs(paths, output);
    let ties = if options.ignore_neighbours {
        listing.ties_within()
    } else {
        let debug_files = options.debug_place.paths_elsewhere(&listing.files, output);
        listing.ties(output.into_iter().chain(debug_files.iter().map(PathBuf::as_path)))
    };
    // Only now, as the links of an excluded file count like any others.
    reports.extend(options.policy.take_excluded(&mut listing.files, paths));
    let sharing = match shared::make(&listing.files, options, &ties, progress) {
        Ok(sharing) => sharing,
        Err(report) => return vec![*report],
    };
    let progress = |it| progress(if sharing.is_some() { in_pass(1, it) } else { it });
    let groups = options.debug_place.group_by_target(&listing.files, options.root.as_deref());
    let workers = Workers::new(&listing.files, &progress);
    reports.extend(workers.run(groups, output, |job, earlier| {
        stage::stage(job, earlier, options, &ties, sharing.as_ref())
    }));
    reports.sort_by(|left, right| left.path.cmp(&right.path));
    reports
}
