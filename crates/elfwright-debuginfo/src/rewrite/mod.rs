//! Rewriting the debug info of files without changing what it says.
//!
//! Each file keeps its CRC, so the programs that link to it need not be found, let alone changed
//! in the same instant. That is what makes a rewrite safe against Ctrl-C and against a second run.

mod mend;
mod one_file;

use std::path::PathBuf;

use elfwright_elf::Elf;
pub use one_file::Converted;
pub(crate) use one_file::{Edit, RewriteOptions, leave_as_it_is};

use crate::batch::{self, Workers};
use crate::build::Build;
use crate::{Progress, Report, Result};

/// Makes `edit` to each ELF file that `paths` name or hold, and reports on each in path order. The
/// edit is also given the file's build, for its side files. A file that it leaves alone is skipped.
pub(crate) fn rewrite(
    paths: &[PathBuf],
    options: RewriteOptions,
    edit: &(dyn Fn(&mut Elf, &Build) -> Result<Edit> + Sync),
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Converted>> {
    let (listing, mut reports) = batch::inputs(paths, options.output);
    let ties = listing.ties_with_partners(options.output);
    let pairs =
        if listing.replaces_files() { mend::pairs(&listing.files, &ties) } else { Vec::new() };

    let groups = listing.files.iter().map(|file| vec![file]).collect();
    let workers = Workers::new(&listing.files, progress);
    reports.extend(
        workers.run(groups, options.output, |job, _| one_file::stage(job, options, edit, &ties)),
    );
    mend::stale_links(&pairs, options.force, &mut reports);
    reports.sort_by(|left, right| left.path.cmp(&right.path));
    reports
}
