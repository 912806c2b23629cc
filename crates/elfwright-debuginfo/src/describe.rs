//! What a file is, and where its bytes go.

use std::fmt;

use elfwright_elf::{DebugLink, Elf, Format, Header, Input, Wrapping, abi};

use crate::Result;
use crate::contents::is_link_reproducer;
use crate::shrunk_dwarf::has_shrunk_dwarf;

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A program, position-independent or not.
    Executable,
    /// A shared library.
    SharedLibrary,
    /// A relocatable object.
    Object,
    /// A Linux kernel module.
    KernelModule,
    /// A core dump.
    Core,
    /// Debug info without its program.
    DebugFile,
    /// An `e_type` that is none of these.
    Other,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Executable => "executable",
            Self::SharedLibrary => "shared library",
            Self::Object => "relocatable object",
            Self::KernelModule => "kernel module",
            Self::Core => "core dump",
            Self::DebugFile => "debug file",
            Self::Other => "unknown kind",
        })
    }
}

/// The facts about one file.
#[derive(Debug)]
pub struct Description {
    /// What it is for.
    pub role: Role,
    /// Its class, byte order and machine.
    pub header: Header,
    /// The GNU build ID.
    pub build_id: Option<Vec<u8>>,
    /// The debug link.
    pub debug_link: Option<DebugLink>,
    /// The size of the file, once inflated.
    pub size: u64,
    /// How it is compressed as a whole.
    pub wrapping: Option<Wrapping>,
    /// The size of what is appended after the ELF data.
    pub payload_size: u64,
    /// Whether a kernel module signature is appended.
    pub is_signed: bool,
    /// Whether it carries the inputs of its own link.
    pub has_link_reproducer: bool,
    /// Whether its DWARF has been shrunk.
    pub is_shrunk: bool,
    /// Every section, in order.
    pub sections: Vec<SectionSize>,
}

/// What one section costs.
#[derive(Debug)]
pub struct SectionSize {
    /// Its name.
    pub name: Vec<u8>,
    /// The bytes that it takes in the file.
    pub stored: u64,
    /// Its size once inflated or loaded.
    pub inflated: u64,
    /// How it is compressed.
    pub format: Option<Format>,
    /// Whether it is there for debuggers only.
    pub is_debug_info: bool,
}

/// Describes `elf` as it was read.
pub fn describe(elf: &Elf) -> Result<Description> {
    let sections = elf.sections().map(|(id, section)| SectionSize {
        name: section.name.clone(),
        stored: elf.file_range(id).map_or(0, |range| range.end - range.start),
        inflated: section.content.size(),
        format: section.content.format(),
        is_debug_info: section.is_debug_info(),
    });
    Ok(Description {
        role: role(elf)?,
        header: *elf.header(),
        build_id: elf.build_id()?,
        debug_link: elf.debug_link()?,
        size: elf.original().len(),
        wrapping: elf.input().map_or(Ok(None), Input::wrapping)?,
        payload_size: elf.payload().map_or(0, |payload| payload.len()),
        is_signed: elf.is_signed(),
        has_link_reproducer: elf.sections().any(|(_, section)| is_link_reproducer(section)),
        is_shrunk: has_shrunk_dwarf(elf),
        sections: sections.collect(),
    })
}

fn role(elf: &Elf) -> Result<Role> {
    Ok(match elf.header().kind {
        _ if elf.is_debug_file() => Role::DebugFile,
        abi::ET_EXEC => Role::Executable,
        abi::ET_DYN if elf.is_position_independent_executable()? => Role::Executable,
        abi::ET_DYN => Role::SharedLibrary,
        abi::ET_REL if elf.is_kernel_module() => Role::KernelModule,
        abi::ET_REL => Role::Object,
        abi::ET_CORE => Role::Core,
        _ => Role::Other,
    })
}
