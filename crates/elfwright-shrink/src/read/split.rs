//! The units of `.dwo` and `.dwp` files.

use gimli::{DebugCuIndex, IndexSectionId, RunTimeEndian};

use super::sections::{Sections, Tables};
use super::unit::{Unit, UnitSection};
use crate::obstacle::Result;

/// A split unit has no attributes for its bases: each table starts after its section's header.
const STRING_OFFSETS_HEADER: u64 = 8;
const LISTS_HEADER: u64 = 12;

/// Every unit of a split file. Only the headers are read, and the positions are not final.
pub(super) fn units(file: &Sections) -> Result<Vec<Unit<'_>>> {
    let tables = file.tables()?;
    let mut units = Vec::new();
    if file.only(".debug_cu_index")?.is_empty() {
        for (name, which) in
            [(".debug_info", UnitSection::Info), (".debug_types", UnitSection::Types)]
        {
            for section in file.each(name) {
                units.extend(Unit::all_in(tables.cursor(section), which, 0, tables)?);
            }
        }
    } else {
        // The two indexes have one format.
        for index in [".debug_cu_index", ".debug_tu_index"] {
            in_package(file, file.only(index)?, tables, &mut units)?;
        }
    }
    for unit in &mut units {
        unit.is_split = true;
        unit.offset_in_split_file = unit.start;
        if unit.encoding.version >= 5 {
            unit.root.string_offsets_base = STRING_OFFSETS_HEADER;
            unit.root.location_lists_base = LISTS_HEADER;
            unit.root.range_lists_base = LISTS_HEADER;
        }
    }
    Ok(units)
}

fn in_package<'a>(
    file: &'a Sections,
    index: &[u8],
    whole: Tables<'a>,
    units: &mut Vec<Unit<'a>>,
) -> Result<()> {
    let endian = if whole.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let index = DebugCuIndex::new(index, endian).index()?;
    for row in 1..=index.unit_count() {
        let mut tables = whole;
        let mut own = (&[][..], UnitSection::Info);
        for part in index.sections(row)? {
            let cut =
                |section| whole.cursor(section).at(part.offset.into())?.bytes(part.size.into());
            match part.section {
                _ if part.size == 0 => {}
                IndexSectionId::DebugInfo => {
                    own = (cut(file.only(".debug_info")?)?, UnitSection::Info)
                }
                IndexSectionId::DebugTypes => {
                    own = (cut(file.only(".debug_types")?)?, UnitSection::Types);
                }
                IndexSectionId::DebugAbbrev => tables.abbrev = cut(whole.abbrev)?,
                IndexSectionId::DebugLine => tables.line = cut(whole.line)?,
                IndexSectionId::DebugLoc => tables.loc = cut(whole.loc)?,
                IndexSectionId::DebugLocLists => tables.loclists = cut(whole.loclists)?,
                IndexSectionId::DebugMacinfo => tables.macinfo = cut(whole.macinfo)?,
                IndexSectionId::DebugMacro => tables.macros = cut(whole.macros)?,
                IndexSectionId::DebugRngLists => tables.rnglists = cut(whole.rnglists)?,
                IndexSectionId::DebugStrOffsets => tables.str_offsets = cut(whole.str_offsets)?,
            }
        }
        units.extend(Unit::all_in(whole.cursor(own.0), own.1, 0, tables)?);
    }
    Ok(())
}

impl<'a> Unit<'a> {
    /// Gives a split unit what its skeleton holds for it.
    pub(super) fn with_skeleton(mut self, skeleton: Self) -> Self {
        self.tables.addr = skeleton.tables.addr;
        self.tables.ranges = skeleton.tables.ranges;
        self.tables.line_str = skeleton.tables.line_str;
        self.root.address_base = skeleton.root.address_base;
        self.root.split_ranges_base = skeleton.root.split_ranges_base;
        self.root.base_address = skeleton.root.base_address;
        self.root.line_table = skeleton.root.line_table;
        self.files = skeleton.files.clone();
        if !skeleton.root.folder.is_empty() {
            self.root.folder = skeleton.root.folder;
        }
        self.skeleton = Some(Box::new(skeleton));
        self
    }
}
