//! The `elfwright` command.

mod descriptors;
mod dropin;
mod lookup;
mod store_options;
mod terminal;
mod verbs;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;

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
    let cli = Cli::parse_from(arguments);
    let run = || {
        // Otherwise the pool starts when it is first needed, which for a small file is never.
        if let Some(jobs) = cli.jobs {
            rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
        }
        cli.verb.run()
    };
    terminal::conclude(run())
}
