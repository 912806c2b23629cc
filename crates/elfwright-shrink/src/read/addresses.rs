//! Finds each field that may hold an address, or the offset of a thread-local variable.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::aranges::RangeSet;
use super::dwarf::Dwarf;
use super::entry::{Attribute, Value};
use super::expression::{Operand, Operations};
use super::lines::LineProgram;
use super::locations::{Head, read_list_entry};
use super::ranges::RangeEntries;
use super::sections::Sections;
use super::unit::Unit;
use super::vocabulary::{has_location_list, has_range_list};
use crate::obstacle::{Obstacle, Result};

/// Visits the bytes of each, in all sections that are rewritten. Some may be visited twice.
pub(crate) fn for_each_address<'a>(
    sections: &'a Sections,
    visit: &mut impl FnMut(&'a [u8]),
) -> Result<()> {
    let dwarf = Dwarf::read(sections, &[])?;
    for unit in &dwarf.units {
        in_unit(unit, visit).map_err(|obstacle| obstacle.at(unit))?;
    }
    let mut tables = dwarf.tables.cursor(dwarf.tables.line);
    while !tables.rest.is_empty() {
        let program = LineProgram::new(tables.contribution()?)?;
        let mut program = program.ok_or_else(|| Obstacle::unknown("a line table's header"))?;
        while !program.is_at_end() {
            program.run_sequence(&mut *visit)?;
        }
    }
    let mut sets = dwarf.tables.cursor(sections.only(".debug_aranges")?);
    while !sets.rest.is_empty() {
        let set = RangeSet::read(&mut sets)?;
        set.ranges().for_each(|range| visit(&range[..set.address_size.into()]));
    }
    Ok(())
}

fn in_unit<'a>(unit: &Unit<'a>, visit: &mut impl FnMut(&'a [u8])) -> Result<()> {
    let mut entries = unit.entries_from(unit.root_position());
    while entries.position() < unit.end() {
        let Some(abbreviation) = entries.next()? else { continue };
        entries.for_each_field(abbreviation, |Attribute { name, value }, bytes| {
            match value {
                Value::Address(_) => {
                    visit(&bytes[bytes.len() - usize::from(unit.encoding.address_size)..])
                }
                Value::Expression(expression) => in_expression(unit, expression, visit)?,
                Value::Offset(_) | Value::ListIndex(_) if has_location_list(name) => {
                    in_location_list(unit, value, visit)?;
                }
                Value::Offset(_) | Value::ListIndex(_) if has_range_list(name) => {
                    in_range_list(unit, value, visit)?;
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn in_expression<'a>(
    unit: &Unit<'a>,
    expression: &'a [u8],
    visit: &mut impl FnMut(&'a [u8]),
) -> Result<()> {
    let (mut operations, mut nested) = (Operations::new(expression, unit.encoding), Vec::new());
    loop {
        while let Some(operation) = operations.next()? {
            match (operation.code, operation.operand) {
                (DW_OP_addr | DW_OP_const4u | DW_OP_const8u, _) => visit(operation.before),
                (_, Operand::Nested(expression)) => nested.push(expression),
                _ => {}
            }
        }
        let Some(expression) = nested.pop() else { return Ok(()) };
        operations = Operations::new(expression, unit.encoding);
    }
}

fn in_location_list<'a>(
    unit: &Unit<'a>,
    list: Value,
    visit: &mut impl FnMut(&'a [u8]),
) -> Result<()> {
    let mut cursor = unit.location_list(list)?;
    while let Some(entry) = read_list_entry(unit, &mut cursor)? {
        if let Head::Copy(head) = entry.head {
            let count = match DwLle(head[0]) {
                DW_LLE_base_address | DW_LLE_start_length => 1,
                DW_LLE_start_end => 2,
                _ => 0,
            };
            in_head(unit, head, count, visit);
        }
        entry.expression.map_or(Ok(()), |expression| in_expression(unit, expression, visit))?;
    }
    Ok(())
}

fn in_range_list<'a>(unit: &Unit<'a>, list: Value, visit: &mut impl FnMut(&'a [u8])) -> Result<()> {
    let mut entries = RangeEntries::new(unit, list)?;
    loop {
        let start = entries.cursor;
        if entries.next()?.is_none() {
            return Ok(());
        }
        let head = entries.cursor.since(start);
        let count = match DwRle(head[0]) {
            DW_RLE_base_address | DW_RLE_start_length => 1,
            DW_RLE_start_end => 2,
            _ => 0,
        };
        in_head(unit, head, count, visit);
    }
}

/// In DWARF 5 an entry of a list starts with its kind and `count` addresses; before, always with two.
fn in_head<'a>(unit: &Unit, head: &'a [u8], count: usize, visit: &mut impl FnMut(&'a [u8])) {
    let (fields, count) = if unit.encoding.version >= 5 { (&head[1..], count) } else { (head, 2) };
    fields.chunks_exact(unit.encoding.address_size.into()).take(count).for_each(visit);
}
