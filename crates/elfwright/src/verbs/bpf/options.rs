//! The options that the verbs share.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use elfwright_bpf::{Build, Built, Code, Error, Kernel, Limits, Policy, Severity};

use super::diagnostics;
use crate::terminal;
use crate::verbs::shown;

/// What an object is held to.
#[derive(clap::Args)]
pub(super) struct CheckOptions {
    /// Apply the rules of this kernel, from 5.10 on
    #[arg(long, value_name = "VERSION", default_value_t)]
    kernel: Kernel,

    /// The kernel runs BPF in its interpreter
    #[arg(long)]
    no_jit: bool,

    /// Fail if a program's worst call chain takes more than N bytes
    #[arg(long, value_name = "N")]
    max_stack: Option<u64>,

    /// Drop the errors and warnings that have this code, such as `overrun`
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<Code>,

    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

impl CheckOptions {
    /// Warns if the kernel is newer than any whose rules are known.
    pub(super) fn limits(&self) -> Limits {
        if let Some(newest) = self.kernel.stand_in() {
            terminal::warning(format_args!(
                "kernel {} is newer than any whose rules are known; those of {newest} are applied",
                self.kernel
            ));
        }
        let kernel = if self.no_jit { self.kernel.without_jit() } else { self.kernel };
        Limits { kernel, max_stack: self.max_stack }
    }

    pub(super) fn policy(&self) -> Policy {
        Policy { allowed: self.allow.clone(), denies_warnings: self.deny_warnings }
    }
}

#[derive(clap::Args)]
pub(super) struct BuildOptions {
    /// Change nothing: explain each change that the code needs, and fail
    #[arg(long)]
    no_rewrite: bool,

    #[command(flatten)]
    check: CheckOptions,

    /// Do not print a note for each change
    #[arg(short, long)]
    quiet: bool,
}

impl BuildOptions {
    /// Compiles one file, and prints what clang and the build have to say.
    pub(super) fn build(
        &self,
        [source, output, clang]: [PathBuf; 3],
        flags: Vec<OsString>,
    ) -> anyhow::Result<Built> {
        let build = Build {
            source,
            output,
            clang,
            flags,
            limits: self.check.limits(),
            rewrite: !self.no_rewrite,
        };
        let built = match build.run_with(&self.check.policy()) {
            Err(Error::Request(why)) => terminal::wrong_call(why),
            // Unwrapped, so that a closed pipe is recognised.
            Err(Error::Elf(cause)) => return Err(cause.into()),
            other => other?,
        };
        let _ = anstream::stderr().write_all(&built.compiler_output);
        let mut printed = built.diagnostics.clone();
        printed.retain(|diagnostic| !self.quiet || diagnostic.severity != Severity::Note);
        diagnostics::print(&shown(&build.source), &printed);
        Ok(built)
    }
}
