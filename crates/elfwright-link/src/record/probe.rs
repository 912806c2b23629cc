//! Tells the links that a build system makes to test the toolchain from those that it wants.

use std::ffi::OsStr;
use std::path::Path;

use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::inputs::NULL_DEVICE;
use crate::paths::{folder_of, name_of};

const AUTOCONF_SOURCES: [&str; 6] = ["c", "cc", "cpp", "m", "f", "f90"];
/// How the names start of the files that a compiler driver adds to every link.
const STARTUP_FILES: &[&str] = &["crt", "Scrt", "rcrt", "libgcc", "clang_rt.", "libclang_rt."];
/// And the libraries that it adds.
const RUN_TIME_LIBRARIES: &[&str] = &[
    "c", "c++", "c++abi", "dl", "gcc", "gcc_eh", "gcc_s", "gfortran", "m", "objc", "pthread",
    "quadmath", "rt", "stdc++", "unwind",
];

pub(super) fn is_probe(directory: &Path, line: &CommandLine) -> bool {
    let output = directory.join(line.output());
    let name = name_of(&output);
    let has_conftest =
        || AUTOCONF_SOURCES.iter().any(|end| directory.join(format!("conftest.{end}")).exists());
    let autoconf = (name == "a.out" || name.contains("conftest")) && has_conftest();
    let libtool =
        line.all(ArgumentKind::Input).any(|input| name_of(input.path()).starts_with("conftest."));
    let tries_option = name == "a.out" && has_no_program(line);
    autoconf || libtool || tries_option || is_probe_at(&output)
}

/// By its output alone.
pub(super) fn is_probe_at(output: &Path) -> bool {
    let name = name_of(output);
    let stem = name.split('.').next().unwrap_or_default();
    let passes =
        |is_it: fn(&str) -> bool| folder_of(output).iter().filter_map(OsStr::to_str).any(is_it);

    let autoconf = stem == "conftest";
    let cmake = passes(|folder| {
        matches!(folder, "CMakeTmp" | "CMakeScratch") || folder.starts_with("CompilerId")
    }) || name.starts_with("CMakeDetermineCompilerABI");
    let meson = passes(|folder| folder == "meson-private");
    let kbuild = name == "tmp" && passes(|folder| folder.starts_with(".tmp_"));
    let go = name == "_cgo_.o"
        || (name == "a.out" && name_of(folder_of(output)).starts_with("go-link-"));
    let cc_crate = name == "flag_check";
    // SCons, Waf, and the scripts of QEMU, FFmpeg and zlib.
    let by_script =
        passes(|folder| {
            matches!(folder, ".sconf_temp" | "config-temp")
                || folder.starts_with(".conf_check_")
                || folder.starts_with("ffconf.")
        }) || stem.strip_prefix("ztest").is_some_and(|process| process.parse::<u32>().is_ok());
    let known = [autoconf, cmake, meson, kbuild, go, cc_crate, by_script];
    output == Path::new(NULL_DEVICE) || known.contains(&true)
}

/// As in `cc -Wl,-v` or `cc -Wl,--as-needed`, which Meson runs only to read what the linker says.
fn has_no_program(line: &CommandLine) -> bool {
    let is_startup_file = |input: &Argument| {
        let name = name_of(input.path());
        input.path().is_absolute() && STARTUP_FILES.iter().any(|start| name.starts_with(start))
    };
    let is_run_time = |library: &Argument| RUN_TIME_LIBRARIES.iter().any(|it| library.value == *it);
    line.last(ArgumentKind::Input).is_some()
        && line.all(ArgumentKind::Input).all(is_startup_file)
        && line.all(ArgumentKind::Library).all(is_run_time)
}
