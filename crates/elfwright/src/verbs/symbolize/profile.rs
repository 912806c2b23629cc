//! `--profile`.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use elfwright_symbolize::{
    Kernel, ModuleCache, ProfileError, ProfileSummary, UnnamedLocations, symbolize_profile_in,
};
use serde::Serialize;

use crate::terminal::{ResultFormat, count};

pub(super) fn fill(
    input: &Path,
    output: &Path,
    cache: &ModuleCache,
    kernel: &Kernel,
    format: &ResultFormat,
) -> Result<ExitCode> {
    let results = format.beside([output]);
    match symbolize_profile_in(input, output, cache, Some(kernel)) {
        Ok(summary) => results.print(&Filled(summary))?,
        // Unwrapped, so that a closed pipe is seen for what it is.
        Err(ProfileError::File(error)) => return Err(error.into()),
        Err(error) => return Err(error.into()),
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Serialize)]
#[serde(transparent)]
struct Filled(ProfileSummary);

impl fmt::Display for Filled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ProfileSummary { named, named_before, unnamed, without_lines } = &self.0;
        writeln!(f, "named {}; {named_before} had names already", count(*named, "location"))?;
        for (groups, lack) in [(unnamed, "left"), (without_lines, "without lines")] {
            for UnnamedLocations { file, locations, reason } in groups {
                writeln!(f, "{file}: {} {lack}: {reason}", count(*locations, "location"))?;
            }
        }
        Ok(())
    }
}
