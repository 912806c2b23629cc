//! Real inputs, from Debian's packages or built here. Each function fetches its own on first use.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Checked, root, shell};
use crate::setup::{debian, provide};

#[derive(Clone)]
pub(super) struct Input {
    pub(super) name: &'static str,
    /// Quoted for a shell.
    pub(super) path: String,
}

impl Input {
    pub(super) fn new(name: &'static str, path: &Path) -> Result<Self> {
        let path = shlex::try_quote(path.to_str().context("the checkout's path is not UTF-8")?)?
            .into_owned();
        Ok(Self { name, path })
    }

    /// The largest file under `folder` whose name starts with `prefix`.
    fn largest(name: &'static str, folder: &Path, prefix: &str) -> Result<Self> {
        let files = walkdir::WalkDir::new(folder).into_iter().flatten();
        let matches = files.filter(|file| {
            file.file_type().is_file() && file.file_name().to_string_lossy().starts_with(prefix)
        });
        let largest =
            matches.max_by_key(|file| file.metadata().map_or(0, |metadata| metadata.len()));
        Self::new(
            name,
            largest.with_context(|| format!("there is no {name} in {}", folder.display()))?.path(),
        )
    }
}

fn programs() -> Result<PathBuf> {
    debian::unpack("programs", &["python3.11-dbg", "libstdc++6-12-dbg", "libc6-dbg"])
}

fn kernel() -> Result<PathBuf> {
    Ok(debian::unpack("kernel-dbg", &["^linux-image-6.12-cloud-amd64-dbg"])?.join("usr/lib/debug"))
}

pub(super) fn python() -> Result<Input> {
    Input::new("python3.11d", &programs()?.join("usr/bin/python3.11d"))
}

pub(super) fn libstdcxx() -> Result<Input> {
    Input::largest("libstdc++.so", &programs()?, "libstdc++.so")
}

pub(super) fn libstdcxx_archive() -> Result<Input> {
    Input::largest("libstdc++.a", &programs()?, "libstdc++.a")
}

/// The toolchain's own, which has DWARF for functions and lines.
pub(super) fn rust_library() -> Result<Input> {
    let folder = Command::new("rustc").args(["--print", "target-libdir"]).read()?;
    let shared = shell(r#"printf %s "$0"/libstd-*.so"#).arg(folder.trim()).read()?;
    Input::new("Rust libstd.so", Path::new(&shared))
}

pub(super) fn xfs_module() -> Result<Input> {
    Input::largest("xfs.ko", &kernel()?.join("lib/modules"), "xfs.ko")
}

/// Already split, and compressed with zlib.
pub(super) fn librbd_debug() -> Result<Input> {
    Input::largest("librbd debug file", &debian::unpack("librbd-dbg", &["librbd1-dbg"])?, "")
}

/// The same, inflated.
pub(super) fn librbd_plain() -> Result<Input> {
    let source = librbd_debug()?.path;
    let recipe = format!(r#"mkdir "$0"; objcopy --decompress-debug-sections {source} "$0/plain""#);
    Input::new("librbd", &build("librbd-plain", &recipe, root())?.join("plain"))
}

/// A folder of large C++ libraries from one source, not stripped.
pub(super) fn ceph_libraries() -> Result<Input> {
    let packages = [
        "librados2",
        "librados2-dbg",
        "libradosstriper1",
        "libradosstriper1-dbg",
        "libcephfs2",
        "libcephfs2-dbg",
    ];
    let source = debian::unpack("ceph-packages", &packages)?;
    let recipe = include_str!("recipes/ceph_libraries.sh");
    Input::new("three Ceph libraries", &build("ceph-libraries", recipe, &source)?)
}

pub(super) fn clang_cxx() -> Result<Input> {
    let source = debian::unpack("googletest-source", &["googletest"])?;
    let folder = build("googletest", include_str!("recipes/googletest.sh"), &source)?;
    Input::new("clang C++", &folder.join("tests"))
}

pub(super) fn rust_debug() -> Result<Input> {
    let folder = build("rust-debug", include_str!("recipes/rust_debug.sh"), root())?;
    Input::new("Rust debug", &folder.join("elfwright"))
}

pub(super) fn rust_release() -> Result<Input> {
    let folder = build("rust-release", include_str!("recipes/rust_release.sh"), root())?;
    Input::new("Rust release", &folder.join("bin/addr2line"))
}

/// Runs `recipe` once, with the folder to fill as `$0` and `source` as `$1`.
fn build(name: &str, recipe: &str, source: &Path) -> Result<PathBuf> {
    provide(name, recipe, |folder| shell(recipe).arg(folder).arg(source).run())
}

pub(super) fn vmlinux() -> Result<Input> {
    Input::largest("vmlinux", &kernel()?.join("boot"), "vmlinux")
}

pub(super) fn module_tree() -> Result<Input> {
    Input::new("module tree", &kernel()?.join("lib/modules"))
}

fn hello(name: &'static str, file: &str) -> Result<Input> {
    const BUILD: &str = r#"mkdir "$0" && cd "$0"
        printf '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n' > hello.c
        gcc -g -c hello.c && gcc hello.o -o hello"#;
    Input::new(name, &build("hello", BUILD, root())?.join(file))
}

pub(super) fn small_object() -> Result<Input> {
    hello("3 KB object", "hello.o")
}

pub(super) fn small_program() -> Result<Input> {
    hello("16 KB program", "hello")
}
