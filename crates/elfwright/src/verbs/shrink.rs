use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_debuginfo::{ShrinkOptions, Shrunk, Skip, Unshrunk, shrink};
use serde::Serialize;

use super::compress::ConvertedFile;
use super::debug_options::FormatName;
use super::shrinkage::DwarfSizes;
use super::summary::{self, Done, OtherFiles, SideEffects};
use crate::terminal::ResultFormat;

/// Rewrite DWARF so that it says each thing once
#[derive(clap::Args)]
#[command(after_help = "\
Repeated types and functions are merged, what describes discarded code goes, and .dwo and .dwp
files are folded in. Each file keeps its CRC, so debug links to it stay right. It cannot be undone:
afterwards `merge` gives a working program, but not the original bytes.

Examples:
  elfwright shrink usr/lib/debug
  elfwright shrink usr/lib/debug --shared usr/lib/debug/.dwz/app.debug
  elfwright shrink vmlinux -o vmlinux.small --compress zstd")]
pub(crate) struct Args {
    /// Linked programs, libraries or their debug files, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Write the result here, and leave the input as it is
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Store the shrunk DWARF in this format [default: each section keeps its own]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    compress: Option<FormatName>,

    /// Move what several files have in common to this file, in dwz's format
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    shared: Option<PathBuf>,

    /// Give that file an entry in DIR/.build-id
    #[arg(long, value_name = "DIR", requires = "shared")]
    debug_dir: Option<PathBuf>,

    /// Change signed files too, dropping the signature
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct ShrunkFile {
    #[serde(flatten)]
    file: ConvertedFile,
    #[serde(flatten)]
    dwarf: Option<DwarfSizes>,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        summary::require_one_input(&self.paths, self.output.as_deref());
        let results = self.format.beside(self.output.as_deref());
        let compress = self.compress.map(FormatName::compress);
        let options = ShrinkOptions {
            output: self.output,
            compress,
            force: self.force,
            shared: self.shared,
            debug_dir: self.debug_dir,
        };
        let work = |progress: &(dyn Fn(_) + Sync)| shrink(&self.paths, &options, progress);
        summary::run_explaining(&results, work, describe, explain)
    }
}

fn describe(_path: &str, shrunk: Shrunk) -> ShrunkFile {
    ShrunkFile { file: shrunk.file.into(), dwarf: shrunk.dwarf.map(DwarfSizes::from) }
}

fn explain(why: Unshrunk) -> (Skip, Option<String>) {
    match why {
        Unshrunk::Skipped(reason) => (reason, None),
        other => (Skip::NotUnderstood, Some(format!("not shrunk: {other}"))),
    }
}

impl Done for ShrunkFile {
    const PAST_TENSE: &str = "shrank";

    fn describe_sizes(files: &[&Self]) -> String {
        let sizes = Done::describe_sizes(&files.iter().map(|it| &it.file).collect::<Vec<_>>());
        sizes + &DwarfSizes::describe(files.iter().filter_map(|file| file.dwarf))
    }

    fn other_files(&self) -> Option<&OtherFiles> {
        self.file.other_files()
    }

    fn side_effects(&self) -> SideEffects {
        self.file.side_effects()
    }
}
