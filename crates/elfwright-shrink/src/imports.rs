//! Which units import each shared unit, and which of them answers for it.
//!
//! gdb and drgn index a shared unit as part of the unit that imports it at its top level, and pass
//! over an import inside a block. To look up one of its names, gdb then reads all of that importer,
//! with all else that it imports. So that one is the smallest.

use foldhash::HashMap;

use crate::graph::{Dialects, Findings, Home, Placement, Sight};
use crate::read::{Dwarf, UnitKind};

/// The shared units that one unit imports.
#[derive(Default)]
pub(crate) struct Imports {
    /// Those that are indexed as part of it.
    pub(crate) indexed: Vec<Home>,
    pub(crate) others: Vec<Home>,
}

impl Imports {
    /// One for each unit of the input.
    pub(crate) fn decide(
        dwarf: &Dwarf,
        (dialects, findings): (&Dialects, &[Findings]),
        placement: &Placement,
        sights: &[Sight],
    ) -> Vec<Self> {
        let is_compile_unit = |index: usize| dwarf.units[index].kind == UnitKind::Compile;
        // A partial unit's importers import the shared unit themselves, after it.
        let needs_imports = |&index: &usize| {
            findings[index].has_children
                && (is_compile_unit(index) || dialects.has_foreign_importer[index])
        };
        let importers = (0..sights.len()).filter(needs_imports);
        let imports = importers.flat_map(|index| sights[index].homes().map(move |it| (index, it)));

        let mut best = HashMap::default();
        for (index, home) in imports.clone() {
            // Of several meanings of a name, readers take the first, and that should not change.
            let size =
                if placement.is_unrivalled(home) { dwarf.units[index].bytes.len() } else { 0 };
            let rank = (!is_compile_unit(index), size, index);
            best.entry(home).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
        }
        let mut all: Vec<_> = sights.iter().map(|_| Self::default()).collect();
        for (index, home) in imports {
            let Self { indexed, others } = &mut all[index];
            if best[&home].2 == index { indexed } else { others }.push(home);
        }
        all
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Home> {
        self.indexed.iter().chain(&self.others).copied()
    }
}
