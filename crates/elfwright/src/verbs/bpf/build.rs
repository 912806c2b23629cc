use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_bpf::{Diagnostic, Report};
use serde::Serialize;

use super::options::BuildOptions;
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

    /// The compiler, from version 14 on, such as `ccache clang`. `clang` may stand for `clang-NN`
    #[arg(long, value_name = "COMMAND", env = "CLANG", default_value = "clang")]
    clang: PathBuf,

    #[command(flatten)]
    options: BuildOptions,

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
        let output = shown(&self.output);
        let built = self.options.build([self.source, self.output, self.clang], self.flags)?;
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
