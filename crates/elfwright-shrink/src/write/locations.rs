//! The location lists of one unit, each with the views that gcc puts before it.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use foldhash::HashMap;
use gimli::constants::*;

use super::buffer::Buffer;
use super::expression;
use super::ranges::begin_lists;
use super::targets::Destination;
use crate::obstacle::{Obstacle, Result};
use crate::read::{AddressRange, Cursor, Operations, Unit, Value};

/// Where a list and its views have been written.
#[derive(Clone, Copy)]
pub(super) struct WrittenList {
    pub(super) views: u32,
    pub(super) list: u32,
}

/// What comes before an entry's expression.
enum Head<'a> {
    Copy(&'a [u8]),
    /// From a split unit of DWARF 4, whose own format no other unit can use.
    Absolute(AddressRange),
}

struct ListEntry<'a> {
    head: Head<'a>,
    expression: Option<&'a [u8]>,
    has_views: bool,
}

#[derive(Default)]
pub(super) struct LocationLists<'a> {
    pub(super) output: Buffer,
    /// By the bytes of the views and of the list.
    written: HashMap<(&'a [u8], &'a [u8]), WrittenList>,
    entries: Vec<ListEntry<'a>>,
}

impl<'a> LocationLists<'a> {
    pub(super) fn reset(&mut self, is_big_endian: bool) {
        self.output.clear();
        self.output.is_big_endian = is_big_endian;
        self.written.clear();
    }

    pub(super) fn add(
        &mut self,
        unit: &Unit<'a>,
        list: Value,
        views: Option<Value>,
        destination: &mut dyn Destination<'a>,
    ) -> Result<WrittenList> {
        let start = unit.location_list(list)?;
        let mut cursor = start;
        self.entries.clear();
        let mut is_self_contained = !(unit.is_split && unit.encoding.version < 5);
        while let Some(entry) = read_entry(unit, &mut cursor)? {
            if let Some(expression) = entry.expression.filter(|_| is_self_contained) {
                is_self_contained =
                    Operations::new(expression, unit.encoding).are_self_contained()?;
            }
            self.entries.push(entry);
        }
        let bytes = cursor.since(start);
        let views =
            views.map_or(Ok(&[][..]), |views| self.read_views(unit.location_list(views)?))?;
        if let Some(&written) = self.written.get(&(views, bytes)) {
            return Ok(written);
        }

        begin_lists(&mut self.output, unit.encoding);
        let written =
            WrittenList { views: self.output.len(), list: self.output.len() + views.len() as u32 };
        self.output.raw(views);
        if is_self_contained {
            self.output.raw(bytes);
        } else {
            self.rewrite_entries(unit, destination)?;
        }
        self.written.insert((views, bytes), written);
        Ok(written)
    }

    /// Nothing ends the views: there are two numbers for each entry of the list that has a range.
    fn read_views(&self, start: Cursor<'a>) -> Result<&'a [u8]> {
        let mut cursor = start;
        for _ in self.entries.iter().filter(|entry| entry.has_views) {
            cursor.skip_leb()?;
            cursor.skip_leb()?;
        }
        Ok(cursor.since(start))
    }

    fn rewrite_entries(
        &mut self,
        unit: &Unit<'a>,
        destination: &mut dyn Destination<'a>,
    ) -> Result<()> {
        let (encoding, output) = (unit.encoding, &mut self.output);
        let pair = |output: &mut Buffer, first, second| {
            output.number(encoding.address_size, first);
            output.number(encoding.address_size, second);
        };
        if unit.is_split && encoding.version < 5 && unit.root.base_address != 0 {
            pair(output, encoding.max_address(), 0);
        }
        for entry in &self.entries {
            match entry.head {
                Head::Copy(bytes) => output.raw(bytes),
                // Two zeros would end the list.
                Head::Absolute(AddressRange { start: 0, end: 0 }) => pair(output, 1, 1),
                Head::Absolute(range) => pair(output, range.start, range.end),
            }
            let Some(expression) = entry.expression else { continue };
            let expression = expression::rewrite(unit, expression, destination)?;
            if encoding.version < 5 {
                let too_long = |_| Obstacle::past_limit("an expression of more than 64 KiB");
                output.u16(expression.len().try_into().map_err(too_long)?);
            } else {
                output.uleb(expression.len().into());
            }
            output.append(&expression);
        }
        if encoding.version < 5 {
            pair(output, 0, 0)
        } else {
            output.u8(DW_LLE_end_of_list.0)
        }
        Ok(())
    }
}

#[inline(always)]
fn read_entry<'a>(unit: &Unit<'a>, cursor: &mut Cursor<'a>) -> Result<Option<ListEntry<'a>>> {
    let (start, address_size) = (*cursor, unit.encoding.address_size);
    if unit.encoding.version < 5 {
        return if unit.is_split {
            read_old_split_entry(unit, cursor)
        } else {
            read_old_entry(unit, cursor)
        };
    }
    let kind = DwLle(cursor.u8()?);
    let (addresses, numbers) = match kind {
        DW_LLE_end_of_list => return Ok(None),
        DW_LLE_offset_pair | DW_LLE_startx_endx | DW_LLE_startx_length | DW_LLE_GNU_view_pair => {
            (0, 2)
        }
        DW_LLE_base_addressx => (0, 1),
        DW_LLE_default_location => (0, 0),
        DW_LLE_base_address => (1, 0),
        DW_LLE_start_length => (1, 1),
        DW_LLE_start_end => (2, 0),
        _ => return Err(Obstacle::unknown(format_args!("the location entry {:#x}", kind.0))),
    };
    cursor.bytes(addresses * u64::from(address_size))?;
    for _ in 0..numbers {
        cursor.skip_leb()?;
    }
    let head = Head::Copy(cursor.since(start));
    let expression = match kind {
        DW_LLE_base_address | DW_LLE_base_addressx | DW_LLE_GNU_view_pair => None,
        _ => Some(cursor.block()?),
    };
    let has_views = expression.is_some() && kind != DW_LLE_default_location;
    Ok(Some(ListEntry { head, expression, has_views }))
}

fn read_old_entry<'a>(unit: &Unit<'a>, cursor: &mut Cursor<'a>) -> Result<Option<ListEntry<'a>>> {
    let (start, address_size) = (*cursor, unit.encoding.address_size);
    let (first, second) = (cursor.number(address_size)?, cursor.number(address_size)?);
    let head = Head::Copy(cursor.since(start));
    match (first, second) {
        (0, 0) => Ok(None),
        _ if first == unit.encoding.max_address() => {
            Ok(Some(ListEntry { head, expression: None, has_views: false }))
        }
        _ => with_old_expression(head, cursor),
    }
}

fn read_old_split_entry<'a>(
    unit: &Unit<'a>,
    cursor: &mut Cursor<'a>,
) -> Result<Option<ListEntry<'a>>> {
    let range = match DwLle(cursor.u8()?) {
        DW_LLE_end_of_list => return Ok(None),
        DW_LLE_startx_endx => AddressRange {
            start: unit.indexed_address(cursor.uleb()?)?,
            end: unit.indexed_address(cursor.uleb()?)?,
        },
        DW_LLE_startx_length => {
            AddressRange::with_length(unit.indexed_address(cursor.uleb()?)?, cursor.u32()?.into())
        }
        kind => {
            return Err(Obstacle::unknown(format_args!("the split location entry {:#x}", kind.0)));
        }
    };
    with_old_expression(Head::Absolute(range), cursor)
}

fn with_old_expression<'a>(
    head: Head<'a>,
    cursor: &mut Cursor<'a>,
) -> Result<Option<ListEntry<'a>>> {
    let len = cursor.u16()?;
    Ok(Some(ListEntry { head, expression: Some(cursor.bytes(len.into())?), has_views: true }))
}
