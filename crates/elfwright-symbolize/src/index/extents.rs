//! From an address to the number of its symbol. For each range of addresses, a record has the gap
//! since the last, its length, and how far its symbol's number is from the last.

use std::ops::Range;

use super::bytes::{Cursor, Put, Result};
use super::container::Records;

const RANGES_IN_A_RECORD: usize = 64;

pub(super) fn encode(sorted: &[(Range<u64>, u32)]) -> Records {
    let (mut records, mut record) = (Records::default(), Vec::new());
    for ranges in sorted.chunks(RANGES_IN_A_RECORD) {
        let first_address = ranges[0].0.start;
        let (mut last_end, mut last_symbol) = (first_address, 0);
        record.clear();
        for (range, symbol) in ranges {
            record.put(range.start - last_end);
            record.put(range.end - range.start);
            record.put_signed(i64::from(*symbol) - last_symbol);
            (last_end, last_symbol) = (range.end, i64::from(*symbol));
        }
        records.push(first_address, &record);
    }
    records
}

/// The symbol at `offset` from the first address of `record`.
pub(super) fn find(mut record: Cursor, mut offset: u64) -> Result<Option<u32>> {
    let mut symbol = 0u32;
    while !record.is_empty() {
        let (gap, len) = (record.number()?, record.number()?);
        symbol = symbol.wrapping_add(record.signed()? as u32);
        match offset.checked_sub(gap) {
            None => break,
            Some(within) if within < len => return Ok(Some(symbol)),
            Some(within) => offset = within - len,
        }
    }
    Ok(None)
}
