//! Real inputs, from Debian's packages. Each function fetches its own on first use.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Checked, shell};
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
    Input::new(name, &provide("hello", BUILD, |folder| shell(BUILD).arg(folder).run())?.join(file))
}

pub(super) fn small_object() -> Result<Input> {
    hello("3 KB object", "hello.o")
}

pub(super) fn small_program() -> Result<Input> {
    hello("16 KB program", "hello")
}
