//! Replaces the names that compilers draw at random with numbered ones, so that two captures of one
//! link are the same.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::go;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::paths::{bytes_of, folder_of, joined, name_of, path_of};

/// The old and the new spelling of each random component of a path.
pub(super) struct TempNames(HashMap<Vec<u8>, String>);

impl TempNames {
    /// A name that `is_in_output` stays, since the output would change with it.
    pub(super) fn of(
        line: &CommandLine,
        directory: &Path,
        is_in_output: impl Fn(&str) -> bool,
    ) -> Self {
        let named =
            ["TMPDIR", "TMP", "TEMP"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let temp_folders: Vec<_> = named
            .chain(["/tmp".into(), "/var/tmp".into()])
            .map(|folder| directory.join(folder))
            .collect();
        let (mut names, mut seen) = (HashMap::default(), HashSet::<OsString>::default());
        let arguments = line.arguments.iter().filter(|argument| may_have_random_name(argument));
        let paths = arguments.map(|argument| joined(directory, path_in(argument)));
        for path in [directory.to_owned()].into_iter().chain(paths) {
            // Few folders are new, and nothing above one that has been seen is.
            let is_new = |folder: &&Path| {
                !seen.contains(folder.as_os_str()) && seen.insert(folder.as_os_str().to_owned())
            };
            let new_folders: Vec<_> = path.ancestors().skip(1).take_while(is_new).collect();
            // Outermost first, so that numbers are given in the order in which names are read.
            for part in new_folders.into_iter().rev().chain([&*path]) {
                let (name, number) = (name_of(part), names.len());
                let is_in_temp = || temp_folders.iter().any(|folder| folder == folder_of(part));
                let new = folder_name(part, number).or_else(|| {
                    file_name(name, number, is_in_temp)
                        .filter(|_| !names.contains_key(name.as_bytes()) && !is_in_output(name))
                });
                if let Some(new) = new {
                    names.entry(name.into()).or_insert(new);
                }
            }
        }
        Self(names)
    }

    pub(super) fn changes_any(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn path(&self, path: &Path) -> PathBuf {
        if !self.changes_any() {
            return path.to_owned();
        }
        let parts = bytes_of(path).split(|&byte| byte == b'/');
        let parts: Vec<_> =
            parts.map(|part| self.0.get(part).map_or(part, String::as_bytes)).collect();
        path_of(&parts.join(&b'/')).to_owned()
    }

    pub(super) fn words(&self, argument: &Argument) -> Vec<OsString> {
        if self.changes_any() && may_have_random_name(argument) {
            argument.with_paths(|path| self.path(path)).words()
        } else {
            argument.words()
        }
    }
}

fn path_in(argument: &Argument) -> &Path {
    // As in `-plugin-opt=-fresolution=/tmp/ccAbCdEf.res`.
    match memchr::memrchr(b'=', argument.bytes()) {
        Some(equals) if argument.kind == ArgumentKind::PluginOption => {
            path_of(&argument.bytes()[equals + 1..])
        }
        _ => argument.path(),
    }
}

fn may_have_random_name(argument: &Argument) -> bool {
    argument.kind.is_read()
        || matches!(
            argument.kind,
            ArgumentKind::Output
                | ArgumentKind::SideOutput
                | ArgumentKind::PluginOption
                | ArgumentKind::Sysroot
        )
}

/// The numbered name for a temp folder of rustc or Go.
fn folder_name(folder: &Path, number: usize) -> Option<String> {
    let name = name_of(folder);
    // The name alone would fit a folder of the user's, such as `rustcstable`.
    let is_rustcs = name.strip_prefix("rustc").is_some_and(|rest| is_random(rest, 6))
        && folder.join("symbols.o").exists();
    go::temp_folder(name)
        .or(is_rustcs.then_some("rustc"))
        .map(|start| format!("{start}{number:06}"))
}

/// The numbered name for a temp file of rustc, gcc or clang.
fn file_name(name: &str, number: usize, is_in_temp: impl FnOnce() -> bool) -> Option<String> {
    // An incremental rustc: `app.CODEGEN_UNIT.0a1b2c3.rcgu.o`.
    if let Some((stem, random)) =
        name.strip_suffix(".rcgu.o").and_then(|stem| stem.rsplit_once('.'))
    {
        return is_random(random, 7).then(|| format!("{stem}.{number:07}.rcgu.o"));
    }
    let (stem, extension) = name.rsplit_once('.')?;
    // gcc: `ccAbCdEf.o`. clang: `main-0a1b2c.o`.
    let gcc = stem.strip_prefix("cc").filter(|random| is_random(random, 6));
    let is_hex =
        |random: &&str| random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_hexdigit());
    let clang = stem.rsplit_once('-').map(|(_, random)| random).filter(is_hex);
    gcc.or(clang)
        .filter(|_| is_in_temp())
        .map(|random| format!("{}{number:06}.{extension}", &stem[..stem.len() - random.len()]))
}

/// Whether `text` is `count` letters and digits, as `mkstemp` draws them.
fn is_random(text: &str, count: usize) -> bool {
    text.len() == count && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
