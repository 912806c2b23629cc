use std::ffi::OsString;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_bpf::{Build, Diagnostic, Error, Report, Severity};
use serde::Serialize;

use super::{LimitOptions, diagnostics};
use crate::terminal::{self, ResultFormat};
use crate::verbs::shown;

/// Compile C with clang, rewriting what the verifier would reject, and check the result
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright bpf build probe.bpf.c -o probe.bpf.o
  elfwright bpf build probe.bpf.c -o probe.bpf.o --clang clang-22 -- -Iinclude -MD")]
pub(crate) struct Args {
    /// A C file in libbpf's style
    source: PathBuf,

    /// The object to write
    #[arg(short, long, value_name = "OBJECT")]
    output: PathBuf,

    /// The compiler, from version 14 on
    #[arg(long, value_name = "PATH", env = "CLANG", default_value = "clang")]
    clang: PathBuf,

    /// Change nothing: explain each change that the code needs, and fail
    #[arg(long)]
    no_rewrite: bool,

    #[command(flatten)]
    limits: LimitOptions,

    /// Do not print a note for each change
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    format: ResultFormat,

    /// Flags for clang, which follow `-target bpf -O2 -g`
    #[arg(last = true, value_name = "CLANG FLAGS")]
    flags: Vec<OsString>,
}

#[derive(Serialize)]
struct Outcome {
    /// Absent if the build failed.
    output: Option<String>,
    diagnostics: Vec<Diagnostic>,
    report: Option<Report>,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let results = self.format.beside([self.output.as_path()]);
        let (source, output) = (shown(&self.source), shown(&self.output));
        let build = Build {
            source: self.source,
            output: self.output,
            clang: self.clang,
            flags: self.flags,
            limits: self.limits.limits(),
            rewrite: !self.no_rewrite,
        };
        let built = match build.run() {
            Err(Error::Request(why)) => terminal::wrong_call(why),
            // Unwrapped, so that a closed pipe is recognised.
            Err(Error::Elf(cause)) => return Err(cause.into()),
            other => other?,
        };
        let _ = anstream::stderr().write_all(&built.compiler_output);
        let mut printed = built.diagnostics.clone();
        printed.retain(|diagnostic| !self.quiet || diagnostic.severity != Severity::Note);
        diagnostics::print(&source, &printed);
        let output = built.report.is_some().then_some(output);
        let has_failed = output.is_none();
        results.print(&Outcome { output, diagnostics: built.diagnostics, report: built.report })?;
        Ok(terminal::exit_code(has_failed))
    }
}

/// Like a compiler, it prints nothing but diagnostics.
impl fmt::Display for Outcome {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}
