//! Counts the entries of `.debug_info`, which is how dwz's limits measure a file.

use std::cell::LazyCell;

use elfwright_dwarf::gimli::DebugInfoOffset;
use elfwright_dwarf::{Dwarf, DwarfFile, NoSideFiles};
use elfwright_elf::Elf;
use rayon::prelude::*;

/// Tells for any limit whether `elf` has more entries. It counts at most once, and seldom at all.
pub(crate) fn entries_exceed(elf: &Elf) -> impl Fn(u64) -> bool {
    let info = elf.sections().filter(|(_, section)| *section.plain_name() == *b".debug_info");
    let size: u64 = info.map(|(_, section)| section.content.size()).sum();
    let count = LazyCell::new(|| count(elf));
    // An entry takes a byte at the least.
    move |limit| size > limit && *count > limit
}

/// Damaged units count as empty. Shrinking reports them.
fn count(elf: &Elf) -> u64 {
    let file = DwarfFile::new(elf.clone(), NoSideFiles);
    let Ok(dwarf) = file.dwarf() else { return 0 };
    let (units, _damage) = dwarf.unit_offsets();
    units.into_par_iter().filter_map(|offset| count_in_unit(&dwarf, offset)).sum()
}

fn count_in_unit(dwarf: &Dwarf, offset: DebugInfoOffset) -> Option<u64> {
    let unit = dwarf.read_unit(offset).ok()?;
    let unit = unit.gimli();
    let mut entries = unit.entries_raw(None).ok()?;
    let mut count = 0;
    while !entries.is_empty() {
        if let Some(abbreviation) = entries.read_abbreviation().ok()? {
            entries.skip_attributes(abbreviation.attributes()).ok()?;
            count += 1;
        }
    }
    Some(count)
}
