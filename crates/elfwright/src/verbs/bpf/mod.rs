//! `bpf check` and `bpf build`.

mod build;
mod check;
mod diagnostics;
mod stacks;

use std::process::ExitCode;

use elfwright_bpf::{Kernel, Limits};

/// Explain the stack use of BPF programs, and build them from plain C
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  elfwright bpf build probe.bpf.c -o probe.bpf.o
  elfwright bpf check probe.bpf.o")]
pub(crate) enum Verb {
    Check(check::Args),
    Build(build::Args),
}

impl Verb {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(args) => args.run(),
            Self::Build(args) => args.run(),
        }
    }
}

#[derive(clap::Args)]
struct LimitOptions {
    /// Apply the rules of this kernel, from 5.10 on
    #[arg(long, value_name = "VERSION", default_value_t)]
    kernel: Kernel,

    /// The kernel runs BPF in its interpreter
    #[arg(long)]
    no_jit: bool,

    /// Fail if a program's worst call chain takes more than N bytes
    #[arg(long, value_name = "N")]
    max_stack: Option<u64>,
}

impl LimitOptions {
    fn limits(&self) -> Limits {
        let kernel = if self.no_jit { self.kernel.without_jit() } else { self.kernel };
        Limits { kernel, max_stack: self.max_stack }
    }
}
