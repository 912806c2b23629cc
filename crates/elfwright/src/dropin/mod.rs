//! The drop-in front ends. Each follows the tool that it replaces, not the native conventions.

mod arguments;
mod eu_strip;
mod flags;
mod objcopy;
mod request;
mod response_files;
mod rewrite;
mod strip;
mod targets;
mod values;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use crate::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Objcopy,
    Strip,
    EuStrip,
}

impl Tool {
    /// A name that ends in another's comes before it.
    pub(crate) const ALL: [Self; 3] = [Self::Objcopy, Self::EuStrip, Self::Strip];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Objcopy => "objcopy",
            Self::Strip => "strip",
            Self::EuStrip => "eu-strip",
        }
    }

    /// The tool that a command line calls for, by the program's name or as its verb, and its arguments.
    pub(crate) fn called_by(arguments: &[OsString]) -> Option<(Self, &[OsString])> {
        let (program, rest) = arguments.split_first()?;
        let find =
            |is_it: &dyn Fn(&str) -> bool| Self::ALL.into_iter().find(|tool| is_it(tool.name()));
        if let Some(tool) = find(&|name| program.as_bytes().ends_with(name.as_bytes())) {
            return Some((tool, rest));
        }
        let (verb, rest) = rest.split_first()?;
        Some((find(&|name| verb == OsStr::new(name))?, rest))
    }

    pub(crate) fn run(self, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
        let request = match arguments::parse(self, arguments)? {
            arguments::Parsed::Answer(text) => {
                return terminal::print(&text).map(|()| ExitCode::SUCCESS);
            }
            arguments::Parsed::Request(request) => *request,
        };
        match self {
            Self::Objcopy => objcopy::run(request),
            Self::Strip => strip::run(request),
            Self::EuStrip => eu_strip::run(request),
        }
    }
}
