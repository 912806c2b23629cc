use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use elfwright_debuginfo::{DebugPlace, Keep, Split, SplitOptions, SplitPolicy, split};
use elfwright_elf::Strip;
use elfwright_elf::rules::{Patterns, Syntax};
use indicatif::HumanBytes;
use serde::Serialize;

use super::debug_options::{DebugOptions, warn_of_losses};
use super::shown;
use super::shrinkage::ShrinkReport;
use super::summary::{self, Done, OtherFiles, SideEffects};
use crate::terminal::{self, ResultFormat, count};

/// Strip files, and move their debug info to compressed debug files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright split app                                  strip app, and write app.debug
  elfwright split app --shrink                         the same, with a far smaller app.debug
  elfwright split pkg/usr --debug-dir pkg-dbg/usr/lib/debug --compress zstd")]
pub(crate) struct Args {
    /// ELF files, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Write the stripped file here, and leave the input as it is
    #[arg(short, long, value_name = "STRIPPED")]
    output: Option<PathBuf>,

    /// Write the debug file here [default: the stripped file's name plus .debug]
    #[arg(long, value_name = "FILE")]
    debug_file: Option<PathBuf>,

    /// Write debug files as DIR/.build-id/ab/rest.debug
    #[arg(long, value_name = "DIR", conflicts_with = "debug_file")]
    debug_dir: Option<PathBuf>,

    /// The folder that will be / once installed; in --debug-dir, a file with no build ID goes by its path
    #[arg(long, value_name = "DIR", requires = "debug_dir")]
    root: Option<PathBuf>,

    /// Leave alone the files and folders whose name or path matches
    #[arg(long, value_name = "GLOB", conflicts_with = "output")]
    exclude: Vec<OsString>,

    /// Leave these sections in the stripped file too
    #[arg(long, value_name = "GLOB")]
    keep_section: Vec<OsString>,

    /// Leave these symbols in the stripped file too
    #[arg(long, value_name = "GLOB")]
    keep_symbol: Vec<OsString>,

    /// Also take these sections out of the stripped file; the debug file has them
    #[arg(long, value_name = "GLOB")]
    remove_section: Vec<OsString>,

    /// What to strip [default: all; debug for objects, which always keep what linking needs]
    #[arg(long, value_name = "WHAT", ignore_case = true)]
    strip: Option<StripName>,

    #[command(flatten)]
    debug: DebugOptions,

    /// With --shrink, move what several files have in common to this file, in dwz's format
    #[arg(long, value_name = "FILE", requires = "shrink", conflicts_with = "output")]
    shared: Option<PathBuf>,

    /// Leave function names for backtraces in a .gnu_debugdata section
    #[arg(long)]
    mini_debuginfo: bool,

    /// Also split signed kernel modules and files whose debug link leads nowhere, dropping either
    #[arg(long)]
    force: bool,

    /// Do not look for links from the other files in a named file's folder, which is slow in a huge one
    #[arg(long)]
    ignore_neighbours: bool,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum StripName {
    All,
    Unneeded,
    Debug,
}

#[derive(Serialize)]
struct SplitFile {
    input_size: u64,
    stripped_size: u64,
    debug_file: String,
    /// Absent if the debug file that was there was kept.
    debug_size: Option<u64>,
    #[serde(flatten)]
    shrink: ShrinkReport,
    #[serde(flatten)]
    side_effects: SideEffects,
    #[serde(flatten)]
    other_files: OtherFiles,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        summary::require_one_input(&self.paths, self.output.as_deref());
        let results =
            self.format.beside(self.output.iter().chain(&self.debug_file).map(PathBuf::as_path));
        let debug_place =
            self.debug_file.map(DebugPlace::File).or(self.debug_dir.map(DebugPlace::Dir));
        let options = SplitOptions {
            output: self.output,
            debug_place: debug_place.unwrap_or_default(),
            root: self.root,
            policy: SplitPolicy {
                exclude: globs(&self.exclude)?,
                keep_sections: globs(&self.keep_section)?,
                keep_symbols: globs(&self.keep_symbol)?,
                remove_sections: globs(&self.remove_section)?,
            },
            debug: self.debug.validated(),
            strip: self.strip.map(|name| match name {
                StripName::All => Strip::All,
                StripName::Unneeded => Strip::Unneeded,
                StripName::Debug => Strip::Debug,
            }),
            shared: self.shared,
            mini_debuginfo: self.mini_debuginfo,
            force: self.force,
            ignore_neighbours: self.ignore_neighbours,
        };
        if options.output.is_none() && options.debug.keep != Keep::All {
            terminal::wrong_call(
                "in place, any --keep but 'all' would lose debug info; name an output with -o",
            );
        }
        summary::run(
            &results,
            |progress| split(&self.paths, &options, progress),
            |path, split| {
                warn_of_losses(path, &split.losses);
                if let Some(advice) = split.filed_by_path.filter(|_| options.root.is_none()) {
                    terminal::warning(format_args!(
                        "{path}: it has no build ID, so gdb finds its debug file only while it stays \
                         in this folder; name the root of its package with --root, or {advice}"
                    ));
                }
                SplitFile::new(path, split)
            },
        )
    }
}

fn globs(patterns: &[OsString]) -> elfwright_elf::Result<Patterns> {
    Patterns::new(patterns.iter().map(|pattern| pattern.as_encoded_bytes()), Syntax::Glob)
}

impl SplitFile {
    fn new(path: &str, split: Split) -> Self {
        Self {
            input_size: split.original.len,
            stripped_size: split.stripped_size,
            debug_file: shown(&split.debug_file),
            debug_size: split.debug_size,
            shrink: ShrinkReport::of(path, split.shrinkage),
            other_files: OtherFiles::report(split.carried),
            side_effects: SideEffects {
                hard_links_left_behind: split.names_left_behind,
                dropped_signature: split.dropped_signature,
            },
        }
    }
}

impl Done for SplitFile {
    const PAST_TENSE: &str = "split";

    fn describe_sizes(files: &[&Self]) -> String {
        let total = |size: fn(&Self) -> u64| HumanBytes(files.iter().map(|file| size(file)).sum());
        let sizes = format!(
            "{} -> {} stripped + {} debug{}",
            total(|file| file.input_size),
            total(|file| file.stripped_size),
            total(|file| file.debug_size.unwrap_or(0)),
            ShrinkReport::describe(files.iter().map(|file| &file.shrink)),
        );
        match files.iter().filter(|file| file.debug_size.is_none()).count() {
            0 => sizes,
            kept => {
                format!("{sizes} (kept {} that held everything already)", count(kept, "debug file"))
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
