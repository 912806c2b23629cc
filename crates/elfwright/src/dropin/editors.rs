//! objcopy, strip and eu-strip. `elfwright-objcopy` does the work; this prints.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use elfwright_elf::rules::Dialect;
use elfwright_objcopy::{Error, Invocation, Notice, Parsed, Request, Tool, format_names};

use super::describe;
use crate::terminal;

pub(super) fn run(invocation: Invocation, arguments: &[OsString]) -> Result<ExitCode> {
    let answer = match invocation.parse(arguments)? {
        Parsed::Request(request) => return Ok(work(&request)),
        Parsed::Help => {
            format!("{}\n{}", version(invocation), describe::command(invocation.tool).render_help())
        }
        Parsed::Version => version(invocation),
        Parsed::Formats => format_names().map(|name| format!("{name}\n")).collect(),
    };
    terminal::print(&answer)?;
    Ok(ExitCode::SUCCESS)
}

fn work(request: &Request) -> ExitCode {
    // Each output is an open file until all of them are ready.
    if request.side_output_count() > 0 {
        crate::descriptors::allow_many();
    }
    let failures = request.run(&|notice| match notice {
        // The files are to be written even if no one reads this.
        Notice::Copying { .. } => drop(terminal::print(&format!("{notice}\n"))),
        warning => terminal::warning(warning),
    });
    let mut any_failed = false;
    for failure in failures {
        // Unwrapped, so that a closed pipe is known for one.
        let failure = match failure {
            Error::File(cause) => cause.into(),
            other => other.into(),
        };
        any_failed |= terminal::fail(failure) != ExitCode::SUCCESS;
    }
    terminal::exit_code(any_failed)
}

/// libtool looks for "GNU strip" in this, and Linux for "llvm".
fn version(Invocation { tool, dialect, .. }: Invocation) -> String {
    let name = tool.name();
    let peers = match (tool, dialect) {
        (Tool::EuStrip, _) => format!("elfutils {name}"),
        (_, Dialect::Gnu) => format!("GNU {name}"),
        (_, Dialect::Llvm) => format!("llvm-{name} and GNU {name}"),
    };
    format!("elfwright {name} {} (compatible with {peers})\n", env!("CARGO_PKG_VERSION"))
}
