//! The other files that the DWARF names: split units, and sources.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Symbolizer;
use crate::dwarf::{Dwarf, Outcome, SplitFile};

impl Symbolizer {
    /// Each skeleton unit needs this section, so most files are spared a scan for them.
    fn has_address_table(&self) -> bool {
        self.located.section(|section| section.name.ends_with(b"debug_addr")).is_some()
    }

    /// Whether some units have their functions in `.dwo` or `.dwp` files.
    pub fn has_split_units(&self) -> bool {
        let scan = |dwarf: &Dwarf| {
            let mut units = dwarf.unit_offsets().0.into_iter().map(|unit| dwarf.read_unit(unit));
            units.any(|unit| unit.is_ok_and(|unit| unit.reader().dwo_id.is_some()))
        };
        self.has_address_table() && self.with_dwarf(scan).unwrap_or(false)
    }

    /// Calls `visit` for each split unit with the file that holds it, or with why there is none.
    pub(crate) fn for_each_split_unit(&self, mut visit: impl FnMut(Outcome<SplitFile>)) {
        if !self.has_address_table() {
            return;
        }
        let _ = self.with_dwarf(|dwarf| {
            let units = dwarf.unit_offsets().0.into_iter().flat_map(|unit| dwarf.read_unit(unit));
            for (id, unit) in units.filter_map(|unit| Some((unit.reader().dwo_id?, unit))) {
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
