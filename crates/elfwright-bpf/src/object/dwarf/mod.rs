//! What DWARF says about frames: the variables in them, their types, and source lines.

mod lines;
mod types;
mod variables;

use std::cell::OnceCell;
use std::collections::HashMap;

use elfwright_elf::{ByteOrder, Elf, Section, abi};
use gimli::{EndianSlice, RunTimeEndian, UnitOffset};
use object::Endian;
pub(crate) use variables::Variable;

use super::{Address, address_of};
use crate::Result;
use crate::wording::printable;

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// Every function starts at zero in its own section, so addresses are relocated as if the sections
/// were this far apart.
const SECTION_SHIFT: u32 = 32;
const R_BPF_64_ABS64: abi::RelocationType = abi::RelocationType(2);

impl Address {
    fn in_dwarf(self) -> u64 {
        ((self.section.index() as u64) << SECTION_SHIFT).wrapping_add(self.offset)
    }
}

/// The relocated bytes that a [`Dwarf`] borrows.
pub(crate) struct DwarfSections {
    sections: gimli::DwarfSections<Vec<u8>>,
    endian: RunTimeEndian,
}

pub(crate) struct Dwarf<'a> {
    dwarf: gimli::Dwarf<Reader<'a>>,
    units: Vec<gimli::Unit<Reader<'a>>>,
    /// By the address of their function.
    variables: HashMap<u64, Vec<Variable>>,
    lines: OnceCell<Vec<lines::Row>>,
}

/// An entry in one of the units.
#[derive(Clone, Copy, Debug)]
struct EntryId {
    unit: usize,
    offset: UnitOffset,
}

impl DwarfSections {
    pub(crate) fn read(elf: &Elf) -> Result<Option<Self>> {
        let find = |name: &str| elf.sections().find(|(_, it)| it.plain_name() == name.as_bytes());
        if find(".debug_info").is_none() {
            return Ok(None);
        }
        let sections = gimli::DwarfSections::load(|wanted| -> Result<_> {
            let Some((id, section)) = find(wanted.name()) else { return Ok(Vec::new()) };
            let mut bytes = section.read()?.into_owned();
            // Offsets into other sections are already right, and this section has nothing else.
            if wanted != gimli::SectionId::DebugStrOffsets
                && let Some((_, table)) = elf.sections().find(|(_, it)| it.relocated() == Some(id))
            {
                relocate_addresses(elf, table, &mut bytes)?;
            }
            Ok(bytes)
        })?;
        let is_little = elf.header().encoding.byte_order == ByteOrder::Little;
        let endian = if is_little { RunTimeEndian::Little } else { RunTimeEndian::Big };
        Ok(Some(Self { sections, endian }))
    }

    pub(crate) fn parse(&self) -> Result<Dwarf<'_>> {
        let dwarf = self.sections.borrow(|bytes| EndianSlice::new(bytes, self.endian));
        let (mut headers, mut units) = (dwarf.units(), Vec::new());
        while let Some(header) = headers.next()? {
            units.push(dwarf.unit(header)?);
        }
        let mut dwarf = Dwarf { dwarf, units, variables: HashMap::new(), lines: OnceCell::new() };
        dwarf.variables = dwarf.read_variables()?;
        Ok(dwarf)
    }
}

fn relocate_addresses(elf: &Elf, table: &Section, bytes: &mut [u8]) -> Result<()> {
    let (symbols, order) = (elf.symbols()?, elf.header().encoding.byte_order);
    for entry in elf.relocations(table)? {
        if matches!(entry.r_type, abi::R_BPF_64_64 | R_BPF_64_ABS64)
            && let Some(symbol) = symbols.at(entry.r_sym as usize)
            && let Some(base) = address_of(symbol)
            && let Some(place) =
                bytes.get_mut(entry.r_offset as usize..).and_then(|rest| rest.first_chunk_mut())
        {
            let addend = order.read_u64(*place).wrapping_add_signed(entry.r_addend);
            *place = order.write_u64(base.in_dwarf().wrapping_add(addend));
        }
    }
    Ok(())
}

impl<'a> Dwarf<'a> {
    /// Whether it has more than line tables, as `-gline-tables-only` and split DWARF do not.
    pub(crate) fn describes_variables(&self) -> bool {
        let has_types = |unit: &gimli::Unit<Reader>| {
            let mut codes = (1..).map_while(|code| unit.abbreviations.get(code));
            codes.any(|abbreviation| abbreviation.tag() == gimli::DW_TAG_base_type)
        };
        self.units.iter().any(has_types)
    }

    fn entry(&self, id: EntryId) -> Option<Entry<'a>> {
        self.units[id.unit].entry(id.offset).ok()
    }

    fn follow(&self, id: EntryId, attribute: gimli::DwAt) -> Option<EntryId> {
        match self.entry(id)?.attr_value(attribute)? {
            gimli::AttributeValue::UnitRef(offset) => Some(EntryId { offset, ..id }),
            _ => None,
        }
    }

    fn number(&self, id: EntryId, attribute: gimli::DwAt) -> Option<u64> {
        self.entry(id)?.attr(attribute)?.udata_value()
    }

    fn name(&self, id: EntryId) -> Option<String> {
        let value = self.entry(id)?.attr_value(gimli::DW_AT_name)?;
        Some(printable(&self.dwarf.attr_string(&self.units[id.unit], value).ok()?))
    }
}
