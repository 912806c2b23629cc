//! Replaces the names that compilers draw at random with numbered ones, so that two captures of one
//! link are the same.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use super::go;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::paths::{bytes_of, folder_of, name_of, path_of};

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
        let mut names = HashMap::new();
        let paths =
            line.arguments.iter().filter(|argument| may_be_drawn(argument)).map(|argument| {
                // As in `-plugin-opt=-fresolution=/tmp/ccAbCdEf.res`.
                let path = argument
                    .bytes()
                    .rsplit(|&byte| byte == b'=')
                    .next()
                    .filter(|_| argument.kind == ArgumentKind::PluginOption);
                directory.join(path.map_or(argument.path(), path_of))
            });
        for path in [directory.to_owned()].into_iter().chain(paths) {
            for part in path.ancestors().collect::<Vec<_>>().into_iter().rev() {
                let (name, number) = (name_of(part), names.len());
                let is_in_temp = temp_folders.iter().any(|folder| folder == folder_of(part));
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

    pub(super) fn path(&self, path: &Path) -> PathBuf {
        let parts = bytes_of(path).split(|&byte| byte == b'/');
        let parts: Vec<_> =
            parts.map(|part| self.0.get(part).map_or(part, String::as_bytes)).collect();
        path_of(&parts.join(&b'/')).to_owned()
    }

    pub(super) fn argument(&self, argument: &Argument) -> Argument {
        if may_be_drawn(argument) {
            argument.with_paths(|path| self.path(path))
        } else {
            argument.clone()
        }
    }
}

fn may_be_drawn(argument: &Argument) -> bool {
    argument.kind.is_read()
        || matches!(
            argument.kind,
            ArgumentKind::Output
                | ArgumentKind::SideOutput
                | ArgumentKind::PluginOption
                | ArgumentKind::Sysroot
        )
}

fn folder_name(folder: &Path, number: usize) -> Option<String> {
    let name = name_of(folder);
    // The name alone would fit a folder of the user's, such as `rustcstable`.
    let is_rustcs = name.strip_prefix("rustc").is_some_and(|rest| is_drawn(rest, 6))
        && folder.join("symbols.o").exists();
    go::temp_folder(name)
        .or(is_rustcs.then_some("rustc"))
        .map(|start| format!("{start}{number:06}"))
}

fn file_name(name: &str, number: usize, is_in_temp: bool) -> Option<String> {
    // An incremental rustc: `app.CODEGEN_UNIT.0a1b2c3.rcgu.o`.
    if let Some((stem, drawn)) = name.strip_suffix(".rcgu.o").and_then(|stem| stem.rsplit_once('.'))
    {
        return is_drawn(drawn, 7).then(|| format!("{stem}.{number:07}.rcgu.o"));
    }
    let (stem, extension) = name.rsplit_once('.').filter(|_| is_in_temp)?;
    // gcc: `ccAbCdEf.o`. clang: `main-0a1b2c.o`.
    let gcc = stem.strip_prefix("cc").filter(|drawn| is_drawn(drawn, 6));
    let is_hex =
        |drawn: &&str| drawn.len() == 6 && drawn.bytes().all(|byte| byte.is_ascii_hexdigit());
    let clang = stem.rsplit_once('-').map(|(_, drawn)| drawn).filter(is_hex);
    gcc.or(clang)
        .map(|drawn| format!("{}{number:06}.{extension}", &stem[..stem.len() - drawn.len()]))
}

/// Whether `text` is `count` letters and digits, as `mkstemp` draws them.
fn is_drawn(text: &str, count: usize) -> bool {
    text.len() == count && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
