//! `.debug_aranges`: the same ranges for the same units, without those of dead code.

use super::buffer::Buffer;
use super::join::{PlacedUnit, by_old_offset};
use crate::obstacle::{Obstacle, Result};
use crate::plan::Plan;
use crate::read::{AddressRange, Cursor, RangeSet};

pub(super) fn rewrite(plan: &Plan, section: &[u8], units: &[PlacedUnit]) -> Result<Vec<u8>> {
    let units = by_old_offset(plan, units);
    let mut input = plan.dwarf.tables.cursor(section);
    let mut output = Buffer::new(plan.dwarf.tables.is_big_endian);
    let mut rewrite_all = || {
        while !input.rest.is_empty() {
            let set = RangeSet::read(&mut input)?;
            let unit = units.get(&set.unit_offset.into());
            let &(index, unit) =
                unit.ok_or_else(|| Obstacle::damaged("ranges belong to no unit"))?;
            rewrite_set(&set, unit.offset, &mut output, |range| {
                plan.is_dead_range(index, range, range.start)
            })?;
        }
        Ok(())
    };
    rewrite_all().map_err(|obstacle: Obstacle| obstacle.at(".debug_aranges"))?;
    Ok(output.bytes)
}

fn rewrite_set(
    set: &RangeSet,
    unit_offset: u32,
    output: &mut Buffer,
    is_dead: impl Fn(AddressRange) -> bool,
) -> Result<()> {
    let (start, size, segment_size) = (output.len(), set.address_size, 0);
    output.u32(0);
    output.u16(RangeSet::VERSION);
    output.u32(unit_offset);
    output.raw(&[size, segment_size]);
    output.raw(set.padding);
    for bytes in set.ranges() {
        let mut range = Cursor::new(bytes, output.is_big_endian);
        let (address, length) = (range.number(size)?, range.number(size)?);
        if (address, length) != (0, 0) && !is_dead(AddressRange::with_length(address, length)) {
            output.raw(bytes);
        }
    }
    output.number(size, 0);
    output.number(size, 0);
    output.close_contribution(start);
    Ok(())
}
