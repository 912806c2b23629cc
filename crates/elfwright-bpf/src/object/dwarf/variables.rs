//! The variables that live in each function's frame.

use std::collections::HashMap;
use std::ops;
use std::rc::Rc;

use elfwright_dwarf::gimli::{self, AttributeValue, Expression, Operation, Range, Register};
use elfwright_dwarf::{Position, Slice};

use super::lines::location_in;
use super::{Address, EntryId, FrameInfo};
use crate::object::Instruction;
use crate::{Location, Result};

const FRAME_POINTER: Register = Register(10);
/// Larger sizes are damage, and would overflow an offset.
const MAX_SIZE: u64 = i32::MAX as u64;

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
    /// The address of its function, which `scope` is within.
    function: u64,
    pub(super) declaration: EntryId,
}

impl Variable {
    pub(crate) fn bytes(&self) -> ops::Range<i64> {
        self.offset..self.offset + self.size as i64
    }

    /// The instructions at which it is in scope, counted from the first of its function.
    pub(crate) fn scope(&self) -> impl Iterator<Item = ops::Range<usize>> {
        let index = move |address: u64| {
            address.saturating_sub(self.function).div_ceil(Instruction::SIZE) as usize
        };
        self.scope.iter().map(move |range| index(range.begin)..index(range.end))
    }
}

type ByFunction<T> = HashMap<u64, T>;

/// An offset in the frame, and the size there if that is not the whole variable.
type Place = (i64, Option<u64>);

impl FrameInfo<'_> {
    pub(crate) fn variables(&self, function: Address) -> &[Variable] {
        self.variables.get(&self.in_dwarf(function)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn declared_at(&self, variable: &Variable) -> Option<Location> {
        let id = variable.declaration;
        let file = self.number(id, gimli::DW_AT_decl_file)?.try_into().ok()?;
        let line = self.number(id, gimli::DW_AT_decl_line)?.try_into().ok()?;
        location_in(&self.units[id.unit], Position { file, line, ..Position::default() })
    }

    /// The type that `BPF_PROG` declares for a program's argument, counting from 0. That macro puts the
    /// body in a function whose name starts with `____`, and which takes the context first.
    pub(crate) fn traced_argument(&self, program: Address, index: usize) -> Option<String> {
        let inlined = *self.first_inlined.get(&self.in_dwarf(program))?;
        let body = self.follow(inlined, gimli::DW_AT_abstract_origin)?;
        let is_parameter = |&id: &EntryId| {
            self.entry(id).read().is_ok_and(|it| it.tag() == gimli::DW_TAG_formal_parameter)
        };
        let parameter = self.children(body).into_iter().filter(is_parameter).nth(index + 1)?;
        let ty = self.follow(parameter, gimli::DW_AT_type)?;
        self.name(body)?.starts_with("____").then(|| self.type_name(ty))
    }

    /// Also finds the first function that is inlined in each.
    pub(super) fn read_variables(
        &self,
    ) -> Result<(ByFunction<Vec<Variable>>, ByFunction<EntryId>)> {
        let (mut variables, mut first_inlined) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (index, unit) in self.units.iter().enumerate() {
            let unit = unit.gimli();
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
                        let ranges: Vec<_> =
                            unit.die_ranges(&unit.entry(offset)?)?.collect::<Result<_, _>>()?;
                        if let [(_, function)] = &scopes[..] {
                            first_inlined
                                .entry(function[0].begin)
                                .or_insert(EntryId { unit: index, offset });
                        }
                        if !ranges.is_empty() {
                            scopes.push((depth, ranges.into()));
                        }
                    }
                    gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                        if let Some(((_, function), (_, scope))) = scopes.first().zip(scopes.last())
                        {
                            let (id, function) =
                                (EntryId { unit: index, offset }, function[0].begin);
                            let found = self.in_frame(id, function, scope)?;
                            variables.entry(function).or_default().extend(found);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok((variables, first_inlined))
    }

    fn in_frame(&self, id: EntryId, function: u64, scope: &Rc<[Range]>) -> Result<Vec<Variable>> {
        let entry = self.entry(id);
        let location = entry.read()?.attr_value(gimli::DW_AT_location);
        let is_resident = matches!(location, Some(AttributeValue::Exprloc(_)));
        let mut places = Vec::new();
        for expression in entry.locations()? {
            add_places(expression, self.units[id.unit].gimli().encoding(), &mut places);
        }
        // Where it is in the frame as a whole, its parts add nothing.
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
                    .or_else(|| self.entry(kind).type_size().ok()?)
                    .filter(|size| (1..=MAX_SIZE).contains(size))?,
                is_whole: part.is_none(),
                is_resident,
                scope: scope.clone(),
                function,
                declaration,
            })
        };
        Ok(places.into_iter().filter_map(variable).collect())
    }
}

/// An expression that computes anything more than an address gives no place.
fn add_places(expression: Expression<Slice>, encoding: gimli::Encoding, places: &mut Vec<Place>) {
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
