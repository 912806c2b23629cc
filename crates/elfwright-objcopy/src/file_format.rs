//! What `-I` and `-O` take.

use elfwright_elf::{Platform, Printable};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileFormat {
    Elf(Platform),
    /// ELF, for the input's own platform or, if that is a memory image, for the tool's.
    DefaultElf,
    Binary,
    IntelHex,
    SRecords,
    Verilog,
}

const NAMED: [(&str, FileFormat); 5] = [
    ("default", FileFormat::DefaultElf),
    ("binary", FileFormat::Binary),
    ("ihex", FileFormat::IntelHex),
    ("srec", FileFormat::SRecords),
    ("verilog", FileFormat::Verilog),
];

/// The formats that `--info` lists.
pub fn format_names() -> impl Iterator<Item = &'static str> {
    Platform::format_names().chain(NAMED.map(|(name, _)| name))
}

impl FileFormat {
    pub(crate) fn parse(name: &[u8]) -> Result<Self> {
        if let Some(&(_, format)) = NAMED.iter().find(|(known, _)| known.as_bytes() == name) {
            return Ok(format);
        }
        // BFD takes a target triple too. Those of other systems stand for PE or Mach-O.
        let is_elf_triple =
            |text: &&str| ["-linux", "-elf", "-eabi"].iter().any(|it| text.contains(it));
        let by_triple = || Platform::by_triple(str::from_utf8(name).ok().filter(is_elf_triple)?);
        Platform::by_format_name(name).or_else(by_triple).map(Self::Elf).ok_or_else(|| {
            Error::usage(format_args!(
                "the format '{}' is not supported; --info lists those that are",
                Printable(name)
            ))
        })
    }

    pub(crate) fn is_elf(self) -> bool {
        matches!(self, Self::Elf(_) | Self::DefaultElf)
    }
}
