//! The debug files that a store has for one build. Each record is asked for once at most, as that
//! takes a bucket a round trip.

use std::collections::BTreeMap;

use elfwright_debuginfo::Keep;
use elfwright_locate::Located;

use crate::layout::Record;
use crate::store::Writer;
use crate::{BuildId, Result, Slot};

pub(super) struct Ranks<'a> {
    writer: &'a Writer<'a>,
    pub(super) id: &'a BuildId,
    known: BTreeMap<Keep, Option<Record>>,
}

impl<'a> Ranks<'a> {
    pub(super) fn of(writer: &'a Writer, id: &'a BuildId) -> Self {
        Self { writer, id, known: BTreeMap::new() }
    }

    pub(super) fn at(&mut self, rank: Keep) -> Result<Option<&Record>> {
        if !self.known.contains_key(&rank) {
            self.known.insert(rank, self.writer.record(self.id, &Slot::Debug(rank))?);
        }
        Ok(self.known[&rank].as_ref())
    }

    pub(super) fn has_higher_than(&mut self, rank: Keep) -> Result<bool> {
        for higher in [Keep::All, Keep::Lines].into_iter().filter(|&higher| higher > rank) {
            if self.at(higher)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the build's DWARF is split, and it has no full debug file. Only for a file that the
    /// store has not seen does that take a scan of its units.
    pub(super) fn must_fold(&mut self, located: &Located) -> Result<bool> {
        let is_known = |it: &Record| it.is_from_split_dwarf && it.is_from(located.best().input());
        Ok(self.at(Keep::All)?.is_none()
            && (self.at(Keep::Lines)?.is_some_and(is_known) || located.has_split_units()))
    }
}
