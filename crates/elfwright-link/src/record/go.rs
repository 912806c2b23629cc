//! Go links every program as `a.out` in a temp folder, and then moves it.

use std::ffi::OsStr;
use std::path::Path;

use elfwright_elf::Elf;
use memchr::memmem;

use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::paths::{folder_of, name_of};

/// The package of a program that is built from a list of files.
const NO_PACKAGE: &str = "command-line-arguments";

/// What `go build` calls the program that `line` links, if it is one of Go's.
pub(super) fn program_name(line: &CommandLine, directory: &Path) -> Option<String> {
    let mut inputs = line.all(ArgumentKind::Input).map(Argument::path);
    let object = inputs.find(|path| path.ends_with("go.o") && is_temporary(path))?;
    let package = main_package(object).filter(|_| is_temporary(line.output()))?;
    let name = match package.rsplit('/').collect::<Vec<_>>()[..] {
        [NO_PACKAGE] => name_of(directory),
        [version, name, ..] if version.strip_prefix('v').is_some_and(is_number) => name,
        [name, ..] => name,
        [] => return None,
    };
    Some(name.to_owned())
}

/// It is the first line of what `go version -m` prints.
fn main_package(object: &Path) -> Option<String> {
    const KEY: &[u8] = b"path\t";
    let elf = Elf::open(object).ok()?;
    let info = elf.section_by_name(".go.buildinfo")?.1.read().ok()?;
    let rest = &info[memmem::find(&info, KEY)? + KEY.len()..];
    String::from_utf8(rest[..memchr::memchr(b'\n', rest)?].to_vec()).ok()
}

/// Whether `path` is in a folder that Go made, and so says nothing about where it ends up.
pub(crate) fn is_temporary(path: &Path) -> bool {
    folder_of(path).iter().filter_map(OsStr::to_str).any(|name| temp_folder(name).is_some())
}

/// The fixed start of `name`, if it is one of Go's temp folders.
pub(super) fn temp_folder(name: &str) -> Option<&'static str> {
    ["go-link-", "go-build"]
        .into_iter()
        .find(|start| name.strip_prefix(start).is_some_and(is_number))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
