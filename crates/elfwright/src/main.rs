//! The `elfwright` command.

mod descriptors;
mod dropin;
mod lookup;
mod store_options;
mod terminal;
mod verbs;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// Split, strip, symbolize and serve ELF files; replay links; fit BPF programs to their stack
#[derive(Parser)]
#[command(
    version,
    arg_required_else_help = true,
    after_help = "\
Examples:
  elfwright split app
  elfwright symbolize app 0x1139"
)]
struct Cli {
    #[command(subcommand)]
    verb: verbs::Verb,

    /// Use N threads [default: all cores]
    #[arg(short, long, global = true, value_name = "N", display_order = 100)]
    jobs: Option<NonZeroUsize>,
}

impl Cli {
    /// To describe every verb takes a fifth of a small job's time, and only help and errors need it.
    fn read(arguments: &[OsString]) -> Self {
        Self::try_parse_from(arguments).unwrap_or_else(|_| {
            let mut whole = Self::command();
            whole.build();
            let matches = whole.get_matches_from(arguments);
            Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
        })
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(result) = dropin::DropIn::run_if_called(&arguments) {
        return terminal::conclude(result);
    }
    if let Some(result) = verbs::bpf::run_as_clang(&arguments) {
        return terminal::conclude(result);
    }
    if let Some(status) = verbs::link::run_as_shim(&arguments) {
        return status;
    }
    let cli = Cli::read(&arguments);
    let run = || {
        // Otherwise the pool starts when it is first needed, which for a small file is never.
        if let Some(jobs) = cli.jobs {
            rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
        }
        cli.verb.run()
    };
    terminal::conclude(run())
}
