//! Rewrites an expression that points at entries or into `.debug_addr`.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::buffer::{Buffer, Link};
use super::targets::Destination;
use crate::obstacle::{Obstacle, Result};
use crate::read::{Operand, Operations, Unit};

/// Real entry values hold at most one other.
const MAX_NESTING: usize = 8;

/// The new expression, without its length.
pub(super) fn rewrite<'a>(
    unit: &Unit<'a>,
    expression: &'a [u8],
    destination: &mut dyn Destination<'a>,
) -> Result<Buffer> {
    rewrite_nested(unit, expression, destination, 0)
}

fn rewrite_nested<'a>(
    unit: &Unit<'a>,
    expression: &'a [u8],
    destination: &mut dyn Destination<'a>,
    nesting: usize,
) -> Result<Buffer> {
    if nesting == MAX_NESTING {
        return Err(Obstacle::past_limit("an entry value that is nested 8 deep"));
    }
    let encoding = unit.encoding;
    let mut output = Buffer::new(encoding.is_big_endian);
    let mut operations = Operations::new(expression, encoding);
    // Operands may change size. Each operation's end, before and after, lets branches be mended.
    let mut ends = vec![(0, 0)];
    let mut branches = Vec::new();
    while let Some(operation) = operations.next()? {
        let old_end = expression.len() - operations.rest().len();
        let code = new_code(unit, operation.code);
        output.u8(code.0);
        output.raw(operation.before);
        match operation.operand {
            Operand::None => {}
            Operand::Branch(distance) => {
                output.u16(0);
                branches.push((output.len(), old_end.wrapping_add_signed(distance.into())));
            }
            Operand::BaseType(0) => output.u8(0),
            Operand::BaseType(offset) => {
                output.link(Link::OwnEntryAsLeb, unit.position_of(offset)?)
            }
            Operand::UnitEntry(offset) => output.link(Link::OwnOperand, unit.position_of(offset)?),
            // It leads nowhere. gcc's `.dwo` files have lost the relocation that would fill it in.
            Operand::AnyEntry(0) => output.number(encoding.reference_size(), 0),
            Operand::AnyEntry(offset) => {
                let position = unit.position_in_section(offset)?;
                // No operation can name an entry of a supplementary file, so the unit keeps that one.
                let own = (Link::OwnEntryInSection, position);
                let (link, value) = destination.target(position)?.in_section().unwrap_or(own);
                output.sized_link(encoding.reference_size(), link, value);
            }
            Operand::AddressIndex(index) if code == operation.code => output.uleb(index),
            Operand::AddressIndex(index) => {
                output.number(encoding.address_size, unit.indexed_address(index)?);
            }
            Operand::Nested(nested) => {
                let nested = rewrite_nested(unit, nested, destination, nesting + 1)?;
                output.uleb(nested.len().into());
                output.append(&nested);
            }
        }
        output.raw(operation.after);
        ends.push((old_end, output.len()));
    }
    for (end, old_target) in branches {
        mend_branch(&mut output, end, old_target, &ends)?;
    }
    Ok(output)
}

fn new_code(unit: &Unit, code: DwOp) -> DwOp {
    // Before DWARF 5, only a split unit can have a table of addresses.
    let keeps_table = unit.encoding.version >= 5;
    match (code, unit.encoding.address_size) {
        (DW_OP_call2, _) => DW_OP_call4,
        _ if keeps_table => code,
        (DW_OP_addrx | DW_OP_GNU_addr_index, _) => DW_OP_addr,
        (DW_OP_constx | DW_OP_GNU_const_index, 2) => DW_OP_const2u,
        (DW_OP_constx | DW_OP_GNU_const_index, 4) => DW_OP_const4u,
        (DW_OP_constx | DW_OP_GNU_const_index, _) => DW_OP_const8u,
        _ => code,
    }
}

fn mend_branch(
    output: &mut Buffer,
    end: u32,
    old_target: usize,
    ends: &[(usize, u32)],
) -> Result<()> {
    let Ok(found) = ends.binary_search_by_key(&old_target, |&(old, _)| old) else {
        return Err(Obstacle::damaged("a branch leads into the middle of an operation"));
    };
    let distance = i16::try_from(i64::from(ends[found].1) - i64::from(end))
        .map_err(|_| Obstacle::past_limit("a branch over more than 32 KiB"))?;
    let field = if output.is_big_endian { distance.to_be_bytes() } else { distance.to_le_bytes() };
    output.bytes[end as usize - 2..][..2].copy_from_slice(&field);
    Ok(())
}
