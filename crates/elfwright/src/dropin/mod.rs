//! The drop-in front ends. Each follows the tool that it replaces, not the native conventions.

mod addr2line;
mod describe;
mod editors;
mod frame_text;
mod llvm_symbolizer;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use elfwright_objcopy::Invocation;
pub(crate) use elfwright_objcopy::Tool;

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

    /// Runs the tool that a whole command line calls for, by the program's name or as its verb.
    /// Returns `None` if it calls for none.
    pub(crate) fn run_if_called(command_line: &[OsString]) -> Option<anyhow::Result<ExitCode>> {
        let (program, rest) = command_line.split_first()?;
        let program = Path::new(program).file_name()?.to_string_lossy();
        // Debian puts LLVM's version after the name.
        let program =
            program.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches('-');
        if let Some(tool) = Self::ALL.into_iter().find(|tool| program.ends_with(tool.name())) {
            return Some(tool.start(program, rest));
        }
        let (verb, rest) = rest.split_first()?;
        let tool = Self::ALL.into_iter().find(|tool| verb == tool.name())?;
        Some(tool.start(tool.name(), rest))
    }

    fn start(self, program: &str, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
        elfwright_elf::signals::clean_up_on_signals();
        self.run_as(program, arguments)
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
        self.run_as(self.name(), arguments)
    }

    fn run_as(self, program: &str, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
        match self {
            Self::Editor(tool) => editors::run(Invocation::named(tool, program), arguments),
            Self::Addr2line if program.ends_with("llvm-addr2line") => {
                llvm_symbolizer::run_as_addr2line(arguments)
            }
            Self::Addr2line => addr2line::run(arguments),
            Self::LlvmSymbolizer => llvm_symbolizer::run(arguments),
        }
    }
}
