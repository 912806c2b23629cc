use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::HumanBytes;
use serde::Serialize;

use super::options::Unpacking;
use crate::terminal::ResultFormat;
use crate::verbs::shown;

/// Write one link as a single file, to hand to someone else
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright link pack suite/app -o app.tar.zst
  elfwright link pack elfwright-links --only app -o app.tar.zst")]
pub(crate) struct Args {
    /// A case folder, or any source of links
    case: PathBuf,

    /// The file to write, as .tar.zst, .tar.gz, .tar.xz, .tar.lz4, .tar or .zip; - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// How hard to compress: up to 22 for zstd, and 9 for the others
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = 1..=22)]
    level: i64,

    #[command(flatten)]
    unpacking: Unpacking,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Packed {
    output: String,
    size: u64,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let results = self.format.beside([self.output.as_path()]);
        let link = self.unpacking.choice.one_in(&self.case)?;
        let size = link.pack(&self.output, self.level as i32, self.unpacking.limit())?;
        results.print(&Packed { output: shown(&self.output), size })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl fmt::Display for Packed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.output, HumanBytes(self.size))
    }
}
