//! The types that some DWARF defines, in a form that neither dwz nor shrinking changes.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use elfwright_dwarf::gimli::{self, AttributeValue, DwTag};
use elfwright_dwarf::{Result, Slice};
use elfwright_locate::Located;

const TYPES_AND_THEIR_PARTS: [DwTag; 8] = [
    gimli::DW_TAG_base_type,
    gimli::DW_TAG_class_type,
    gimli::DW_TAG_enumeration_type,
    gimli::DW_TAG_enumerator,
    gimli::DW_TAG_member,
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_typedef,
    gimli::DW_TAG_union_type,
];

/// A hash of the name, size and offset of each type and member.
pub(super) struct Types {
    own: HashSet<u64>,
    /// Its dwz file also has types of other builds.
    shared: HashSet<u64>,
}

impl Types {
    pub(super) fn read(located: &Located) -> Result<Self> {
        let file = located.dwarf_file();
        let dwarf = file.dwarf()?.gimli()?;
        let shared = dwarf.sup().map(hashes).transpose()?.unwrap_or_default();
        Ok(Self { own: hashes(&dwarf)?, shared })
    }

    pub(super) fn are_among(&self, other: &Self) -> bool {
        self.own.iter().all(|hash| other.own.contains(hash) || other.shared.contains(hash))
    }
}

/// Shrinking drops declarations, and functions that the linker has dropped. So neither a
/// declaration nor what is within a function counts.
fn hashes(dwarf: &gimli::Dwarf<Slice>) -> Result<HashSet<u64>> {
    let (mut hashes, hasher) = (HashSet::new(), BuildHasherDefault::<DefaultHasher>::new());
    for header in dwarf.units() {
        let unit = dwarf.unit(header?)?;
        let (mut entries, mut skipped_depth) = (unit.entries(), None);
        while let Some(entry) = entries.next_dfs()? {
            if skipped_depth.is_some_and(|depth| entry.depth() > depth) {
                continue;
            }
            let is_skipped = entry.tag() == gimli::DW_TAG_subprogram
                || entry.attr_value(gimli::DW_AT_declaration).is_some();
            skipped_depth = is_skipped.then(|| entry.depth());
            if !is_skipped
                && TYPES_AND_THEIR_PARTS.contains(&entry.tag())
                && let Some(name) = entry.attr_value(gimli::DW_AT_name)
            {
                let layout = [gimli::DW_AT_byte_size, gimli::DW_AT_data_member_location]
                    .map(|it| entry.attr_value(it).as_ref().and_then(AttributeValue::udata_value));
                hashes.insert(hasher.hash_one((dwarf.attr_string(&unit, name)?.slice(), layout)));
            }
        }
    }
    Ok(hashes)
}
