//! A unit's line table.

use std::ops::Range;

use gimli::ColumnType;

use super::{Dwarf, Outcome, Unit};

/// A place in the source. Zero means that a number is not known.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// An index in the unit's file table.
    pub(crate) file: u32,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) discriminator: u32,
}

/// Rows are most of the memory. Files and columns have 16 bits, as in LLVM.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Row {
    /// From the start of its sequence.
    offset: u32,
    line: u32,
    discriminator: u32,
    file: u16,
    column: u16,
}

impl Row {
    pub(super) fn position(self) -> Position {
        let file = if self.file == u16::MAX { u32::MAX } else { self.file.into() };
        Position {
            file,
            line: self.line,
            column: self.column.into(),
            discriminator: self.discriminator,
        }
    }
}

#[derive(Default)]
pub(super) struct Lines {
    /// The addresses of each sequence and its part of `rows`, in the order of their ends.
    sequences: Vec<(Range<u64>, Range<usize>)>,
    rows: Vec<Row>,
}

impl Lines {
    pub(super) fn read(dwarf: &Dwarf, unit: &Unit) -> Outcome<Self> {
        let mut lines = Self::default();
        let Some(program) = unit.raw.line_program.clone() else { return Ok(lines) };
        let mut program = program.rows();
        let (mut start, mut first) = (None, 0);
        while let Some((_, row)) = program.next_row()? {
            let base = *start.get_or_insert(row.address());
            let offset = u32::try_from(row.address().wrapping_sub(base)).unwrap_or(u32::MAX);
            if row.end_sequence() {
                if base < row.address() && !dwarf.is_discarded(base) {
                    lines.sequences.push((base..row.address(), first..lines.rows.len()));
                    first = lines.rows.len();
                }
                lines.rows.truncate(first);
                start = None;
                continue;
            }
            let row = Row {
                offset,
                file: row.file_index().try_into().unwrap_or(u16::MAX),
                line: row.line().map_or(0, |line| line.get() as u32),
                column: match row.column() {
                    ColumnType::LeftEdge => 0,
                    ColumnType::Column(column) => column.get().try_into().unwrap_or(0),
                },
                discriminator: row.discriminator() as u32,
            };
            // Of several rows for one address, the last one counts.
            match lines.rows[first..].last_mut() {
                Some(last) if last.offset == offset => *last = row,
                Some(last) if (Row { offset, ..*last }) == row => {}
                _ => lines.rows.push(row),
            }
        }
        lines.rows.shrink_to_fit();
        lines.sequences.sort_by_key(|(addresses, _)| addresses.end);
        Ok(lines)
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.iter().map(|(addresses, _)| addresses.clone())
    }

    pub(super) fn row_at(&self, address: u64) -> Option<Row> {
        let (addresses, rows) = self
            .sequences
            .get(self.sequences.partition_point(|(addresses, _)| addresses.end <= address))?;
        let offset = u32::try_from(address.checked_sub(addresses.start)?).ok()?;
        let rows = &self.rows[rows.clone()];
        rows[..rows.partition_point(|row| row.offset <= offset)].last().copied()
    }
}
