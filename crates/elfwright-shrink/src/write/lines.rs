//! `.debug_line`: each table as it was, without the sequences of dead code.

use std::collections::BTreeMap;

use elfwright_elf::Data;
use foldhash::HashMap;

use super::buffer::{section_offset, set_u32};
use crate::obstacle::{Obstacle, Result, try_each};
use crate::plan::Plan;
use crate::read::{AddressRange, Cursor, LineProgram, Sequence, Unit, UnitKind};

#[derive(Default)]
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

        let mut lines = Self::default();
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
                plan.code(unit).is_nowhere(anchor, unit.encoding)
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
    let unit = &plan.dwarf.units[index];
    let mut is_found = !plan.units[index].dead.is_empty() || plan.code(unit).starts_at_zero();
    unit.for_each_range(|range, anchor| is_found |= plan.is_dead_range(index, range, anchor))?;
    Ok(is_found)
}

/// None if the table has to stay as it is.
fn without_dead(
    unit: &Unit,
    whole: &[u8],
    header: Cursor,
    is_dead: impl Fn(AddressRange, u64) -> bool,
) -> Result<Option<Vec<u8>>> {
    let Some(mut program) = LineProgram::new(header)? else { return Ok(None) };
    let mut table = whole[..whole.len() - program.rest.rest.len()].to_vec();
    while !program.is_at_end() {
        let start = program.rest;
        match program.run_sequence(|_| ())? {
            Some(Sequence { range, anchor: Some(anchor), defines_file: false })
                if is_dead(range, anchor) => {}
            _ => table.extend_from_slice(program.rest.since(start)),
        }
    }
    let length = table.len() as u32 - 4;
    set_u32(&mut table, 0, length, unit.encoding.is_big_endian);
    Ok(Some(table))
}
