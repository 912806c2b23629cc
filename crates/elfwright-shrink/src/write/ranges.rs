//! The range lists of one unit.

use foldhash::HashMap;
use gimli::constants::*;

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
        if let Some(&offset) = self.written.get(bytes) {
            return Ok(offset);
        }
        let offset = self.add_live(unit, list, |_, _| false)?;
        self.written.insert(bytes, offset);
        Ok(offset)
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
        let mut unwritten_base = None;
        loop {
            let start = entries.cursor;
            let kind = entries.next()?;
            let bytes = entries.cursor.since(start);
            match kind {
                Some(base @ RangeEntryKind::Base(_)) => unwritten_base = Some((base, bytes)),
                Some(RangeEntryKind::Range { range, anchor }) if is_dead(range, anchor) => {}
                Some(range) => {
                    for (kind, bytes) in unwritten_base.take().into_iter().chain([(range, bytes)]) {
                        self.write_entry(unit.encoding, kind, bytes);
                    }
                }
                None => {
                    self.output.raw(bytes);
                    return Ok(offset);
                }
            }
        }
    }

    /// An index becomes an address. GNU's tools give up on a unit at a list with one, if they can
    /// reach the list by its offset.
    #[inline]
    fn write_entry(&mut self, encoding: Encoding, kind: RangeEntryKind, bytes: &[u8]) {
        let has_index = encoding.version >= 5
            && [DW_RLE_base_addressx, DW_RLE_startx_endx, DW_RLE_startx_length]
                .contains(&DwRle(bytes[0]));
        match kind {
            _ if !has_index => self.output.raw(bytes),
            RangeEntryKind::Base(base) => {
                self.output.u8(DW_RLE_base_address.0);
                self.output.number(encoding.address_size, base);
            }
            // In a module, only the loader knows how far apart two addresses are.
            RangeEntryKind::Range { range, .. } if bytes[0] == DW_RLE_startx_endx.0 => {
                self.output.u8(DW_RLE_start_end.0);
                self.output.number(encoding.address_size, range.start);
                self.output.number(encoding.address_size, range.end);
            }
            RangeEntryKind::Range { range, .. } => {
                self.output.u8(DW_RLE_start_length.0);
                self.output.number(encoding.address_size, range.start);
                self.output.uleb(range.end.wrapping_sub(range.start));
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
