//! Telling the DWARF of code that the linker has discarded from that of code that it has kept.
//!
//! Linkers keep the DWARF of discarded code, but point it at address zero or one, or at one of the
//! last addresses. gimli knows about the last addresses. gold adds each function's offset in its
//! section, so discarded functions can start anywhere in the *shadow* of a range that starts at zero.

use std::ops::Range;

use gimli::{DebugInfoOffset, DebugLineOffset, UnitOffset};

use crate::code::Code;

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

    /// Whether a function's `range` lies over other code. `shadow` is the furthest end of the ranges
    /// of its unit that start at zero.
    pub(crate) fn is_in_shadow(self, range: &Range<u64>, shadow: u64) -> bool {
        !matches!(self.at_zero, AtZero::Everything)
            && (1..shadow).contains(&range.start)
            && self.code.contradicts(range)
    }
}
