//! Puts the written units one after another, and fills in their links.

use rayon::prelude::*;

use super::buffer::{Buffer, Link, get_u32, section_offset, set_u32};
use super::encoder::{Batch, Source, WrittenUnit};
use super::lines::LineTables;
use super::macros::Macros;
use super::strings;
use super::targets::no_entry_at;
use crate::obstacle::Result;
use crate::plan::Plan;
use crate::read::{Position, UnitKind};

/// A unit in the output, as the indexes of units need it.
#[derive(Clone, Copy)]
pub(super) struct PlacedUnit {
    pub(super) source: Source,
    /// A type unit has its new offset for the type.
    pub(super) kind: UnitKind,
    pub(super) offset: u32,
    pub(super) size: u32,
}

/// The sections that units add to. DWARF 5 has others than the versions before.
const SECTIONS: [&str; 6] = [
    ".debug_info",
    ".debug_types",
    ".debug_loclists",
    ".debug_loc",
    ".debug_rnglists",
    ".debug_ranges",
];

/// For a unit's entries, locations and ranges, the index in [`SECTIONS`].
fn sections_of(unit: &WrittenUnit) -> [usize; 3] {
    let is_old = unit.encoding.version < 5;
    let is_apart = is_old && matches!(unit.kind, UnitKind::Type { .. });
    [usize::from(is_apart), 2 + usize::from(is_old), 4 + usize::from(is_old)]
}

/// A written unit, and where its parts go.
struct Slot<'w> {
    unit: &'w WrittenUnit,
    batch: usize,
    info: u32,
    locations: u32,
    ranges: u32,
    line_table: u32,
    abbreviations: u32,
}

struct Linker<'w, 'a> {
    plan: &'w Plan<'w, 'a>,
    slots: Vec<Slot<'w>>,
    /// For each unit of the input that is written, the index of its slot.
    slot_of_input: Vec<Option<usize>>,
    shared_entries: Vec<u32>,
    /// For each batch, the offsets of its strings.
    strings: Vec<Vec<u32>>,
}

pub(super) fn join(
    plan: &Plan,
    batches: Vec<Batch>,
    mut lines: LineTables,
    mut macros: Macros,
) -> Result<(Vec<(&'static str, Vec<u8>)>, Vec<PlacedUnit>)> {
    let all_strings: Vec<_> =
        batches.iter().map(|it| &it.strings).chain([&macros.strings]).collect();
    let (string_section, mut strings) = strings::join(&all_strings)?;
    let macro_strings = strings.pop().expect("they were added last");
    let Buffer { bytes, links, is_big_endian } = &mut macros.output;
    for &(at, _) in &*links {
        let offset = macro_strings[get_u32(bytes, at, *is_big_endian) as usize];
        set_u32(bytes, at, offset, *is_big_endian);
    }

    let mut abbreviations = Vec::new();
    let (slots, sizes) = lay_out(&batches, &mut abbreviations, &mut lines.bytes)?;
    let linker = Linker::new(plan, slots, strings);
    let mut contents = sizes.map(|size| vec![0; size]);
    linker.fill(&mut contents)?;
    let units = linker.slots.iter().map(Slot::placed).collect();

    let mut sections: Vec<_> = SECTIONS.into_iter().zip(contents).collect();
    sections.extend([
        (".debug_abbrev", abbreviations),
        (".debug_line", lines.bytes),
        (".debug_str", string_section),
        (".debug_macro", macros.output.bytes),
        (".debug_macinfo", macros.macinfo),
    ]);
    Ok((sections, units))
}

/// Returns the size of each of [`SECTIONS`] too.
fn lay_out<'w>(
    batches: &'w [Batch],
    abbreviations: &mut Vec<u8>,
    lines: &mut Vec<u8>,
) -> Result<(Vec<Slot<'w>>, [usize; 6])> {
    let mut sizes = [0; SECTIONS.len()];
    let mut slots = Vec::new();
    for (index, batch) in batches.iter().enumerate().filter(|(_, batch)| !batch.units.is_empty()) {
        for unit in &batch.units {
            let [info, locations, ranges] = sections_of(unit);
            let mut take = |section: usize, bytes: &[u8]| -> Result<u32> {
                sizes[section] += bytes.len();
                Ok(section_offset(sizes[section])? - bytes.len() as u32)
            };
            slots.push(Slot {
                unit,
                batch: index,
                info: take(info, &unit.info.bytes)?,
                locations: take(locations, &unit.locations.bytes)?,
                ranges: take(ranges, &unit.ranges)?,
                line_table: section_offset(lines.len())?,
                abbreviations: section_offset(abbreviations.len())?,
            });
            lines.extend(&unit.line_table);
        }
        abbreviations.extend(&batch.abbreviations.bytes);
        abbreviations.push(0);
    }
    Ok((slots, sizes))
}

impl Slot<'_> {
    fn placed(&self) -> PlacedUnit {
        let WrittenUnit { source, mut kind, header_size, ref info, .. } = *self.unit;
        if let UnitKind::Type { type_offset, .. } = &mut kind {
            *type_offset = get_u32(&info.bytes, header_size - 4, info.is_big_endian);
        }
        PlacedUnit { source, kind, offset: self.info, size: info.len() }
    }
}

impl<'w, 'a> Linker<'w, 'a> {
    fn new(plan: &'w Plan<'w, 'a>, slots: Vec<Slot<'w>>, strings: Vec<Vec<u32>>) -> Self {
        let mut slot_of_input = vec![None; plan.units.len()];
        let mut shared_entries = vec![0; plan.placement.shared_entry_count as usize];
        for (index, slot) in slots.iter().enumerate() {
            match slot.unit.source {
                Source::Input(unit) => slot_of_input[unit] = Some(index),
                Source::Shared(_) => {
                    for &(number, offset) in &slot.unit.offsets {
                        shared_entries[number as usize] = slot.info + offset;
                    }
                }
            }
        }
        Self { plan, slots, slot_of_input, shared_entries, strings }
    }

    fn fill(&self, contents: &mut [Vec<u8>; 6]) -> Result<()> {
        let mut free = contents.each_mut().map(|content| &mut content[..]);
        let mut jobs = Vec::new();
        for slot in &self.slots {
            let [info, locations, ranges] = sections_of(slot.unit);
            let mut take = |section: usize, bytes: &[u8]| {
                free[section].split_off_mut(..bytes.len()).expect("there is room for each unit")
            };
            let WrittenUnit {
                info: own_info, locations: own_locations, ranges: own_ranges, ..
            } = slot.unit;
            let places = [
                take(info, &own_info.bytes),
                take(locations, &own_locations.bytes),
                take(ranges, own_ranges),
            ];
            jobs.push((slot, places));
        }
        let results = jobs.into_par_iter().map(|(slot, [info, locations, ranges])| {
            ranges.copy_from_slice(&slot.unit.ranges);
            self.copy(slot, &slot.unit.info, info)?;
            self.copy(slot, &slot.unit.locations, locations)
        });
        results.find_first(Result::is_err).unwrap_or(Ok(()))
    }

    fn copy(&self, slot: &Slot, buffer: &Buffer, place: &mut [u8]) -> Result<()> {
        place.copy_from_slice(&buffer.bytes);
        for &(at, link) in &buffer.links {
            let value = get_u32(place, at, buffer.is_big_endian);
            let value = match link {
                Link::String => self.strings[slot.batch][value as usize],
                Link::SharedEntry => self.shared_entries[value as usize],
                Link::SharedEntryInUnit => self.shared_entries[value as usize] - slot.info,
                // The shared units come first.
                Link::SharedUnit => {
                    self.slots[value as usize].info + self.slots[value as usize].unit.header_size
                }
                Link::ForeignEntry => self.foreign_entry(value)?,
                Link::IntoUnit => slot.info + value,
                Link::IntoLocations => slot.locations + value,
                Link::IntoRanges => slot.ranges + value,
                Link::IntoLineTable => slot.line_table + value,
                Link::IntoAbbreviations => slot.abbreviations + value,
                Link::OwnEntry | Link::OwnEntryAsLeb | Link::OwnEntryInSection => {
                    unreachable!("each unit fills these in itself")
                }
            };
            set_u32(place, at, value, buffer.is_big_endian);
        }
        Ok(())
    }

    fn foreign_entry(&self, position: Position) -> Result<u32> {
        let slot = self.slot_of_input[self.plan.dwarf.unit_at(position)?].map(|it| &self.slots[it]);
        let offset = slot.and_then(|Slot { unit, info, .. }| {
            let found =
                unit.offsets.binary_search_by_key(&position, |&(position, _)| position).ok()?;
            Some(info + unit.offsets[found].1)
        });
        offset.ok_or_else(|| no_entry_at(position))
    }
}

/// The index in the input and the place in the output of each unit that `.debug_info` had, by its old offset.
pub(super) fn by_old_offset(
    plan: &Plan,
    units: &[PlacedUnit],
) -> foldhash::HashMap<u64, (usize, PlacedUnit)> {
    let known = units.iter().filter_map(|unit| match unit.source {
        Source::Input(index) => {
            Some((plan.dwarf.units[index].offset_in_program().into(), (index, *unit)))
        }
        Source::Shared(_) => None,
    });
    known.collect()
}
