//! `.debug_line`: each table as it was, without the sequences of dead code.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use std::collections::BTreeMap;

use elfwright_elf::Data;
use foldhash::HashMap;
use gimli::constants::*;

use super::buffer::{section_offset, set_u32};
use crate::obstacle::{Obstacle, Result, try_each};
use crate::plan::Plan;
use crate::read::{AddressRange, Cursor, Unit, UnitKind, ranges_of};

pub(super) struct LineTables {
    pieces: Vec<Vec<u8>>,
    size: usize,
    /// By the address in memory where the table starts in the input.
    offsets: HashMap<usize, u32>,
}

/// A table, and the units that use it.
struct Table<'a> {
    /// The rest of its section.
    bytes: &'a [u8],
    first_user: usize,
    compile_units: Vec<usize>,
}

impl LineTables {
    pub(super) fn write(plan: &Plan) -> Result<Self> {
        let own = plan.dwarf.tables.line;
        // The program's own are kept in their order, and those of split files follow.
        let mut tables = BTreeMap::new();
        let mut order_of_split = HashMap::default();
        for (index, unit) in plan.dwarf.units.iter().enumerate() {
            if let Some(bytes) = files_of_split_macros(unit) {
                let place = *order_of_split.entry(bytes.as_ptr()).or_insert(own.len() + 1 + index);
                let table = Table { bytes, first_user: index, compile_units: Vec::new() };
                tables.entry(place).or_insert(table);
            }
            let Some(bytes) = unit.root.line_table else { continue };
            let place = match unit.is_split && unit.skeleton.is_none() {
                true => *order_of_split.entry(bytes.as_ptr()).or_insert(own.len() + 1 + index),
                false => own.len() - bytes.len(),
            };
            let new = || Table { bytes, first_user: index, compile_units: Vec::new() };
            let table = tables.entry(place).or_insert_with(new);
            table.compile_units.extend((unit.kind == UnitKind::Compile).then_some(index));
        }
        let tables = Vec::from_iter(tables);
        let pruned = try_each(&tables, |(_, table)| {
            table
                .prune(plan)
                .map_err(|it| it.at("the line table").at(&plan.dwarf.units[table.first_user]))
        })?;

        let mut lines = Self { pieces: Vec::new(), size: 0, offsets: HashMap::default() };
        let mut copied = 0;
        for ((place, table), (old_size, bytes)) in tables.iter().zip(pruned) {
            // Tables that no unit uses are copied too.
            let between = own.get(copied.min(own.len())..own.len().min(*place));
            lines.append(
                between.ok_or_else(|| Obstacle::damaged("line tables overlap"))?.to_vec(),
            )?;
            copied = place + old_size;
            let offset = lines.append(bytes)?;
            lines.offsets.insert(table.bytes.as_ptr().addr(), offset);
        }
        lines.append(own.get(copied..).unwrap_or_default().to_vec())?;
        Ok(lines)
    }

    /// Returns the table's offset.
    pub(super) fn append(&mut self, table: Vec<u8>) -> Result<u32> {
        let offset = section_offset(self.size)?;
        self.size += table.len();
        self.pieces.push(table);
        Ok(offset)
    }

    pub(super) fn into_data(self) -> Data {
        Data::joined(self.pieces)
    }

    /// The new offset of the table that starts `rest`.
    pub(super) fn offset_of(&self, rest: &[u8]) -> Result<u32> {
        let offset = self.offsets.get(&rest.as_ptr().addr()).copied();
        offset.ok_or_else(|| Obstacle::unknown("a line table that is no unit's"))
    }

    pub(super) fn offset_for(&self, unit: &Unit) -> Result<u32> {
        self.offset_of(unit.root.line_table.ok_or_else(|| Obstacle::unknown("the line table"))?)
    }
}

impl<'a> Table<'a> {
    /// Returns its old size too.
    fn prune(&self, plan: &Plan<'_, 'a>) -> Result<(usize, Vec<u8>)> {
        let unit = &plan.dwarf.units[self.first_user];
        // Reading the files checks that the header can be copied.
        unit.files()?;
        let start = unit.cursor(self.bytes);
        let mut end = start;
        let content = end.contribution()?;
        let whole = end.since(start);
        let pruned = match self.compile_units[..] {
            [index] if has_dead_code(plan, index)? => {
                without_dead(unit, whole, content, |range, anchor| {
                    plan.is_dead_range(index, range, anchor)
                })?
            }
            [_, _, ..] => without_dead(unit, whole, content, |_, anchor| {
                plan.code.is_nowhere(anchor, unit.encoding)
            })?,
            _ => None,
        };
        Ok((whole.len(), pruned.unwrap_or_else(|| whole.to_vec())))
    }
}

/// The table by which a split unit's macros number their files. clang's is not like the skeleton's.
pub(super) fn files_of_split_macros<'a>(unit: &Unit<'a>) -> Option<&'a [u8]> {
    let has_both = !unit.tables.macros.is_empty() && !unit.tables.line.is_empty();
    (unit.skeleton.is_some() && has_both).then_some(unit.tables.line)
}

fn has_dead_code(plan: &Plan, index: usize) -> Result<bool> {
    let mut is_found = !plan.units[index].dead.is_empty();
    let unit = &plan.dwarf.units[index];
    let unit = unit.skeleton.as_deref().unwrap_or(unit);
    let root = unit.entry(unit.root_position())?;
    ranges_of(unit, &root, |range, anchor| is_found |= plan.is_dead_range(index, range, anchor))?;
    Ok(is_found)
}

/// What it takes to follow the address through a line program.
struct Machine<'a> {
    instruction_length: u64,
    line_range: u8,
    opcode_base: u8,
    operand_counts: &'a [u8],
}

struct Sequence {
    range: AddressRange,
    /// The highest address that it sets, if it sets any. Only if that is dead is all of it.
    anchor: Option<u64>,
    defines_file: bool,
}

/// None if the table has to stay as it is.
fn without_dead(
    unit: &Unit,
    whole: &[u8],
    mut header: Cursor,
    is_dead: impl Fn(AddressRange, u64) -> bool,
) -> Result<Option<Vec<u8>>> {
    let version = header.u16()?;
    let sizes_of_address_and_segment = if version >= 5 { 2 } else { 0 };
    header.bytes(sizes_of_address_and_segment)?;
    let header_length = header.u32()?;
    let mut program = header.at(header_length.into())?;
    let instruction_length = header.u8()?.into();
    let is_very_long_instruction_word = version >= 4 && header.u8()? > 1;
    let (_is_statement, _line_base) = (header.u8()?, header.u8()?);
    let (line_range, opcode_base) = (header.u8()?, header.u8()?);
    let operand_counts = header.bytes(opcode_base.saturating_sub(1).into())?;
    if is_very_long_instruction_word || line_range == 0 {
        return Ok(None);
    }
    let machine = Machine { instruction_length, line_range, opcode_base, operand_counts };

    let mut table = whole[..whole.len() - program.rest.len()].to_vec();
    while !program.rest.is_empty() {
        let start = program;
        match machine.run_sequence(&mut program)? {
            Some(Sequence { range, anchor: Some(anchor), defines_file: false })
                if is_dead(range, anchor) => {}
            _ => table.extend_from_slice(program.since(start)),
        }
    }
    let length = table.len() as u32 - 4;
    set_u32(&mut table, 0, length, unit.encoding.is_big_endian);
    Ok(Some(table))
}

impl Machine<'_> {
    /// None if the program ends before the sequence does.
    fn run_sequence(&self, program: &mut Cursor) -> Result<Option<Sequence>> {
        let mut sequence = Sequence {
            range: AddressRange { start: 0, end: 0 },
            anchor: None,
            defines_file: false,
        };
        let special = |opcode: u8| u64::from((opcode - self.opcode_base) / self.line_range);
        while !program.rest.is_empty() {
            let opcode = program.u8()?;
            let instructions = match DwLns(opcode) {
                DwLns(0) if self.run_extended(program, &mut sequence)? => {
                    return Ok(Some(sequence));
                }
                DwLns(0) => 0,
                _ if opcode >= self.opcode_base => special(opcode),
                DW_LNS_advance_pc => program.uleb()?,
                DW_LNS_const_add_pc => special(u8::MAX),
                DW_LNS_fixed_advance_pc => {
                    sequence.range.end = sequence.range.end.wrapping_add(program.u16()?.into());
                    0
                }
                _ => {
                    (0..self.operand_counts[opcode as usize - 1])
                        .try_for_each(|_| program.skip_leb())?;
                    0
                }
            };
            let bytes = instructions.wrapping_mul(self.instruction_length);
            sequence.range.end = sequence.range.end.wrapping_add(bytes);
        }
        Ok(None)
    }

    /// Returns whether it ends the sequence.
    fn run_extended(&self, program: &mut Cursor, sequence: &mut Sequence) -> Result<bool> {
        let mut operation = *program;
        operation.rest = program.block()?;
        match DwLne(operation.u8()?) {
            DW_LNE_end_sequence => return Ok(true),
            DW_LNE_set_address => {
                let size @ (2 | 4 | 8) = operation.rest.len() else {
                    return Err(Obstacle::unknown("the size of an address"));
                };
                sequence.range.end = operation.number(size as u8)?;
                if sequence.anchor.is_none() {
                    sequence.range.start = sequence.range.end;
                }
                sequence.anchor = sequence.anchor.max(Some(sequence.range.end));
            }
            DW_LNE_define_file => sequence.defines_file = true,
            _ => {}
        }
        Ok(false)
    }
}
