//! What DWARF says about frames: the variables in them, their types, and source lines.
//! `elfwright-dwarf` does the relocating and the reading.

mod lines;
mod types;
mod variables;

use std::collections::HashMap;
use std::sync::Arc;

use elfwright_dwarf::{DwarfFile, Entry, NoSideFiles, Unit, gimli};
use elfwright_elf::{Elf, abi};
pub(crate) use variables::Variable;

use super::Address;
use crate::Result;
use crate::wording::printable;

pub(crate) struct FrameInfo<'a> {
    dwarf: elfwright_dwarf::Dwarf<'a>,
    units: Vec<Arc<Unit<'a>>>,
    /// By the address of their function.
    variables: HashMap<u64, Vec<Variable>>,
    /// By the address of a function: the first that is inlined straight into it.
    first_inlined: HashMap<u64, EntryId>,
}

/// An entry in one of the units. Unlike an [`Entry`], it borrows nothing.
#[derive(Clone, Copy, Debug)]
struct EntryId {
    unit: usize,
    offset: gimli::UnitOffset,
}

/// The bytes that a [`FrameInfo`] borrows, if `elf` has DWARF.
pub(crate) fn dwarf_file(elf: &Elf) -> Option<DwarfFile> {
    if !elf.sections().any(|(_, section)| *section.plain_name() == *b".debug_info") {
        return None;
    }
    // Relocations mean nothing without a machine, so such an old object is checked as if stripped.
    if elf.header().machine == abi::EM_NONE {
        return None;
    }
    let mut elf = elf.clone();
    // With vmlinux.h these are nearly all the relocations, and each would only add zero.
    if let Some((id, _)) = elf.section_by_name(".rel.debug_str_offsets") {
        elf[id].content = Vec::new().into();
    }
    Some(DwarfFile::new(elf, NoSideFiles))
}

impl<'a> FrameInfo<'a> {
    pub(crate) fn read(file: &'a DwarfFile) -> Result<Self> {
        let dwarf = file.dwarf()?;
        let (offsets, damage) = dwarf.unit_offsets();
        if let Some(damage) = damage {
            return Err(damage.into());
        }
        let units =
            offsets.into_iter().map(|offset| dwarf.unit(offset)).collect::<Result<_, _>>()?;
        let mut info =
            Self { dwarf, units, variables: HashMap::new(), first_inlined: HashMap::new() };
        (info.variables, info.first_inlined) = info.read_variables()?;
        Ok(info)
    }

    /// Whether it has more than line tables, as `-gline-tables-only` and split DWARF do not.
    pub(crate) fn describes_variables(&self) -> bool {
        self.units.iter().any(|unit| {
            let unit = unit.gimli();
            let mut abbreviations = (1..).map_while(|code| unit.abbreviations.get(code));
            abbreviations.any(|abbreviation| abbreviation.tag() == gimli::DW_TAG_base_type)
        })
    }

    /// Whether it is from a clang before 14, which may describe only one of the variables in a slot.
    pub(crate) fn is_from_old_clang(&self) -> bool {
        let version = |unit: &Arc<Unit>| {
            let unit = unit.gimli();
            let producer =
                unit.entry(unit.header.root_offset()).ok()?.attr_value(gimli::DW_AT_producer)?;
            let producer = printable(&unit.attr_string(producer).ok()?);
            producer.split_once("clang version ")?.1.split('.').next()?.parse::<u32>().ok()
        };
        self.units.iter().filter_map(version).any(|version| version < 14)
    }

    /// Every section of an object starts at zero, so the reader has given each an address of its own.
    fn in_dwarf(&self, address: Address) -> u64 {
        let section = self.dwarf.file().elf().section(address.section);
        section.map_or(0, |section| section.address).wrapping_add(address.offset)
    }

    fn entry(&self, id: EntryId) -> Entry<'_, 'a> {
        self.dwarf.entry(&self.units[id.unit], id.offset)
    }

    fn follow(&self, id: EntryId, attribute: gimli::DwAt) -> Option<EntryId> {
        match self.entry(id).read().ok()?.attr_value(attribute)? {
            gimli::AttributeValue::UnitRef(offset) => Some(EntryId { offset, ..id }),
            _ => None,
        }
    }

    fn number(&self, id: EntryId, attribute: gimli::DwAt) -> Option<u64> {
        self.entry(id).read().ok()?.attr(attribute)?.udata_value()
    }

    fn name(&self, id: EntryId) -> Option<String> {
        let value = self.entry(id).read().ok()?.attr_value(gimli::DW_AT_name)?;
        Some(printable(&self.units[id.unit].gimli().attr_string(value).ok()?))
    }
}
