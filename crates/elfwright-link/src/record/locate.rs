//! Which program a call would have reached if the shim had not been there.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::running::Running;
use crate::paths::{bytes_of, folder_of, name_of, path_of};
use crate::shim_marks::{FOR_COMPILERS, HIDDEN, WRAPPED, holds_shims, shim_behind};
use crate::tools::{GCC_NAMES, answer, find_program, folders_in, is_program, split_tool_name};

/// The flags of clang that change where it looks for a linker.
const SEARCH_FLAGS: &[&str] =
    &["-B", "--prefix", "--target", "--gcc-", "--sysroot", "--config", "-m", "@"];

pub(super) fn real_program(called_as: &Path, session: Option<&Running>) -> Option<PathBuf> {
    let name = name_of(called_as);
    let path = folders_in("PATH");
    let is_called_by_path = bytes_of(called_as).contains(&b'/');
    let shim = match is_called_by_path {
        true => Some(called_as.to_owned()),
        false => path.iter().map(|folder| folder.join(name)).find(|path| is_program(path)),
    };
    let shim = shim.as_deref().and_then(shim_behind);
    let (name, folder) = (shim.as_deref().map_or(name, name_of), shim.as_deref().map(folder_of));
    if let Some(wrapped) = folder.and_then(|folder| fs::read_link(folder.join(WRAPPED)).ok()) {
        return Some(wrapped);
    }
    if folder.is_none_or(|folder| name_of(folder) != FOR_COMPILERS) {
        // A build that has cached a shim's path means the program that it would have cached.
        let hidden = folder
            .filter(|_| is_called_by_path)
            .and_then(|folder| fs::read_link(folder.join(HIDDEN).join(name)).ok());
        return hidden.filter(|program| is_program(program)).or_else(|| find_program(name, &path));
    }
    as_clang_would(name, session).or_else(|| as_gcc_would(name, &path))
}

/// gcc exports its whole search path. It then tries `PATH`, a cross compiler only with its prefix.
fn as_gcc_would(name: &str, path: &[PathBuf]) -> Option<PathBuf> {
    let driver = PathBuf::from(env::var_os("COLLECT_GCC").unwrap_or_default());
    let target = split_tool_name(name_of(&driver), GCC_NAMES).map_or("", |(target, _)| target);
    let is_cross = !target.starts_with(env::consts::ARCH);
    let prefix = if is_cross { target } else { "" };
    find_program(name, &folders_in("COMPILER_PATH"))
        .or_else(|| find_program(format!("{prefix}{name}"), path))
        .or_else(|| find_program(name, path).filter(|_| may_drop_prefix(&driver, name)))
}

/// lld and mold serve every target, which gcc up to 13 does not know.
fn may_drop_prefix(gcc: &Path, linker: &str) -> bool {
    let major = || {
        let version = answer(Command::new(gcc).arg("-dumpversion")).ok()?;
        version.split('.').next()?.parse::<u32>().ok()
    };
    matches!(linker, "ld.lld" | "ld.mold") && major().is_none_or(|major| major > 13)
}

/// clang exports nothing, and looks in its own folder and those of a cross gcc. So it is asked.
fn as_clang_would(name: &str, session: Option<&Running>) -> Option<PathBuf> {
    let parent = Path::new("/proc").join(parent_id().to_string());
    let clang = fs::read_link(parent.join("exe")).ok()?;
    if !["clang", "flang", "llvm"].iter().any(|driver| name_of(&clang).starts_with(driver)) {
        return None;
    }
    let line = fs::read(parent.join("cmdline")).ok()?;
    let words: Vec<_> = line.strip_suffix(b"\0")?.split(|&byte| byte == 0).map(path_of).collect();
    let (called_as, arguments) = words.split_first()?;
    let is_ours = |word: &Path| {
        bytes_of(word).strip_prefix(b"-B").is_some_and(|folder| holds_shims(path_of(folder)))
    };
    let ask = || {
        let mut command = Command::new(&clang);
        command.arg0(called_as).args(arguments.iter().filter(|word| !is_ours(word)));
        answer(without_shims(
            command.arg(format!("-print-prog-name={name}")),
            &["PATH", "COMPILER_PATH"],
        ))
    };
    let is_search_flag =
        |word: &Path| SEARCH_FLAGS.iter().any(|flag| bytes_of(word).starts_with(flag.as_bytes()));
    let takes_next =
        |word: &Path| ["-B", "-target", "--sysroot", "--config"].map(Path::new).contains(&word);
    let flags: Vec<_> = words
        .windows(2)
        .filter(|pair| takes_next(pair[0]) || is_search_flag(pair[1]))
        .map(|pair| pair[1])
        .collect();
    // Relative folders and response files mean something else in another directory.
    let directory = env::current_dir().ok().filter(|_| !flags.is_empty());
    let question = (
        &clang,
        called_as,
        flags,
        name,
        directory,
        folders_in("PATH"),
        folders_in("COMPILER_PATH"),
    );
    let found = session.map_or_else(ask, |session| session.remembered(question, ask)).ok()?;
    Some(PathBuf::from(found)).filter(|path| bytes_of(path).contains(&b'/'))
}

/// Takes the shims out of each of `variables` for `command`.
pub(super) fn without_shims<'a>(command: &'a mut Command, variables: &[&str]) -> &'a mut Command {
    for variable in variables.iter().filter(|variable| env::var_os(variable).is_some()) {
        let folders = folders_in(variable).into_iter().filter(|folder| !holds_shims(folder));
        match folders.map(OsString::from).collect::<Vec<_>>() {
            folders if folders.is_empty() => command.env_remove(variable),
            folders => command.env(variable, folders.join(OsStr::new(":"))),
        };
    }
    command
}
