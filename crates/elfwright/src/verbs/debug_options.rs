//! The options that say what a debug file holds, and how.

use clap::ValueEnum;
use elfwright_debuginfo::{Compress, ExtractOptions, Keep};
use elfwright_elf::{Compression, Format};
use elfwright_symbolize::Reason;

use crate::terminal;

#[derive(clap::Args)]
pub(super) struct DebugOptions {
    /// Store all DWARF in this format [default: zlib for what is not compressed already]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    compress: Option<FormatName>,

    /// What the debug file keeps
    #[arg(long, value_name = "WHAT", default_value = "all", ignore_case = true)]
    keep: KeepName,

    /// Shrink the DWARF that is kept, as `elfwright shrink` does; `merge` is then not exact
    #[arg(long)]
    shrink: bool,
}

/// For a copy that goes to other people.
#[derive(clap::Args)]
pub(super) struct SharedDebugOptions {
    #[command(flatten)]
    debug: DebugOptions,

    /// Keep an embedded link reproducer (.lld_repro), which holds every input of the link
    #[arg(long)]
    keep_reproducer: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum FormatName {
    Zlib,
    Zstd,
    ZlibGnu,
    None,
}

#[derive(Clone, Copy, ValueEnum)]
enum KeepName {
    All,
    /// Functions, inlined calls and line tables
    Lines,
    Symbols,
}

impl FormatName {
    pub(super) fn format(self) -> Option<Format> {
        match self {
            Self::Zlib => Some(Format::Zlib),
            Self::Zstd => Some(Format::Zstd),
            Self::ZlibGnu => Some(Format::ZlibGnu),
            Self::None => None,
        }
    }

    pub(super) fn compress(self) -> Compress {
        Compress::To(self.format().map(Compression::new))
    }
}

/// Says what a debug file lacks, without a line for each of thousands of units.
pub(super) fn warn_of_losses(path: &str, losses: &[Reason]) {
    const SHOWN: usize = 5;
    for reason in losses.iter().take(SHOWN) {
        terminal::warning(format_args!("{path}: {reason}"));
    }
    if losses.len() > SHOWN {
        terminal::warning(format_args!("{path}: and {} more like that", losses.len() - SHOWN));
    }
}

impl DebugOptions {
    pub(super) fn validated(&self) -> ExtractOptions {
        ExtractOptions {
            keep: match self.keep {
                KeepName::All => Keep::All,
                KeepName::Lines => Keep::Lines,
                KeepName::Symbols => Keep::Symbols,
            },
            compress: self.compress.map_or(Compress::IfPlain, FormatName::compress),
            keep_reproducer: false,
            shrink: self.shrink,
        }
    }
}

impl SharedDebugOptions {
    pub(super) fn validated(&self) -> ExtractOptions {
        let options = self.debug.validated();
        if self.keep_reproducer && options.keep != Keep::All {
            terminal::wrong_call("--keep-reproducer needs --keep all");
        }
        ExtractOptions { keep_reproducer: self.keep_reproducer, ..options }
    }
}
