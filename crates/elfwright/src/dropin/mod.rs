//! The drop-in front ends. Each follows the tool that it replaces, not the native conventions.

mod addr2line;
mod describe;
mod dwz;
mod editors;
mod frame_text;
mod llvm_symbolizer;
mod next_tool;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
pub(crate) use elfwright_objcopy::Tool;
use elfwright_objcopy::{Foreign, Invocation, is_foreign_file};
use next_tool::NextTool;

/// A tool that elfwright stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DropIn {
    Editor(Tool),
    Dwz,
    Addr2line,
    LlvmSymbolizer,
}

impl DropIn {
    /// A name that ends in another's comes before it.
    pub(crate) const ALL: [Self; 6] = [
        Self::Editor(Tool::Objcopy),
        Self::Editor(Tool::EuStrip),
        Self::Editor(Tool::Strip),
        Self::Dwz,
        Self::Addr2line,
        Self::LlvmSymbolizer,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Editor(tool) => tool.name(),
            Self::Dwz => "dwz",
            Self::Addr2line => "addr2line",
            Self::LlvmSymbolizer => "llvm-symbolizer",
        }
    }

    /// Runs the tool that a whole command line calls for, by the program's name or as its verb.
    /// Returns `None` if it calls for none.
    pub(crate) fn run_if_called(command_line: &[OsString]) -> Option<anyhow::Result<ExitCode>> {
        let (program, rest) = command_line.split_first()?;
        let link_name = Path::new(program).file_name()?;
        let program = link_name.to_string_lossy();
        // Debian puts LLVM's version after the name.
        let program =
            program.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches('-');
        if let Some(tool) = Self::ALL.into_iter().find(|tool| program.ends_with(tool.name())) {
            return Some(tool.start_through_link(link_name, program, rest));
        }
        let (verb, rest) = rest.split_first()?;
        let tool = Self::ALL.into_iter().find(|tool| verb == tool.name())?;
        Some(tool.start(tool.name(), rest))
    }

    /// A link hides the real tool from a whole build, so what is not ELF is passed on to that.
    fn start_through_link(
        self,
        link_name: &OsStr,
        program: &str,
        arguments: &[OsString],
    ) -> anyhow::Result<ExitCode> {
        let foreign = self.foreign_part(program, arguments);
        let next = if foreign == Foreign::Nothing { None } else { NextTool::find(link_name) };
        match (foreign, next) {
            (Foreign::Everything, Some(next)) => Err(next.take_over(arguments)),
            (Foreign::Part { ours, theirs }, Some(next)) => {
                let has_succeeded = next.run(&theirs)?;
                let status = self.start(program, &ours)?;
                Ok(if has_succeeded { status } else { ExitCode::FAILURE })
            }
            _ => self.start(program, arguments),
        }
    }

    fn foreign_part(self, program: &str, arguments: &[OsString]) -> Foreign {
        let (tool, input) = match self {
            Self::Editor(tool) => return Invocation::named(tool, program).foreign_part(arguments),
            Self::Dwz => (self, "files"),
            Self::Addr2line if !program.ends_with("llvm-addr2line") => (self, "exe"),
            Self::Addr2line | Self::LlvmSymbolizer => (Self::LlvmSymbolizer, "obj"),
        };
        // The real tool may have flags that we lack.
        let lenient = tool.describe().no_binary_name(true).ignore_errors(true);
        let matches = lenient.try_get_matches_from(arguments).ok();
        let inputs = matches.as_ref().and_then(|matches| matches.get_raw(input));
        if inputs.is_some_and(|mut paths| paths.all(|path| is_foreign_file(path.as_ref()))) {
            Foreign::Everything
        } else {
            Foreign::Nothing
        }
    }

    fn start(self, program: &str, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
        elfwright_elf::signals::clean_up_on_signals();
        self.run_as(program, arguments)
    }

    /// Its command line, for completions and man pages.
    pub(crate) fn describe(self) -> clap::Command {
        match self {
            Self::Editor(tool) => describe::command(tool),
            Self::Dwz => dwz::Args::command(),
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
            Self::Dwz => dwz::run(arguments),
            Self::Addr2line if program.ends_with("llvm-addr2line") => {
                llvm_symbolizer::run_as_addr2line(arguments)
            }
            Self::Addr2line => addr2line::run(arguments),
            Self::LlvmSymbolizer => llvm_symbolizer::run(arguments),
        }
    }
}
