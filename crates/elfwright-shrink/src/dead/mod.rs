//! Finds the functions that are described but are not in the program.
//!
//! A linker does not edit DWARF. It gives a function that it discards an address that means
//! "nowhere", or the address of the copy that it kept.

mod at_zero;
mod code_map;
mod repeats;

use std::ops::Range;

use foldhash::HashSet;

pub(crate) use code_map::CodeMap;

use crate::obstacle::Result;
use crate::read::{AddressRange, Dwarf, Position};

/// One range of one function's code.
#[derive(Clone, Copy)]
pub(crate) struct FunctionRange {
    pub(crate) function: Position,
    pub(crate) range: AddressRange,
    pub(crate) is_discarded: bool,
    /// How many variables and parameters the function names. Only its last range has the count.
    pub(crate) variables: u32,
}

/// Whether to drop the second and later descriptions of one copy of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeats {
    Drop,
    Keep,
}

/// The dead code of one unit.
#[derive(Default)]
pub(crate) struct DeadCode {
    discarded: HashSet<Position>,
    repeated: HashSet<Position>,
    /// The ranges of those functions, unless one that stays might share them.
    ranges: HashSet<AddressRange>,
    /// If code is at address 0, where a range of this unit that starts there may end.
    real_ends_from_zero: Option<Range<u64>>,
}

impl DeadCode {
    /// `functions` has the ranges of each unit's functions, and `code` a map for each file.
    pub(crate) fn find(
        dwarf: &Dwarf,
        code: &[CodeMap],
        functions: &[&[FunctionRange]],
        repeats: Repeats,
    ) -> Result<Vec<Self>> {
        let repeated = match repeats {
            Repeats::Drop => repeats::find(dwarf, functions)?,
            Repeats::Keep => HashSet::default(),
        };
        let mut dead: Vec<_> = functions.iter().map(|it| Self::of_unit(it, &repeated)).collect();
        // Of files that are read together, no range is written.
        if let [code] = code
            && code.starts_at_zero()
        {
            at_zero::find(dwarf, code, functions, &mut dead)?;
        }
        Ok(dead)
    }

    fn of_unit(functions: &[FunctionRange], repeated: &HashSet<Position>) -> Self {
        let mut dead = Self::default();
        let mut live_ends = Vec::new();
        for &FunctionRange { function, range, is_discarded, .. } in functions {
            if is_discarded {
                dead.discarded.insert(function);
            } else if repeated.contains(&function) {
                dead.repeated.insert(function);
            } else {
                live_ends.push(range.end);
                continue;
            }
            dead.ranges.insert(range);
        }
        if !dead.is_empty() {
            live_ends.sort_unstable();
            dead.ranges.retain(|range| live_ends.binary_search(&range.end).is_err());
        }
        dead
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.discarded.is_empty() && self.repeated.is_empty()
    }

    pub(crate) fn has_function(&self, function: Position) -> bool {
        self.discarded.contains(&function) || self.is_repeat(function)
    }

    pub(crate) fn is_repeat(&self, function: Position) -> bool {
        self.repeated.contains(&function)
    }

    /// `anchor` is what the linker filled in.
    pub(crate) fn has_range(&self, range: AddressRange, anchor: u64) -> bool {
        let ends = self.real_ends_from_zero.as_ref().filter(|_| anchor == 0);
        self.ranges.contains(&range) || ends.is_some_and(|ends| !ends.contains(&range.end))
    }
}
