//! Finds the part of a call that only the replaced tool can do, because it is not about ELF.
//!
//! This comes before parsing, and must use nothing up: a pipe that the call names is not read.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::{Archive, Data, FileKind, Input, response_file};
use lexopt::Arg;

use crate::arguments::find;
use crate::file_format::FileFormat;
use crate::flags::{Action, Flag, Takes};
use crate::invocation::{Invocation, Tool};
use crate::values::read_text;

/// How much of a call is about formats other than ELF.
#[derive(Debug, PartialEq, Eq)]
pub enum Foreign {
    /// None of it.
    Nothing,
    /// All of it.
    Everything,
    /// Some of the files that it strips. These are the arguments of two calls that do its work.
    Part {
        /// Those for the other files.
        ours: Vec<OsString>,
        /// Those for the foreign files.
        theirs: Vec<OsString>,
    },
}

/// Whether `path` is a file of another format than ELF, or an archive of objects of such a format.
pub fn is_foreign_file(path: &Path) -> bool {
    let Some(input) = path.is_file().then(|| Input::open(path).ok()).flatten() else {
        return false;
    };
    match FileKind::of(&input.data()) {
        Ok(FileKind::Archive) => is_foreign_archive(&input.data()),
        Ok(FileKind::Bitcode) => true,
        Ok(FileKind::Unknown) => matches!(input.wrapping(), Ok(None)),
        kind => kind.is_ok_and(is_foreign_object),
    }
}

fn is_foreign_object(kind: FileKind) -> bool {
    matches!(kind, FileKind::Pe | FileKind::MachO | FileKind::Wasm)
}

/// The first object tells. Bitcode and plain data are found in the archives of every system.
fn is_foreign_archive(archive: &Data) -> bool {
    let first_object = Archive::find_in_members(archive, |member| {
        FileKind::of(&member).ok().filter(|&kind| kind == FileKind::Elf || is_foreign_object(kind))
    });
    first_object.is_some_and(is_foreign_object)
}

/// What a command line says about files and formats.
#[derive(Default)]
struct Outline {
    /// Positions among the arguments.
    operands: Vec<usize>,
    names_foreign_format: bool,
    /// The input is to be taken as a memory image, whatever it holds.
    reads_image: bool,
    names_output: bool,
}

impl Invocation {
    /// Looks at the arguments after the program's name, and at the start of each input.
    pub fn foreign_part(self, arguments: &[OsString]) -> Foreign {
        let read = |path: &Path| {
            if path.is_file() { read_text(path.as_os_str().as_bytes()) } else { Ok(Vec::new()) }
        };
        let Ok(arguments) = response_file::expand(arguments, read) else { return Foreign::Nothing };
        let Some(outline) = Outline::of(self.tool, &arguments) else { return Foreign::Nothing };
        if outline.names_foreign_format {
            return Foreign::Everything;
        } else if outline.reads_image {
            return Foreign::Nothing;
        }

        let path = |position: &usize| Path::new(&arguments[*position]);
        let mut inputs = outline.operands;
        if self.tool == Tool::Objcopy {
            // The value of a flag that we do not know may come before it.
            inputs.truncate(inputs.iter().position(|it| path(it).exists()).map_or(0, |it| it + 1));
        }
        let (foreign, mut native): (Vec<_>, Vec<_>) =
            inputs.into_iter().partition(|position| is_foreign_file(path(position)));
        native.retain(|position| path(position).exists());
        let without = |positions: &[usize]| {
            let all = arguments.iter().enumerate();
            let kept = all.filter(|(position, _)| positions.binary_search(position).is_err());
            kept.map(|(_, argument)| argument.clone()).collect()
        };
        match (foreign.is_empty(), native.is_empty()) {
            (true, _) => Foreign::Nothing,
            (false, true) => Foreign::Everything,
            // One output for several inputs is a wrong call, and two calls would hide that.
            (false, false) if outline.names_output => Foreign::Nothing,
            (false, false) => Foreign::Part { ours: without(&foreign), theirs: without(&native) },
        }
    }
}

impl Outline {
    /// `None` if the call asks for no work, or is cut short.
    fn of(tool: Tool, arguments: &[OsString]) -> Option<Self> {
        let mut outline = Self::default();
        let mut parser = lexopt::Parser::from_args(arguments);
        parser.set_short_equals(false);
        while let Some(argument) = parser.next().ok()? {
            let (spelling, is_long) = match argument {
                Arg::Short(letter) => (format!("-{letter}"), false),
                Arg::Long(name) => (format!("--{name}"), true),
                Arg::Value(_) => {
                    let remaining = parser.try_raw_args()?.as_slice().len();
                    outline.operands.push(arguments.len() - remaining - 1);
                    continue;
                }
            };
            let flag = find(tool, &spelling).ok();
            let value = match flag.map(|flag| (flag.action, flag.takes)) {
                Some((Action::Help | Action::Version | Action::Formats, _)) => return None,
                Some((_, Takes::Value(_))) => parser.value().ok(),
                _ if is_long => parser.optional_value(),
                Some((_, Takes::Optional(_))) => parser.value().ok(),
                _ => None,
            };
            if let (Some(flag), Some(value)) = (flag, value) {
                outline.note(flag, &value);
            }
        }
        Some(outline)
    }

    fn note(&mut self, flag: &Flag, value: &OsStr) {
        match flag.names {
            [_, name @ ("--input-target" | "--output-target" | "--target")] => {
                match FileFormat::parse(value.as_bytes()) {
                    Ok(_) if *name == "--output-target" => {}
                    Ok(format) => self.reads_image = !format.is_elf(),
                    Err(_) => self.names_foreign_format = true,
                }
            }
            ["-o" | "-f", ..] => self.names_output = true,
            _ => {}
        }
    }
}
