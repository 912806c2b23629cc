//! `elfwright store`.

mod builds;
mod gc;
mod index;
mod list;
mod remove;
mod verify;

use std::process::ExitCode;

/// List, remove and check what a store holds, and free its room
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "\
All of these are safe while publishers and servers are running.

Examples:
  elfwright store list --store /srv/debug
  elfwright store remove --older-than 90d --store s3://symbols/prod
  elfwright store gc --store s3://symbols/prod")]
pub(crate) enum Verb {
    List(list::Args),
    Remove(remove::Args),
    Gc(gc::Args),
    Verify(verify::Args),
    Index(index::Args),
}

impl Verb {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::List(args) => args.run(),
            Self::Remove(args) => args.run(),
            Self::Gc(args) => args.run(),
            Self::Verify(args) => args.run(),
            Self::Index(args) => args.run(),
        }
    }
}
