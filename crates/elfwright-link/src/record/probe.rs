//! Tells the links that a build system makes to test the toolchain from those that it wants.

use std::ffi::OsStr;
use std::path::Path;

use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::inputs::NULL_DEVICE;
use crate::paths::{folder_of, name_of};

const AUTOCONF_SOURCES: [&str; 6] = ["c", "cc", "cpp", "m", "f", "f90"];

pub(super) fn is_probe(directory: &Path, line: &CommandLine) -> bool {
    let output = directory.join(line.output());
    let name = name_of(&output);
    let passes =
        |is_it: fn(&str) -> bool| folder_of(&output).iter().filter_map(OsStr::to_str).any(is_it);
    let inputs = || line.all(ArgumentKind::Input).map(|input| name_of(input.path()));

    let has_conftest =
        || AUTOCONF_SOURCES.iter().any(|end| directory.join(format!("conftest.{end}")).exists());
    let autoconf = name.starts_with("conftest") || (name == "a.out" && has_conftest());
    let libtool = inputs().any(|input| input.starts_with("conftest."));
    let cmake = passes(|folder| {
        matches!(folder, "CMakeTmp" | "CMakeScratch") || folder.starts_with("CompilerId")
    });
    let meson = passes(|folder| folder == "meson-private");
    // `cc -Wl,-v`, as Meson runs it: the linker says what it is, and fails for lack of a program.
    let is_verbose = |option: &Argument| matches!(option.bytes(), b"-v" | b"-V" | b"--verbose");
    let asks_version = name == "a.out"
        && line.all(ArgumentKind::Other).any(is_verbose)
        && inputs().all(is_from_compiler);
    let kbuild = name == "tmp" && passes(|folder| folder.starts_with(".tmp_"));
    let go = name == "_cgo_.o"
        || (name == "a.out" && name_of(folder_of(&output)).starts_with("go-link-"));
    let cc_crate = name == "flag_check";
    output == Path::new(NULL_DEVICE)
        || [autoconf, libtool, cmake, meson, asks_version, kbuild, go, cc_crate].contains(&true)
}

/// Whether a compiler driver adds a file by this name to every link.
fn is_from_compiler(name: &str) -> bool {
    ["crt", "Scrt", "rcrt", "libgcc", "clang_rt.", "libclang_rt."]
        .iter()
        .any(|start| name.starts_with(start))
}
