//! Rewriting the debug info of files without changing what it says.
//!
//! Each file keeps its CRC, so the programs that link to it need not be found, let alone changed
//! in the same instant. That is what makes a rewrite safe against Ctrl-C and against a second run.

mod mend;
mod one_file;

use std::path::PathBuf;

use elfwright_elf::Elf;
use elfwright_locate::Ties;
pub use one_file::Converted;
pub(crate) use one_file::{Edit, Reach, RewriteOptions, leave_as_it_is};

use crate::batch::{self, Listing, Workers};
use crate::build::Build;
use crate::{Progress, Report, Result};

/// The files of a run, before any has changed.
pub(crate) struct Rewrite<'a> {
    pub(crate) listing: Listing,
    pub(crate) ties: Ties,
    options: RewriteOptions<'a>,
    /// On the paths that cannot be used.
    reports: Vec<Report<Converted>>,
}

impl<'a> Rewrite<'a> {
    /// Finds the files that `paths` name or hold.
    pub(crate) fn of(paths: &[PathBuf], options: RewriteOptions<'a>) -> Self {
        let (listing, reports) = batch::inputs(paths, options.output);
        let ties = match options.reach {
            Reach::Full => listing.ties_with_partners(options.output),
            Reach::EditedFiles => listing.ties(options.output),
        };
        Self { listing, ties, options, reports }
    }

    /// Makes `edit` to each ELF file, and reports on each in path order. The edit is also given the
    /// file's build, for its side files. A file that it leaves alone is skipped.
    pub(crate) fn run(
        self,
        edit: &(dyn Fn(&mut Elf, &Build) -> Result<Edit> + Sync),
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Vec<Report<Converted>> {
        let Self { listing, ties, options, mut reports } = self;
        let mends = listing.replaces_files() && options.reach == Reach::Full;
        let pairs = if mends { mend::pairs(&listing.files, &ties) } else { Vec::new() };

        let groups = listing.files.iter().map(|file| vec![file]).collect();
        let workers = Workers::new(&listing.files, progress);
        reports.extend(
            workers
                .run(groups, options.output, |job, _| one_file::stage(job, options, edit, &ties)),
        );
        mend::stale_links(&pairs, options.force, &mut reports);
        reports.sort_by(|left, right| left.path.cmp(&right.path));
        reports
    }
}
