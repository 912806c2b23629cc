//! Runs the program of a line table.
//!
//! gimli can too. But here a row is small and holds all of the machine's state, so that a run can start
//! again from any row, and a table need not be stored.

use gimli::{LineEncoding, LineProgramHeader, Reader};

use crate::error::Result;
use crate::sections::Slice;

/// A place in the source. Zero means that a number is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// An index in the unit's file table: see [`Unit::path`](crate::Unit::path).
    pub file: u32,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
    /// Tells apart the blocks of code for one line.
    pub discriminator: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) address: u64,
    pub(crate) position: Position,
    /// The offset in the program of the instruction after it.
    pub(crate) next: u32,
    /// Counts within an instruction, on a machine that packs several operations in one.
    operation: u8,
    /// If so, its address is the first that is past its sequence.
    pub(crate) is_end: bool,
}

impl Row {
    /// What comes before the first row.
    pub(crate) const START: Self = Self {
        address: 0,
        position: Position { file: 1, line: 1, column: 0, discriminator: 0 },
        next: 0,
        operation: 0,
        is_end: false,
    };
}

#[derive(Clone, Copy)]
pub(crate) struct LineProgram<'a> {
    code: Slice<'a>,
    encoding: LineEncoding,
    address_size: u8,
    first_special: u8,
    /// For each standard opcode.
    operand_counts: &'a [u8],
}

impl<'a> LineProgram<'a> {
    pub(crate) fn of(header: &LineProgramHeader<Slice<'a>>) -> Self {
        let program = Self {
            code: header.raw_program_buf(),
            encoding: header.line_encoding(),
            address_size: header.address_size(),
            first_special: header.opcode_base(),
            operand_counts: header.standard_opcode_lengths().slice(),
        };
        program.up_to(u32::MAX)
    }

    /// Its first `len` bytes.
    pub(crate) fn up_to(self, len: u32) -> Self {
        Self { code: self.code.range_to(..self.code.len().min(len as usize)), ..self }
    }

    /// `None` at the end of the program. Within a sequence, addresses never go down.
    #[inline(always)]
    pub(crate) fn row_after(&self, last: Row) -> Result<Option<Row>> {
        let mut code = self.code;
        code.skip(last.next as usize)?;
        let mut row = if last.is_end { Row::START } else { last };
        row.position.discriminator = 0;
        // Where the sequence had come to, while the rows are those of discarded code.
        let mut discarded_from = None;
        while let Ok(opcode) = code.read_u8() {
            let makes_row = match (opcode.checked_sub(self.first_special), opcode) {
                (_, 0) => self.extended(&mut code, &mut row, &mut discarded_from)?,
                (Some(special), _) => {
                    let LineEncoding { line_base, line_range, .. } = self.encoding;
                    let lines = i32::from(line_base) + i32::from(special % line_range);
                    row.position.line = row.position.line.wrapping_add_signed(lines);
                    self.advance(&mut row, (special / line_range).into());
                    true
                }
                (None, _) => self.standard(gimli::DwLns(opcode), &mut code, &mut row)?,
            };
            if !makes_row {
                continue;
            }
            match discarded_from {
                Some(_) if !row.is_end => {
                    row.position.discriminator = 0;
                    continue;
                }
                // Its last real row keeps one instruction.
                Some(address) => {
                    row.address =
                        address.saturating_add(self.encoding.minimum_instruction_length.into());
                }
                None => {}
            }
            return Ok(Some(Row { next: (self.code.len() - code.len()) as u32, ..row }));
        }
        Ok(None)
    }

    /// Returns whether the instruction makes a row.
    #[inline(always)]
    fn standard(&self, opcode: gimli::DwLns, code: &mut Slice, row: &mut Row) -> Result<bool> {
        match opcode {
            gimli::DW_LNS_copy => return Ok(true),
            gimli::DW_LNS_advance_pc => self.advance(row, number(code)?),
            gimli::DW_LNS_advance_line => {
                row.position.line = row.position.line.wrapping_add(code.read_sleb128()? as u32);
            }
            gimli::DW_LNS_set_file => {
                row.position.file = number(code)?.try_into().unwrap_or(u32::MAX);
            }
            gimli::DW_LNS_set_column => row.position.column = number(code)?.try_into().unwrap_or(0),
            gimli::DW_LNS_const_add_pc => {
                self.advance(
                    row,
                    ((u8::MAX - self.first_special) / self.encoding.line_range).into(),
                );
            }
            gimli::DW_LNS_fixed_advance_pc => {
                (row.address, row.operation) =
                    (row.address.saturating_add(code.read_u16()?.into()), 0);
            }
            gimli::DW_LNS_negate_stmt | gimli::DW_LNS_set_prologue_end => {}
            gimli::DwLns(other) => {
                for _ in 0..self.operand_counts[usize::from(other) - 1] {
                    number(code)?;
                }
            }
        }
        Ok(false)
    }

    /// The same.
    #[inline(always)]
    fn extended(
        &self,
        code: &mut Slice,
        row: &mut Row,
        discarded_from: &mut Option<u64>,
    ) -> Result<bool> {
        let len = number(code)? as usize;
        let mut operands = code.split(len)?;
        match gimli::DwLne(operands.read_u8()?) {
            gimli::DW_LNE_end_sequence => row.is_end = true,
            gimli::DW_LNE_set_discriminator => {
                row.position.discriminator = number(&mut operands)? as u32;
            }
            gimli::DW_LNE_set_address => {
                let address = operands.read_address(self.address_size)?;
                let last_address = u64::MAX >> (64 - 8 * self.address_size);
                // A linker gives discarded code a low address, or one of the last two.
                let so_far = discarded_from.unwrap_or(row.address);
                *discarded_from =
                    (!(so_far..last_address - 1).contains(&address)).then_some(so_far);
                (row.address, row.operation) = (address, 0);
            }
            _ => {}
        }
        Ok(row.is_end)
    }

    #[inline(always)]
    fn advance(&self, row: &mut Row, operations: u64) {
        let mut instructions = operations;
        if let packed @ 2.. = u64::from(self.encoding.maximum_operations_per_instruction) {
            let all = operations.saturating_add(row.operation.into());
            (instructions, row.operation) = (all / packed, (all % packed) as u8);
        }
        let bytes = instructions.saturating_mul(self.encoding.minimum_instruction_length.into());
        row.address = row.address.saturating_add(bytes);
    }
}

/// A LEB128. Nearly all have one byte.
#[inline(always)]
fn number(code: &mut Slice) -> Result<u64> {
    match code.first() {
        Some(..0x80) => Ok(code.read_u8()?.into()),
        _ => Ok(code.read_uleb128()?),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn instruction() -> impl Strategy<Value = Vec<u8>> {
        let set_address = |address: u32| [&[0, 5, 2][..], &address.to_le_bytes()].concat();
        prop_oneof![
            6 => (14..=u8::MAX).prop_map(|special| vec![special]),
            3 => prop::sample::select(&[1, 6, 7, 8, 10, 11][..]).prop_map(|opcode| vec![opcode]),
            3 => (prop::sample::select(&[2, 3, 4, 5, 12][..]), 0..64u8).prop_map(|(opcode, it)| vec![opcode, it]),
            2 => prop::sample::select(&[[2, 0x81, 1], [9, 3, 1], [13, 1, 2], [0, 1, 1], [0, 1, 99]][..]).prop_map(Vec::from),
            1 => (0..9u8).prop_map(|discriminator| vec![0, 2, 4, discriminator]),
            1 => prop_oneof![0..2000u32, Just(u32::MAX)].prop_map(set_address),
        ]
    }

    proptest! {
        #![proptest_config(testkit::seeded(256))]

        #[test]
        fn it_makes_the_rows_that_gimli_does(
            instructions in prop::collection::vec(instruction(), 0..60),
            (instruction_size, packed) in (1..5u8, 1..4u8),
        ) {
            let counts = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 2];
            let header = [&[instruction_size, packed, 1, 0, 12, 14][..], &counts, &[0, 0]].concat();
            let size = |bytes: &[u8]| (bytes.len() as u32).to_le_bytes();
            let table = [&[4, 0][..], &size(&header), &header, &instructions.concat()].concat();
            let section = [&size(&table)[..], &table].concat();
            let section = gimli::DebugLine::new(&section, gimli::RunTimeEndian::Little);
            let theirs = section.program(gimli::DebugLineOffset(0), 4, None, None).unwrap();

            let (ours, mut row) = (LineProgram::of(theirs.header()), Row::START);
            let (mut theirs, mut is_empty) = (theirs.rows(), true);
            while let Some(next) = ours.row_after(row).unwrap() {
                row = next;
                let mut ahead = theirs.clone();
                let expected = ahead.next_row().unwrap().map(|(_, row)| *row);
                // gimli leaves out the end of a sequence that is all discarded.
                if std::mem::replace(&mut is_empty, row.is_end) && row.is_end
                    && expected.is_none_or(|it| !it.end_sequence() || it.address() != row.address)
                {
                    continue;
                }
                let expected = expected.unwrap();
                prop_assert_eq!((row.address, row.is_end), (expected.address(), expected.end_sequence()));
                let Position { file, line, discriminator, .. } = row.position;
                prop_assert_eq!(
                    [file, line, discriminator].map(u64::from),
                    [expected.file_index(), expected.line().unwrap().get(), expected.discriminator()]
                );
                theirs = ahead;
            }
            prop_assert!(theirs.next_row().unwrap().is_none());
        }
    }
}
