//! Reads a command line as `getopt_long` does.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use elfwright_elf::response_file;
use lexopt::Arg;

use crate::error::{Error, Result};
use crate::flags::{self, Action, Flag, Takes};
use crate::invocation::{Invocation, Tool};
use crate::options::Options;
use crate::request::Request;
use crate::values::read_text;

/// What a command line asks for.
pub enum Parsed {
    /// Work on files.
    Request(Box<Request>),
    /// `--help`.
    Help,
    /// `--version`.
    Version,
    /// `--info`: the [names of the formats](crate::format_names).
    Formats,
}

/// Replaces each `@FILE` with the words in that file.
pub fn expand_response_files(arguments: &[OsString]) -> Result<Vec<OsString>> {
    response_file::expand(arguments, |path| read_text(path.as_os_str().as_bytes()))
}

impl Invocation {
    /// Reads the arguments after the program's name, and the lists and sections that they name.
    pub fn parse(self, arguments: &[OsString]) -> Result<Parsed> {
        let mut parser = lexopt::Parser::from_args(expand_response_files(arguments)?);
        parser.set_short_equals(false);
        let mut options = Options::new(self.dialect);
        while let Some(argument) = parser.next().map_err(Error::usage)? {
            let (spelling, is_long) = match argument {
                Arg::Short(letter) => (format!("-{letter}"), false),
                Arg::Long(name) => (format!("--{name}"), true),
                Arg::Value(file) => {
                    options.files.push(file.into());
                    continue;
                }
            };
            let flag = find(self.tool, &spelling)?;
            let value = match flag.takes {
                Takes::Nothing => None,
                Takes::Optional(_) if is_long => parser.optional_value(),
                Takes::Value(_) | Takes::Optional(_) => Some(parser.value().map_err(Error::usage)?),
            };
            let name = flag.names[flag.names.len() - 1];
            options.flags.push(name);
            match flag.action {
                Action::Set(set) => set(&mut options, value.unwrap_or_default().as_bytes())
                    .map_err(|error| Error::usage(format_args!("{spelling}: {error}")))?,
                Action::Help => return Ok(Parsed::Help),
                Action::Version => return Ok(Parsed::Version),
                Action::Formats => return Ok(Parsed::Formats),
                Action::Unsupported => {
                    let why = flag.help;
                    return Err(Error::usage(format_args!("{name} is not supported: {why}")));
                }
            }
        }
        Ok(Parsed::Request(Box::new(Request::new(self, options)?)))
    }
}

/// The flag that is spelled so, or of whose long name `spelling` is a unique prefix.
pub(crate) fn find(tool: Tool, spelling: &str) -> Result<&'static Flag> {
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
        [] => Err(Error::usage(format_args!(
            "unrecognized option '{}'; --help lists the options",
            spelling.escape_debug()
        ))),
        _ => {
            let names: Vec<_> = candidates.iter().map(|&(_, name)| name).collect();
            Err(Error::usage(format_args!(
                "option '{spelling}' is ambiguous: {}",
                names.join(", ")
            )))
        }
    }
}
