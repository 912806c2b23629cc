//! Telling the DWARF of code that the linker has discarded from that of code that it has kept.
//!
//! Linkers keep the DWARF of discarded code, but point it at address zero or one, or at one of the
//! last addresses. gimli knows about the last addresses. gold adds each function's offset in its
//! section, so discarded functions can start anywhere in the *shadow* of a range that starts at zero.
//! Their lines mostly start at zero still, which tells them from real code, as do the symbols.
//! `impostors` sees to those that fit a real function exactly.

use std::ops::Range;

use gimli::{DebugInfoOffset, DebugLineOffset, UnitOffset};

use crate::code::Code;

/// The most padding that is taken to lie between two functions of a discarded section.
const MAX_GAP: u64 = 64;
/// A discarded section may start with code that has no DWARF, and then casts no shadow. This much of
/// it is allowed for.
const LEAST_SHADOW_OF_GOLD: u64 = 64 << 10;

/// How far a unit's discarded code may reach, if that which starts at zero ends at `end`. The unit's
/// `ranges` may go on from there: it lists a section in pieces if its functions alternate with others.
pub(crate) fn end_of_shadow(end: u64, ranges: impl Iterator<Item = Range<u64>>) -> u64 {
    if end == 0 {
        return 0;
    }
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_unstable_by_key(|range| range.start);
    let extend = |end: u64, range: Range<u64>| match range.start <= end.saturating_add(MAX_GAP) {
        true => end.max(range.end),
        false => end,
    };
    ranges.into_iter().fold(end, extend)
}

/// Which of the code that is said to start at zero is in the file.
#[derive(Clone, Copy)]
pub(crate) enum AtZero {
    /// As in most programs.
    Nothing,
    /// As in an object, of which nothing has been discarded yet.
    Everything,
    /// As in firmware.
    Only(Owner),
}

/// The DWARF of the code that really is at zero.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub(crate) unit: DebugInfoOffset,
    /// Assembly may have none.
    pub(crate) function: Option<UnitOffset>,
    pub(crate) sequence: Option<SequenceId>,
    pub(crate) end: u64,
}

/// A line table, and the number of a sequence in it.
pub(crate) type SequenceId = (DebugLineOffset, usize);

#[derive(Clone, Copy)]
pub(crate) struct Discarded<'a> {
    pub(crate) at_zero: AtZero,
    pub(crate) code: &'a Code,
}

impl Discarded<'_> {
    fn keeps(self, start: u64, is_owner: impl FnOnce(Owner) -> bool) -> bool {
        match (start, self.at_zero) {
            (2.., _) | (_, AtZero::Everything) => true,
            (_, AtZero::Nothing) => false,
            (0, AtZero::Only(owner)) => is_owner(owner),
            (1, AtZero::Only(owner)) => owner.end == 1,
        }
    }

    /// What is kept of one of the ranges of `unit`.
    pub(crate) fn unit_range(self, unit: DebugInfoOffset, range: Range<u64>) -> Option<Range<u64>> {
        let end = match self.at_zero {
            AtZero::Only(owner) if range.start == 0 => range.end.min(owner.end),
            _ => range.end,
        };
        let is_kept = range.start < end && self.keeps(range.start, |owner| owner.unit == unit);
        is_kept.then_some(range.start..end)
    }

    /// The [`end_of_shadow`] of the `ranges` of `unit`.
    pub(crate) fn shadow(self, unit: DebugInfoOffset, ranges: &[Range<u64>]) -> u64 {
        let ends = ranges.iter().filter(|range| range.start == 0).map(|range| range.end);
        let real = usize::from(self.keeps(0, |owner| owner.unit == unit));
        let end = if ends.clone().count() > real { ends.max().unwrap_or(0) } else { 0 };
        end_of_shadow(end, ranges.iter().cloned())
    }

    pub(crate) fn keeps_sequence(self, id: SequenceId, start: u64) -> bool {
        self.keeps(start, |owner| owner.sequence == Some(id))
    }

    /// For the ranges of a function, and of the calls that are inlined in it.
    pub(crate) fn keeps_scope(
        self,
        unit: DebugInfoOffset,
        function: UnitOffset,
        start: u64,
    ) -> bool {
        self.keeps(start, |owner| (owner.unit, owner.function) == (unit, Some(function)))
    }

    /// Whether gold may have left an impostor at `start`.
    pub(crate) fn is_suspect(self, start: u64, shadow: u64) -> bool {
        self.code.is_from_gold && self.is_in_shadow(start, shadow.max(LEAST_SHADOW_OF_GOLD))
    }

    /// Whether code that is said to start at `start` may have been discarded, though real code is
    /// there. `shadow` is the [`end_of_shadow`] of its unit.
    pub(crate) fn is_in_shadow(self, start: u64, shadow: u64) -> bool {
        !matches!(self.at_zero, AtZero::Everything)
            && (1..shadow).contains(&start)
            && self.code.lowest.as_ref().is_some_and(|code| code.start < shadow)
    }
}
