use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_debuginfo::extract_to;
use indicatif::HumanBytes;
use serde::Serialize;

use super::debug_options::DebugOptions;
use super::shown;
use crate::terminal::{ProgressBar, ResultFormat};

/// Write a file's debug info to a debug file, and leave the file as it is
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright extract app -o app.debug
  elfwright extract app --keep symbols -o - | upload")]
pub(crate) struct Args {
    /// A program, library, object or debug file
    file: PathBuf,

    /// The debug file to write; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    debug: DebugOptions,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Extracted {
    debug_file: String,
    debug_size: u64,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let results = self.format.beside([self.output.as_path()]);
        let bar = ProgressBar::for_file(&self.file);
        let debug_size = extract_to(&self.file, &self.output, &self.debug.validated())?;
        drop(bar);
        results.print(&Extracted { debug_file: shown(&self.output), debug_size })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl fmt::Display for Extracted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {} of debug info", self.debug_file, HumanBytes(self.debug_size))
    }
}
