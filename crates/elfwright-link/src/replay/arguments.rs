//! Turns a case's command line into one that reads only the mirror and writes only to it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use super::Trust;
use super::mirror::Mirror;
use crate::command::{Argument, ArgumentKind, CommandLine, with_sysroot};
use crate::paths::path_of;

const PROFILE: &[u8] = b"sample-profile=";

pub(super) struct Confined {
    /// Without any plugin, or the options of gcc's.
    pub(super) arguments: Vec<Argument>,
    pub(super) output: PathBuf,
    /// What was left out and might have mattered.
    pub(super) distrusted: Vec<String>,
}

pub(super) fn confine(line: &CommandLine, mirror: &mut Mirror, trust: Trust) -> Confined {
    let empty = mirror.empty_folder();
    let mirror = RefCell::new(mirror);
    let spell = |path: &Path| mirror.borrow_mut().spell(&with_sysroot(path, line.sysroot()));
    let (mut arguments, mut distrusted) = (Vec::new(), Vec::new());
    let mut is_raw = false;
    for argument in &line.arguments {
        if argument.kind == ArgumentKind::Format {
            is_raw = argument.value == "binary";
        }
        let confined = match argument.kind {
            ArgumentKind::Output
            | ArgumentKind::Sysroot
            | ArgumentKind::SideOutput
            | ArgumentKind::OptionalSideOutput
            | ArgumentKind::Flavor
            | ArgumentKind::EndOfOptions
            | ArgumentKind::Plugin => continue,
            ArgumentKind::PluginOption if is_for_gcc_plugin(argument) => continue,
            // With no such file, `-R` is an rpath. But a file of that name on the host would be read.
            ArgumentKind::SymbolsOrRpath if !mirror.borrow_mut().holds_file(argument.path()) => {
                Argument::new("-rpath", &argument.value)
            }
            ArgumentKind::Input if is_raw => {
                argument.with_value(mirror.borrow_mut().spell_raw(argument.path()))
            }
            kind if kind.is_read() => argument.with_paths(spell),
            ArgumentKind::PluginOption if argument.bytes().starts_with(PROFILE) => {
                let mut option = path_of(PROFILE).as_os_str().to_owned();
                option.push(spell(path_of(&argument.bytes()[PROFILE.len()..])));
                argument.with_value(option)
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
    Confined { arguments, output, distrusted }
}

pub(super) fn is_for_gcc_plugin(option: &Argument) -> bool {
    let starts = |start: &[u8]| option.bytes().starts_with(start);
    option.bytes().ends_with(b"lto-wrapper")
        || starts(b"-fresolution=")
        || starts(b"-pass-through=")
        || starts(b"-linker-output")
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
