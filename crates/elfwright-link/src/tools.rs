//! Linkers and compiler drivers as programs: their names, and where they are installed.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::IoContext;
use crate::paths::{entries_in, name_of};
use crate::shim_marks::{SESSION_VARIABLE, is_shim};
use crate::{Error, Result};

pub(crate) const LINKER_NAMES: &[&str] =
    &["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "ld.wild", "gold", "mold", "wild"];
pub(crate) const GCC_NAMES: &[&str] = &["cc", "c++", "gcc", "g++", "gfortran"];
/// What gcc runs in order to link.
pub(crate) const COLLECT2: &str = "collect2";
pub(crate) const CLANG_NAMES: &[&str] = &["clang", "clang++"];

/// Takes `aarch64-linux-gnu-gcc-12` apart into its target prefix and `gcc`, if that is in `tools`.
pub(crate) fn split_tool_name<'a>(name: &'a str, tools: &[&str]) -> Option<(&'a str, &'a str)> {
    let is_version = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let name = match name.rsplit_once('-') {
        Some((unversioned, last)) if is_version(last) => unversioned,
        _ => name,
    };
    let (prefix, tool) = name.split_at(name.rfind('-').map_or(0, |dash| dash + 1));
    // A target has at least two parts, which keeps out the likes of `wasm-ld`.
    let is_target = prefix.is_empty() || (prefix.matches('-').count() > 1 && !prefix.contains('/'));
    (is_target && tools.contains(&tool)).then_some((prefix, tool))
}

/// The folders in a variable such as `PATH`, which has the default that `execvp` gives it.
pub(crate) fn folders_in(variable: &str) -> Vec<PathBuf> {
    let default = || (variable == "PATH").then(|| "/bin:/usr/bin".into());
    env::var_os(variable)
        .or_else(default)
        .map(|list| env::split_paths(&list).collect())
        .unwrap_or_default()
}

/// The value of such a variable with `folder` put in front.
pub(crate) fn with_first(folder: &Path, variable: &str) -> Result<OsString> {
    let list = env::join_paths([folder.to_owned()].into_iter().chain(folders_in(variable)));
    list.map_err(|_| Error::Unsupported(format!("{} has a colon in it", folder.display())))
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// What a tool prints in answer to a question; nothing if it fails.
pub(crate) fn answer(command: &mut Command) -> Result<String> {
    command.env("LC_ALL", "C").env_remove(SESSION_VARIABLE).stdin(Stdio::null());
    let output = command.output().cannot("run", command.get_program().as_ref())?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(if output.status.success() { text.trim().to_owned() } else { String::new() })
}

/// The first `name` in `folders` that is not one of our shims.
pub(crate) fn find_program(name: impl AsRef<Path>, folders: &[PathBuf]) -> Option<PathBuf> {
    let mut paths = folders.iter().map(|folder| folder.join(&name));
    std::path::absolute(paths.find(|path| is_program(path) && !is_shim(path))?).ok()
}

/// The names of the programs on `PATH` that `fits` accepts.
pub(crate) fn installed(fits: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let folders: BTreeSet<_> =
        folders_in("PATH").iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    let entries = folders.iter().flat_map(|folder| entries_in(folder));
    let fitting = entries.filter(|entry| entry.file_name().to_str().is_some_and(&fits));
    let programs =
        fitting.map(|entry| entry.path()).filter(|path| is_program(path) && !is_shim(path));
    programs.map(|path| name_of(&path).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_linkers_are_taken_for_linkers() {
        let split = |name| split_tool_name(name, LINKER_NAMES);
        assert_eq!(split("ld.lld-22"), Some(("", "ld.lld")));
        assert_eq!(split("arm-none-eabi-ld"), Some(("arm-none-eabi-", "ld")));
        for name in ["ldd", "wasm-ld", "rm", "../a-b-ld", "ld64.lld", "", "-"] {
            assert_eq!(split(name), None, "{name}");
        }
    }
}
