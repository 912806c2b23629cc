//! Variables, which sanitizers ask about: the one at an address, and those in a function's frame.

use std::sync::Arc;

use foldhash::HashMap;
use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, Expression, Operation};
use gimli::{LocationLists, RawLocListEntry, Reader, Register, UnitOffset};
use rayon::prelude::*;

use super::entry::Entry;
use super::functions::next_abbreviation;
use super::type_size::size_of_type;
use super::{Dwarf, Names, Outcome, Slice, Unit};
use crate::Variable;

const DW_AT_LLVM_TAG_OFFSET: DwAt = DwAt(0x3e03);
/// Variables can share a list, so the bytes do not bound the work.
const MAX_LOCATIONS: usize = 1024;

/// By address: the unit, and the entry in it.
pub(super) type Globals = HashMap<u64, (usize, UnitOffset)>;

impl<'a> Dwarf<'a> {
    /// The variable that starts at `address`. The first call reads every unit.
    pub(crate) fn global_at(&self, address: u64) -> Outcome<Option<Variable>> {
        // The scan uses the pool, so it must not hold the lock.
        let globals = self.globals.get().unwrap_or_else(|| {
            let in_unit = |offset| self.globals_in(offset).unwrap_or_default();
            let all = self.unit_offsets().0.into_par_iter().rev().flat_map_iter(in_unit).collect();
            self.globals.get_or_init(|| all)
        });
        let Some(&(unit, offset)) = globals.get(&address) else { return Ok(None) };
        describe(&Entry::new(self, &*self.unit(unit)?, offset)).map(Some)
    }

    fn globals_in(&self, unit_offset: usize) -> Outcome<Globals> {
        let outer = self.read_unit(unit_offset)?;
        let unit = outer.with_entries(self)?;
        let (mut entries, mut found) = (unit.raw.entries_raw(None)?, Globals::default());
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = next_abbreviation(&mut entries)? else { continue };
            if abbreviation.tag() != gimli::DW_TAG_variable {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            for &specification in abbreviation.attributes() {
                let attribute = entries.read_attribute(specification)?;
                if attribute.name() == gimli::DW_AT_location
                    && let Some(address) =
                        attribute.exprloc_value().and_then(|place| fixed_address(unit, place))
                {
                    found.insert(address, (unit_offset, offset));
                }
            }
        }
        Ok(found)
    }

    /// The parameters and variables of the innermost function at `address`, and of all that is
    /// inlined in it.
    pub(crate) fn locals_at(&self, address: u64) -> Outcome<Vec<Variable>> {
        let outer = self.unit(self.unit_at(address)?)?;
        let Some(function) = outer.functions(self)?.at(address) else { return Ok(Vec::new()) };
        let scopes = function.scopes(self, &outer)?;
        let Some(scope) = scopes.chain_at(address).next() else { return Ok(Vec::new()) };
        let unit = outer.with_entries(self)?;

        let mut locals = Vec::new();
        // The functions that are open: the depth, the name and the frame's register.
        let mut open: Vec<(isize, Option<Arc<str>>, Option<Register>)> = Vec::new();
        let mut cursor = unit.raw.entries_at_offset(scope.offset())?;
        while let Some(next) = cursor.next_dfs()?.filter(|next| open.is_empty() || next.depth() > 0)
        {
            while open.pop_if(|(depth, ..)| *depth >= next.depth()).is_some() {}
            let entry = Entry::new(self, &outer, next.offset());
            match (next.tag(), open.last()) {
                (_, None) | (gimli::DW_TAG_inlined_subroutine, _) => {
                    let name = Names::read(entry)?.name;
                    open.push((next.depth(), name, frame_register(unit, next)));
                }
                (
                    gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter,
                    Some((_, name, base)),
                ) => {
                    let tag = next.attr_value(DW_AT_LLVM_TAG_OFFSET);
                    let mut places = self.locations(unit, next)?.into_iter();
                    locals.push(Variable {
                        function: name.clone(),
                        frame_offset: places.find_map(|place| frame_offset(unit, place, *base)),
                        tag_offset: tag.and_then(|tag| tag.udata_value()),
                        ..describe(&entry)?
                    });
                }
                _ => {}
            }
        }
        Ok(locals)
    }

    /// Each place that a variable is in at some time.
    fn locations(
        &self,
        unit: &Unit<'a>,
        variable: &DebuggingInformationEntry<Slice<'a>>,
    ) -> Outcome<Vec<Expression<Slice<'a>>>> {
        let is_split = unit.tables.file_type == gimli::DwarfFileType::Dwo;
        let lists = || -> Outcome<LocationLists<Slice<'a>>> {
            if is_split { Ok(unit.tables.locations) } else { self.storage.location_lists() }
        };
        let encoding = unit.raw.encoding();
        let offset = match variable.attr_value(gimli::DW_AT_location) {
            Some(AttributeValue::Exprloc(place)) => return Ok(vec![place]),
            Some(AttributeValue::LocationListsRef(offset)) => offset,
            Some(AttributeValue::DebugLocListsIndex(index)) => {
                lists()?.get_offset(encoding, unit.raw.loclists_base, index)?
            }
            _ => return Ok(Vec::new()),
        };
        let list = match is_split {
            true => lists()?.raw_locations_dwo(offset, encoding)?,
            false => lists()?.raw_locations(offset, encoding)?,
        };
        let place = |entry| match entry {
            RawLocListEntry::AddressOrOffsetPair { data, .. }
            | RawLocListEntry::StartxEndx { data, .. }
            | RawLocListEntry::StartxLength { data, .. }
            | RawLocListEntry::OffsetPair { data, .. }
            | RawLocListEntry::DefaultLocation { data }
            | RawLocListEntry::StartEnd { data, .. }
            | RawLocListEntry::StartLength { data, .. } => Some(data),
            RawLocListEntry::BaseAddress { .. } | RawLocListEntry::BaseAddressx { .. } => None,
        };
        Ok(list.take(MAX_LOCATIONS).map_while(Result::ok).filter_map(place).collect())
    }
}

fn describe(entry: &Entry) -> Outcome<Variable> {
    let Names { name, declared_in, declared_at, .. } = Names::read(entry.clone())?;
    let size = size_of_type(entry)?;
    Ok(Variable { name, file: declared_in, line: declared_at, size, ..Variable::default() })
}

/// The operations of an expression that has one or two.
fn operations<'a>(
    unit: &Unit,
    Expression(mut bytes): Expression<Slice<'a>>,
) -> Option<(Operation<Slice<'a>>, Option<Operation<Slice<'a>>>)> {
    let first = Operation::parse(&mut bytes, unit.raw.encoding()).ok()?;
    let second = (!bytes.is_empty()).then(|| Operation::parse(&mut bytes, unit.raw.encoding()));
    Reader::is_empty(&bytes).then_some((first, second.transpose().ok()?))
}

fn fixed_address<'a>(unit: &Unit<'a>, place: Expression<Slice<'a>>) -> Option<u64> {
    let (first, second) = operations(unit, place)?;
    let base = match first {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.reader().address(index).ok()?,
        _ => return None,
    };
    match second {
        None => Some(base),
        // LLVM merges globals, and gives each its offset in the whole.
        Some(Operation::PlusConstant { value }) => base.checked_add(value),
        Some(_) => None,
    }
}

fn frame_register(unit: &Unit, function: &DebuggingInformationEntry<Slice>) -> Option<Register> {
    match operations(unit, function.attr_value(gimli::DW_AT_frame_base)?.exprloc_value()?)? {
        (Operation::Register { register }, None) => Some(register),
        _ => None,
    }
}

fn frame_offset(unit: &Unit, place: Expression<Slice>, base: Option<Register>) -> Option<i64> {
    let (first, None | Some(Operation::Deref { .. })) = operations(unit, place)? else {
        return None;
    };
    match first {
        Operation::FrameOffset { offset } => Some(offset),
        Operation::RegisterOffset { register, offset, .. } if Some(register) == base => {
            Some(offset)
        }
        _ => None,
    }
}
