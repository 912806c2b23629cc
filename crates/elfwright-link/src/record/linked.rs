//! What an ELF file says about the link that it comes from.

use std::collections::HashSet;

use elfwright_elf::{Elf, Section, abi};

use crate::format::digest::Digest;
use crate::paths::{name_of, path_of};

/// This much of an output tells it from another, and is hashed in no time.
const MAX_SECTIONS: usize = 64;
const MAX_OF_SECTION: u64 = 1 << 20;

/// Hashes that stay the same when a file is stripped, signed or given another rpath: one of its
/// code and data, and one of its build ID. Two files that share either are from the same link.
pub(super) fn marks(elf: &Elf) -> Vec<Digest> {
    let mut hashes = String::new();
    for section in code_and_data(elf).take(MAX_SECTIONS) {
        let start = section.content.stored().map(|data| data.prefix(MAX_OF_SECTION));
        let digest = start.and_then(|start| Some(Digest::of(&start.read().ok()?)));
        hashes += &format!("{} {} {digest:?}", section.address, section.content.size());
    }
    let build_id = elf.build_id().ok().flatten();
    [Some(hashes.into_bytes()), build_id].iter().flatten().map(|it| Digest::of(it)).collect()
}

fn code_and_data(elf: &Elf) -> impl Iterator<Item = &Section> {
    elf.sections().map(|(_, section)| section).filter(|section| {
        section.is_allocated() && section.kind == abi::SHT_PROGBITS && section.name != b".interp"
    })
}

/// Whether it takes a linker to make such a file.
pub(super) fn is_linked(elf: &Elf) -> bool {
    let has = |name| elf.section_by_name(name).is_some();
    // Go links by itself, unless it needs a C compiler's start-up files, which bring a `.comment`.
    let is_gos_own = has(".go.buildinfo") && !has(".comment");
    if is_gos_own || elf.is_debug_file() || code_and_data(elf).next().is_none() {
        return false;
    }
    !elf.is_relocatable() || matches!(elf.build_id(), Ok(Some(_))) || sources(elf).len() > 1
}

/// The files that the symbol table names, without their folders.
pub(super) fn sources(elf: &Elf) -> HashSet<String> {
    let Ok(table) = elf.symbols() else { return HashSet::new() };
    let files = table.iter().filter(|(_, symbol)| symbol.kind == abi::STT_FILE);
    files.map(|(_, symbol)| name_of(path_of(table.name(symbol))).to_owned()).collect()
}
