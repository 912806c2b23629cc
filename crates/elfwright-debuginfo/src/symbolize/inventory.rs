//! The other files that the DWARF names: split units, and sources.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Symbolizer;
use crate::dwarf::{Dwarf, Outcome, SplitFile, Unit};

impl Symbolizer {
    /// Each skeleton unit needs this section, so most files are spared a scan for them.
    fn has_address_table(&self) -> bool {
        self.located.section(|section| section.name.ends_with(b"debug_addr")).is_some()
    }

    /// Whether some units have their functions in `.dwo` or `.dwp` files.
    pub fn has_split_units(&self) -> bool {
        self.has_address_table()
            && self.with_dwarf(|dwarf| skeletons(dwarf).next().is_some()).unwrap_or(false)
    }

    /// Calls `visit` for each split unit with the file that holds it, or with why there is none.
    pub(crate) fn for_each_split_unit(&self, mut visit: impl FnMut(Outcome<SplitFile>)) {
        if !self.has_address_table() {
            return;
        }
        let _ = self.with_dwarf(|dwarf| {
            for (id, unit) in skeletons(dwarf) {
                visit(dwarf.split_unit(&unit, id).map(|(_, file)| file));
            }
        });
    }

    /// Every source file that the line tables name, with the MD5 sums that they give for it. Damaged
    /// units are left out.
    pub fn source_files(&self) -> BTreeMap<Vec<u8>, BTreeSet<[u8; 16]>> {
        let list = self.with_dwarf(|dwarf| {
            let offsets = dwarf.unit_offsets().0.into_par_iter();
            let units = offsets.filter_map(|offset| dwarf.read_unit(offset).ok());
            units.flat_map_iter(|unit| unit.files().collect::<Vec<_>>()).collect::<BTreeSet<_>>()
        });
        let mut files = BTreeMap::<_, BTreeSet<_>>::new();
        for (path, md5) in list.unwrap_or_default() {
            files.entry(path).or_default().extend(md5);
        }
        files
    }
}

/// The units whose entries are in another file. Damaged ones are left out.
fn skeletons<'a>(dwarf: &Dwarf<'a>) -> impl Iterator<Item = (gimli::DwoId, Unit<'a>)> {
    let units = dwarf.unit_offsets().0.into_iter().flat_map(|unit| dwarf.read_unit(unit));
    units.filter_map(|unit| Some((unit.reader().dwo_id?, unit)))
}
