//! The few environment variables that change a link. No other is stored, or taken from a case.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::process::Command;

use super::manifest::{Manifest, Text};
use crate::command::response;
use crate::paths::bytes_of;
use crate::shim_marks::SESSION_VARIABLE;

const FOR_LINKER: [&str; 4] = ["GNUTARGET", "LDEMULATION", "LD_RUN_PATH", "SOURCE_DATE_EPOCH"];
/// With LTO, gcc's plugin runs this compiler with these flags.
pub(crate) const GCC: &str = "COLLECT_GCC";
pub(crate) const GCC_FLAGS: &str = "COLLECT_GCC_OPTIONS";
/// A replay takes none of these from the user.
pub(crate) const CHANGE_A_LINK: [&str; 6] = {
    let [target, emulation, run_path, date] = FOR_LINKER;
    [target, emulation, run_path, date, GCC, GCC_FLAGS]
};

pub(crate) fn to_store(has_gcc_lto: bool) -> BTreeMap<String, Text> {
    let mut stored = BTreeMap::new();
    let mut store = |name: &str, value: Option<OsString>| {
        stored.extend(value.map(|value| (name.to_owned(), Text::new(value))));
    };
    for name in FOR_LINKER {
        store(name, env::var_os(name));
    }
    if has_gcc_lto {
        store(GCC, env::var_os(GCC));
        let flags = env::var_os(GCC_FLAGS);
        store(GCC_FLAGS, flags.map(|flags| quoted(code_flags(bytes_of(&flags))).into()));
    }
    stored
}

/// Takes out those of the user's variables that would change the link, or record it.
pub(crate) fn clear(command: &mut Command) {
    for name in CHANGE_A_LINK.into_iter().chain([SESSION_VARIABLE]) {
        command.env_remove(name);
    }
}

pub(crate) fn for_linker(manifest: &Manifest) -> impl Iterator<Item = (&'static str, OsString)> {
    FOR_LINKER
        .into_iter()
        .filter_map(|name| Some((name, manifest.environment.get(name)?.as_os_str().into())))
}

/// Those of gcc's flags that shape the code. The rest can hold secrets (`-D`), name files to write,
/// or run programs (`-B`, `-wrapper`, `-specs`, `-fplugin`).
pub(crate) fn code_flags(flags: &[u8]) -> Vec<String> {
    const KEPT: &[&str] =
        &["-O", "-f", "-g", "-m", "--param=", "-no-pie", "-pie", "-pthread", "-shared", "-static"];
    const LEFT_OUT: &[&str] = &[
        "-fplugin",
        "-fdump",
        "-foffload",
        "-fcompare-debug",
        "-fuse-ld",
        "-fmodule",
        "-fopt-info",
    ];
    let starts_with_any =
        |flag: &str, starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));
    let is_kept = |flag: &String| {
        let names_no_file = !flag.contains('/')
            || flag.split('=').next().is_some_and(|name| name.ends_with("-prefix-map"));
        (flag == "-r" || starts_with_any(flag, KEPT))
            && !starts_with_any(flag, LEFT_OUT)
            && names_no_file
    };
    response::split(flags)
        .into_iter()
        .filter_map(|flag| flag.into_string().ok())
        .filter(is_kept)
        .collect()
}

pub(crate) fn quoted(flags: Vec<String>) -> String {
    flags
        .iter()
        .map(|flag| format!("'{}'", flag.replace('\'', r"'\''")))
        .collect::<Vec<_>>()
        .join(" ")
}
