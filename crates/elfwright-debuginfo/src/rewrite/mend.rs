//! Mends debug links whose CRC has gone stale, as it does when dwz rewrites a debug file.
//!
//! Only a build ID can tell that such a pair belongs together.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use elfwright_elf::{Checksum, DebugLink, Elf, Input};
use elfwright_locate::{Inode, StrippedFile, Ties, has_dwarf};
use rayon::prelude::*;

use super::one_file::Converted;
use crate::batch::{Found, Job, Staged, Workers, distinct};
use crate::carry::Carried;
use crate::{Outcome, Report, Result, Skip};

/// A stripped file, and the inputs of the run that its link may mean, in path order.
pub(super) struct Pair<'a> {
    stripped: &'a StrippedFile,
    candidates: Vec<&'a Path>,
}

/// This goes by inodes, so it must come before any file is replaced.
pub(super) fn pairs<'a>(files: &'a [Found], ties: &'a Ties) -> Vec<Pair<'a>> {
    let stripped_files = ties.stripped_files().filter(|file| file.build_id.is_some());
    let by_inode: HashMap<_, _> =
        files.iter().map(|file| (Inode::of(&file.metadata), file.path.as_path())).collect();
    let (near, far): (Vec<_>, Vec<_>) = stripped_files.partition(|file| !file.nearby.is_empty());

    let mut pairs = Vec::new();
    for stripped in near {
        let inputs = stripped.nearby.iter().filter_map(|(_, inode)| by_inode.get(inode).copied());
        pairs.push(Pair { stripped, candidates: inputs.collect() });
    }
    // A tree may have thousands of debug files of one name, so those are told apart by their IDs.
    let mut by_link: HashMap<(&OsStr, Vec<u8>), Vec<&Path>> = HashMap::new();
    let wanted_names: HashSet<_> = far.iter().map(|file| file.link_name()).collect();
    for file in files {
        let names = file.names().filter_map(|path| path.file_name());
        for name in names.filter(|name| wanted_names.contains(name)) {
            if let Some(id) = id_of_debug_file(&file.path) {
                by_link.entry((name, id)).or_default().push(&file.path);
            }
        }
    }
    for stripped in far {
        let key = (stripped.link_name(), stripped.build_id.clone().unwrap_or_default());
        pairs.push(Pair { stripped, candidates: by_link.get(&key).cloned().unwrap_or_default() });
    }
    pairs.retain(|pair| !pair.candidates.is_empty());
    pairs
}

/// A stripped file has the build ID too, and must not be taken for its own debug file.
fn id_of_debug_file(path: &Path) -> Option<Vec<u8>> {
    let elf = Elf::open(path).ok().filter(|elf| elf.is_debug_file() || has_dwarf(elf))?;
    elf.build_id().ok()?
}

/// Mends the links among `pairs`, and adds that to the reports on their debug files.
pub(super) fn stale_links(pairs: &[Pair], force: bool, reports: &mut Vec<Report<Converted>>) {
    let known = reports.iter().filter_map(|report| match &report.result {
        Ok(Outcome::Done(converted)) => Some((report.path.as_path(), converted.input)),
        _ => None,
    });
    let known: HashMap<_, _> = known.collect();
    let sum = |path: &Path| match known.get(path) {
        Some(&sum) => Some(sum),
        None => Input::open(path).ok()?.unwrapped().ok()?.checksum().ok(),
    };
    let stale: HashMap<_, _> = match pairs {
        [] => return,
        [only] => HashMap::from_iter(only.if_stale(&sum)),
        _ => pairs.par_iter().filter_map(|pair| pair.if_stale(&sum)).collect(),
    };

    let names = stale.keys().filter_map(|&path| Some((path.to_owned(), path.metadata().ok()?)));
    let partners = distinct(names.collect());
    let groups = partners.iter().map(|partner| vec![partner]).collect();
    let stage = |job: &Job, _: &[_]| set_crc(job, stale[job.found.path.as_path()].1.crc, force);
    let mut positions: HashMap<_, _> =
        reports.iter().enumerate().map(|(index, report)| (report.path.clone(), index)).collect();
    for Report { path, result } in Workers::new(&partners, &|_| ()).run(groups, None, stage) {
        let (debug_file, sum) = stale[path.as_path()];
        let result = match result {
            Ok(Outcome::Done(mended)) => {
                note(&mut reports[positions[debug_file]], sum, path, mended);
                continue;
            }
            Ok(Outcome::Skipped(why)) => Ok(Outcome::Skipped(why)),
            Err(error) => Err(error),
        };
        // This says more than that the partner had nothing to convert.
        match positions.remove(&path) {
            Some(index) => reports[index].result = result,
            None => reports.push(Report { path, result }),
        }
    }
}

impl<'a> Pair<'a> {
    /// The stripped file, and the debug file that it should link to, unless its link works.
    fn if_stale(
        &self,
        sum: &impl Fn(&Path) -> Option<Checksum>,
    ) -> Option<(&'a Path, (&'a Path, Checksum))> {
        let nearby = self.stripped.nearby.iter().map(|(path, _)| path.as_path());
        let mut in_reach = self.candidates.iter().copied().chain(nearby);
        if in_reach.any(|path| sum(path).is_some_and(|sum| sum.crc == self.stripped.link.crc)) {
            return None;
        }
        let is_same_build = |path: &&&Path| id_of_debug_file(path) == self.stripped.build_id;
        let &debug_file = self.candidates.iter().find(is_same_build)?;
        Some((&self.stripped.path, (debug_file, sum(debug_file)?)))
    }
}

struct Mended {
    names_left_behind: u64,
    dropped_signature: bool,
}

fn set_crc(job: &Job, crc: u32, force: bool) -> Result<Staged<Mended>> {
    let mut elf = Elf::read(&job.input)?;
    let Some(link) = elf.debug_link()?.filter(|link| link.crc != crc) else {
        // Another run has seen to it.
        return Ok(Staged::nothing(Skip::NothingToConvert));
    };
    let dropped_signature = elf.is_signed();
    if dropped_signature && !force {
        return Ok(Staged::nothing(Skip::Signed));
    }
    elf.drop_signature();
    elf.set_debug_link(&DebugLink { crc, ..link });
    let mended = Mended { names_left_behind: job.names_left_behind(), dropped_signature };
    let output = job.with_identity(job.write(elf)?)?;
    Ok(Staged { commit: job.commit().then(output), outcome: Outcome::Done(mended) })
}

fn note(report: &mut Report<Converted>, sum: Checksum, partner: PathBuf, mended: Mended) {
    if let Ok(Outcome::Skipped(_)) = report.result {
        report.result = Ok(Outcome::Done(Converted {
            input: sum,
            output_size: sum.len,
            mended_partners: Vec::new(),
            carried: Carried::default(),
            names_left_behind: 0,
            dropped_signature: false,
        }));
    }
    if let Ok(Outcome::Done(converted)) = &mut report.result {
        converted.mended_partners.push(partner);
        converted.mended_partners.sort();
        converted.names_left_behind += mended.names_left_behind;
        converted.dropped_signature |= mended.dropped_signature;
    }
}
