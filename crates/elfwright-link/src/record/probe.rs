//! Tells the links that a build system makes to test the toolchain from those that it wants.

use std::ffi::OsStr;
use std::path::Path;

use crate::inputs::NULL_DEVICE;
use crate::paths::{folder_of, name_of};

pub(super) fn is_probe(directory: &Path, output: &Path) -> bool {
    let output = directory.join(output);
    let name = name_of(&output);
    let passes =
        |is_it: fn(&str) -> bool| folder_of(&output).iter().filter_map(OsStr::to_str).any(is_it);

    let autoconf =
        name.starts_with("conftest") || (name == "a.out" && directory.join("conftest.c").exists());
    let cmake = passes(|folder| {
        matches!(folder, "CMakeTmp" | "CMakeScratch") || folder.starts_with("CompilerId")
    });
    let meson = passes(|folder| folder == "meson-private");
    let kbuild = name == "tmp" && passes(|folder| folder.starts_with(".tmp_"));
    let go = name == "_cgo_.o"
        || (name == "a.out" && name_of(folder_of(&output)).starts_with("go-link-"));
    output == Path::new(NULL_DEVICE) || autoconf || cmake || meson || kbuild || go
}
