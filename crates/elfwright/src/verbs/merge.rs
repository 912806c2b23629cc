use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_debuginfo::{Fidelity, merge};
use serde::Serialize;

use super::shown;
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
struct Merged {
    output: String,
    exact: bool,
    fidelity: Fidelity,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let results = self.format.beside([self.output.as_path()]);
        let bar = ProgressBar::for_file(&self.debug);
        let fidelity = merge(&self.stripped, &self.debug, &self.output)?;
        drop(bar);
        results.print(&Merged {
            output: shown(&self.output),
            exact: fidelity == Fidelity::Exact,
            fidelity,
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl fmt::Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.fidelity {
            Fidelity::Exact => "exact: the original, byte for byte",
            Fidelity::NoRecord => {
                "not exact: it has all that both halves hold, but they do not record the original"
            }
            Fidelity::Changed => {
                "not exact: it has all that both halves hold, but one was converted or edited"
            }
        };
        writeln!(f, "{}: {verdict}", self.output)
    }
}
