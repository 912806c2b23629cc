//! Messages, results and progress.

mod progress;
mod results;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
pub(crate) use progress::ProgressBar;
pub(crate) use results::{ResultFormat, Results, print};

pub(crate) const BOLD: Style = Style::new().bold();

fn say(label: &str, colour: AnsiColor, message: impl Display) {
    let style = colour.on_default().bold();
    // With stderr gone there is nowhere left to complain.
    let _ = anstream::stderr()
        .write_all(format!("elfwright: {style}{label}:{style:#} {message}\n").as_bytes());
}

pub(crate) fn error(message: impl Display) {
    say("error", AnsiColor::Red, message);
}

pub(crate) fn warning(message: impl Display) {
    say("warning", AnsiColor::Yellow, message);
}

pub(crate) fn note(message: impl Display) {
    say("note", AnsiColor::Cyan, message);
}

/// The exit status of a verb that has ended. Its results may be going to a file on a full NFS server.
pub(crate) fn conclude(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    let confirmed = outcome.and_then(|status| {
        elfwright_elf::confirm_written(io::stdout()).context("cannot write the result")?;
        Ok(status)
    });
    confirmed.unwrap_or_else(fail)
}

/// Reports the error that ends the run. A reader that has gone away is not one.
pub(crate) fn fail(failure: anyhow::Error) -> ExitCode {
    if is_closed_pipe(&failure) {
        return ExitCode::SUCCESS;
    }
    error(format_args!("{failure:#}"));
    ExitCode::FAILURE
}

fn is_closed_pipe(failure: &anyhow::Error) -> bool {
    let elf_error = match failure.downcast_ref() {
        Some(elfwright_debuginfo::Error::Elf(error)) => Some(error),
        _ => match failure.downcast_ref() {
            Some(elfwright_link::Error::File(error)) => Some(error),
            _ => failure.downcast_ref::<elfwright_elf::Error>(),
        },
    };
    elf_error.is_some_and(|error| error.is_io(io::ErrorKind::BrokenPipe))
}

pub(crate) fn exit_code(any_failed: bool) -> ExitCode {
    if any_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Ends the process as clap does for a wrong call.
pub(crate) fn wrong_call(message: impl Display) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

/// "1 file", "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
