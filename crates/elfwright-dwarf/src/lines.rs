//! A unit's line table.
//!
//! Its rows would be most of a symbolizer's memory. So only a few are kept, as *marks*, and a lookup
//! runs the table's program from the nearest.

use std::ops::Range;

use gimli::LineProgramHeader;

use crate::code::Spans;
use crate::discarded::{Discarded, SequenceId, end_of_shadow};
use crate::error::Result;
use crate::line_program::{LineProgram, Position, Row};
use crate::sections::Slice;

/// Every row is a mark, or is made by no more than this many bytes of the program after one.
const BYTES_AFTER_MARK: u32 = 96;

/// One run of code without a gap.
struct Sequence {
    addresses: Range<u64>,
    /// Its part of [`Lines::marks`], which starts with its first row.
    marks: Range<u32>,
}

/// A unit's line table, without the code that the linker has discarded.
pub struct Lines<'a> {
    program: Option<LineProgram<'a>>,
    /// In the order of their ends.
    sequences: Vec<Sequence>,
    marks: Vec<Row>,
}

/// Looks up addresses in [`Lines`], and is fast if each is a little higher than the last.
#[derive(Clone, Copy)]
pub struct LineCursor<'l, 'a> {
    lines: &'l Lines<'a>,
    /// The last row that was found, after the index of its mark.
    last: Option<(usize, Row)>,
}

/// A sequence that may be of discarded code.
pub(crate) struct SequenceAtZero {
    pub(crate) id: SequenceId,
    pub(crate) first_line: u32,
    pub(crate) end: u64,
}

/// Calls `visit` with each sequence that has rows: its ID, its addresses, and all marks so far, of
/// which its own start at the given index.
fn for_each_sequence(
    header: &LineProgramHeader<Slice>,
    mut visit: impl FnMut(SequenceId, Range<u64>, &mut Vec<Row>, usize),
) -> Result<Vec<Row>> {
    let (program, mut id) = (LineProgram::of(header), (header.offset(), 0));
    let (mut marks, mut first_mark) = (Vec::<Row>::new(), 0);
    // A row that ends past this is a mark.
    let (mut row, mut reach) = (Row::START, 0);
    while let Some(next) = program.row_after(row)? {
        row = next;
        if row.is_end {
            if let Some(first) = marks.get(first_mark) {
                visit(id, first.address..row.address, &mut marks, first_mark);
            }
            (first_mark, reach, id.1) = (marks.len(), 0, id.1 + 1);
        } else if row.next > reach {
            marks.push(row);
            reach = row.next.saturating_add(BYTES_AFTER_MARK);
        }
    }
    Ok(marks)
}

impl SequenceAtZero {
    pub(crate) fn all_in(header: &LineProgramHeader<Slice>) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for_each_sequence(header, |id, Range { start, end }, marks, first| {
            if start == 0 && end > 0 {
                all.push(Self { id, first_line: marks[first].position.line, end });
            }
        })?;
        Ok(all)
    }
}

impl<'a> Lines<'a> {
    /// For a unit that has no table.
    pub(crate) const NONE: &'static Lines<'static> =
        &Lines { program: None, sequences: Vec::new(), marks: Vec::new() };

    pub(crate) fn read(
        header: &LineProgramHeader<Slice<'a>>,
        discarded: Discarded,
    ) -> Result<Self> {
        let (mut sequences, mut dropped_to) = (Vec::new(), 0);
        let mut marks = for_each_sequence(header, |id, addresses, marks, first| {
            if !addresses.is_empty() && discarded.keeps_sequence(id, addresses.start) {
                sequences.push(Sequence { addresses, marks: first as u32..marks.len() as u32 });
            } else {
                marks.truncate(first);
                dropped_to = dropped_to.max(if addresses.start == 0 { addresses.end } else { 0 });
            }
        })?;
        marks.shrink_to_fit();
        sequences.sort_by_key(|sequence| sequence.addresses.end);
        drop_phantoms(&mut sequences, dropped_to, discarded);
        Ok(Self { program: Some(LineProgram::of(header)), sequences, marks })
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.iter().map(|sequence| sequence.addresses.clone())
    }

    pub(crate) fn memory_use(&self) -> usize {
        size_of_val(&self.sequences[..]) + size_of_val(&self.marks[..])
    }

    /// The position of the code at `address`.
    pub fn at(&self, address: u64) -> Option<Position> {
        self.cursor().span_at(address).0
    }

    /// For a walk over many addresses.
    pub fn cursor(&self) -> LineCursor<'_, 'a> {
        LineCursor { lines: self, last: None }
    }

    /// The row that holds `address` and then those before it in its sequence, each with the address
    /// at which it starts. This finds the nearest line for code that the compiler gave none.
    pub fn back_from(&self, address: u64) -> impl Iterator<Item = (u64, Position)> {
        let sequence = self.first_to_end_after(address);
        let row_at = move |address| Some(self.cursor().row_in(sequence?, address)?.0);
        let rows =
            std::iter::successors(row_at(address), move |row| row_at(row.address.checked_sub(1)?));
        rows.map(|row| (row.address, row.position))
    }

    fn first_to_end_after(&self, address: u64) -> Option<&Sequence> {
        self.sequences.get(self.sequences.partition_point(|it| it.addresses.end <= address))
    }
}

impl LineCursor<'_, '_> {
    /// The position of the code at `address`, and the address up to which that holds.
    pub fn span_at(&mut self, address: u64) -> (Option<Position>, u64) {
        let Some(sequence) = self.lines.first_to_end_after(address) else {
            return (None, u64::MAX);
        };
        match self.row_in(sequence, address) {
            Some((row, end)) => (Some(row.position), end),
            None => (None, sequence.addresses.start),
        }
    }

    /// The row that holds `address`, and where it ends. Of several for one address, the last counts.
    fn row_in(&mut self, sequence: &Sequence, address: u64) -> Option<(Row, u64)> {
        let first = sequence.marks.start as usize;
        let marks = &self.lines.marks[first..sequence.marks.end as usize];
        let index = marks.partition_point(|mark| mark.address <= address).checked_sub(1)?;
        let mut end = marks.get(index + 1).map_or(sequence.addresses.end, |next| next.address);
        let program = self.lines.program?.up_to(marks[index].next.saturating_add(BYTES_AFTER_MARK));
        let mut row = match self.last {
            Some((mark, row)) if mark == first + index && row.address <= address => row,
            _ => marks[index],
        };
        // An error means that the next row takes more bytes, and so is the next mark.
        while let Ok(Some(next)) = program.row_after(row)
            && !next.is_end
        {
            if next.address > address {
                end = next.address;
                break;
            }
            row = next;
        }
        self.last = Some((first + index, row));
        Some((row, end))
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
