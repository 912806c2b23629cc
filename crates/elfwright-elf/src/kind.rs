//! Telling file formats apart.

use std::fmt;

/// What a file is, by its first bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// An ELF file.
    Elf,
    /// A static archive that holds its members.
    Archive,
    /// A static archive that only names its members.
    ThinArchive,
    /// A Windows image or object.
    Pe,
    /// A Mach-O file, thin or universal.
    MachO,
    /// A WebAssembly module.
    Wasm,
    /// LLVM bitcode, as `clang -flto` writes it.
    Bitcode,
    /// A memory image in Intel HEX.
    IntelHex,
    /// A memory image in S-records.
    SRecords,
    /// A file of no bytes.
    Empty,
    /// Anything else.
    Unknown,
}

impl FileKind {
    /// How many bytes it takes to tell.
    pub(crate) const MAGIC_SIZE: u64 = 8;

    /// `start` is the first [`MAGIC_SIZE`](Self::MAGIC_SIZE) bytes of a file, or all of a shorter one.
    pub(crate) fn by_magic(start: &[u8]) -> Self {
        let is_hex = |digits: &[u8]| digits.len() >= 6 && digits.iter().all(u8::is_ascii_hexdigit);
        match *start {
            [] => Self::Empty,
            [0x7f, b'E', b'L', b'F', ..] => Self::Elf,
            ref magic if magic == object::archive::MAGIC => Self::Archive,
            ref magic if magic == object::archive::THIN_MAGIC => Self::ThinArchive,
            [b'M', b'Z', ..] | [0x64, 0x86 | 0xaa, ..] | [0x4c, 0x01, ..] => Self::Pe,
            [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => {
                Self::MachO
            }
            // Java classes share this magic, but follow it with a version of 45 or more.
            [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 0..45] => Self::MachO,
            [0, b'a', b's', b'm', ..] => Self::Wasm,
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            [b':', ref digits @ ..] if is_hex(digits) => Self::IntelHex,
            [b'S', b'0'..=b'3', ref digits @ ..] if is_hex(digits) => Self::SRecords,
            _ => Self::Unknown,
        }
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Elf => "ELF",
            Self::Archive => "a static archive",
            Self::ThinArchive => "a thin archive",
            Self::Pe => "PE/COFF",
            Self::MachO => "Mach-O",
            Self::Wasm => "WebAssembly",
            Self::Bitcode => "LLVM bitcode",
            Self::IntelHex => "Intel HEX",
            Self::SRecords => "S-records",
            Self::Empty => "it is empty",
            Self::Unknown => "file format not recognized",
        })
    }
}
