//! The functions of one unit that have code.

use std::sync::OnceLock;

use gimli::{Abbreviation, DwLang, UnitOffset, UnitRef};

use crate::discarded::Discarded;
use crate::error::Result;
use crate::extent::Extent;
use crate::range_map::RangeMap;
use crate::scopes::Scopes;
use crate::sections::Slice;
use crate::walk::{has_attribute, next_abbreviation, skip_to_sibling};

/// The functions of one unit that have code.
pub struct Functions {
    all: Vec<Function>,
    /// As in LLVM, a later entry wins: it is nested, or one of several that the linker folded.
    by_address: RangeMap<u32>,
}

/// A function. [`Dwarf::scopes`](crate::Dwarf::scopes) reads what is inlined in it.
pub struct Function {
    pub(crate) entry: UnitOffset,
    /// Boxed, because few functions are ever asked about.
    pub(crate) scopes: OnceLock<Result<Box<Scopes>>>,
}

impl Functions {
    pub(crate) fn scan(
        unit: UnitRef<Slice>,
        language: Option<DwLang>,
        discarded: Discarded,
    ) -> Result<Self> {
        let is_c = language.is_some_and(is_c);
        let (mut all, mut ranges) = (Vec::new(), Vec::new());
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let entry = entries.next_offset();
            let Some(abbreviation) = next_abbreviation(&mut entries)? else { continue };
            if is_function_with_code(abbreviation) {
                let ranges_before = ranges.len();
                let extent = Extent::read(unit, &mut entries, abbreviation)?;
                extent.push_ranges(unit, discarded, all.len() as u32, &mut ranges)?;
                if ranges.len() > ranges_before {
                    all.push(Function { entry, scopes: OnceLock::new() });
                }
            } else if abbreviation.has_children() && !can_hold_functions(abbreviation, is_c) {
                skip_to_sibling(unit.unit, &mut entries, abbreviation)?;
            } else {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(Self { all, by_address: RangeMap::new(ranges) })
    }

    /// In the order of their entries.
    pub fn all(&self) -> &[Function] {
        &self.all
    }

    /// The function whose code holds `address`.
    pub fn at(&self, address: u64) -> Option<&Function> {
        self.by_address.get(address).map(|index| &self.all[index as usize])
    }
}

fn is_c(language: DwLang) -> bool {
    use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99};
    [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17].contains(&language)
}

fn is_function_with_code(abbreviation: &Abbreviation) -> bool {
    abbreviation.tag() == gimli::DW_TAG_subprogram
        && (has_attribute(abbreviation, gimli::DW_AT_low_pc)
            || has_attribute(abbreviation, gimli::DW_AT_ranges))
}

/// Whether a function with code may be among an entry's descendants. If not, the scan skips them.
fn can_hold_functions(abbreviation: &Abbreviation, is_c: bool) -> bool {
    match abbreviation.tag() {
        gimli::DW_TAG_subprogram => !has_attribute(abbreviation, gimli::DW_AT_declaration),
        // In C++ and Rust a type can hold the definitions of its methods, and a call such a type.
        gimli::DW_TAG_structure_type
        | gimli::DW_TAG_union_type
        | gimli::DW_TAG_inlined_subroutine => !is_c,
        gimli::DW_TAG_enumeration_type
        | gimli::DW_TAG_subroutine_type
        | gimli::DW_TAG_array_type
        | gimli::DW_TAG_call_site
        | gimli::DW_TAG_GNU_call_site => false,
        _ => true,
    }
}
