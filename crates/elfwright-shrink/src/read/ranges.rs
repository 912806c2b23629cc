//! Lists of address ranges.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::cursor::Cursor;
use super::entry::{Entry, Value};
use super::unit::Unit;
use crate::obstacle::{Obstacle, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AddressRange {
    pub(crate) start: u64,
    pub(crate) end: u64,
}

impl AddressRange {
    pub(crate) fn with_length(start: u64, length: u64) -> Self {
        Self { start, end: start.wrapping_add(length) }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}

pub(crate) enum RangeEntryKind {
    /// Sets the base of the entries after it.
    Base(u64),
    /// `anchor` is the address that the linker filled in: the start, or the base that it counts from.
    Range { range: AddressRange, anchor: u64 },
}

pub(crate) struct RangeEntries<'u, 'a> {
    unit: &'u Unit<'a>,
    pub(crate) cursor: Cursor<'a>,
    /// Set by the list itself.
    base: Option<u64>,
}

impl<'u, 'a> RangeEntries<'u, 'a> {
    pub(crate) fn new(unit: &'u Unit<'a>, list: Value) -> Result<Self> {
        Ok(Self { unit, cursor: unit.range_list(list)?, base: None })
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<RangeEntryKind>> {
        let (unit, size) = (self.unit, self.unit.encoding.address_size);
        let cursor = &mut self.cursor;
        if unit.encoding.version < 5 {
            return Ok(match (cursor.number(size)?, cursor.number(size)?) {
                (0, 0) => None,
                (mark, base) if mark == unit.encoding.max_address() => Some(self.set_base(base)),
                (start, end) => Some(self.relative(start, end)),
            });
        }
        let range = match DwRle(cursor.u8()?) {
            DW_RLE_end_of_list => return Ok(None),
            DW_RLE_offset_pair => {
                let (start, end) = (cursor.uleb()?, cursor.uleb()?);
                return Ok(Some(self.relative(start, end)));
            }
            DW_RLE_base_address => {
                let base = cursor.number(size)?;
                return Ok(Some(self.set_base(base)));
            }
            DW_RLE_base_addressx => {
                let base = unit.indexed_address(cursor.uleb()?)?;
                return Ok(Some(self.set_base(base)));
            }
            DW_RLE_start_end => {
                AddressRange { start: cursor.number(size)?, end: cursor.number(size)? }
            }
            DW_RLE_start_length => AddressRange::with_length(cursor.number(size)?, cursor.uleb()?),
            DW_RLE_startx_endx => AddressRange {
                start: unit.indexed_address(cursor.uleb()?)?,
                end: unit.indexed_address(cursor.uleb()?)?,
            },
            DW_RLE_startx_length => {
                AddressRange::with_length(unit.indexed_address(cursor.uleb()?)?, cursor.uleb()?)
            }
            kind => return Err(Obstacle::unknown(format_args!("the range entry {:#x}", kind.0))),
        };
        Ok(Some(RangeEntryKind::Range { range, anchor: range.start }))
    }

    fn set_base(&mut self, base: u64) -> RangeEntryKind {
        self.base = Some(base);
        RangeEntryKind::Base(base)
    }

    fn relative(&self, start: u64, end: u64) -> RangeEntryKind {
        let base = self.base.unwrap_or(self.unit.root.base_address);
        let range = AddressRange { start: base.wrapping_add(start), end: base.wrapping_add(end) };
        // A base of zero also just says that the entries are addresses.
        RangeEntryKind::Range { range, anchor: if base == 0 { range.start } else { base } }
    }
}

/// Calls `visit` with each range of an entry's code, and with the anchor of that range.
pub(crate) fn ranges_of<'a>(
    unit: &Unit<'a>,
    entry: &Entry<'a>,
    mut visit: impl FnMut(AddressRange, u64),
) -> Result<()> {
    if let Some(list) = entry.get(DW_AT_ranges) {
        let mut entries = RangeEntries::new(unit, list)?;
        while let Some(kind) = entries.next()? {
            if let RangeEntryKind::Range { range, anchor } = kind {
                visit(range, anchor);
            }
        }
    } else if let (Some(low), Some(high)) = (entry.get(DW_AT_low_pc), entry.get(DW_AT_high_pc)) {
        let start = unit.address(low)?;
        let range = match high {
            Value::Constant(_, length) => AddressRange::with_length(start, length),
            _ => AddressRange { start, end: unit.address(high)? },
        };
        visit(range, start);
    }
    Ok(())
}

impl Unit<'_> {
    /// The same for the code of the whole unit.
    pub(crate) fn for_each_range(&self, visit: impl FnMut(AddressRange, u64)) -> Result<()> {
        let unit = self.skeleton.as_deref().unwrap_or(self);
        ranges_of(unit, &unit.entry(unit.root_position())?, visit)
    }
}
