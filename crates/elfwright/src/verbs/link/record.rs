use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use elfwright_elf::rules::{Patterns, Syntax};
use elfwright_link::{Missed, RecordOptions, Session, Tally};
use serde::Serialize;

use super::options::{ShimPlace, glob};
use super::shim::exit_code_of;
use crate::terminal::{self, ResultFormat, count};
use crate::verbs::shown;

const HOW_TO_CAPTURE: &str = "if the build names its linker by path or sets its own PATH, give it \
    the path from `elfwright link wrapper LINKER` in LD= or --ld-path=, or its folder in -B. \
    If another build made such a file, pass --ignore GLOB";

/// Run a build, and capture every link in it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  elfwright link record -- make -j8
  elfwright link record --embed --into /tmp/links -- cargo build")]
pub(crate) struct Args {
    /// The recording to create or add to
    #[arg(long, value_name = "DIR", default_value = "elfwright-links")]
    into: PathBuf,

    /// Also put each reproducer into its output, as the section .lld_repro. This ships every input
    #[arg(long)]
    embed: bool,

    /// Fail if the build links nothing
    #[arg(long)]
    require_links: bool,

    /// Leave PATH and COMPILER_PATH alone, and record only through `link wrapper`
    #[arg(long, conflicts_with = "shim_dir")]
    no_shims: bool,

    /// Do not search such a file or folder for links that were missed; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    ignore: Vec<String>,

    #[command(flatten)]
    place: ShimPlace,

    #[command(flatten)]
    format: ResultFormat,

    /// The build command
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

#[derive(Serialize)]
struct Recorded<'a> {
    into: String,
    #[serde(flatten)]
    tally: &'a Tally,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let shims = (!self.no_shims).then(|| self.place.shims()).transpose()?;
        let session =
            Session::start(&RecordOptions { into: self.into.clone(), embed: self.embed, shims })?;
        session.ignore(Patterns::new(&self.ignore, Syntax::Glob)?);
        let program = Path::new(&self.command[0]);
        let status = session.attach(Command::new(program).args(&self.command[1..])).status();
        let status = status.with_context(|| format!("cannot run {}", shown(program)))?;
        let is_complete = session
            .finish()
            .map_err(anyhow::Error::from)
            .and_then(|tally| self.report(&tally, status.success()));
        let ours = is_complete
            .map_or_else(terminal::fail, |is_complete| terminal::exit_code(!is_complete));
        Ok(if status.success() { ours } else { exit_code_of(status) })
    }

    /// Returns whether the recording is all that was asked for.
    fn report(&self, tally: &Tally, is_built: bool) -> anyhow::Result<bool> {
        for Missed { output, cause } in &tally.not_embedded {
            terminal::warning(format_args!("{output}: captured, but not embedded: {cause}"));
        }
        for Missed { output, cause } in &tally.missed {
            terminal::error(format_args!("{output}: the link was not captured: {cause}"));
        }
        for output in &tally.unseen {
            terminal::error(format_args!("{output}: the link was not captured: no shim saw it"));
        }
        if !tally.unseen.is_empty() {
            terminal::error(HOW_TO_CAPTURE);
        }
        if let Some(first) = tally.unexplained.first() {
            let others = match tally.unexplained.len() - 1 {
                0 => String::new(),
                more => format!(" and {}", count(more, "more file")),
            };
            terminal::warning(format_args!(
                "{first}{others}: new, but not from a recorded link; presumably fetched or copied"
            ));
        }
        if tally.search_cut_short {
            terminal::warning(
                "there are too many files here to search them all for missed links; see --ignore",
            );
        }
        let is_whole = tally.missed.is_empty() && tally.unseen.is_empty();
        let saw_none = tally.captured == 0 && is_whole && is_built;
        if saw_none {
            let message = format!(
                "the build made no link{}. {}",
                self.but_probes(tally),
                self.likely_reason()
            );
            if self.require_links { terminal::error(message) } else { terminal::warning(message) }
        }
        // Standard output is the build's.
        self.format.beside([Path::new("-")]).print(&Recorded { into: shown(&self.into), tally })?;
        Ok(is_whole && !(saw_none && self.require_links))
    }

    fn but_probes(&self, tally: &Tally) -> String {
        if tally.probes == 0 {
            String::new()
        } else {
            format!(" but {}", count(tally.probes, "probe"))
        }
    }

    fn likely_reason(&self) -> &'static str {
        if Path::new(&self.command[0]).ends_with("go") {
            return "Go calls no linker unless it has cgo or -ldflags=-linkmode=external, which changes its output";
        }
        "It may be up to date, or call its linker by absolute path (see `elfwright link wrapper`); \
         Go needs cgo or -ldflags=-linkmode=external"
    }
}

impl fmt::Display for Recorded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tally.captured {
            0 => Ok(()),
            captured => {
                writeln!(f, "elfwright: recorded {} into {}", count(captured, "link"), self.into)
            }
        }
    }
}
