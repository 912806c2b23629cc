//! A unit's functions, and the calls that are inlined in each.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{Abbreviation, AttributeValue, EntriesRaw, UnitOffset};

use super::lines::Position;
use super::{Dwarf, Names, Outcome, Slice, Unit, damaged};
use crate::Reason;
use crate::range_map::RangeMap;

/// Real entries have a dozen. Attributes can take no bytes, so this bounds the work for each byte.
const MAX_ATTRIBUTES: usize = 256;
pub(crate) const MAX_INLINE_DEPTH: usize = 1024;
/// Entries can share a list, so the bytes do not bound the number of ranges either.
const MAX_RANGES: usize = 1 << 22;

/// Each with the index of the function or scope that it belongs to.
type Ranges = Vec<(Range<u64>, u32)>;

pub(crate) struct Functions {
    pub(crate) all: Vec<Function>,
    /// As in LLVM, a later entry wins: it is nested, or one of several that the linker folded.
    by_address: RangeMap<u32>,
}

pub(crate) struct Function {
    offset: UnitOffset,
    scopes: OnceLock<Outcome<Box<Scopes>>>,
}

/// A function, and then its inlined calls in depth-first order.
pub(crate) struct Scopes {
    pub(crate) all: Vec<Scope>,
    innermost: RangeMap<u32>,
}

pub(crate) struct Scope {
    /// Its entry. These offsets have 32 bits, as scopes are much of the memory.
    offset: u32,
    /// The entry that names it. All the inlined calls of a function share their abstract origin.
    named_by: u32,
    /// Where its code starts, if that is in one piece.
    pub(super) start: Option<NonZeroU64>,
    pub(crate) parent: Option<u32>,
    /// Where its parent calls it.
    pub(crate) call: Position,
}

/// The attributes that say where an entry's code is, and who calls it.
#[derive(Default)]
struct Extent<'a> {
    low: Option<u64>,
    high: Option<AttributeValue<Slice<'a>>>,
    list: Option<AttributeValue<Slice<'a>>>,
    call: Position,
    origin: Option<UnitOffset>,
}

impl Functions {
    pub(super) fn scan<'a>(dwarf: &Dwarf, unit: &Unit<'a>) -> Outcome<Self> {
        // In C++ and Rust, a type can hold the definitions of its methods.
        let is_c = matches!(
            unit.language,
            Some(
                gimli::DW_LANG_C
                    | gimli::DW_LANG_C89
                    | gimli::DW_LANG_C99
                    | gimli::DW_LANG_C11
                    | gimli::DW_LANG_C17
            )
        );
        let (mut all, mut ranges) = (Vec::new(), Vec::new());
        let mut entries = unit.raw.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = next_abbreviation(&mut entries)? else { continue };
            let has =
                |name| abbreviation.attributes().iter().any(|attribute| attribute.name() == name);
            let is_barren = match abbreviation.tag() {
                gimli::DW_TAG_subprogram
                    if has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges) =>
                {
                    let first = ranges.len();
                    Extent::read(unit, &mut entries, abbreviation)?.push_ranges(
                        dwarf,
                        unit,
                        all.len() as u32,
                        &mut ranges,
                    )?;
                    all.extend(
                        ranges.get(first).map(|_| Function { offset, scopes: OnceLock::new() }),
                    );
                    continue;
                }
                gimli::DW_TAG_subprogram => has(gimli::DW_AT_declaration),
                gimli::DW_TAG_structure_type
                | gimli::DW_TAG_union_type
                | gimli::DW_TAG_inlined_subroutine => is_c,
                gimli::DW_TAG_enumeration_type
                | gimli::DW_TAG_subroutine_type
                | gimli::DW_TAG_array_type => true,
                gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site => true,
                _ => false,
            };
            if is_barren && abbreviation.has_children() {
                skip_to_sibling(unit, &mut entries, abbreviation)?;
            } else {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(Self { all, by_address: RangeMap::new(ranges) })
    }

    pub(super) fn at(&self, address: u64) -> Option<&Function> {
        self.by_address.get(address).map(|index| &self.all[index as usize])
    }
}

pub(super) fn next_abbreviation<'u>(
    entries: &mut EntriesRaw<'u, Slice>,
) -> Outcome<Option<&'u Abbreviation>> {
    match entries.read_abbreviation()? {
        Some(abbreviation) if abbreviation.attributes().len() > MAX_ATTRIBUTES => {
            Err(damaged("an entry has an absurd number of attributes"))
        }
        other => Ok(other),
    }
}

/// Passes an entry's attributes and, if it says where they end, its children.
fn skip_to_sibling<'u, 'a>(
    unit: &'u Unit<'a>,
    entries: &mut EntriesRaw<'u, Slice<'a>>,
    abbreviation: &Abbreviation,
) -> Outcome<()> {
    let attributes = abbreviation.attributes();
    let Some(at) =
        attributes.iter().rposition(|attribute| attribute.name() == gimli::DW_AT_sibling)
    else {
        return Ok(entries.skip_attributes(attributes)?);
    };
    entries.skip_attributes(&attributes[..at])?;
    match entries.read_attribute(attributes[at])?.raw_value() {
        AttributeValue::UnitRef(sibling)
            if sibling >= entries.next_offset() && sibling.is_in_bounds(&unit.raw) =>
        {
            *entries = unit.raw.entries_raw(Some(sibling))?;
        }
        _ => entries.skip_attributes(&attributes[at + 1..])?,
    }
    Ok(())
}

impl Function {
    /// `unit` is the one that this function was found in, or its skeleton.
    pub(super) fn scopes<'a>(&self, dwarf: &Dwarf<'a>, unit: &Unit<'a>) -> Outcome<&Scopes> {
        let read = || {
            self.read(dwarf, unit)
                .map(|(all, ranges)| Box::new(Scopes { all, innermost: RangeMap::new(ranges) }))
        };
        self.scopes.get_or_init(read).as_deref().map_err(Reason::clone)
    }

    /// Its scopes, and their ranges in the same order, each with the index of its scope.
    pub(crate) fn read<'a>(
        &self,
        dwarf: &Dwarf<'a>,
        unit: &Unit<'a>,
    ) -> Outcome<(Vec<Scope>, Ranges)> {
        let unit = unit.with_entries(dwarf)?;
        let (mut scopes, mut ranges) = (Vec::new(), Vec::new());
        // The scopes that are open, with their depths. A nested function is none of ours.
        let mut open: Vec<(isize, Option<u32>)> = Vec::new();
        let mut entries = unit.raw.entries_raw(Some(self.offset))?;
        while !entries.is_empty() && (scopes.is_empty() || entries.next_depth() > 0) {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = next_abbreviation(&mut entries)? else { continue };
            while open.pop_if(|(open_depth, _)| *open_depth >= depth).is_some() {}
            let parent = open.last().and_then(|&(_, scope)| scope);
            if scopes.is_empty()
                || (abbreviation.tag() == gimli::DW_TAG_inlined_subroutine && parent.is_some())
            {
                let (extent, index) =
                    (Extent::read(unit, &mut entries, abbreviation)?, scopes.len() as u32);
                extent.push_ranges(dwarf, unit, index, &mut ranges)?;
                let named_by = extent.origin.filter(|_| parent.is_some()).unwrap_or(offset);
                let narrow = |UnitOffset(offset)| {
                    u32::try_from(offset).map_err(|_| damaged("it is larger than 4 GiB"))
                };
                scopes.push(Scope {
                    offset: narrow(offset)?,
                    named_by: narrow(named_by)?,
                    start: extent.low.and_then(NonZeroU64::new),
                    parent,
                    call: extent.call,
                });
                open.push((depth, Some(index)));
            } else {
                entries.skip_attributes(abbreviation.attributes())?;
                open.extend(
                    (abbreviation.tag() == gimli::DW_TAG_subprogram).then_some((depth, None)),
                );
            }
            if open.len() > MAX_INLINE_DEPTH {
                return Err(damaged(format_args!(
                    "calls are inlined more than {MAX_INLINE_DEPTH} deep"
                )));
            }
        }
        scopes.shrink_to_fit();
        Ok((scopes, ranges))
    }
}

impl Scopes {
    /// From the innermost scope at `address` out to the function.
    pub(super) fn chain_at(&self, address: u64) -> impl Iterator<Item = &Scope> {
        let scope = |index: u32| &self.all[index as usize];
        std::iter::successors(self.innermost.get(address).map(scope), move |inner| {
            inner.parent.map(scope)
        })
    }
}

impl Scope {
    pub(crate) fn names<'a>(&self, dwarf: &Dwarf<'a>, unit: &Unit<'a>) -> Outcome<Arc<Names>> {
        unit.names(dwarf, UnitOffset(self.named_by as usize))
    }

    pub(super) fn offset(&self) -> UnitOffset {
        UnitOffset(self.offset as usize)
    }
}

impl<'a> Extent<'a> {
    fn read(
        unit: &Unit<'a>,
        entries: &mut EntriesRaw<'_, Slice<'a>>,
        abbreviation: &Abbreviation,
    ) -> Outcome<Self> {
        let mut extent = Self::default();
        for &specification in abbreviation.attributes() {
            let attribute = entries.read_attribute_inline(specification)?;
            let number = || attribute.udata_value().unwrap_or(0) as u32;
            match attribute.name() {
                gimli::DW_AT_low_pc => {
                    extent.low = unit.reader().attr_address(attribute.value())?
                }
                gimli::DW_AT_high_pc => extent.high = Some(attribute.value()),
                gimli::DW_AT_ranges => extent.list = Some(attribute.value()),
                gimli::DW_AT_abstract_origin => {
                    if let AttributeValue::UnitRef(origin) = attribute.raw_value() {
                        extent.origin = Some(origin);
                    }
                }
                gimli::DW_AT_call_file => extent.call.file = number(),
                gimli::DW_AT_call_line => extent.call.line = number(),
                gimli::DW_AT_call_column => extent.call.column = number(),
                gimli::DW_AT_GNU_discriminator => extent.call.discriminator = number(),
                _ => {}
            }
        }
        Ok(extent)
    }

    fn push_ranges(
        &self,
        dwarf: &Dwarf,
        unit: &Unit<'a>,
        value: u32,
        ranges: &mut Ranges,
    ) -> Outcome<()> {
        let mut push = |start: u64, end: u64| {
            if start < end && !dwarf.is_discarded(start) && !unit.raw.is_tombstone_address(start) {
                ranges.push((start..end, value));
            }
            if ranges.len() > MAX_RANGES {
                Err(damaged("it has an absurd number of address ranges"))
            } else {
                Ok(())
            }
        };
        match (self.low, self.high, self.list) {
            (Some(low), Some(AttributeValue::Udata(size)), _) => {
                push(low, low.saturating_add(size))
            }
            (Some(low), Some(high), _) => push(low, unit.reader().attr_address(high)?.unwrap_or(0)),
            (_, _, Some(list)) => {
                unit.reader().attr_ranges(list)?.into_iter().flatten().try_for_each(|range| {
                    range.map_err(Reason::from).and_then(|range| push(range.begin, range.end))
                })
            }
            _ => Ok(()),
        }
    }
}
