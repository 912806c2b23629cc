use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_debuginfo::{Fidelity, Merged, merge_and_report};
use serde::Serialize;

use super::shown;
use super::summary::OtherFiles;
use crate::terminal::{ProgressBar, ResultFormat};

/// Join a stripped file and its debug file
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  elfwright merge app app.debug -o app.full")]
pub(crate) struct Args {
    /// The stripped file, from elfwright, objcopy or eu-strip
    stripped: PathBuf,

    /// Its debug file
    debug: PathBuf,

    /// The file to write; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct MergedFile {
    output: String,
    exact: bool,
    fidelity: Fidelity,
    #[serde(flatten)]
    other_files: OtherFiles,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let results = self.format.beside([self.output.as_path()]);
        let bar = ProgressBar::for_file(&self.debug);
        let Merged { fidelity, carried } =
            merge_and_report(&self.stripped, &self.debug, &self.output)?;
        drop(bar);
        results.print(&MergedFile {
            output: shown(&self.output),
            exact: fidelity == Fidelity::Exact,
            fidelity,
            other_files: OtherFiles::report(carried),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl fmt::Display for MergedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.fidelity {
            Fidelity::Exact => "exact: the original, byte for byte",
            Fidelity::Padded => {
                "not exact: the original, with padding that keeps the CRC which debug links hold"
            }
            Fidelity::NoRecord => {
                "not exact: it has all that both halves hold, but they do not record the original"
            }
            Fidelity::Changed => {
                "not exact: it has all that both halves hold, but one was converted or edited"
            }
            Fidelity::Shrunk => {
                "not exact: it has all that both halves hold, but the DWARF was shrunk"
            }
        };
        writeln!(f, "{}: {verdict}", self.output)?;
        write!(f, "{}", self.other_files)
    }
}
