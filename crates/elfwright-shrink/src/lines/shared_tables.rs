//! Units that share a line table. Each written unit has a table of its own, so these become one.

use std::collections::btree_map::{BTreeMap, Entry};

use foldhash::HashSet;
use gimli::DwLang;

use super::read::{Batch, SlimUnit};

/// The offset of a table, and what else one unit can have only once: a build folder and a language.
type Kin<'a> = (usize, &'a [u8], Option<DwLang>);

#[derive(Default)]
pub(super) struct SharedTables<'a> {
    seen: HashSet<usize>,
    merged: BTreeMap<Kin<'a>, SlimUnit<'a>>,
}

impl<'a> SharedTables<'a> {
    /// Takes out each unit whose table an earlier one had.
    pub(super) fn hold_back(&mut self, mut batch: Batch<'a>) -> Batch<'a> {
        for slot in batch.iter_mut().filter_map(|(_, read)| read.as_mut().ok()) {
            if let Some(table) = slot.as_ref().and_then(|slim| slim.unit.line_table_offset())
                && !self.seen.insert(table.0)
                && let Some(slim) = slot.take()
            {
                let folder = slim.unit.entries().comp_dir.unwrap_or_default().slice();
                match self.merged.entry((table.0, folder, slim.language)) {
                    Entry::Occupied(mut first) => first.get_mut().absorb(slim),
                    Entry::Vacant(place) => {
                        place.insert(slim);
                    }
                }
            }
        }
        batch
    }

    pub(super) fn into_batch(self) -> Batch<'a> {
        self.merged.into_values().map(|slim| (slim.unit.offset(), Ok(Some(slim)))).collect()
    }
}
