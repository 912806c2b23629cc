//! Which ranges that start at address 0 can be real, where code is there.
//!
//! Not each dead one is the range of a function: a linker also discards sections of several, and
//! assembly. But a real one holds all of the function at 0, and ends before another unit's code.

use super::{CodeMap, DeadCode, FunctionRange};
use crate::obstacle::{Result, try_each};
use crate::read::{AddressRange, Dwarf};

/// Adds to `dead`, which has the dead functions of each unit.
pub(super) fn find(
    dwarf: &Dwarf,
    code: &CodeMap,
    functions: &[&[FunctionRange]],
    dead: &mut [DeadCode],
) -> Result<()> {
    let ranges = try_each(&dwarf.units, |unit| {
        let mut ranges = Vec::new();
        unit.for_each_range(|range, _| ranges.push(range)).map_err(|it| it.at(unit))?;
        Ok(ranges)
    })?;
    // gold leaves a dead range at its offset in its section, where a function seldom is.
    let is_real = |range: &&AddressRange| !range.is_empty() && code.has_later_function(range.start);
    let first_start = |ranges: &[_]| ranges.iter().filter(is_real).map(|it| it.start).min();
    let mut starts: Vec<_> = (ranges.iter().enumerate())
        .filter_map(|(unit, ranges)| Some((first_start(ranges)?, unit)))
        .collect();
    starts.sort_unstable();

    let least = code.least_size_at_zero();
    for (unit, (ranges, dead)) in ranges.iter().zip(dead).enumerate() {
        // A compiler may give a unit one range around all of its functions, wherever those went.
        let is_later = |it: &FunctionRange| !it.is_discarded && it.range.start > 1;
        if ranges.len() == 1 && functions[unit].iter().any(is_later) {
            continue;
        }
        let other_code = starts.iter().find(|&&(_, other)| other != unit);
        let ends = least..other_code.map_or(u64::MAX, |&(start, _)| start.saturating_add(1));
        let may_be_real = |it: &AddressRange| {
            it.start == 0 && ends.contains(&it.end) && !dead.ranges.contains(it)
        };
        let is_all_dead = ranges.iter().any(|it| it.start <= 1) && !ranges.iter().any(may_be_real);
        dead.real_ends_from_zero = Some(if is_all_dead { 0..0 } else { ends });
    }
    Ok(())
}
