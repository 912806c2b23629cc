//! Debug files for all that a process has mapped.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use elfwright_dwarf::SplitFile;
use elfwright_elf::{Commit, Durability, Elf, Target};
use elfwright_locate::{
    Located, Ties, build_id_path, gathered_dwo_path, has_dwarf, supplementary_id,
};
use elfwright_symbolize::{Module, Process, Reason};
use rayon::prelude::*;

use crate::build::Build;
use crate::existing::{Shipped, Users};
use crate::extract::{extract_and_report, stage_debug_file};
use crate::{
    DebugFile, Error, ExtractOptions, Keep, Outcome, Problem, Report, Result, Shrinkage, Skip,
};

/// Holds the debug files of modules that have no build ID, as NAME-CRC.debug.
const WITHOUT_ID: &str = "no-build-id";

/// The debug file that was written for one module.
#[derive(Debug)]
pub struct Gathered {
    /// Where it is.
    pub debug_file: PathBuf,
    /// Its size.
    pub size: u64,
    /// Why it lacks DWARF, or parts of it.
    pub losses: Vec<Reason>,
    /// What came of [`ExtractOptions::shrink`], if that was asked for.
    pub shrinkage: Option<Shrinkage>,
}

/// Writes the best debug info of each module to `folder`, by build ID, with its dwz, `.dwp` and `.dwo` files.
pub fn extract_process(
    process: &Process,
    folder: &Path,
    options: &ExtractOptions,
) -> Vec<Report<Gathered>> {
    let report = |module: &Module| Report {
        path: module.path().to_owned(),
        result: extract_module(process, module, folder, options),
    };
    process.modules().par_iter().with_max_len(1).map(report).collect()
}

fn extract_module(
    process: &Process,
    module: &Module,
    folder: &Path,
    options: &ExtractOptions,
) -> Result<Outcome<Gathered>> {
    if module.is_not_elf() {
        return Ok(Outcome::Skipped(Skip::NotElf));
    }
    let located =
        process.locate(module).map_err(|reason| Problem::Unusable(reason).at(module.path()))?;
    let DebugFile { elf: debug, mut losses, shrinkage } =
        match extract_and_report(&located, options) {
            Err(Error::Refused { problem: Problem::NothingToExtract, .. }) => {
                return Ok(Outcome::Skipped(Skip::NothingToExtract));
            }
            other => other?,
        };
    losses.extend(located.why_no_dwarf().map(Reason::NoDebugInfo));
    let debug_file = match located.program().build_id()?.and_then(|id| build_id_path(folder, &id)) {
        Some(path) => path,
        None => {
            let mut name = module.path().file_name().unwrap_or_default().to_owned();
            name.push(format!("-{:08x}.debug", located.program().original().checksum()?.crc));
            folder.join(WITHOUT_ID).join(name)
        }
    };
    let mut earlier = None;
    if options.keep == Keep::All {
        let is_folded_in = matches!(shrinkage, Some(Ok(_)));
        let mut missing =
            if is_folded_in { Vec::new() } else { copy_split_dwarf(&located, &debug_file)? };
        missing.extend(copy_shared_dwarf(&located, folder, options)?);
        if !missing.is_empty() {
            // An earlier run may have folded in, with `--keep lines`, the parts that are missing now.
            earlier = Elf::open(&debug_file).ok().filter(has_dwarf);
        }
        losses.extend(missing);
    }
    let size = match earlier {
        Some(old) => old.original().len(),
        None => write(located.best(), debug, &debug_file)?,
    };
    Ok(Outcome::Done(Gathered { debug_file, size, losses, shrinkage }))
}

/// Files the dwz file by its ID. Returns why it is missing, if it is.
fn copy_shared_dwarf(
    located: &Located,
    folder: &Path,
    options: &ExtractOptions,
) -> Result<Option<Reason>> {
    let Some(id) = supplementary_id(located.best()) else { return Ok(None) };
    let Some((shared, path)) = located.supplementary().zip(build_id_path(folder, &id)) else {
        return Ok(Some(Reason::MissingPart(located.why_no_supplementary().into())));
    };
    write(shared, crate::extract(shared, options)?, &path).map(|_| None)
}

/// Puts the `.dwp` and `.dwo` files where the search from `debug_file` finds them. Returns why
/// any are missing.
fn copy_split_dwarf(located: &Located, debug_file: &Path) -> Result<Vec<Reason>> {
    let copy = |file: &Elf, path: &Path| write(file, file.clone(), path).map(drop);
    let (mut missing, mut copied, mut packages) = (Vec::new(), Vec::new(), BTreeSet::new());
    located.for_each_split_unit(|skeleton, found| match found {
        Ok(SplitFile::Dwo(file)) => {
            copied.push(copy(&file, &gathered_dwo_path(debug_file, skeleton.id.0)))
        }
        Ok(SplitFile::Package { number, .. }) => _ = packages.insert(number),
        Err(error) => missing.push(error.into()),
    });
    // The package of a later build still has the units that did not change.
    let path = debug_file.with_added_extension("dwp");
    if let Some(&index) = packages.first().filter(|_| missing.is_empty() || !path.exists()) {
        copied.push(copy(&located.packages()[index], &path));
    }
    copied.into_iter().collect::<Result<()>>()?;
    Ok(missing)
}

/// Returns the size. A file of the same build that holds more stays.
fn write(source: &Elf, debug: Elf, path: &Path) -> Result<u64> {
    let target = Target::file(path)?;
    Durability::Cached.create_folder(target.folder())?;
    // The callers copy the side files themselves, and keep a `--keep lines` file if one is missing.
    let (build, users) =
        (Build::without_side_files(source), Users { ties: &Ties::default(), except: None });
    let save = || {
        let (output, _) = stage_debug_file(debug, &target, &build, Shipped::WithAllParts, users)?;
        let size = output.data().len();
        let commit =
            source.input().into_iter().fold(Commit::new(Durability::Cached), Commit::reading);
        commit.then(output).finish()?;
        Ok(size)
    };
    match save() {
        Err(Error::Refused { problem: Problem::HoldsMore(_), .. }) => {
            Ok(target.existing().map_or(0, |file| file.len()))
        }
        other => other,
    }
}
