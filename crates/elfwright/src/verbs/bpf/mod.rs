//! `bpf check`, `bpf build` and `bpf cc`.

mod build;
mod cc;
mod check;
mod diagnostics;
mod options;
mod stacks;

use std::process::ExitCode;

pub(crate) use cc::run_as_clang;

/// Build BPF programs from plain C, and find what the verifier will reject
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "\
Examples:
  elfwright bpf build probe.bpf.c -o probe.bpf.o
  elfwright bpf check probe.bpf.o
  make CLANG='elfwright bpf cc'")]
pub(crate) enum Verb {
    Check(check::Args),
    Build(build::Args),
    Cc(cc::Args),
}

impl Verb {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(args) => args.run(),
            Self::Build(args) => args.run(),
            Self::Cc(args) => args.run(),
        }
    }
}
