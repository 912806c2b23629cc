use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use elfwright_bpf::{Found, Limits, Policy, Report, check, find_objects};
use elfwright_elf::Elf;
use serde::Serialize;

use super::options::CheckOptions;
use super::{diagnostics, stacks};
use crate::terminal::{self, BOLD, ResultFormat};
use crate::verbs::shown;

/// Show what fills each program's stack, and find what the verifier will reject or miss
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright bpf check probe.bpf.o
  elfwright bpf check --kernel 6.12 --max-stack 384 --quiet *.bpf.o
  elfwright bpf check /usr/sbin/opensnoop")]
pub(crate) struct Args {
    /// BPF objects, or programs that embed them
    #[arg(required = true, value_name = "OBJECT")]
    objects: Vec<PathBuf>,

    #[command(flatten)]
    options: CheckOptions,

    /// Print only the findings
    #[arg(short, long, conflicts_with = "json")]
    quiet: bool,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
#[serde(transparent)]
struct Checked(Vec<Object>);

#[derive(Serialize)]
struct Object {
    path: String,
    /// Where it starts, if it is embedded.
    offset: Option<u64>,
    size: u64,
    kernel: String,
    #[serde(flatten)]
    report: Report,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (limits, policy) = (self.options.limits(), self.options.policy());
        let (mut objects, mut any_failed) = (Vec::new(), false);
        for outcome in self.objects.iter().flat_map(|path| check_file(path, &limits, &policy)) {
            any_failed |= outcome.as_ref().map_or(true, |object| object.report.has_errors());
            objects.extend(outcome.map_err(|cause| terminal::error(format_args!("{cause:#}"))));
        }
        let checked = Checked(objects);
        if !self.quiet {
            self.format.beside([]).print(&checked)?;
        }
        for object in &checked.0 {
            diagnostics::print(&object.title(), &object.report.findings);
        }
        Ok(terminal::exit_code(any_failed))
    }
}

fn check_file(path: &Path, limits: &Limits, policy: &Policy) -> Vec<anyhow::Result<Object>> {
    let check_one = |Found { elf, offset }| {
        let mut report = check(&elf, limits).with_context(|| title(&shown(path), offset))?;
        policy.apply(&mut report.findings);
        Ok(Object {
            report,
            path: shown(path),
            offset,
            size: elf.original().len(),
            kernel: limits.kernel.to_string(),
        })
    };
    let find = || anyhow::Ok(find_objects(&Elf::open(path)?).with_context(|| shown(path))?);
    find().map_or_else(|cause| vec![Err(cause)], |found| found.into_iter().map(check_one).collect())
}

fn title(path: &str, offset: Option<u64>) -> String {
    offset.map_or_else(|| path.to_owned(), |offset| format!("{path} at {offset:#x}"))
}

impl Object {
    fn title(&self) -> String {
        title(&self.path, self.offset)
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for object in &self.0 {
            writeln!(f, "{BOLD}{}{BOLD:#}, for kernel {}\n", object.title(), object.kernel)?;
            stacks::write(f, &object.report)?;
        }
        Ok(())
    }
}
