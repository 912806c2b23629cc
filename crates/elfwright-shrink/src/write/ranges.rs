//! The range lists of one unit.

use foldhash::HashMap;

use super::buffer::Buffer;
use crate::obstacle::Result;
use crate::read::{AddressRange, Encoding, RangeEntries, RangeEntryKind, Unit, Value};

#[derive(Default)]
pub(super) struct RangeLists<'a> {
    pub(super) output: Buffer,
    written: HashMap<&'a [u8], u32>,
}

impl<'a> RangeLists<'a> {
    pub(super) fn reset(&mut self, is_big_endian: bool) {
        self.output.clear();
        self.output.is_big_endian = is_big_endian;
        self.written.clear();
    }

    /// Copies a list, unless one like it has been written. Returns its offset.
    pub(super) fn add(&mut self, unit: &Unit<'a>, list: Value) -> Result<u32> {
        let mut entries = RangeEntries::new(unit, list)?;
        let start = entries.cursor;
        while entries.next()?.is_some() {}
        let bytes = entries.cursor.since(start);
        Ok(*self.written.entry(bytes).or_insert_with(|| {
            begin_lists(&mut self.output, unit.encoding);
            self.output.raw(bytes);
            self.output.len() - bytes.len() as u32
        }))
    }

    /// Copies a list without its dead ranges, and the bases that only those use.
    pub(super) fn add_live(
        &mut self,
        unit: &Unit<'a>,
        list: Value,
        is_dead: impl Fn(AddressRange, u64) -> bool,
    ) -> Result<u32> {
        begin_lists(&mut self.output, unit.encoding);
        let offset = self.output.len();
        let mut entries = RangeEntries::new(unit, list)?;
        let mut unwritten_base: &[u8] = &[];
        loop {
            let start = entries.cursor;
            let kind = entries.next()?;
            let bytes = entries.cursor.since(start);
            match kind {
                Some(RangeEntryKind::Base) => unwritten_base = bytes,
                Some(RangeEntryKind::Range { range, anchor }) if is_dead(range, anchor) => {}
                Some(RangeEntryKind::Range { .. }) => {
                    self.output.raw(std::mem::take(&mut unwritten_base));
                    self.output.raw(bytes);
                }
                None => {
                    self.output.raw(bytes);
                    return Ok(offset);
                }
            }
        }
    }
}

/// Writes the header that a unit's lists of either kind have in DWARF 5, if it is not there yet.
#[inline]
pub(super) fn begin_lists(output: &mut Buffer, encoding: Encoding) {
    if output.bytes.is_empty() && encoding.version >= 5 {
        let (length, segment_size, offset_count) = (0, 0, 0);
        output.u32(length);
        output.u16(encoding.version);
        output.u8(encoding.address_size);
        output.u8(segment_size);
        output.u32(offset_count);
    }
}

pub(super) fn end_lists(output: &mut Buffer, encoding: Encoding) {
    if !output.bytes.is_empty() && encoding.version >= 5 {
        output.close_contribution(0);
    }
}
