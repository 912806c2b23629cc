use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_debuginfo::{ConvertOptions, Converted, convert};
use elfwright_elf::Compression;
use indicatif::HumanBytes;
use serde::Serialize;

use super::debug_options::FormatName;
use super::shown;
use super::summary::{self, Done, OtherFiles, SideEffects};
use crate::terminal::{self, ResultFormat, count};

/// Compress, decompress or convert debug sections
#[derive(clap::Args)]
#[command(after_help = "\
Each file keeps its CRC, so debug links to it stay right. A link that is stale already is mended,
if the stripped file has the same build ID and is among the inputs or beside the debug file.

Examples:
  elfwright compress app.debug --to zstd
  elfwright compress libc.debug --to none -o plain.debug")]
pub(crate) struct Args {
    /// ELF files, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The format to convert to
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: FormatName,

    /// Write the result here, and leave the input as it is
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// 1 to 12 for zlib [default: 5], 1 to 22 for zstd [default: 3]; redoes sections in that format too
    #[arg(long, value_name = "N")]
    level: Option<i32>,

    /// Change signed kernel modules too, dropping the signature
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
pub(super) struct ConvertedFile {
    input_size: u64,
    output_size: u64,
    updated_partners: Vec<String>,
    #[serde(flatten)]
    side_effects: SideEffects,
    #[serde(flatten)]
    other_files: OtherFiles,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        summary::require_one_input(&self.paths, self.output.as_deref());
        let to = match (self.to.format(), self.level) {
            (None, Some(_)) => terminal::wrong_call("--level has no meaning with --to none"),
            (format, None) => format.map(Compression::new),
            (Some(format), Some(level)) => Some(
                Compression::with_level(format, level)
                    .unwrap_or_else(|error| terminal::wrong_call(error)),
            ),
        };
        let results = self.format.beside(self.output.as_deref());
        let options = ConvertOptions { to, output: self.output, force: self.force };
        let describe = |_: &str, converted| ConvertedFile::from(converted);
        summary::run(&results, |progress| convert(&self.paths, &options, progress), describe)
    }
}

impl From<Converted> for ConvertedFile {
    fn from(converted: Converted) -> Self {
        Self {
            input_size: converted.input.len,
            output_size: converted.output_size,
            updated_partners: converted.mended_partners.iter().map(|path| shown(path)).collect(),
            side_effects: SideEffects {
                hard_links_left_behind: converted.names_left_behind,
                dropped_signature: converted.dropped_signature,
            },
            other_files: OtherFiles::report(converted.carried),
        }
    }
}

impl Done for ConvertedFile {
    const PAST_TENSE: &str = "converted";

    fn describe_sizes(files: &[&Self]) -> String {
        let total = |size: fn(&Self) -> u64| HumanBytes(files.iter().map(|file| size(file)).sum());
        let sizes =
            format!("{} -> {}", total(|file| file.input_size), total(|file| file.output_size));
        match files.iter().map(|file| file.updated_partners.len()).sum() {
            0 => sizes,
            partners => {
                format!("{sizes}; updated the debug link in {}", count(partners, "stripped file"))
            }
        }
    }

    fn other_files(&self) -> Option<&OtherFiles> {
        Some(&self.other_files)
    }

    fn side_effects(&self) -> SideEffects {
        self.side_effects
    }
}
