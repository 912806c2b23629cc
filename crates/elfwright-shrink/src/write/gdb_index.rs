//! `.gdb_index`: the same names and addresses, for the units in their new places.
//!
//! A name that has moved to a shared unit is still found, since the unit that had it imports that.

use foldhash::{HashMap, HashSet};

use super::buffer::{Buffer, get_u32, section_offset, set_u32};
use super::encoder::Source;
use super::join::{PlacedUnit, by_old_offset};
use crate::obstacle::{Obstacle, Result};
use crate::plan::Plan;
use crate::read::{Cursor, UnitKind};

/// The index is little-endian in any file.
const IS_BIG_ENDIAN: bool = false;
const UNIT_RECORD_SIZE: usize = 16;
const ADDRESS_RECORD_SIZE: usize = 20;
/// The bits of a symbol's attributes that hold the number of its unit.
const UNIT_NUMBER_MASK: u32 = (1 << 24) - 1;

pub(super) fn rewrite(plan: &Plan, index: &[u8], units: &[PlacedUnit]) -> Result<Vec<u8>> {
    if index.is_empty() {
        return Ok(Vec::new());
    }
    rewrite_areas(plan, index, units).map_err(|obstacle| obstacle.at(".gdb_index"))
}

fn rewrite_areas(plan: &Plan, index: &[u8], units: &[PlacedUnit]) -> Result<Vec<u8>> {
    let (version, mut areas) = read_areas(index)?;
    let [unit_list, type_units, addresses, symbols, .., pool] = &mut areas[..] else {
        unreachable!("there are five or six");
    };
    let numbers = Renumbering::of(plan, unit_list, units)?;
    *unit_list = numbers.new_list.clone();
    *type_units = move_type_units(type_units, units)?;
    for record in addresses.chunks_exact_mut(ADDRESS_RECORD_SIZE) {
        const NUMBER_AT: u32 = 16;
        let number = numbers.new_number(get_u32(record, NUMBER_AT, IS_BIG_ENDIAN));
        set_u32(record, NUMBER_AT, number, IS_BIG_ENDIAN);
    }
    renumber_symbols(symbols, pool, &numbers)?;

    join_areas(version, &areas)
}

/// An index with no names. gdb uses a file's index only if its supplementary file has one too.
pub(super) fn of_supplement(units: &[PlacedUnit]) -> Result<Vec<u8>> {
    const VERSION: u32 = 7;
    let mut list = Buffer::new(IS_BIG_ENDIAN);
    for unit in units {
        list.u64(unit.offset.into());
        list.u64(unit.size.into());
    }
    join_areas(VERSION, &[list.bytes, vec![], vec![], vec![], vec![]])
}

fn join_areas(version: u32, areas: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut output = Buffer::new(IS_BIG_ENDIAN);
    output.u32(version);
    let mut offset = 4 * (1 + areas.len());
    for area in areas {
        output.u32(section_offset(offset)?);
        offset += area.len();
    }
    areas.iter().for_each(|area| output.raw(area));
    Ok(output.bytes)
}

fn read_areas(index: &[u8]) -> Result<(u32, Vec<Vec<u8>>)> {
    let mut header = Cursor::new(index, IS_BIG_ENDIAN);
    let version = header.u32()?;
    let count = match version {
        7 | 8 => 5,
        9 => 6,
        _ => return Err(Obstacle::unknown(format_args!("version {version}"))),
    };
    let mut bounds = (0..count).map(|_| Ok(header.u32()? as usize)).collect::<Result<Vec<_>>>()?;
    bounds.push(index.len());
    let areas: Option<_> =
        bounds.windows(2).map(|ends| Some(index.get(ends[0]..ends[1])?.to_vec())).collect();
    Ok((version, areas.ok_or_else(|| Obstacle::damaged("its areas are out of order"))?))
}

struct Renumbering {
    new_list: Vec<u8>,
    /// For each unit of the old list.
    new_numbers: Vec<u32>,
    /// Those of a supplementary file that is new, which come before the type units.
    added_units: u32,
}

impl Renumbering {
    fn of(plan: &Plan, old_list: &[u8], units: &[PlacedUnit]) -> Result<Self> {
        let mut old_offsets = Vec::new();
        for record in old_list.chunks_exact(UNIT_RECORD_SIZE) {
            old_offsets.push(Cursor::new(record, IS_BIG_ENDIAN).u64()?);
        }
        let placed = by_old_offset(plan, units);
        let listed: HashSet<_> =
            old_offsets.iter().filter_map(|old| Some(placed.get(old)?.0)).collect();

        // gdb can follow a reference only into a unit that is on the list.
        let mut new_list = Buffer::new(IS_BIG_ENDIAN);
        let mut numbers = HashMap::default();
        for unit in units {
            let is_listed = match unit.source {
                Source::Input(index) => listed.contains(&index),
                Source::Shared(_) => true,
            };
            if is_listed {
                numbers.insert(unit.source, numbers.len() as u32);
                new_list.u64(unit.offset.into());
                new_list.u64(unit.size.into());
            }
        }
        let new_number = |old: &u64| {
            let source = match placed.get(old) {
                Some((_, unit)) => unit.source,
                // It was a partial unit, and all that it had is shared now.
                None => {
                    let index = plan.dwarf.unit_at((*old).try_into().ok()?).ok()?;
                    let dialect =
                        plan.dialects.of_unit[index].filter(|_| plan.units[index].is_emptied)?;
                    let mut units = plan.placement.units.iter();
                    let unit = units.position(|unit| unit.group.dialect == dialect);
                    Source::Shared(unit.filter(|_| plan.catalogue().is_none())?)
                }
            };
            numbers.get(&source).copied()
        };
        let new_numbers = old_offsets.iter().map(new_number).collect::<Option<_>>();
        let new_numbers =
            new_numbers.ok_or_else(|| Obstacle::damaged("it lists a unit that is not there"))?;
        let added_units = plan.catalogue().map_or(0, |it| it.unit_count() as u32);
        Ok(Self { new_list: new_list.bytes, new_numbers, added_units })
    }

    /// Type units, and the units of dwz's file, are numbered on after the list.
    fn new_number(&self, old: u32) -> u32 {
        let after_list = || (old - self.new_numbers.len() as u32).wrapping_add(self.new_count());
        self.new_numbers.get(old as usize).copied().unwrap_or_else(after_list)
    }

    fn new_count(&self) -> u32 {
        (self.new_list.len() / UNIT_RECORD_SIZE) as u32 + self.added_units
    }
}

fn move_type_units(old_list: &[u8], units: &[PlacedUnit]) -> Result<Vec<u8>> {
    let mut by_signature = HashMap::default();
    for unit in units {
        if let UnitKind::Type { signature, type_offset } = unit.kind {
            by_signature.entry(signature).or_insert((unit.offset, type_offset));
        }
    }
    let mut input = Cursor::new(old_list, IS_BIG_ENDIAN);
    let mut output = Buffer::new(IS_BIG_ENDIAN);
    while !input.rest.is_empty() {
        let (_offset, _type_offset, signature) = (input.u64()?, input.u64()?, input.u64()?);
        let found = by_signature.get(&signature);
        let &(offset, type_offset) =
            found.ok_or_else(|| Obstacle::damaged("a type unit is not there"))?;
        [offset.into(), type_offset.into(), signature]
            .into_iter()
            .for_each(|field| output.u64(field));
    }
    Ok(output.bytes)
}

/// Each symbol has a name and a list of units in the pool. Symbols may share a list.
fn renumber_symbols(symbols: &[u8], pool: &mut [u8], numbers: &Renumbering) -> Result<()> {
    let mut lists = Vec::new();
    let mut slots = Cursor::new(symbols, IS_BIG_ENDIAN);
    while !slots.rest.is_empty() {
        let (name, list) = (slots.u32()?, slots.u32()?);
        lists.extend(((name, list) != (0, 0)).then_some(list));
    }
    lists.sort_unstable();
    lists.dedup();
    let mut end_of_previous = 0;
    for list in lists {
        let mut cursor = Cursor::new(pool, IS_BIG_ENDIAN).at(list.into())?;
        let count = cursor.u32()?;
        cursor.bytes(4 * u64::from(count))?;
        if list < std::mem::replace(&mut end_of_previous, list + 4 + 4 * count) {
            return Err(Obstacle::damaged("the lists of two symbols overlap"));
        }
        for at in (list + 4..end_of_previous).step_by(4) {
            let old = get_u32(pool, at, IS_BIG_ENDIAN);
            let number = numbers.new_number(old & UNIT_NUMBER_MASK) & UNIT_NUMBER_MASK;
            set_u32(pool, at, old & !UNIT_NUMBER_MASK | number, IS_BIG_ENDIAN);
        }
    }
    Ok(())
}
