//! The functions of one unit that have code.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{Abbreviation, DebugInfoOffset, DwLang, UnitOffset, UnitRef};

use crate::discarded::Discarded;
use crate::error::Result;
use crate::extent::{Extent, OwnedRanges};
use crate::range_map::RangeMap;
use crate::scopes::Scopes;
use crate::sections::Slice;
use crate::skim::{Interest, Skimmer};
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

/// What it takes to find the functions of one unit.
pub(crate) struct Scan<'u, 'a> {
    /// Those of its split unit, if it has one.
    pub(crate) entries: UnitRef<'u, Slice<'a>>,
    pub(crate) language: Option<DwLang>,
    pub(crate) unit: DebugInfoOffset,
    pub(crate) discarded: Discarded<'a>,
    pub(crate) is_phantom: RangeTest<'u>,
}

type RangeTest<'u> = Box<dyn Fn(UnitOffset, &Range<u64>) -> bool + 'u>;

/// The functions that a scan has found.
#[derive(Default)]
pub(crate) struct FunctionList {
    pub(crate) entries: Vec<UnitOffset>,
    pub(crate) ranges: OwnedRanges,
    /// Where the discarded functions start that lie over other code.
    pub(crate) phantom_starts: foldhash::HashSet<u64>,
}

impl Scan<'_, '_> {
    pub(crate) fn list(&self) -> Result<FunctionList> {
        let (unit, is_c) = (self.entries, self.language.is_some_and(is_c));
        let (mut all, mut ranges) = (Vec::new(), Vec::new());
        let mut phantom_starts = foldhash::HashSet::default();
        let mut skimmer = Skimmer::new(unit.unit, |abbreviation| interest_in(abbreviation, is_c))?;
        let mut next = unit.root_offset();
        while let Some(entry) = skimmer.next_from(next) {
            let mut entries = unit.entries_raw(Some(entry))?;
            let abbreviation = next_abbreviation(&mut entries)?;
            match abbreviation.map(|it| (it, interest_in(it, is_c))) {
                Some((abbreviation, Interest::Read)) => {
                    let ranges_before = ranges.len();
                    let is_kept = |range: &Range<u64>| {
                        let is_phantom = (self.is_phantom)(entry, range);
                        phantom_starts.extend(is_phantom.then_some(range.start));
                        !is_phantom && self.discarded.keeps_scope(self.unit, entry, range.start)
                    };
                    let extent = Extent::read(unit, &mut entries, abbreviation)?;
                    extent.push_ranges(unit, is_kept, all.len() as u32, &mut ranges)?;
                    if ranges.len() > ranges_before {
                        all.push(entry);
                    }
                }
                Some((it, Interest::Skip)) => skip_to_sibling(unit.unit, &mut entries, it)?,
                Some((it, Interest::Enter)) => entries.skip_attributes(it.attributes())?,
                None => {}
            }
            next = entries.next_offset();
        }
        Ok(FunctionList { entries: all, ranges, phantom_starts })
    }
}

impl Functions {
    pub(crate) fn scan(scan: &Scan) -> Result<Self> {
        let FunctionList { entries, ranges, .. } = scan.list()?;
        let all = entries.into_iter().map(|entry| Function { entry, scopes: OnceLock::new() });
        Ok(Self { all: all.collect(), by_address: RangeMap::new(ranges) })
    }

    pub(crate) fn memory_use(&self) -> usize {
        size_of_val(&self.all[..]) + self.by_address.memory_use()
    }

    /// The function at `address`, and the address up to which that holds.
    pub fn span_at(&self, address: u64) -> (Option<&Function>, u64) {
        let (index, end) = self.by_address.span_at(address);
        (index.map(|index| &self.all[index as usize]), end)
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

fn interest_in(abbreviation: &Abbreviation, is_c: bool) -> Interest {
    if is_function_with_code(abbreviation) {
        Interest::Read
    } else if abbreviation.has_children() && !can_hold_functions(abbreviation, is_c) {
        Interest::Skip
    } else {
        Interest::Enter
    }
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
