//! `.debug_aranges`: the same ranges for the same units, without those of dead code.

use super::buffer::Buffer;
use super::join::{PlacedUnit, by_old_offset};
use crate::obstacle::{Obstacle, Result};
use crate::plan::Plan;
use crate::read::{AddressRange, Cursor};

const VERSION: u16 = 2;
/// The length, the version, the unit's offset, and the sizes of an address and a segment.
const HEADER_SIZE: u64 = 12;

pub(super) fn rewrite(plan: &Plan, section: &[u8], units: &[PlacedUnit]) -> Result<Vec<u8>> {
    let units = by_old_offset(plan, units);
    let mut input = plan.dwarf.tables.cursor(section);
    let mut output = Buffer::new(plan.dwarf.tables.is_big_endian);
    let mut rewrite_all = || {
        while !input.rest.is_empty() {
            let mut set = input.contribution()?;
            if set.u16()? != VERSION {
                return Err(Obstacle::unknown("the version"));
            }
            let unit = units.get(&set.u32()?.into());
            let &(index, unit) =
                unit.ok_or_else(|| Obstacle::damaged("ranges belong to no unit"))?;
            rewrite_set(set, unit.offset, &mut output, |range| {
                plan.is_dead_range(index, range, range.start)
            })?;
        }
        Ok(())
    };
    rewrite_all().map_err(|obstacle| obstacle.at(".debug_aranges"))?;
    Ok(output.bytes)
}

fn rewrite_set(
    mut set: Cursor,
    unit_offset: u32,
    output: &mut Buffer,
    is_dead: impl Fn(AddressRange) -> bool,
) -> Result<()> {
    let (size @ (2 | 4 | 8), segment_size @ 0) = (set.u8()?, set.u8()?) else {
        return Err(Obstacle::unknown("the size of an address or a segment"));
    };
    let padding = set.bytes(HEADER_SIZE.next_multiple_of(2 * u64::from(size)) - HEADER_SIZE)?;
    let start = output.len();
    output.u32(0);
    output.u16(VERSION);
    output.u32(unit_offset);
    output.raw(&[size, segment_size]);
    output.raw(padding);
    // Two zeros do not end a set: a linker also writes them for an empty section that it discards.
    while set.rest.len() >= 2 * usize::from(size) {
        let (address, length) = (set.number(size)?, set.number(size)?);
        if (address, length) != (0, 0) && !is_dead(AddressRange::with_length(address, length)) {
            output.number(size, address);
            output.number(size, length);
        }
    }
    output.number(size, 0);
    output.number(size, 0);
    output.close_contribution(start);
    Ok(())
}
