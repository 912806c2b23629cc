//! How to get a build ID, which depends on what has built the file.

use std::fmt;

use elfwright_elf::{Elf, Section};

/// What to tell the user of a file that has no build ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildIdAdvice {
    /// For Go's own linker.
    Go,
    /// For rustc, which calls the linker itself.
    Rust,
    /// For an object or a kernel module.
    Relocatable,
    /// For what gcc or clang links.
    CompilerDriver,
}

impl BuildIdAdvice {
    /// Goes by the marks that compilers leave.
    pub fn of(elf: &Elf) -> Self {
        let has = |is_mark: fn(&Section) -> bool| elf.sections().any(|(_, it)| is_mark(it));
        let names_rustc = |section: &Section| {
            section.name == b".comment"
                && section.read().is_ok_and(|text| memchr::memmem::find(&text, b"rustc").is_some())
        };
        if elf.is_relocatable() {
            Self::Relocatable
        } else if has(|section| section.is_go_table() || section.name == b".note.go.buildid") {
            Self::Go
        } else if has(names_rustc) {
            Self::Rust
        } else {
            Self::CompilerDriver
        }
    }
}

impl fmt::Display for BuildIdAdvice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Go => "build it with -ldflags=-B=gobuildid (before Go 1.22, -ldflags=-B=0xHEX)",
            Self::Rust => "build it with -C link-arg=-Wl,--build-id",
            Self::Relocatable => "link it with ld -r --build-id",
            Self::CompilerDriver => "link it with -Wl,--build-id",
        })
    }
}
