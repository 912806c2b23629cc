//! The entries of a location list, in any of its three formats.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::cursor::Cursor;
use super::ranges::AddressRange;
use super::unit::Unit;
use crate::obstacle::{Obstacle, Result};

/// What comes before an entry's expression.
pub(crate) enum Head<'a> {
    Copy(&'a [u8]),
    /// From a split unit of DWARF 4, whose own format no other unit can use.
    Absolute(AddressRange),
}

pub(crate) struct ListEntry<'a> {
    pub(crate) head: Head<'a>,
    pub(crate) expression: Option<&'a [u8]>,
    pub(crate) has_views: bool,
}

/// None at the end of the list.
#[inline(always)]
pub(crate) fn read_list_entry<'a>(
    unit: &Unit<'a>,
    cursor: &mut Cursor<'a>,
) -> Result<Option<ListEntry<'a>>> {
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
