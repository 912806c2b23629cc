//! Reads a command line as `getopt_long` does.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, anyhow, bail};
use lexopt::Arg;

use super::describe::help;
use super::flags::{self, Action, Flag, Takes};
use super::request::Request;
use super::{Tool, response_files, targets};

pub(super) enum Parsed {
    Request(Box<Request>),
    /// Print this, and do nothing else.
    Answer(String),
}

pub(super) fn parse(tool: Tool, arguments: &[OsString]) -> Result<Parsed> {
    let mut parser = lexopt::Parser::from_args(response_files::expand(arguments)?);
    parser.set_short_equals(false);
    let mut request = Box::<Request>::default();
    while let Some(argument) = parser.next()? {
        let (spelling, is_long) = match argument {
            Arg::Short(letter) => (format!("-{letter}"), false),
            Arg::Long(name) => (format!("--{name}"), true),
            Arg::Value(file) => {
                request.files.push(file.into());
                continue;
            }
        };
        let flag = find(tool, &spelling)?;
        let value = match flag.takes {
            Takes::Nothing => None,
            Takes::Optional(_) if is_long => parser.optional_value(),
            Takes::Value(_) | Takes::Optional(_) => Some(parser.value()?),
        };
        match flag.action {
            Action::Set(set) => {
                set(&mut request, value.unwrap_or_default().as_bytes()).context(spelling)?
            }
            Action::Help => return Ok(Parsed::Answer(help(tool))),
            Action::Version => return Ok(Parsed::Answer(version(tool))),
            Action::Formats => {
                return Ok(Parsed::Answer(
                    targets::names().map(|name| format!("{name}\n")).collect(),
                ));
            }
            Action::Unsupported => {
                bail!("{} is not supported: {}", flag.names[flag.names.len() - 1], flag.help)
            }
        }
    }
    Ok(Parsed::Request(request))
}

fn find(tool: Tool, spelling: &str) -> Result<&'static Flag> {
    if let Some(flag) = flags::of(tool).find(|flag| flag.names.contains(&spelling)) {
        return Ok(flag);
    }
    let full_name = |flag: &Flag| {
        flag.names.iter().find(|name| spelling.starts_with("--") && name.starts_with(spelling))
    };
    let mut candidates: Vec<_> =
        flags::of(tool).filter_map(|flag| Some((flag, *full_name(flag)?))).collect();
    // A prefix that is unique among GNU's options must keep working.
    if candidates.iter().any(|(flag, _)| !flag.is_from_llvm) {
        candidates.retain(|(flag, _)| !flag.is_from_llvm);
    }
    match candidates[..] {
        [(flag, _)] => Ok(flag),
        [] => Err(anyhow!(
            "unrecognized option '{}'; --help lists the options",
            spelling.escape_debug()
        )),
        _ => {
            let names: Vec<_> = candidates.iter().map(|&(_, name)| name).collect();
            Err(anyhow!("option '{spelling}' is ambiguous: {}", names.join(", ")))
        }
    }
}

/// libtool looks for "GNU strip" in this, and Linux for "llvm".
pub(super) fn version(tool: Tool) -> String {
    let (name, version) = (tool.name(), env!("CARGO_PKG_VERSION"));
    let maker = if tool == Tool::EuStrip { "elfutils" } else { "GNU" };
    format!("elfwright {name} {version} (compatible with {maker} {name})\n")
}
