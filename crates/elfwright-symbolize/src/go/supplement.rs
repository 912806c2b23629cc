//! What a debug file needs besides Go's table, as it lacks the program's data: see docs/limits.md.

use elfwright_elf::{Content, Elf, Section, View};
use elfwright_locate::Located;

use super::table::Table;
use super::{GoTable, SECTION};
use crate::reason::Reason;

pub(super) const SUPPLEMENT: &[u8] = b".elfwright.go";
const VERSION: u8 = 1;

/// Sees to it that `debug` gives the frames that the Go table of `source` does, if there is one.
pub fn carry_over_go_table(source: &Located, debug: &mut Elf) -> Result<(), Reason> {
    let find = |located| GoTable::find(located, || None);
    let Some(GoTable { table, trees }) = find(source).transpose()? else { return Ok(()) };
    let alone = Located::alone(debug.clone());
    match find(&alone) {
        Some(Ok(own)) if own.table.text == table.text && own.trees.is_some() >= trees.is_some() => {
            return Ok(());
        }
        Some(_) => {}
        None => _ = debug.add_section(Section::new(SECTION, table.bytes()?.to_vec())),
    }
    let trees = trees.as_ref().map_or(Ok(&[][..]), View::all)?;
    let trees = &trees[..table.end_of_trees().min(trees.len())];
    let bytes = [&[VERSION], &table.text.to_le_bytes()[..], trees].concat();
    debug.set_section(Section::new(SUPPLEMENT, bytes));
    Ok(())
}

impl GoTable {
    pub(super) fn with_supplement(mut table: Table, section: &Section) -> Result<Self, Reason> {
        let bytes = section.read()?;
        let Some(([VERSION, text @ ..], trees)) = bytes.split_first_chunk::<9>() else {
            return Err(Reason::damaged(
                ".elfwright.go is cut short, or is from a newer elfwright",
            ));
        };
        table.text = u64::from_le_bytes(*text);
        let trees = (!trees.is_empty()).then(|| View::new(&Content::from(trees.to_vec())));
        Ok(Self { table, trees: trees.transpose()? })
    }
}
