//! A path that the user has named and that gives nothing is an error, as it is likely the wrong one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use elfwright_debuginfo::batch::Found;
use elfwright_debuginfo::{Outcome, Report};
use elfwright_locate::Inode;

use super::{NotPublished, PublishReport};
use crate::Refusal;

/// Adds an error for each of `named` that has led to nothing but skipped files. `found` are the
/// files that were found under them.
pub(super) fn report_fruitless(
    named: &[PathBuf],
    found: &[Found],
    side_files: &[PathBuf],
    reports: &mut Vec<PublishReport>,
) {
    let fruitless = fruitless(named, found, side_files, reports);
    let mut unexplained: HashSet<&Path> = fruitless.into_iter().collect();
    for report in reports.iter_mut() {
        if let Ok(Outcome::Skipped(NotPublished::Unsuitable(why))) = report.result
            && unexplained.remove(report.path.as_path())
        {
            report.result = Err(Refusal::Unsuitable(why).at(&report.path));
        }
    }
    let refuse =
        |path: &Path| Report { path: path.into(), result: Err(Refusal::NothingWithin.at(path)) };
    reports.extend(unexplained.into_iter().map(refuse));
}

fn fruitless<'a>(
    named: &'a [PathBuf],
    found: &[Found],
    side_files: &[PathBuf],
    reports: &[PublishReport],
) -> Vec<&'a Path> {
    // A failure has been reported already.
    let counts = |report: &&PublishReport| {
        !matches!(report.result, Ok(Outcome::Skipped(NotPublished::Unsuitable(_))))
    };
    let mut files: Vec<&PathBuf> = reports.iter().filter(counts).map(|it| &it.path).collect();
    if !files.is_empty() {
        files.extend(side_files);
    }
    // The path of a file in a package starts with that of the package.
    let mut fruitful: HashSet<&Path> = files.iter().flat_map(|path| path.ancestors()).collect();
    for file in found {
        if fruitful.contains(file.path.as_path()) {
            fruitful.extend(file.names().flat_map(|name| name.ancestors()));
        }
    }
    let mut rest: Vec<_> = named.iter().map(PathBuf::as_path).collect();
    rest.retain(|path| !fruitful.contains(path));
    if !rest.is_empty() {
        // It may be a symlink, or another spelling.
        let inodes: HashSet<_> = fruitful.into_iter().filter_map(Inode::at).collect();
        rest.retain(|path| Inode::at(path).is_none_or(|inode| !inodes.contains(&inode)));
    }
    rest
}
