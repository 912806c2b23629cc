//! Debug files for all that a process has mapped.

use std::path::{Path, PathBuf};

use elfwright_elf::{Durability, Elf, Target};
use rayon::prelude::*;

use super::{Module, Process};
use crate::extract::{extract_located, save};
use crate::locate::gathered_dwo_path;
use crate::{
    Error, ExtractOptions, Keep, Located, Outcome, Problem, Reason, Report, Result, Skip,
    Symbolizer, build_id_path, supplementary_id,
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
}

impl Process {
    /// Writes the best debug info of each module to `folder`, by build ID, with its dwz, `.dwp` and `.dwo` files.
    pub fn extract_all(&self, folder: &Path, options: &ExtractOptions) -> Vec<Report<Gathered>> {
        let report = |module: &Module| Report {
            path: module.path.clone(),
            result: self.extract(module, folder, options),
        };
        self.modules.par_iter().with_max_len(1).map(report).collect()
    }

    fn extract(
        &self,
        module: &Module,
        folder: &Path,
        options: &ExtractOptions,
    ) -> Result<Outcome<Gathered>> {
        if module.is_not_elf() {
            return Ok(Outcome::Skipped(Skip::NotElf));
        }
        let located =
            self.locate(module).map_err(|reason| Problem::Unusable(reason).at(&module.path))?;
        let (debug, mut losses) = match extract_located(&located, options) {
            Err(Error::Refused { problem: Problem::NothingToExtract, .. }) => {
                return Ok(Outcome::Skipped(Skip::NothingToExtract));
            }
            other => other?,
        };
        if !located.has_dwarf() {
            losses.push(Reason::NoDebugInfo(located.why_no_dwarf().into()));
        }
        let debug_file = match located
            .program()
            .build_id()?
            .and_then(|id| build_id_path(folder, &id))
        {
            Some(path) => path,
            None => {
                let mut name = module.path.file_name().unwrap_or_default().to_owned();
                name.push(format!("-{:08x}.debug", located.program().original().checksum()?.crc));
                folder.join(WITHOUT_ID).join(name)
            }
        };
        if options.keep == Keep::All {
            if let Some(shared) = located.supplementary()
                && let Some(id) = supplementary_id(located.best())
                && let Some(path) = build_id_path(folder, &id)
            {
                write(shared, crate::extract(shared, options)?, &path)?;
            }
            losses.extend(copy_split_dwarf(&located, &debug_file)?);
        }
        let size = write(located.best(), debug, &debug_file)?;
        Ok(Outcome::Done(Gathered { debug_file, size, losses }))
    }
}

/// Puts the `.dwp` and `.dwo` files where the search from `debug_file` finds them. Returns why
/// any are missing.
fn copy_split_dwarf(located: &Located, debug_file: &Path) -> Result<Vec<Reason>> {
    let copy = |file: &Elf, path: &Path| write(file, file.clone(), path);
    if let Some(package) = located.package() {
        copy(package, &debug_file.with_added_extension("dwp"))?;
    }
    let (mut losses, mut copied) = (Vec::new(), Vec::new());
    Symbolizer::new(located.clone()).for_each_dwo(|found| match found {
        Ok((id, file)) => copied.push(copy(&file, &gathered_dwo_path(debug_file, id))),
        Err(reason) => losses.push(reason),
    });
    copied.into_iter().try_for_each(|outcome| outcome.map(drop))?;
    Ok(losses)
}

/// Returns the size. A file of the same build that holds more stays.
fn write(source: &Elf, debug: Elf, path: &Path) -> Result<u64> {
    let target = Target::file(path)?;
    Durability::Cached.create_folder(target.folder())?;
    match save(source, debug, target.clone()) {
        Err(Error::Refused { problem: Problem::HoldsMore(_), .. }) => {
            Ok(target.existing().map_or(0, |file| file.len()))
        }
        other => other,
    }
}
