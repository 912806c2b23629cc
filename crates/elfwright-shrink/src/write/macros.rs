//! `.debug_macro`, whose strings move, and `.debug_macinfo`, which has its own.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use foldhash::HashMap;
use gimli::constants::*;

use super::buffer::{Buffer, Link, section_offset, set_u32};
use super::lines::{LineTables, files_of_split_macros};
use super::strings::Strings;
use crate::obstacle::{Obstacle, Result};
use crate::read::{Cursor, Dwarf, Unit};

/// The one flag of a table's header that is understood.
const HAS_LINE_TABLE: u8 = 2;

#[derive(Default)]
pub(super) struct Macros<'a> {
    pub(super) output: Buffer,
    pub(super) strings: Strings<'a>,
    pub(super) macinfo: Vec<u8>,
    /// The new offset of each table of macros, and of each file's `.debug_macinfo`, by its address in memory.
    offsets: HashMap<usize, u32>,
}

impl<'a> Macros<'a> {
    pub(super) fn write(dwarf: &Dwarf<'a>, lines: &LineTables) -> Result<Self> {
        let mut macros =
            Self { output: Buffer::new(dwarf.tables.is_big_endian), ..Self::default() };
        let has_any =
            |unit: &&Unit| !(unit.tables.macros.is_empty() && unit.tables.macinfo.is_empty());
        let with_skeletons =
            dwarf.units.iter().flat_map(|unit| [Some(unit), unit.skeleton.as_deref()]);
        for unit in with_skeletons.flatten().filter(has_any) {
            macros.add_unit(unit, lines).map_err(|it| it.at("the macros").at(unit))?;
        }
        Ok(macros)
    }

    /// The new value of an attribute of a unit's first entry.
    pub(super) fn new_offset(&self, unit: &Unit, name: DwAt, offset: u64) -> Result<u32> {
        let lookup = |bytes: &[u8]| self.offsets.get(&bytes.as_ptr().addr()).copied();
        let section =
            if name == DW_AT_macro_info { unit.tables.macinfo } else { unit.tables.macros };
        let table = unit.cursor(section).at(offset)?.rest;
        let found = match name {
            DW_AT_macro_info => lookup(section).map(|start| start + offset as u32),
            _ => lookup(table),
        };
        found.ok_or_else(|| Obstacle::damaged("its macros are missing"))
    }

    fn add_unit(&mut self, unit: &Unit<'a>, lines: &LineTables) -> Result<()> {
        let root = unit.entry(unit.root_position())?;
        let macinfo = unit.tables.macinfo;
        if root.get(DW_AT_macro_info).is_some()
            && !self.offsets.contains_key(&macinfo.as_ptr().addr())
        {
            self.offsets.insert(macinfo.as_ptr().addr(), section_offset(self.macinfo.len())?);
            self.macinfo.extend(macinfo);
        }
        let Some(first) = root.number(DW_AT_macros).or(root.number(DW_AT_GNU_macros)) else {
            return Ok(());
        };
        // Each import: where its operand was written, and the offset of the table that it names.
        let mut imports = Vec::new();
        self.table(unit, first, lines, &mut imports)?;
        let mut done = 0;
        while let Some(&(operand, table)) = imports.get(done) {
            let offset = self.table(unit, table, lines, &mut imports)?;
            set_u32(&mut self.output.bytes, operand, offset, self.output.is_big_endian);
            done += 1;
        }
        Ok(())
    }

    /// Writes a table unless it has been written, and returns its new offset.
    fn table(
        &mut self,
        unit: &Unit<'a>,
        offset: u64,
        lines: &LineTables,
        imports: &mut Vec<(u32, u64)>,
    ) -> Result<u32> {
        let mut input = unit.cursor(unit.tables.macros).at(offset)?;
        if let Some(&offset) = self.offsets.get(&input.rest.as_ptr().addr()) {
            return Ok(offset);
        }
        let new_offset = section_offset(self.output.bytes.len())?;
        self.offsets.insert(input.rest.as_ptr().addr(), new_offset);

        let (version @ (4 | 5), flags @ (0 | HAS_LINE_TABLE)) = (input.u16()?, input.u8()?) else {
            return Err(Obstacle::unknown("the header"));
        };
        self.output.u16(version);
        self.output.u8(flags);
        if flags == HAS_LINE_TABLE {
            let line_table = input.u32()?;
            self.output.u32(match unit.is_split && files_of_split_macros(unit).is_none() {
                true => lines.offset_for(unit)?,
                false => {
                    lines.offset_of(unit.cursor(unit.tables.line).at(line_table.into())?.rest)?
                }
            });
        }
        while self.operation(unit, &mut input, imports)? {}
        Ok(new_offset)
    }

    /// Returns whether more follow.
    fn operation(
        &mut self,
        unit: &Unit<'a>,
        input: &mut Cursor<'a>,
        imports: &mut Vec<(u32, u64)>,
    ) -> Result<bool> {
        let start = *input;
        let code = DwMacro(input.u8()?);
        match code {
            DwMacro(0) | DW_MACRO_end_file => {}
            DW_MACRO_define | DW_MACRO_undef => drop((input.uleb()?, input.string()?)),
            DW_MACRO_start_file => drop((input.uleb()?, input.uleb()?)),
            DW_MACRO_define_sup | DW_MACRO_undef_sup => drop((input.uleb()?, input.u32()?)),
            DW_MACRO_import_sup => drop(input.u32()?),
            DW_MACRO_import => imports.push((self.output.len() + 1, input.u32()?.into())),
            DW_MACRO_define_strp | DW_MACRO_undef_strp | DW_MACRO_define_strx
            | DW_MACRO_undef_strx => {
                let line = input.uleb()?;
                // gcc's split units of DWARF 4 give an index under the code for an offset.
                let is_index = matches!(code, DW_MACRO_define_strx | DW_MACRO_undef_strx)
                    || (unit.is_split && unit.encoding.version < 5);
                let mut text = match is_index {
                    true => unit.indexed_string(input.uleb()?)?,
                    false => unit.cursor(unit.tables.str).at(input.u32()?.into())?,
                };
                let defines = matches!(code, DW_MACRO_define_strp | DW_MACRO_define_strx);
                self.output.u8(if defines {
                    DW_MACRO_define_strp.0
                } else {
                    DW_MACRO_undef_strp.0
                });
                self.output.uleb(line);
                self.output.link(Link::String, self.strings.number(text.string()?));
                return Ok(true);
            }
            _ => return Err(Obstacle::unknown(format_args!("the operation {:#x}", code.0))),
        }
        self.output.raw(input.since(start));
        Ok(code != DwMacro(0))
    }
}
