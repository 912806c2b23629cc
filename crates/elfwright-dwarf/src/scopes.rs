//! The calls that are inlined in one function.

use std::num::NonZeroU64;
use std::ops::Range;

use gimli::{UnitOffset, UnitRef};

use crate::error::{Error, Result};
use crate::extent::Extent;
use crate::line_program::Position;
use crate::range_map::RangeMap;
use crate::sections::Slice;
use crate::walk::next_abbreviation;

/// Calls that are inlined deeper than this count as damage.
pub const MAX_INLINE_DEPTH: usize = 1024;

/// A function, or a call that is inlined in it. Scopes are much of a symbolizer's memory, so their
/// offsets and indices have 32 bits.
pub struct Scope {
    entry: u32,
    /// All the inlined calls of a function share their abstract origin.
    named_by: u32,
    start: Option<NonZeroU64>,
    parent: Option<u32>,
    call_site: Position,
}

impl Scope {
    /// Where its code starts, if that is in one piece.
    pub fn start(&self) -> Option<u64> {
        self.start.map(u64::from)
    }

    /// For an inlined call, the index of the scope that makes the call.
    pub fn parent(&self) -> Option<usize> {
        self.parent.map(|index| index as usize)
    }

    /// Where its parent calls it.
    pub fn call_site(&self) -> Position {
        self.call_site
    }

    /// Its entry.
    pub fn entry(&self) -> UnitOffset {
        UnitOffset(self.entry as usize)
    }

    /// The entry that names it. Scopes that have the same one have the same declaration.
    pub fn named_by(&self) -> UnitOffset {
        UnitOffset(self.named_by as usize)
    }
}

/// A function's scopes as the DWARF lists them.
pub struct ScopeTree {
    /// The function, and then its inlined calls in depth-first order.
    pub scopes: Vec<Scope>,
    /// Their code, in the same order. Each range comes with its index in `scopes`.
    pub ranges: Vec<(Range<u64>, u32)>,
}

/// An entry whose children are being read.
struct OpenEntry {
    depth: isize,
    /// `None` for a nested function, whose inlined calls are its own.
    scope: Option<u32>,
}

impl ScopeTree {
    pub(crate) fn read(
        unit: UnitRef<Slice>,
        function: UnitOffset,
        is_kept: impl Fn(u64) -> bool,
    ) -> Result<Self> {
        let (mut scopes, mut ranges) = (Vec::new(), Vec::new());
        let mut open: Vec<OpenEntry> = Vec::new();
        let mut entries = unit.entries_raw(Some(function))?;
        // Depths count from the function, so the next entry of depth zero is past its end.
        while !entries.is_empty() && (scopes.is_empty() || entries.next_depth() > 0) {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = next_abbreviation(&mut entries)? else { continue };
            while open.pop_if(|entry| entry.depth >= depth).is_some() {}
            let parent = open.last().and_then(|entry| entry.scope);
            let is_call =
                abbreviation.tag() == gimli::DW_TAG_inlined_subroutine && parent.is_some();
            if is_call || scopes.is_empty() {
                let index = scopes.len() as u32;
                let extent = Extent::read(unit, &mut entries, abbreviation)?;
                extent.push_ranges(unit, |range| is_kept(range.start), index, &mut ranges)?;
                scopes.push(Scope {
                    entry: narrow(offset)?,
                    named_by: narrow(extent.origin.filter(|_| is_call).unwrap_or(offset))?,
                    start: extent.low_pc.and_then(NonZeroU64::new),
                    parent,
                    call_site: extent.call_site,
                });
                open.push(OpenEntry { depth, scope: Some(index) });
            } else {
                entries.skip_attributes(abbreviation.attributes())?;
                if abbreviation.tag() == gimli::DW_TAG_subprogram {
                    open.push(OpenEntry { depth, scope: None });
                }
            }
            if open.len() > MAX_INLINE_DEPTH {
                let why = format_args!("calls are inlined more than {MAX_INLINE_DEPTH} deep");
                return Err(Error::damaged(why));
            }
        }
        scopes.shrink_to_fit();
        Ok(Self { scopes, ranges })
    }
}

fn narrow(UnitOffset(offset): UnitOffset) -> Result<u32> {
    u32::try_from(offset).map_err(|_| Error::damaged("it is larger than 4 GiB"))
}

/// A function's scopes, by address.
pub struct Scopes {
    all: Vec<Scope>,
    /// A call comes after the scope that makes it, so the greatest index is the innermost.
    innermost: RangeMap<u32>,
}

impl From<ScopeTree> for Scopes {
    fn from(tree: ScopeTree) -> Self {
        Self { all: tree.scopes, innermost: RangeMap::new(tree.ranges) }
    }
}

impl Scopes {
    /// The function, and then its inlined calls in depth-first order.
    pub fn all(&self) -> &[Scope] {
        &self.all
    }

    /// The index of the innermost scope at `address`, and the address up to which that holds.
    pub fn span_at(&self, address: u64) -> (Option<usize>, u64) {
        let (index, end) = self.innermost.span_at(address);
        (index.map(|index| index as usize), end)
    }

    pub(crate) fn memory_use(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.all[..]) + self.innermost.memory_use()
    }

    /// From the innermost scope at `address` out to the function.
    pub fn chain_at(&self, address: u64) -> impl Iterator<Item = &Scope> {
        let scope = |index: u32| &self.all[index as usize];
        let innermost = self.innermost.get(address).map(scope);
        std::iter::successors(innermost, move |inner| inner.parent.map(scope))
    }
}
