//! Which tables a build has that name functions without DWARF.

use elfwright_elf::{Section, abi};
use elfwright_locate::{Attempt, Located, Verdict, Wanted};

use crate::{go, mini_debug_info};

/// Whether `located` has each of the tables that name what DWARF does not. This continues
/// [`Located::attempts`].
pub fn name_tables(located: &Located) -> [Attempt; 4] {
    let has = |pick: fn(&Section) -> bool| located.section(pick).is_some();
    let tables = [
        (".symtab", has(|section| section.kind == abi::SHT_SYMTAB)),
        (".gopclntab", go::find(located, || None).is_some()),
        (".gnu_debugdata", has(|section| section.name == mini_debug_info::SECTION)),
        (".dynsym", has(|section| section.kind == abi::SHT_DYNSYM)),
    ];
    tables.map(|(name, is_there)| {
        let verdict = if is_there { Verdict::Found } else { Verdict::Missing };
        Attempt { wanted: Wanted::Names, place: name.into(), verdict }
    })
}
