//! The drop-in front ends. Each follows the tool that it replaces, not the native conventions.

mod addr2line;
mod arguments;
mod describe;
mod eu_strip;
mod flags;
mod frame_text;
mod llvm_symbolizer;
mod objcopy;
mod request;
mod response_files;
mod rewrite;
mod strip;
mod targets;
mod tool;
mod values;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
pub(crate) use tool::Tool;

use crate::terminal;

/// A tool that elfwright stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DropIn {
    Editor(Tool),
    Addr2line,
    LlvmSymbolizer,
}

impl DropIn {
    /// A name that ends in another's comes before it.
    pub(crate) const ALL: [Self; 5] = [
        Self::Editor(Tool::Objcopy),
        Self::Editor(Tool::EuStrip),
        Self::Editor(Tool::Strip),
        Self::Addr2line,
        Self::LlvmSymbolizer,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Editor(tool) => tool.name(),
            Self::Addr2line => "addr2line",
            Self::LlvmSymbolizer => "llvm-symbolizer",
        }
    }

    /// The tool that a command line calls for, by the program's name or as its verb, and its arguments.
    pub(crate) fn called_by(arguments: &[OsString]) -> Option<(Self, &[OsString])> {
        let (program, rest) = arguments.split_first()?;
        let program = Path::new(program).file_name()?.to_string_lossy();
        // Debian puts LLVM's version after the name.
        let program =
            program.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches('-');
        if let Some(tool) = Self::ALL.into_iter().find(|tool| program.ends_with(tool.name())) {
            return Some((tool, rest));
        }
        let (verb, rest) = rest.split_first()?;
        Some((Self::ALL.into_iter().find(|tool| verb == tool.name())?, rest))
    }

    /// Its command line, for completions and man pages.
    pub(crate) fn describe(self) -> clap::Command {
        match self {
            Self::Editor(tool) => describe::command(tool),
            Self::Addr2line => addr2line::Args::command(),
            Self::LlvmSymbolizer => llvm_symbolizer::Args::command(),
        }
    }

    pub(crate) fn run(self, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
        match self {
            Self::Editor(tool) => tool.run(arguments),
            Self::Addr2line => addr2line::run(arguments),
            Self::LlvmSymbolizer => llvm_symbolizer::run(arguments),
        }
    }
}

impl Tool {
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
