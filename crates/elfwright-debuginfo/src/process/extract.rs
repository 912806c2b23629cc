//! Debug files for all that a process has mapped.

use std::path::{Path, PathBuf};

use elfwright_elf::{Durability, Elf, Target};
use rayon::prelude::*;

use super::{Module, Process};
use crate::extract::{extract_located, save};
use crate::{
    Error, ExtractOptions, Keep, Outcome, Problem, Reason, Report, Result, Skip, Symbolizer,
    build_id_path,
};

const SPLIT_UNITS: &str =
    "its functions are in .dwo or .dwp files, which are not copied; --keep lines folds them in";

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
    /// Writes the best debug info of each module to `folder`, by build ID, with its dwz file.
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
        let write = |source: &Elf, debug: Elf| -> Result<_> {
            let path = source.build_id()?.and_then(|id| build_id_path(folder, &id));
            let target = Target::file(&path.ok_or_else(|| Problem::NoBuildId.at(&module.path))?)?;
            Durability::Cached.create_folder(target.folder())?;
            let size = match save(source, debug, target.clone()) {
                Err(Error::Refused { problem: Problem::HoldsMore(_), .. }) => {
                    target.existing().map_or(0, |file| file.len())
                }
                other => other?,
            };
            Ok((target.path().to_owned(), size))
        };
        if let Some(shared) = located.supplementary().filter(|_| options.keep == Keep::All) {
            write(shared, crate::extract(shared, options)?)?;
        }
        let (debug, mut losses) = match extract_located(&located, options) {
            Err(Error::Refused { problem: Problem::NothingToExtract, .. }) => {
                return Ok(Outcome::Skipped(Skip::NothingToExtract));
            }
            other => other?,
        };
        losses.extend(
            (!located.has_dwarf()).then(|| Reason::NoDebugInfo(located.why_no_dwarf().into())),
        );
        if options.keep == Keep::All && Symbolizer::new(located.clone()).has_split_units() {
            losses.push(Reason::MissingPart(SPLIT_UNITS.into()));
        }
        let (debug_file, size) = write(located.best(), debug)?;
        Ok(Outcome::Done(Gathered { debug_file, size, losses }))
    }
}
