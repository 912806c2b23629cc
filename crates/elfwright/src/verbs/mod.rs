//! One module for each native verb: its arguments, and how its result is shown.

mod compress;
mod debug_options;
mod extract;
mod inspect;
mod merge;
mod split;
mod summary;

use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Verb {
    Split(split::Args),
    Extract(extract::Args),
    Compress(compress::Args),
    Merge(merge::Args),
    Inspect(inspect::Args),
}

impl Verb {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Split(args) => args.run(),
            Self::Extract(args) => args.run(),
            Self::Compress(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Inspect(args) => args.run(),
        }
    }
}

/// A path for a result. JSON has no bytes, so text and JSON both escape what is not printable.
fn shown(path: &Path) -> String {
    elfwright_elf::Printable::path(path).to_string()
}
