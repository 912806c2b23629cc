//! Reproducers from lld's `--reproduce` and mold's `--repro`.

use std::ffi::OsString;
use std::path::Path;

use crate::Identity;
use crate::command::{ArgumentKind, CommandLine, response};
use crate::format::manifest::{FORMAT, Manifest, Text};
use crate::paths::path_of;

/// As much of a manifest as `response.txt` and `version.txt` give.
pub(super) fn manifest(response: &[u8], version: &[u8]) -> Manifest {
    let version =
        String::from_utf8_lossy(version).lines().next().unwrap_or_default().trim().to_owned();
    let lines =
        response.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let mut lines =
        lines.filter(|line| !line.is_empty() && !line.starts_with(b"--chroot ")).peekable();
    let (name, directory, words): (_, _, Vec<OsString>) =
        match lines.next_if(|line| line.starts_with(b"-C ")) {
            // mold has an argument on each line, and quotes none.
            Some(line) => {
                ("mold", path_of(&line[3..]), lines.map(|line| path_of(line).into()).collect())
            }
            // lld writes `--sysroot=/` with no value, and it would swallow the next option.
            None => {
                let lines = lines.filter(|line| line.trim_ascii() != b"--sysroot");
                ("ld.lld", Path::new("/"), lines.flat_map(response::split).collect())
            }
        };
    let emulation = CommandLine::parse(words.clone())
        .last(ArgumentKind::Emulation)
        .map(|emulation| emulation.value.clone());
    Manifest {
        format: FORMAT,
        linker: Identity { name: name.into(), version },
        architecture: emulation.map(|emulation| architecture(&emulation.to_string_lossy())),
        directory: Text::new(Path::new("/").join(directory)),
        arguments: words.into_iter().map(Text::new).collect(),
        ..Manifest::default()
    }
}

fn architecture(emulation: &str) -> String {
    let known = [
        ("x86_64", "x86_64"),
        ("i386", "i386"),
        ("aarch64", "aarch64"),
        ("arm", "arm"),
        ("64lriscv", "riscv64"),
        ("32lriscv", "riscv32"),
        ("64loongarch", "loongarch64"),
    ];
    known
        .into_iter()
        .find(|(mark, _)| emulation.contains(mark))
        .map_or(emulation, |(_, name)| name)
        .to_owned()
}
