use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_debuginfo::{Gathered, extract_process, extract_to};
use elfwright_locate::Locator;
use elfwright_symbolize::Process;
use indicatif::HumanBytes;
use serde::Serialize;

use super::debug_options::{SharedDebugOptions, warn_of_losses};
use super::shown;
use super::shrinkage::ShrinkReport;
use super::summary::{self, Done, OtherFiles};
use crate::terminal::{ProgressBar, ResultFormat};

/// Write a file's debug info to a debug file, and leave the file as it is
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright extract app -o app.debug
  elfwright extract app --keep symbols -o - | upload
  elfwright extract --pid 4242 --keep lines --debug-dir debug")]
pub(crate) struct Args {
    /// A program, library, object or debug file
    #[arg(required_unless_present = "pid", requires = "output")]
    file: Option<PathBuf>,

    /// The debug file to write; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Take every file that this process has mapped, with debug files from within its root
    #[arg(long, requires = "debug_dir", conflicts_with_all = ["file", "output"])]
    pid: Option<u32>,

    /// Write those as DIR/.build-id/ab/rest.debug
    #[arg(long, value_name = "DIR", requires = "pid", conflicts_with = "file")]
    debug_dir: Option<PathBuf>,

    #[command(flatten)]
    debug: SharedDebugOptions,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Extracted {
    debug_file: String,
    debug_size: u64,
    #[serde(flatten)]
    shrink: ShrinkReport,
    #[serde(flatten)]
    other_files: OtherFiles,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (results, options) =
            (self.format.beside(self.output.as_deref()), self.debug.validated());
        if let (Some(pid), Some(folder)) = (self.pid, &self.debug_dir) {
            let process = Process::open(pid, &Locator::default())?;
            let describe = |path: &str, Gathered { debug_file, size, losses, shrinkage }| {
                warn_of_losses(path, &losses);
                Extracted {
                    debug_file: shown(&debug_file),
                    debug_size: size,
                    shrink: ShrinkReport::of(path, shrinkage),
                    other_files: OtherFiles::default(),
                }
            };
            return summary::run(
                &results,
                |_| extract_process(&process, folder, &options),
                describe,
            );
        }
        let (file, output) = self.file.zip(self.output).expect("clap requires both without --pid");
        let bar = ProgressBar::for_file(&file);
        let extracted = extract_to(&file, &output, &options)?;
        drop(bar);
        warn_of_losses(&shown(&file), &extracted.losses);
        results.print(&Extracted {
            debug_file: shown(&output),
            debug_size: extracted.size,
            shrink: ShrinkReport::of(&shown(&file), extracted.shrinkage),
            other_files: OtherFiles::report(extracted.carried),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Done for Extracted {
    const PAST_TENSE: &str = "extracted";

    fn describe_sizes(files: &[&Self]) -> String {
        let size = HumanBytes(files.iter().map(|file| file.debug_size).sum());
        let shrink = ShrinkReport::describe(files.iter().map(|file| &file.shrink));
        format!("{size} of debug info{shrink}")
    }
}

impl fmt::Display for Extracted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.debug_file, Self::describe_sizes(&[self]))?;
        write!(f, "{}", self.other_files)
    }
}
