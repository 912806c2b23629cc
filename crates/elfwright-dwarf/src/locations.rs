//! Where a variable is.

use gimli::{AttributeValue, DebuggingInformationEntry, Expression, Operation};
use gimli::{RawLocListEntry, Register};

use crate::entry::Entry;
use crate::error::Result;
use crate::sections::Slice;
use crate::unit::Unit;

/// Variables can share a list, so the size of the file does not bound the work.
const MAX_LOCATIONS: usize = 1024;

impl<'a> Entry<'_, 'a> {
    /// Each place that this variable is in at some time, up to 1,024. A list ends where it is damaged.
    pub fn locations(&self) -> Result<Vec<Expression<Slice<'a>>>> {
        let unit = self.unit()?;
        let encoding = unit.raw.encoding();
        let is_split = unit.tables.file_type == gimli::DwarfFileType::Dwo;
        let lists =
            || if is_split { Ok(unit.tables.locations) } else { self.dwarf.location_lists() };
        let offset = match self.read()?.attr_value(gimli::DW_AT_location) {
            Some(AttributeValue::Exprloc(place)) => return Ok(vec![place]),
            Some(AttributeValue::LocationListsRef(offset)) => offset,
            Some(AttributeValue::DebugLocListsIndex(index)) => {
                lists()?.get_offset(encoding, unit.raw.loclists_base, index)?
            }
            _ => return Ok(Vec::new()),
        };
        let list = if is_split {
            lists()?.raw_locations_dwo(offset, encoding)?
        } else {
            lists()?.raw_locations(offset, encoding)?
        };
        Ok(list.take(MAX_LOCATIONS).map_while(Result::ok).filter_map(expression_of).collect())
    }
}

fn expression_of(entry: RawLocListEntry<Slice>) -> Option<Expression<Slice>> {
    match entry {
        RawLocListEntry::AddressOrOffsetPair { data, .. }
        | RawLocListEntry::StartxEndx { data, .. }
        | RawLocListEntry::StartxLength { data, .. }
        | RawLocListEntry::OffsetPair { data, .. }
        | RawLocListEntry::DefaultLocation { data }
        | RawLocListEntry::StartEnd { data, .. }
        | RawLocListEntry::StartLength { data, .. } => Some(data),
        RawLocListEntry::BaseAddress { .. } | RawLocListEntry::BaseAddressx { .. } => None,
    }
}

/// The operations of an expression, if it has one or two.
fn one_or_two_operations<'a>(
    unit: &Unit,
    expression: Expression<Slice<'a>>,
) -> Option<(Operation<Slice<'a>>, Option<Operation<Slice<'a>>>)> {
    let mut operations = expression.operations(unit.raw.encoding());
    let first = operations.next().ok()??;
    let second = operations.next().ok()?;
    let third = operations.next().ok()?;
    third.is_none().then_some((first, second))
}

/// The address of a global variable.
pub(crate) fn fixed_address<'a>(unit: &Unit<'a>, place: Expression<Slice<'a>>) -> Option<u64> {
    let (first, second) = one_or_two_operations(unit, place)?;
    let base = match first {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.entries().address(index).ok()?,
        _ => return None,
    };
    match second {
        None => Some(base),
        // LLVM merges globals, and gives each its offset in the whole.
        Some(Operation::PlusConstant { value }) => base.checked_add(value),
        Some(_) => None,
    }
}

/// The register that holds the base of a function's frame.
pub(crate) fn frame_register(
    unit: &Unit,
    function: &DebuggingInformationEntry<Slice>,
) -> Option<Register> {
    let base = function.attr_value(gimli::DW_AT_frame_base)?.exprloc_value()?;
    match one_or_two_operations(unit, base)? {
        (Operation::Register { register }, None) => Some(register),
        _ => None,
    }
}

/// How far `place` is from the base of the frame, which the register `base` holds.
pub(crate) fn frame_offset(
    unit: &Unit,
    place: Expression<Slice>,
    base: Option<Register>,
) -> Option<i64> {
    let (first, second) = one_or_two_operations(unit, place)?;
    if !matches!(second, None | Some(Operation::Deref { .. })) {
        return None;
    }
    match first {
        Operation::FrameOffset { offset } => Some(offset),
        Operation::RegisterOffset { register, offset, .. } if Some(register) == base => {
            Some(offset)
        }
        _ => None,
    }
}
