//! Follows the address through a line program, a sequence at a time.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::cursor::Cursor;
use super::ranges::AddressRange;
use crate::obstacle::{Obstacle, Result};

pub(crate) struct LineProgram<'a> {
    /// What has not been run yet.
    pub(crate) rest: Cursor<'a>,
    instruction_length: u64,
    line_range: u8,
    opcode_base: u8,
    operand_counts: &'a [u8],
}

pub(crate) struct Sequence {
    pub(crate) range: AddressRange,
    /// The highest address that it sets, if it sets any. Only if that is dead is all of it.
    pub(crate) anchor: Option<u64>,
    pub(crate) defines_file: bool,
}

impl<'a> LineProgram<'a> {
    /// `header` follows the table's length. None if its addresses cannot be followed.
    pub(crate) fn new(mut header: Cursor<'a>) -> Result<Option<Self>> {
        let version = header.u16()?;
        let sizes_of_address_and_segment = if version >= 5 { 2 } else { 0 };
        header.bytes(sizes_of_address_and_segment)?;
        let header_length = header.u32()?;
        let rest = header.at(header_length.into())?;
        let instruction_length = header.u8()?.into();
        let is_very_long_instruction_word = version >= 4 && header.u8()? > 1;
        let (_is_statement, _line_base) = (header.u8()?, header.u8()?);
        let (line_range, opcode_base) = (header.u8()?, header.u8()?);
        let operand_counts = header.bytes(opcode_base.saturating_sub(1).into())?;
        let program = Self { rest, instruction_length, line_range, opcode_base, operand_counts };
        Ok((!is_very_long_instruction_word && line_range != 0).then_some(program))
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.rest.rest.is_empty()
    }

    /// None if the program ends before the sequence does. `visit` is given the bytes of each address.
    pub(crate) fn run_sequence(
        &mut self,
        mut visit: impl FnMut(&'a [u8]),
    ) -> Result<Option<Sequence>> {
        let mut sequence = Sequence {
            range: AddressRange { start: 0, end: 0 },
            anchor: None,
            defines_file: false,
        };
        let program = &mut self.rest;
        let special = |opcode: u8| u64::from((opcode - self.opcode_base) / self.line_range);
        while !program.rest.is_empty() {
            let opcode = program.u8()?;
            let instructions = match DwLns(opcode) {
                DwLns(0) if run_extended(program, &mut sequence, &mut visit)? => {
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
}

/// Returns whether it ends the sequence.
fn run_extended<'a>(
    program: &mut Cursor<'a>,
    sequence: &mut Sequence,
    mut visit: impl FnMut(&'a [u8]),
) -> Result<bool> {
    let mut operation = *program;
    operation.rest = program.block()?;
    match DwLne(operation.u8()?) {
        DW_LNE_end_sequence => return Ok(true),
        DW_LNE_set_address => {
            let size @ (2 | 4 | 8) = operation.rest.len() else {
                return Err(Obstacle::unknown("the size of an address"));
            };
            visit(operation.rest);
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
