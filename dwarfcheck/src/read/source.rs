//! A set of DWARF sections from which units are read: a file, or one row of a `.dwp` index.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use gimli::{Dwarf, DwarfFileType, SectionId, UnitHeader};

use super::elf::Bytes;
use crate::model::{Position, Program};

pub(super) type UnitRef<'u, 'a> = gimli::UnitRef<'u, Bytes<'a>>;

pub(super) struct Source<'a> {
    pub(super) dwarf: Dwarf<Bytes<'a>>,
    /// gimli reads neither location views nor a macro table's header, so these are kept as bytes.
    pub(super) loc: Bytes<'a>,
    pub(super) loclists: Bytes<'a>,
    pub(super) macros: Bytes<'a>,
    /// The number of its `.debug_info` in [`Program::sections`]. Its `.debug_types` is the next.
    pub(super) info_section: u32,
    /// The same for the supplementary file.
    pub(super) supplementary_section: Option<u32>,
}

impl<'a> Source<'a> {
    pub(super) fn new(
        program: &mut Program,
        prefix: &str,
        section: impl Fn(SectionId) -> Bytes<'a>,
    ) -> Result<Self> {
        let info_section = program.sections.len() as u32;
        program
            .sections
            .extend([".debug_info", ".debug_types"].map(|name| format!("{prefix}{name}")));
        Ok(Self {
            dwarf: Dwarf::load(|id| anyhow::Ok(section(id)))?,
            loc: section(SectionId::DebugLoc),
            loclists: section(SectionId::DebugLocLists),
            macros: section(SectionId::DebugMacro),
            info_section,
            supplementary_section: None,
        })
    }

    pub(super) fn is_split(&self) -> bool {
        self.dwarf.file_type == DwarfFileType::Dwo
    }

    pub(super) fn headers(&self) -> Result<Vec<UnitHeader<Bytes<'a>>>> {
        Ok(self.dwarf.units().chain(self.dwarf.type_units()).collect::<Result<_, _>>()?)
    }

    /// The position of what lies `offset` bytes into a unit.
    pub(super) fn position(&self, header: &UnitHeader<Bytes>, offset: usize) -> Position {
        Position {
            section: self.info_section + u32::from(header.section() == SectionId::DebugTypes),
            offset: header.offset().0.wrapping_add(offset) as u32,
        }
    }
}

pub(super) fn as_path(bytes: Bytes<'_>) -> &Path {
    Path::new(OsStr::from_bytes(bytes.slice()))
}
