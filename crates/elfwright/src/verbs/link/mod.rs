//! `elfwright link`.

mod bench;
mod extract;
mod list;
mod options;
mod pack;
mod record;
mod replay;
mod shim;
mod table;
mod wrapper;

use std::process::ExitCode;

pub(crate) use shim::run_as_shim;

/// Record, replay and benchmark links, with any linker
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "\
Examples:
  elfwright link record -- make
  elfwright link extract elfwright-links -o suite
  elfwright link bench suite --linker ld.bfd --linker ld.gold")]
pub(crate) enum Verb {
    Record(record::Args),
    List(list::Args),
    Extract(extract::Args),
    Pack(pack::Args),
    Replay(replay::Args),
    Bench(bench::Args),
    Wrapper(wrapper::Args),
}

impl Verb {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Record(args) => args.run(),
            Self::List(args) => args.run(),
            Self::Extract(args) => args.run(),
            Self::Pack(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Bench(args) => args.run(),
            Self::Wrapper(args) => args.run(),
        }
    }
}
