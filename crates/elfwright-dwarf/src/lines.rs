//! A unit's line table.

use std::ops::Range;

use gimli::{ColumnType, IncompleteLineProgram, LineRow};

use crate::code::Spans;
use crate::discarded::{Discarded, SequenceId, end_of_shadow};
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

/// Rows are most of a symbolizer's memory, so files and columns have 16 bits, as in LLVM.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Row {
    /// From the start of its sequence.
    offset: u32,
    line: u32,
    discriminator: u32,
    file: u16,
    column: u16,
}

impl Row {
    /// Stands for an index that does not fit, and leads to no file.
    const NO_FILE: u16 = u16::MAX;

    fn new(row: &LineRow, sequence_start: u64) -> Self {
        Self {
            offset: row.address().wrapping_sub(sequence_start).try_into().unwrap_or(u32::MAX),
            file: row.file_index().try_into().unwrap_or(Self::NO_FILE),
            line: row.line().map_or(0, |line| line.get() as u32),
            column: match row.column() {
                ColumnType::LeftEdge => 0,
                ColumnType::Column(column) => column.get().try_into().unwrap_or(0),
            },
            discriminator: row.discriminator() as u32,
        }
    }

    fn position(self) -> Position {
        Position {
            file: if self.file == Self::NO_FILE { u32::MAX } else { self.file.into() },
            line: self.line,
            column: self.column.into(),
            discriminator: self.discriminator,
        }
    }

    fn has_position_of(self, other: Self) -> bool {
        Self { offset: other.offset, ..self } == other
    }
}

/// One run of code without a gap.
struct Sequence {
    addresses: Range<u64>,
    /// Its part of [`Lines::rows`].
    rows: Range<usize>,
}

/// A unit's line table, without the code that the linker has discarded.
#[derive(Default)]
pub struct Lines {
    /// In the order of their ends.
    sequences: Vec<Sequence>,
    rows: Vec<Row>,
}

/// A sequence that may be of discarded code.
pub(crate) struct SequenceAtZero {
    pub(crate) id: SequenceId,
    pub(crate) first_line: u32,
    pub(crate) end: u64,
}

impl SequenceAtZero {
    pub(crate) fn all_in(program: &IncompleteLineProgram<Slice>) -> Result<Vec<Self>> {
        let (mut all, mut first, mut id) = (Vec::new(), None, (program.header().offset(), 0));
        let mut rows = program.clone().rows();
        while let Some((_, row)) = rows.next_row()? {
            let (start, first_line) = *first.get_or_insert((row.address(), Row::new(row, 0).line));
            if row.end_sequence() {
                if start == 0 && row.address() > 0 {
                    all.push(Self { id, first_line, end: row.address() });
                }
                (first, id.1) = (None, id.1 + 1);
            }
        }
        Ok(all)
    }
}

impl Lines {
    /// For a unit that has no table.
    pub(crate) const NONE: &'static Self = &Self { sequences: Vec::new(), rows: Vec::new() };

    pub(crate) fn read(
        program: &IncompleteLineProgram<Slice>,
        discarded: Discarded,
    ) -> Result<Self> {
        let mut id = (program.header().offset(), 0);
        let (mut sequences, mut rows) = (Vec::new(), Vec::<Row>::new());
        // Of the sequence that is being read: its first address, and its first index in `rows`.
        let (mut sequence_start, mut first_row) = (None, 0);
        let mut dropped_to = 0;
        let mut program = program.clone().rows();
        while let Some((_, row)) = program.next_row()? {
            let start = *sequence_start.get_or_insert(row.address());
            if row.end_sequence() {
                if start < row.address() && discarded.keeps_sequence(id, start) {
                    let addresses = start..row.address();
                    sequences.push(Sequence { addresses, rows: first_row..rows.len() });
                } else {
                    rows.truncate(first_row);
                    dropped_to = dropped_to.max(if start == 0 { row.address() } else { 0 });
                }
                (sequence_start, first_row, id.1) = (None, rows.len(), id.1 + 1);
                continue;
            }
            let row = Row::new(row, start);
            match rows[first_row..].last_mut() {
                // Of several rows for one address, the last one counts.
                Some(last) if last.offset == row.offset => *last = row,
                Some(last) if last.has_position_of(row) => {}
                _ => rows.push(row),
            }
        }
        rows.shrink_to_fit();
        sequences.sort_by_key(|sequence| sequence.addresses.end);
        drop_phantoms(&mut sequences, dropped_to, discarded);
        Ok(Self { sequences, rows })
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.iter().map(|sequence| sequence.addresses.clone())
    }

    /// The position of the code at `address`.
    pub fn at(&self, address: u64) -> Option<Position> {
        self.back_from(address).next().map(|(_, position)| position)
    }

    /// The same, and the address up to which that holds.
    pub fn span_at(&self, address: u64) -> (Option<Position>, u64) {
        let index = self.sequences.partition_point(|sequence| sequence.addresses.end <= address);
        let Some(Sequence { addresses, rows }) = self.sequences.get(index) else {
            return (None, u64::MAX);
        };
        let Some(offset) = address.checked_sub(addresses.start) else {
            return (None, addresses.start);
        };
        let Ok(offset) = u32::try_from(offset) else { return (None, addresses.end) };
        let rows = &self.rows[rows.clone()];
        let (so_far, later) = rows.split_at(rows.partition_point(|row| row.offset <= offset));
        let next_offset = later.first().map_or(1 << u32::BITS, |row| u64::from(row.offset));
        let end = addresses.end.min(addresses.start.saturating_add(next_offset));
        (so_far.last().map(|row| row.position()), end)
    }

    pub(crate) fn memory_use(&self) -> usize {
        size_of_val(&self.sequences[..]) + size_of_val(&self.rows[..])
    }

    /// The row that holds `address` and then those before it in its sequence, each with the address
    /// at which it starts. This finds the nearest line for code that the compiler gave none.
    pub fn back_from(&self, address: u64) -> impl Iterator<Item = (u64, Position)> {
        let (start, rows) = self.rows_up_to(address).unwrap_or_default();
        rows.iter().rev().map(move |row| (start + u64::from(row.offset), row.position()))
    }

    /// The start of the sequence that holds `address`, and its rows as far as that address.
    fn rows_up_to(&self, address: u64) -> Option<(u64, &[Row])> {
        let index = self.sequences.partition_point(|sequence| sequence.addresses.end <= address);
        let Sequence { addresses, rows } = self.sequences.get(index)?;
        let offset = u32::try_from(address.checked_sub(addresses.start)?).ok()?;
        let rows = &self.rows[rows.clone()];
        Some((addresses.start, &rows[..rows.partition_point(|row| row.offset <= offset)]))
    }
}

/// Drops the sequences of discarded code that do not start at zero. Those that do end at `dropped_to`.
fn drop_phantoms(sorted: &mut Vec<Sequence>, dropped_to: u64, discarded: Discarded) {
    let shadow = end_of_shadow(dropped_to, sorted.iter().map(|it| it.addresses.clone()));
    let is_in_shadow = |range: &Range<u64>| discarded.is_in_shadow(range.start, shadow);
    sorted.retain(|Sequence { addresses, .. }| {
        !is_in_shadow(addresses) || !discarded.code.contradicts(addresses, Spans::Several)
    });
    // Of two for the same code, nothing tells which is real. Outside firmware, two that are just alike
    // and in no shadow are of functions that the linker has folded.
    let is_firmware = discarded.code.lowest.as_ref().is_some_and(|code| code.start == 0);
    let mut doubtful = foldhash::HashSet::default();
    for [left, right] in sorted.array_windows().map(|pair| pair.each_ref().map(|it| &it.addresses))
    {
        if left == right && is_in_shadow(left) {
            doubtful.insert(left.clone());
        } else if right.start < left.end && (left != right || is_firmware) {
            let is_suspect = |range: &&Range<u64>| discarded.is_suspect(range.start, shadow);
            doubtful.extend([left, right].into_iter().filter(is_suspect).cloned());
        }
    }
    sorted.retain(|sequence| !doubtful.contains(&sequence.addresses));
}
