//! Turns a case's command line into one that reads only the mirror and writes only to it.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Trust;
use super::mirror::Mirror;
use crate::command::{Argument, ArgumentKind, CommandLine, with_sysroot};
use crate::paths::bytes_of;

pub(super) struct Confined {
    /// Without any plugin, or the options of gcc's.
    pub(super) arguments: Vec<Argument>,
    pub(super) output: PathBuf,
    /// What was left out and might have mattered.
    pub(super) distrusted: Vec<String>,
    /// The words with which a trusted edit asks for a map, a trace or the like.
    pub(super) side_outputs: Vec<OsString>,
}

/// `recorded` is `line` without its edits, if it has any.
pub(super) fn confine(
    line: &CommandLine,
    recorded: Option<&CommandLine>,
    mirror: &mut Mirror,
    trust: Trust,
) -> Confined {
    let empty = mirror.empty_folder();
    let mirror = RefCell::new(mirror);
    let sysroot = line.sysroot();
    let spell = |path: &Path| mirror.borrow_mut().spell(&with_sysroot(path, sysroot));
    let is_added = |argument| recorded.is_some_and(|it| !it.arguments.contains(argument));
    let (mut arguments, mut distrusted, mut side_outputs) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_raw = false;
    for argument in &line.arguments {
        if argument.kind == ArgumentKind::Format {
            is_raw = argument.value == "binary";
        }
        let confined = match argument.kind {
            ArgumentKind::SideOutput | ArgumentKind::OptionalSideOutput if is_added(argument) => {
                if trust == Trust::Plugins {
                    side_outputs.extend(argument.words());
                } else if !only_prints(argument) {
                    distrusted.push(argument.text());
                    continue;
                }
                argument.clone()
            }
            ArgumentKind::Output
            | ArgumentKind::Sysroot
            | ArgumentKind::SideOutput
            | ArgumentKind::OptionalSideOutput
            | ArgumentKind::Flavor
            | ArgumentKind::EndOfOptions
            | ArgumentKind::Plugin => continue,
            ArgumentKind::PluginOption if argument.is_for_gcc_plugin() => continue,
            // With no such file, `-R` is an rpath. But a file of that name on the host would be read.
            ArgumentKind::SymbolsOrRpath if !mirror.borrow_mut().holds_file(argument.path()) => {
                Argument::new("-rpath", &argument.value)
            }
            ArgumentKind::Input if is_raw => {
                argument.with_value(mirror.borrow_mut().spell_raw(argument.path()))
            }
            kind if kind.is_read() => argument.with_paths(spell),
            _ if names_own_file(argument, &mut mirror.borrow_mut(), trust) => {
                argument.with_named_file(spell)
            }
            _ if trust == Trust::Plugins || is_harmless(argument) => argument.clone(),
            _ => {
                distrusted.push(argument.text());
                continue;
            }
        };
        // A linker that does not know the option must not take its value for another.
        let could_mislead = matches!(confined.bytes().first(), Some(b'-' | b'@'));
        arguments.push(if could_mislead { confined.into_one_word() } else { confined });
    }
    // Scripts have been rewritten and every folder is named, so a sysroot only has to keep GNU ld
    // from the host's default folders and rpaths.
    arguments.push(Argument::joined("--sysroot", empty));
    let output = mirror.into_inner().spell_output(line.output());
    arguments.push(Argument::new("-o", &output));
    Confined { arguments, output, distrusted, side_outputs }
}

fn only_prints(option: &Argument) -> bool {
    let text = option.text();
    matches!(text.trim_start_matches('-'), "print-gc-sections" | "print-icf-sections" | "stats")
}

/// Whether it names a file of the case, and would be harmless but for the way to that file.
fn names_own_file(argument: &Argument, mirror: &mut Mirror, trust: Trust) -> bool {
    let Some(file) = argument.named_file().filter(|file| mirror.holds_file(file)) else {
        return false;
    };
    let may_be_list = bytes_of(file).iter().any(|byte| b"=,:;".contains(byte));
    let without_path = argument.with_named_file(|_| "file".into());
    trust == Trust::Plugins || (!may_be_list && is_harmless(&without_path))
}

/// Options that are not in our table, and those for LLVM, may name a file for all we know. A
/// relative path that never goes up can only be in the mirror.
fn is_harmless(argument: &Argument) -> bool {
    let text = argument.value.to_string_lossy();
    let (name, value) = text.split_once('=').unwrap_or((&text, ""));
    let starts_path =
        |piece: &str| piece.starts_with('/') || (piece.starts_with('-') && piece.contains('/'));
    let stays_here = !name.contains('/')
        && !text.contains("..")
        && !value.split(['=', ',', ':', ';', ' ']).any(starts_path);
    match argument.kind {
        ArgumentKind::Program => false,
        ArgumentKind::PluginOption => {
            stays_here
                && !["load", "plugin", "@", "distributor"].iter().any(|word| text.contains(word))
        }
        ArgumentKind::Other | ArgumentKind::Incremental => stays_here && !text.contains("plugin"),
        ArgumentKind::Library => !text.contains('='),
        ArgumentKind::Emulation => !text.contains(['/', '=']),
        _ => true,
    }
}
