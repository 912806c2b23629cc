//! All units of a build, with each skeleton replaced by its split unit.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use std::sync::Arc;

use elfwright_elf::Printable;
use foldhash::{HashMap, HashSet};
use gimli::constants::*;

use super::abbreviations::Abbreviations;
use super::entry::{Entry, Value};
use super::sections::{Sections, Tables};
use super::split;
use super::unit::{Position, Unit, UnitKind, UnitSection};
use crate::obstacle::{Obstacle, ObstacleKind, Result, try_each};

/// A real chain is a copy of a function, its abstract function and their declaration.
const MAX_ORIGINS: usize = 16;

pub(crate) struct Dwarf<'a> {
    /// In the order in which they are written.
    pub(crate) units: Vec<Unit<'a>>,
    /// The program's own.
    pub(crate) tables: Tables<'a>,
    /// The start and the index of each unit, in the order of their positions.
    by_position: Vec<(Position, usize)>,
}

impl<'a> Dwarf<'a> {
    pub(crate) fn read(program: &'a Sections, split_files: &'a [Sections]) -> Result<Self> {
        let tables = program.tables()?;
        let (info, types) = (program.only(".debug_info")?, program.only(".debug_types")?);
        let mut end = advance(advance(0, info.len())?, types.len())?;
        let mut units = Unit::all_in(tables.cursor(info), UnitSection::Info, 0, tables)?;
        units.extend(Unit::all_in(
            tables.cursor(types),
            UnitSection::Types,
            info.len() as u32,
            tables,
        )?);
        let mut units = read_roots(units)?;

        if units.iter().any(|unit| unit.root.split_id.is_some()) {
            units = fold_in(units, split_files)?;
        }
        for unit in units.iter_mut().filter(|unit| unit.is_split) {
            unit.start = end;
            end = advance(end, unit.bytes.len())?;
        }
        Ok(Self::new(units, tables))
    }

    fn new(units: Vec<Unit<'a>>, tables: Tables<'a>) -> Self {
        let mut by_position: Vec<_> =
            units.iter().enumerate().map(|(index, unit)| (unit.start, index)).collect();
        by_position.sort_unstable();
        Self { units, tables, by_position }
    }

    /// The units of several files, with their positions numbered on. There must be at least one.
    pub(crate) fn together(files: Vec<Self>) -> Result<Self> {
        let tables = files[0].tables;
        let (mut units, mut file_start) = (Vec::new(), 0);
        for (file, dwarf) in files.into_iter().enumerate() {
            let ends = dwarf.units.iter().map(|unit| u64::from(unit.end()));
            let size = ends.fold(dwarf.tables.info_size, u64::max);
            let end = advance(file_start, size as usize)?;
            for mut unit in dwarf.units {
                (unit.file, unit.file_start) = (file, file_start);
                unit.start += file_start;
                units.push(unit);
            }
            file_start = end;
        }
        Ok(Self::new(units, tables))
    }

    pub(crate) fn has_partial_units(&self) -> bool {
        self.units.iter().any(|unit| unit.kind == UnitKind::Partial)
    }

    /// Whether it has type units of DWARF 4, which are in a section of their own.
    pub(crate) fn has_debug_types(&self) -> bool {
        let is_type_unit = |unit: &&Unit| matches!(unit.kind, UnitKind::Type { .. });
        self.units.iter().filter(is_type_unit).any(|unit| unit.encoding.version < 5)
    }

    /// `.debug_str`, if the linker has merged it, so that equal strings have equal offsets. The units
    /// that have one producer tell. A wrong yes would only keep equal things apart.
    pub(crate) fn merged_strings(&self) -> Option<&'a [u8]> {
        let mut places = HashMap::default();
        let producers =
            self.units.iter().map(|unit| unit.root.producer).filter(|it| !it.is_empty());
        let is_one_copy =
            producers.clone().all(|it| *places.entry(it).or_insert(it.as_ptr()) == it.as_ptr());
        let is_split = self.units.iter().any(|unit| unit.is_split);
        (is_one_copy && places.len() < producers.count() && !is_split).then_some(self.tables.str)
    }

    /// The index of the unit that holds `position`.
    pub(crate) fn unit_at(&self, position: Position) -> Result<usize> {
        let after = self.by_position.partition_point(|&(start, _)| start <= position);
        let found = self.by_position[..after].last().map(|&(_, index)| index);
        found
            .filter(|&index| self.units[index].contains(position))
            .ok_or_else(|| Obstacle::damaged(format_args!("no unit holds {position:#x}")))
    }

    /// Visits the entries that `entry` takes attributes from, the nearest first.
    pub(crate) fn for_each_origin(
        &self,
        entry: &Entry<'a>,
        mut visit: impl FnMut(&Unit<'a>, &Entry<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut next = entry.origin();
        let mut origin = Entry::default();
        for _ in 0..MAX_ORIGINS {
            let Some(position) = next else { return Ok(()) };
            let unit = &self.units[self.unit_at(position)?];
            unit.read_entry(position, &mut origin)?;
            visit(unit, &origin)?;
            next = origin.origin();
        }
        Err(Obstacle::damaged("an entry is its own origin"))
    }
}

fn advance(position: Position, len: usize) -> Result<Position> {
    let end = Position::try_from(len).ok().and_then(|len| position.checked_add(len));
    end.ok_or_else(|| Obstacle::past_limit("more than 4 GiB of units"))
}

/// Gives each unit its abbreviations and files, and reads its first entry.
fn read_roots(units: Vec<Unit<'_>>) -> Result<Vec<Unit<'_>>> {
    let key = |unit: &Unit| unit.abbreviation_bytes.as_ptr().addr();
    let mut seen = HashSet::default();
    let first_users: Vec<_> = units.iter().filter(|unit| seen.insert(key(unit))).collect();
    let tables = try_each(first_users, |unit| {
        let table = Abbreviations::parse(unit.abbreviation_bytes).map_err(|it| it.at(unit))?;
        Ok((key(unit), Arc::new(table)))
    })?;
    let tables: HashMap<_, _> = tables.into_iter().collect();
    let mut units = try_each(units, |mut unit| {
        unit.abbreviations = tables[&key(&unit)].clone();
        read_root(&mut unit).map_err(|obstacle| obstacle.at(&unit))?;
        Ok(unit)
    })?;
    let mut files = HashMap::default();
    for unit in &mut units {
        let table = (unit.root.line_table.map(<[u8]>::as_ptr), unit.encoding);
        unit.files = files.entry(table).or_insert_with(|| unit.files.clone()).clone();
    }
    Ok(units)
}

fn read_root(unit: &mut Unit) -> Result<()> {
    // The bases may come after the attributes that need them, so the entry is read twice.
    let entry = unit.entry(unit.root_position())?;
    let root = &mut unit.root;
    for attribute in &entry.attributes {
        let (Value::Offset(number) | Value::Constant(_, number)) = attribute.value else {
            continue;
        };
        match attribute.name {
            DW_AT_str_offsets_base => root.string_offsets_base = number,
            DW_AT_addr_base | DW_AT_GNU_addr_base => root.address_base = number,
            DW_AT_loclists_base => root.location_lists_base = number,
            DW_AT_rnglists_base => root.range_lists_base = number,
            DW_AT_GNU_ranges_base => root.split_ranges_base = number,
            DW_AT_GNU_dwo_id => root.split_id = Some(number),
            DW_AT_language => root.language = u16::try_from(number).ok().map(DwLang),
            DW_AT_stmt_list => {
                root.line_table = Some(unit.tables.cursor(unit.tables.line).at(number)?.rest);
            }
            _ => {}
        }
    }
    let entry = unit.entry(unit.root_position())?;
    let own_text = |name| match entry.get(name) {
        Some(Value::Text(text)) => text.bytes(),
        _ => Ok(&[][..]),
    };
    unit.root.producer = own_text(DW_AT_producer)?;
    unit.root.folder = own_text(DW_AT_comp_dir)?;
    if let Some(low) = entry.get(DW_AT_low_pc).filter(|_| !unit.is_split) {
        unit.root.base_address = unit.address(low)?;
    }
    if entry.tag == DW_TAG_partial_unit {
        unit.kind = UnitKind::Partial;
    }
    Ok(())
}

/// Puts each split unit in the place of its skeleton, and their type units at the end.
fn fold_in<'a>(units: Vec<Unit<'a>>, split_files: &'a [Sections]) -> Result<Vec<Unit<'a>>> {
    let files = try_each(split_files, |file| read_roots(split::units(file)?))?;
    let mut by_id = HashMap::default();
    for (file, units) in files.iter().enumerate() {
        for unit in units {
            if let Some(id) = unit.root.split_id {
                by_id.entry(id).or_insert((file, unit));
            }
        }
    }

    let mut is_used = vec![false; files.len()];
    let mut folded = Vec::with_capacity(units.len());
    for unit in units {
        let Some(id) = unit.root.split_id else {
            folded.push(unit);
            continue;
        };
        let Some(&(file, split_unit)) = by_id.get(&id) else {
            let root = unit.entry(unit.root_position())?;
            let name = root
                .text(DW_AT_dwo_name)?
                .or(root.text(DW_AT_GNU_dwo_name)?)
                .unwrap_or(b"its .dwo file");
            let what = format_args!(
                "the rest of {unit} is missing: {} was not found, nor a .dwp file with that unit",
                Printable(name)
            );
            return Err(Obstacle::new(ObstacleKind::MissingPart, what));
        };
        if split_unit.encoding != unit.encoding {
            return Err(Obstacle::unknown("a split unit of another version").at(unit));
        }
        is_used[file] = true;
        folded.push(split_unit.clone().with_skeleton(unit));
    }

    let signature = |unit: &Unit| match unit.kind {
        UnitKind::Type { signature, .. } => Some(signature),
        _ => None,
    };
    let mut signatures: HashSet<_> = folded.iter().filter_map(signature).collect();
    let used_files = files.into_iter().zip(is_used).filter(|&(_, is_used)| is_used);
    for unit in used_files.flat_map(|(units, _)| units) {
        if signature(&unit).is_some_and(|signature| signatures.insert(signature)) {
            folded.push(unit);
        }
    }
    Ok(folded)
}
