//! Linkers and compiler drivers: their names, what they are, and where they are installed.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::error::IoContext;
use crate::paths::{bytes_of, folders_in, is_program, name_of};
use crate::record::{SESSION_VARIABLE, is_shim};
use crate::{Error, Result};

pub(crate) const LINKER_NAMES: &[&str] =
    &["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "ld.wild", "gold", "mold", "wild"];
pub(crate) const GCC_NAMES: &[&str] = &["cc", "c++", "gcc", "g++", "gfortran"];
pub(crate) const CLANG_NAMES: &[&str] = &["clang", "clang++"];

/// Takes `aarch64-linux-gnu-gcc-12` apart into its target prefix and `gcc`, if that is in `tools`.
pub(crate) fn split_tool_name<'a>(name: &'a str, tools: &[&str]) -> Option<(&'a str, &'a str)> {
    let is_version = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let name = name.rsplit_once('-').filter(|(_, last)| is_version(last)).map_or(name, |at| at.0);
    let (prefix, tool) = name.split_at(name.rfind('-').map_or(0, |dash| dash + 1));
    let is_target = prefix.is_empty() || (prefix.matches('-').count() > 1 && !prefix.contains('/'));
    (is_target && tools.contains(&tool)).then_some((prefix, tool))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gnu,
    Gold,
    Lld,
    Mold,
    Wild,
    Unknown,
}

/// Which linker made a link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The name of the program, with no folder.
    pub name: String,
    /// The first line of its `--version`.
    pub version: String,
}

impl Identity {
    pub(crate) fn family(&self) -> Family {
        // The newer ones go on to say that they are compatible with GNU ld.
        let marks = [
            ("LLD", Family::Lld),
            ("mold", Family::Mold),
            ("Wild", Family::Wild),
            ("GNU gold", Family::Gold),
            ("GNU ld", Family::Gnu),
        ];
        let found = marks.into_iter().find(|(mark, _)| self.version.contains(mark));
        found.map_or(Family::Unknown, |(_, family)| family)
    }

    /// Whether both are the same release of one linker.
    pub fn is_same_version(&self, other: &Self) -> bool {
        // lld's `version.txt` leaves out the remark that its `--version` ends with.
        let [ours, theirs] = [self, other].map(|of| of.version.split(" (compatible").next());
        ours == theirs
    }
}

/// A linker on this machine, with any flags to add to each link.
#[derive(Clone, Debug)]
pub struct Linker {
    path: PathBuf,
    called_as: OsString,
    pub(crate) flags: Vec<OsString>,
    identity: Identity,
}

impl Linker {
    /// Finds `program`, a path or a name on `PATH`, and asks it what it is.
    pub fn new(program: &Path, flags: Vec<OsString>) -> Result<Self> {
        let path = match bytes_of(program).contains(&b'/') {
            true => std::path::absolute(program).cannot("find", program)?,
            false => find_program(program, &folders_in("PATH"))
                .ok_or_else(|| Error::Tool(format!("{} is not on PATH", program.display())))?,
        };
        let real = path.canonicalize().cannot("find", &path)?;
        // Only the file's own name tells a cross linker from the `ld` that links to it.
        let is_telling = split_tool_name(name_of(&real), LINKER_NAMES).is_some();
        let name = name_of(if is_telling { &real } else { &path }).to_owned();
        let identity = Identity { name, version: String::new() };
        let mut linker = Self { called_as: path.clone().into(), path, flags, identity };
        let mut version = linker.ask(["--version"])?;
        // lld picks ELF by its name, which a copy such as `lld.1` has lost.
        if version.is_empty() {
            linker.called_as = "ld.lld".into();
            version = linker.ask(["--version"])?;
        }
        linker.identity.version = version.lines().next().unwrap_or_default().trim().to_owned();
        Ok(linker)
    }

    /// The installed linker that is most like `wanted`. Only well-known names are ever run.
    pub(crate) fn like(wanted: &Identity) -> Result<Self> {
        let family = wanted.family();
        let tools: &[&str] = match family {
            Family::Gnu => &["ld.bfd", "ld"],
            Family::Gold => &["ld.gold"],
            Family::Lld => &["ld.lld"],
            Family::Mold => &["mold", "ld.mold"],
            Family::Wild => &["wild", "ld.wild"],
            Family::Unknown => &[],
        };
        let is_for_one_target = matches!(family, Family::Gnu | Family::Gold);
        let target = split_tool_name(&wanted.name, LINKER_NAMES).map_or("", |(target, _)| target);
        let is_host = target.starts_with(std::env::consts::ARCH) || !is_for_one_target;
        let fits = |name: &str| {
            split_tool_name(name, tools)
                .is_some_and(|(prefix, _)| prefix == target || (prefix.is_empty() && is_host))
        };
        let candidates = installed(fits).into_iter().map(PathBuf::from);
        let bundled = std::iter::once_with(|| (family == Family::Lld).then(rust_lld)?).flatten();
        let mut closest = None;
        for linker in candidates.chain(bundled).filter_map(|name| Self::new(&name, vec![]).ok()) {
            if linker.identity.is_same_version(wanted) {
                return Ok(linker);
            }
            if linker.identity.family() == family {
                closest.get_or_insert(linker);
            }
        }
        closest.ok_or_else(|| {
            let Identity { name, version } = wanted;
            Error::Tool(format!("{name} ({version}) is not on PATH; name a linker with --linker"))
        })
    }

    /// What it is.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(&self.called_as);
        command
    }

    fn ask<const N: usize>(&self, arguments: [&str; N]) -> Result<String> {
        answer(self.command().args(arguments))
    }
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
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let fitting = entries.filter(|entry| entry.file_name().to_str().is_some_and(&fits));
    let programs =
        fitting.map(|entry| entry.path()).filter(|path| is_program(path) && !is_shim(path));
    programs.map(|path| name_of(&path).to_owned()).collect()
}

/// The lld that rustc links with by default.
fn rust_lld() -> Option<PathBuf> {
    let libraries = answer(Command::new("rustc").args(["--print", "target-libdir"])).ok()?;
    Some(Path::new(OsStr::new(&libraries)).parent()?.join("bin/gcc-ld/ld.lld"))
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
