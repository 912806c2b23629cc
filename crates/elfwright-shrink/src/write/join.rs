//! Gives each written unit its place, and fills in the links.
//!
//! The units' buffers become the pieces of the new sections, so no byte is copied again.

use elfwright_elf::Data;
use foldhash::HashMap;

use super::NewSections;
use super::buffer::{Buffer, Link, get_u32, section_offset, set_u32};
use super::encoder::{Batch, Source, WrittenUnit};
use super::lines::LineTables;
use super::macros::Macros;
use super::strings;
use super::targets::no_entry_at;
use crate::obstacle::{Result, try_each};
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

pub(crate) struct Joined {
    pub(crate) sections: NewSections,
    pub(super) units: Vec<PlacedUnit>,
    /// The offset of each shared entry, by its number.
    pub(crate) shared_entries: Vec<u32>,
}

/// The sections that a unit's entries, locations and ranges go to.
fn sections_of(unit: &WrittenUnit) -> [&'static str; 3] {
    match (unit.encoding.version, unit.kind) {
        (5.., _) => [".debug_info", ".debug_loclists", ".debug_rnglists"],
        (_, UnitKind::Type { .. }) => [".debug_types", ".debug_loc", ".debug_ranges"],
        _ => [".debug_info", ".debug_loc", ".debug_ranges"],
    }
}

/// Where the parts of a unit go.
struct Place {
    batch: usize,
    info: u32,
    first_entry: u32,
    locations: u32,
    ranges: u32,
    line_table: u32,
    abbreviations: u32,
}

struct Linker<'l, 'a> {
    plan: &'l Plan<'l, 'a>,
    /// In the order of the output, so the shared units come first.
    places: Vec<Place>,
    /// For each unit of the input, the offset in the section of each entry, by its position.
    entries: Vec<Vec<(Position, u32)>>,
    shared_entries: Vec<u32>,
    /// For each batch, the offsets of its strings.
    strings: Vec<Vec<u32>>,
}

pub(super) fn join<'a>(
    plan: &Plan,
    batches: Vec<Batch<'a>>,
    mut lines: LineTables,
    mut macros: Macros<'a>,
) -> Result<Joined> {
    let all_strings: Vec<_> =
        batches.iter().map(|it| &it.strings).chain([&macros.strings]).collect();
    let (string_section, mut strings) = strings::join(&all_strings)?;
    let macro_strings = strings.pop().expect("they were added last");
    fill_links(&mut macros.output, |_, number| Ok(macro_strings[number as usize]))?;

    let mut abbreviations = Vec::new();
    let places = lay_out(&batches, &mut abbreviations, &mut lines)?;
    let mut units: Vec<_> = batches.into_iter().flat_map(|batch| batch.units).collect();
    let placed = units.iter().zip(&places).map(|(unit, place)| placed(unit, place)).collect();
    let linker = Linker::new(plan, &mut units, places, strings);
    try_each(units.iter_mut().zip(&linker.places).collect::<Vec<_>>(), |(unit, place)| {
        fill_links(&mut unit.info, |link, value| linker.value(place, link, value))?;
        fill_links(&mut unit.locations, |link, value| linker.value(place, link, value))
    })?;

    let mut pieces = [
        ".debug_info",
        ".debug_types",
        ".debug_loclists",
        ".debug_loc",
        ".debug_rnglists",
        ".debug_ranges",
    ]
    .map(|name| (name, Vec::new()));
    for unit in units {
        for (name, bytes) in
            sections_of(&unit).into_iter().zip([unit.info.bytes, unit.locations.bytes, unit.ranges])
        {
            pieces
                .iter_mut()
                .find(|(other, _)| *other == name)
                .expect("it is listed")
                .1
                .push(bytes);
        }
    }
    let mut sections = Vec::from(pieces.map(|(name, pieces)| (name, Data::joined(pieces))));
    sections.extend([
        (".debug_abbrev", abbreviations.into()),
        (".debug_line", lines.into_data()),
        (".debug_str", string_section),
        (".debug_macro", macros.output.bytes.into()),
        (".debug_macinfo", macros.macinfo.into()),
    ]);
    Ok(Joined { sections, units: placed, shared_entries: linker.shared_entries })
}

fn lay_out(
    batches: &[Batch],
    abbreviations: &mut Vec<u8>,
    lines: &mut LineTables,
) -> Result<Vec<Place>> {
    let mut sizes = HashMap::<&str, usize>::default();
    let mut take = |section, bytes: &[u8]| -> Result<u32> {
        let size = sizes.entry(section).or_default();
        *size += bytes.len();
        Ok(section_offset(*size)? - bytes.len() as u32)
    };
    let mut places = Vec::new();
    for (index, batch) in batches.iter().enumerate().filter(|(_, batch)| !batch.units.is_empty()) {
        for unit in &batch.units {
            let [info, locations, ranges] = sections_of(unit);
            let info = take(info, &unit.info.bytes)?;
            places.push(Place {
                batch: index,
                info,
                first_entry: info + unit.header_size,
                locations: take(locations, &unit.locations.bytes)?,
                ranges: take(ranges, &unit.ranges)?,
                line_table: lines.append(unit.line_table.clone())?,
                abbreviations: section_offset(abbreviations.len())?,
            });
        }
        abbreviations.extend(&batch.abbreviations.bytes);
        abbreviations.push(0);
    }
    Ok(places)
}

fn placed(unit: &WrittenUnit, place: &Place) -> PlacedUnit {
    let mut kind = unit.kind;
    if let UnitKind::Type { type_offset, .. } = &mut kind {
        *type_offset = get_u32(&unit.info.bytes, unit.header_size - 4, unit.info.is_big_endian);
    }
    PlacedUnit { source: unit.source, kind, offset: place.info, size: unit.info.len() }
}

fn fill_links(buffer: &mut Buffer, final_value: impl Fn(Link, u32) -> Result<u32>) -> Result<()> {
    buffer.check_size()?;
    for link in std::mem::take(&mut buffer.links) {
        let (at, link) = (link.offset(), link.link());
        let value = final_value(link, get_u32(&buffer.bytes, at, buffer.is_big_endian))?;
        set_u32(&mut buffer.bytes, at, value, buffer.is_big_endian);
    }
    Ok(())
}

impl<'l, 'a> Linker<'l, 'a> {
    fn new(
        plan: &'l Plan<'l, 'a>,
        units: &mut [WrittenUnit],
        places: Vec<Place>,
        strings: Vec<Vec<u32>>,
    ) -> Self {
        let mut entries = vec![Vec::new(); plan.units.len()];
        let mut shared_entries = vec![0; plan.placement.entry_count as usize];
        for (unit, place) in units.iter_mut().zip(&places) {
            let mut offsets = std::mem::take(&mut unit.offsets);
            offsets.iter_mut().for_each(|(_, offset)| *offset += place.info);
            match unit.source {
                Source::Input(index) => entries[index] = offsets,
                Source::Shared(_) => {
                    offsets
                        .into_iter()
                        .for_each(|(number, offset)| shared_entries[number as usize] = offset);
                }
            }
        }
        Self { plan, places, entries, shared_entries, strings }
    }

    #[inline]
    fn value(&self, place: &Place, link: Link, value: u32) -> Result<u32> {
        Ok(match link {
            Link::String => self.strings[place.batch][value as usize],
            Link::SharedEntry => self.shared_entries[value as usize],
            Link::SharedEntryInUnit => self.shared_entries[value as usize] - place.info,
            Link::SharedUnit => self.places[value as usize].first_entry,
            Link::ForeignEntry => self.foreign_entry(value)?,
            Link::IntoUnit => place.info + value,
            Link::IntoLocations => place.locations + value,
            Link::IntoRanges => place.ranges + value,
            Link::IntoLineTable => place.line_table + value,
            Link::IntoAbbreviations => place.abbreviations + value,
            Link::OwnEntry | Link::OwnOperand | Link::OwnEntryAsLeb | Link::OwnEntryInSection => {
                unreachable!("each unit fills these in itself")
            }
        })
    }

    fn foreign_entry(&self, position: Position) -> Result<u32> {
        let entries = &self.entries[self.plan.dwarf.unit_at(position)?];
        let found = entries.binary_search_by_key(&position, |&(position, _)| position);
        found.map(|found| entries[found].1).map_err(|_| no_entry_at(position))
    }
}

/// By its old offset, each unit's index in the input and its place in the output.
pub(super) fn by_old_offset(
    plan: &Plan,
    units: &[PlacedUnit],
) -> HashMap<u64, (usize, PlacedUnit)> {
    let known = units.iter().filter_map(|unit| match unit.source {
        Source::Input(index) => {
            Some((plan.dwarf.units[index].offset_in_program().into(), (index, *unit)))
        }
        Source::Shared(_) => None,
    });
    known.collect()
}
