//! Range lists and location lists. gimli's own iterators drop empty ranges, which mean something to gdb.

use std::fmt::Write;

use anyhow::Result;
use gimli::{
    LocationListsOffset, RangeListsOffset, RawLocListEntry as Location, RawRngListEntry as Ranged,
    Reader,
};

use super::expression::Spelling;
use super::source::{Source, UnitRef};
use crate::model::Addresses;

/// Offsets from a base that the linker marked as dead lead nowhere.
fn from_base(unit: UnitRef, base: u64, begin: u64, end: u64) -> Addresses {
    match unit.is_tombstone_address(base) {
        true => base..base,
        false => base.wrapping_add(begin)..base.wrapping_add(end),
    }
}

pub(super) fn with_length(start: u64, length: u64) -> Addresses {
    start..start.wrapping_add(length)
}

pub(super) fn ranges(unit: UnitRef, offset: RangeListsOffset) -> Result<Vec<Addresses>> {
    let (mut ranges, mut base) = (Vec::new(), unit.low_pc);
    let mut entries = unit.raw_ranges(offset)?;
    while let Some(entry) = entries.next()? {
        match entry {
            Ranged::BaseAddress { addr } => base = addr,
            Ranged::BaseAddressx { addr } => base = unit.address(addr)?,
            Ranged::AddressOrOffsetPair { begin, end } | Ranged::OffsetPair { begin, end } => {
                ranges.push(from_base(unit, base, begin, end));
            }
            Ranged::StartEnd { begin, end } => ranges.push(begin..end),
            Ranged::StartLength { begin, length } => ranges.push(with_length(begin, length)),
            Ranged::StartxEndx { begin, end } => {
                ranges.push(unit.address(begin)?..unit.address(end)?)
            }
            Ranged::StartxLength { begin, length } => {
                ranges.push(with_length(unit.address(begin)?, length))
            }
        }
    }
    Ok(ranges)
}

/// `views` is where gcc keeps two view numbers for each range of the list.
pub(super) fn locations<'u, 'a>(
    source: &'u Source<'a>,
    unit: UnitRef<'u, 'a>,
    offset: LocationListsOffset,
    views: Option<usize>,
) -> Result<Spelling<'u, 'a>> {
    let (mut spelling, mut base) = (Spelling::new(source, unit), unit.low_pc);
    let mut view_numbers = if unit.version() < 5 { source.loc } else { source.loclists };
    view_numbers.skip(views.unwrap_or(0))?;
    let mut entries = unit.raw_locations(offset)?;
    while let Some(entry) = entries.next()? {
        let (range, expression) = match entry {
            Location::BaseAddress { addr } => {
                base = addr;
                continue;
            }
            Location::BaseAddressx { addr } => {
                base = unit.address(addr)?;
                continue;
            }
            Location::AddressOrOffsetPair { begin, end, data }
            | Location::OffsetPair { begin, end, data } => {
                (from_base(unit, base, begin, end), data)
            }
            Location::StartEnd { begin, end, data } => (begin..end, data),
            Location::StartLength { begin, length, data } => (with_length(begin, length), data),
            Location::StartxEndx { begin, end, data } => {
                (unit.address(begin)?..unit.address(end)?, data)
            }
            Location::StartxLength { begin, length, data } => {
                (with_length(unit.address(begin)?, length), data)
            }
            Location::DefaultLocation { data } => (0..u64::MAX, data),
        };
        write!(spelling.text, "[{range:x?} ")?;
        if views.is_some() {
            // GNU ld can cut a dead function's list short or run it on, so its views may be missing.
            let [first, last] = [(); 2].map(|()| view_numbers.read_uleb128().unwrap_or(0));
            write!(spelling.text, "views {first}..{last} ")?;
        }
        spelling.expression(expression.0)?;
        spelling.text.push(']');
    }
    Ok(spelling)
}
