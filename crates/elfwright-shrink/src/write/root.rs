//! Writes the first entry of a unit: with what its skeleton had, and without its dead ranges.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::buffer::Link;
use super::encoder::Encoder;
use super::targets::Destination;
use crate::obstacle::Result;
use crate::plan::Plan;
use crate::read::{Entry, Unit, Value, ranges_of};

/// Returns its offset. `entry` is the first entry of the unit that has this index.
pub(super) fn write<'a>(
    encoder: &mut Encoder<'_, 'a>,
    plan: &Plan<'_, 'a>,
    index: usize,
    entry: &Entry<'a>,
    destination: &mut impl Destination<'a>,
) -> Result<u32> {
    let unit = &plan.dwarf.units[index];
    encoder.begin_entry(entry.tag, entry.has_children);
    let mut own = entry.clone();
    let Some(skeleton) = &unit.skeleton else {
        add_attributes(encoder, plan, index, unit, &own, destination)?;
        return Ok(encoder.end_entry());
    };
    let mut from_skeleton = skeleton.entry(skeleton.root_position())?;
    let is_own = |name| matches!(name, DW_AT_name | DW_AT_producer) && entry.get(name).is_some();
    from_skeleton.attributes.retain(|attribute| !is_own(attribute.name));
    own.attributes.retain(|attribute| from_skeleton.get(attribute.name).is_none());
    add_attributes(encoder, plan, index, unit, &own, destination)?;
    add_attributes(encoder, plan, index, skeleton, &from_skeleton, destination)?;
    Ok(encoder.end_entry())
}

fn add_attributes<'a>(
    encoder: &mut Encoder<'_, 'a>,
    plan: &Plan,
    index: usize,
    unit: &Unit<'a>,
    entry: &Entry<'a>,
    destination: &mut impl Destination<'a>,
) -> Result<()> {
    let is_dead = |range, anchor| plan.is_dead_range(index, range, anchor);
    let mut has_only_dead_range = false;
    if entry.get(DW_AT_ranges).is_none() {
        ranges_of(unit, entry, |range, anchor| has_only_dead_range = is_dead(range, anchor))?;
    }
    for &attribute in &entry.attributes {
        match (attribute.name, attribute.value) {
            (name, _) if is_outdated(name) => {}
            (DW_AT_low_pc | DW_AT_high_pc, _)
                if has_only_dead_range && unit.root.base_address == 0 => {}
            // The start stays, as the base of the unit's lists.
            (DW_AT_high_pc, _) if has_only_dead_range => {}
            (DW_AT_ranges, list @ (Value::Offset(_) | Value::ListIndex(_))) => {
                let offset = encoder.range_lists().add_live(unit, list, is_dead)?;
                encoder.section_offset(DW_AT_ranges, Some(Link::IntoRanges), offset);
            }
            _ => encoder.attribute(unit, entry, attribute, destination)?,
        }
    }
    Ok(())
}

/// Whether it speaks of a table or a file that the output does not have.
fn is_outdated(name: DwAt) -> bool {
    matches!(
        name,
        DW_AT_str_offsets_base
            | DW_AT_loclists_base
            | DW_AT_rnglists_base
            | DW_AT_GNU_ranges_base
            | DW_AT_GNU_addr_base
            | DW_AT_dwo_name
            | DW_AT_GNU_dwo_name
            | DW_AT_GNU_dwo_id
            | DW_AT_GNU_pubnames
            | DW_AT_GNU_pubtypes
    )
}
