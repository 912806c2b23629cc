//! The variables that live in each function's frame.

use std::collections::HashMap;
use std::ops;
use std::rc::Rc;

use gimli::{AttributeValue, Expression, Operation, Range, Register};

use super::{Address, Dwarf, Entry, EntryId, Reader};
use crate::object::Instruction;
use crate::{Location, Result};

const FRAME_POINTER: Register = Register(10);

/// A variable, or the part of one, that has a place in a frame.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) type_name: String,
    /// LLVM counts up from the bottom of the frame, and GCC down from r10.
    pub(crate) offset: i64,
    pub(crate) size: u64,
    pub(crate) is_whole: bool,
    /// Whether it is there for all its life, which a spilled register is not.
    pub(crate) is_resident: bool,
    scope: Rc<[Range]>,
    pub(super) declaration: EntryId,
}

impl Variable {
    pub(crate) fn bytes(&self) -> ops::Range<i64> {
        self.offset..self.offset + self.size as i64
    }

    /// The instructions at which it is in scope, counted from the one at `start`.
    pub(crate) fn scope_from(&self, start: Address) -> impl Iterator<Item = ops::Range<usize>> {
        let index = move |address: u64| {
            address.saturating_sub(start.in_dwarf()).div_ceil(Instruction::SIZE) as usize
        };
        self.scope.iter().map(move |range| index(range.begin)..index(range.end))
    }
}

/// An offset in the frame, and the size there if that is not the whole variable.
type Place = (i64, Option<u64>);

impl<'a> Dwarf<'a> {
    pub(crate) fn variables(&self, function: Address) -> &[Variable] {
        self.variables.get(&function.in_dwarf()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn declared_at(&self, variable: &Variable) -> Option<Location> {
        let id = variable.declaration;
        let file = self.number(id, gimli::DW_AT_decl_file)?;
        self.location_in(id.unit, file, self.number(id, gimli::DW_AT_decl_line)?, 0)
    }

    pub(super) fn read_variables(&self) -> Result<HashMap<u64, Vec<Variable>>> {
        let mut variables = HashMap::<_, Vec<_>>::new();
        for (index, unit) in self.units.iter().enumerate() {
            let mut entries = unit.entries_raw(None)?;
            // The enclosing scopes that have code, with their depths. The first is the function.
            let mut scopes: Vec<(isize, Rc<[Range]>)> = Vec::new();
            while !entries.is_empty() {
                let (depth, offset) = (entries.next_depth(), entries.next_offset());
                let Some(abbreviation) = entries.read_abbreviation()? else { continue };
                // vmlinux.h brings tens of thousands of enumerators, which are not worth decoding.
                entries.skip_attributes(abbreviation.attributes())?;
                while scopes.pop_if(|(opened, _)| *opened >= depth).is_some() {}
                match abbreviation.tag() {
                    gimli::DW_TAG_subprogram
                    | gimli::DW_TAG_inlined_subroutine
                    | gimli::DW_TAG_lexical_block => {
                        let ranges = self.ranges(index, &unit.entry(offset)?)?;
                        scopes.extend((!ranges.is_empty()).then(|| (depth, ranges.into())));
                    }
                    gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                        if let Some(((_, function), (_, scope))) = scopes.first().zip(scopes.last())
                        {
                            let found = self.in_frame(EntryId { unit: index, offset }, scope)?;
                            variables.entry(function[0].begin).or_default().extend(found);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(variables)
    }

    fn ranges(&self, unit: usize, entry: &Entry<'a>) -> Result<Vec<Range>> {
        let (mut list, mut ranges) = (self.dwarf.die_ranges(&self.units[unit], entry)?, Vec::new());
        while let Some(range) = list.next()? {
            ranges.push(range);
        }
        Ok(ranges)
    }

    fn in_frame(&self, id: EntryId, scope: &Rc<[Range]>) -> Result<Vec<Variable>> {
        let unit = &self.units[id.unit];
        let Some(location) = unit.entry(id.offset)?.attr_value(gimli::DW_AT_location) else {
            return Ok(Vec::new());
        };
        let is_resident = matches!(location, AttributeValue::Exprloc(_));
        let mut places = Vec::new();
        if let AttributeValue::Exprloc(expression) = location {
            add_places(expression, unit.encoding(), &mut places);
        } else if let Some(mut list) = self.dwarf.attr_locations(unit, location)? {
            while let Some(entry) = list.next()? {
                add_places(entry.data, unit.encoding(), &mut places);
            }
        }
        if places.iter().any(|(_, part)| part.is_none()) {
            places.retain(|(_, part)| part.is_none());
        }
        places.sort_unstable();
        places.dedup();

        let declaration = self.follow(id, gimli::DW_AT_abstract_origin).unwrap_or(id);
        let variable = |(offset, part): Place| {
            let kind = self.follow(declaration, gimli::DW_AT_type)?;
            Some(Variable {
                name: self.name(declaration)?,
                type_name: self.type_name(kind),
                offset: i32::try_from(offset).ok()?.into(),
                size: part
                    .or_else(|| self.size_of(kind))
                    .filter(|size| (1..1 << 31).contains(size))?,
                is_whole: part.is_none(),
                is_resident,
                scope: scope.clone(),
                declaration,
            })
        };
        Ok(places.into_iter().filter_map(variable).collect())
    }
}

/// An expression that computes anything more than an address gives no place.
fn add_places(expression: Expression<Reader>, encoding: gimli::Encoding, places: &mut Vec<Place>) {
    let (mut operations, mut address, mut is_first) = (expression.operations(encoding), None, true);
    while let Ok(Some(operation)) = operations.next() {
        address = match operation {
            Operation::FrameOffset { offset }
            | Operation::RegisterOffset { register: FRAME_POINTER, offset, .. }
                if is_first =>
            {
                Some(offset)
            }
            Operation::Piece { size_in_bits, .. } => {
                places.extend(address.map(|offset| (offset, Some(size_in_bits / 8))));
                None
            }
            _ => None,
        };
        is_first = matches!(operation, Operation::Piece { .. });
    }
    places.extend(address.map(|offset| (offset, None)));
}
