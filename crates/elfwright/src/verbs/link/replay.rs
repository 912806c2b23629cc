use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use elfwright_elf::Printable;
use elfwright_link::{Case, Identity, Linker, Verdict};
use serde::Serialize;

use super::options::{Choice, Running, left_out, program_and_flags};
use crate::terminal::{self, ResultFormat};
use crate::verbs::shown;

/// Run a link again, and say whether it gave the original bytes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright link replay suite/app -o app
  elfwright link replay app.tar.zst --linker 'mold --no-fork' -o app")]
pub(crate) struct Args {
    /// A case folder, or any source of links
    case: PathBuf,

    /// The file to write; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The linker, and any flags to add [default: the recorded one, from PATH]
    #[arg(long, value_name = "'PROGRAM FLAGS'")]
    linker: Option<OsString>,

    /// Exit 1 unless the bytes are the original ones
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    choice: Choice,

    #[command(flatten)]
    running: Running,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Replayed<'a> {
    output: String,
    linker: &'a Identity,
    recorded_linker: Identity,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let results = self.format.beside([self.output.as_path()]);
        let named = self.linker.as_deref().map(program_and_flags).transpose()?;
        let named = named.map(|(program, flags)| Linker::new(&program, flags)).transpose()?;
        let link = self.choice.one_in(&self.case)?;
        let recorded_linker = link.summary().linker.clone();
        let scratch = self.running.scratch();
        let case = Case::open(link, &scratch, self.running.limit.get())?;
        let linker = named.map_or_else(|| case.find_linker(), Ok)?;
        let replay = case.stage(self.running.trust(), &scratch)?.for_linker(&linker)?;
        for option in replay.distrusted() {
            terminal::warning(left_out(Printable(option.as_bytes())));
        }
        let verdict = replay.run(&self.output)?;
        results.print(&Replayed {
            output: shown(&self.output),
            linker: linker.identity(),
            recorded_linker,
            verdict,
        })?;
        let failed = matches!(verdict, Verdict::Failed { .. })
            || (self.check && verdict != Verdict::Identical);
        Ok(terminal::exit_code(failed))
    }
}

impl fmt::Display for Replayed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.output)?;
        match self.verdict {
            Verdict::Identical => writeln!(f, "identical: the original, byte for byte"),
            Verdict::Different { cause } => writeln!(f, "different: {cause}"),
            Verdict::Unknown => writeln!(f, "linked; the case does not record the original bytes"),
            Verdict::NoLongerFails => writeln!(f, "linked, though the recorded link failed"),
            Verdict::Failed { status, as_recorded } => {
                let note = if as_recorded { ", as the recorded link did" } else { "" };
                writeln!(f, "not written: the linker failed with {status}{note}")
            }
        }?;
        if !self.linker.is_same_version(&self.recorded_linker) {
            writeln!(f, "  recorded with  {}", self.recorded_linker.version)?;
            writeln!(f, "  replayed with  {}", Printable(self.linker.version.as_bytes()))?;
        }
        Ok(())
    }
}
