//! What a stripped file can still give: the names in its `.dynsym` or its MiniDebugInfo.

use std::path::Path;

use elfwright_debuginfo::{ExtractOptions, Keep, extract};
use elfwright_locate::Located;

use super::candidate::Candidate;
use super::content::{name_table_of, names_fingerprint};
use super::ranks::Ranks;
use super::{Added, Publisher};
use crate::{NameTable, Result, Slot};

impl Publisher<'_> {
    /// `None` if the file has no names, and the store has none for its build either.
    pub(super) fn names(
        &self,
        mut ranks: Ranks,
        path: &Path,
        located: &Located,
    ) -> Result<Option<Added>> {
        if ranks.has_higher_than(Keep::Symbols)? || ranks.at(Keep::Symbols)?.is_some() {
            return Ok(Some(Added::NOTHING));
        }
        let tables = [located.best(), located.program()].map(|elf| (name_table_of(elf), elf));
        let Some((Some(table), elf)) = tables.into_iter().max_by_key(|(table, _)| *table) else {
            return Ok(None);
        };
        let record = |table| self.writer.record(ranks.id, &Slot::Names(table));
        if table == NameTable::Dynamic && record(NameTable::MiniDebugInfo)?.is_some() {
            return Ok(Some(Added::NOTHING));
        }
        let recipe = || {
            let options = ExtractOptions { keep: Keep::Symbols, ..ExtractOptions::default() };
            Ok(extract(elf, &options)?.into_plan()?.into())
        };
        let candidate = Candidate {
            // patchelf, or another maker of MiniDebugInfo, changes the bytes of a table.
            is_other_form_of: &|_| Ok(true),
            has_reproducer: false,
            ..self.candidate(ranks.id, Slot::Names(table), record(table)?, path, elf)
        };
        candidate.publish(&self.writer, || names_fingerprint(elf), recipe).map(Some)
    }
}
