//! What an ELF file says about the link that it comes from.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::hash::BuildHasher;

use elfwright_elf::{Elf, Section, abi};
use foldhash::quality::FixedState;

use crate::format::digest::Digest;
use crate::paths::{name_of, path_of};

/// This much of its code tells an output from another, and is hashed in no time.
const MAX_HASHED: u64 = 256 << 10;

/// Hashes that stay the same when a file is stripped, signed, moved in memory, or given another
/// rpath or checksum: one of its code, and one of its build ID. Two files that share either are
/// taken to be from the same link.
pub(super) fn marks(elf: &Elf) -> Vec<Digest> {
    let is_code = |section: &Section| section.flags.contains(abi::SHF_EXECINSTR);
    let main = code_and_data(elf).max_by_key(|it| (is_code(it), it.content.size()));
    let code = main.and_then(|section| {
        let start = section.content.stored()?.prefix(MAX_HASHED);
        Some([&section.content.size().to_le_bytes(), &*start.read().ok()?].concat())
    });
    [code, elf.build_id().ok().flatten()].iter().flatten().map(|it| Digest::of(it)).collect()
}

fn code_and_data(elf: &Elf) -> impl Iterator<Item = &Section> {
    elf.sections().map(|(_, section)| section).filter(|section| {
        section.is_allocated() && section.kind == abi::SHT_PROGBITS && section.name != b".interp"
    })
}

/// Whether a program or a library is likely to have such a name.
pub(super) fn may_be_linked(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    !name.contains('.') || [".so", ".elf", ".out", ".ko"].iter().any(|end| name.contains(end))
}

/// Whether it takes a linker to make such a file.
pub(super) fn is_linked(elf: &Elf) -> bool {
    let has = |name| elf.section_by_name(name).is_some();
    // Go links by itself, unless it needs a C compiler's start-up files, which bring a `.comment`.
    let is_gos_own = has(".go.buildinfo") && !has(".comment");
    // bpftool joins BPF objects by itself.
    let is_bpf = elf.header().machine == abi::EM_BPF;
    if is_gos_own || is_bpf || elf.is_debug_file() || code_and_data(elf).next().is_none() {
        return false;
    }
    !elf.is_relocatable() || matches!(elf.build_id(), Ok(Some(_))) || sources(elf).len() > 1
}

/// The files that the symbol table names, without their folders.
pub(in crate::record) fn sources(elf: &Elf) -> HashSet<String> {
    let Ok(table) = elf.symbols() else { return HashSet::new() };
    let files = table.iter().filter(|(_, symbol)| symbol.kind == abi::STT_FILE);
    files.map(|(_, symbol)| name_of(path_of(table.name(symbol))).to_owned()).collect()
}

/// A hash of the name and size of each function and variable. An object's inline functions and
/// local names are left out, since unrelated programs have them too.
pub(super) fn definitions(elf: &Elf) -> Vec<u64> {
    let full = elf.symbols().ok().filter(|table| !table.is_empty());
    let Some(table) = full.or_else(|| elf.dynamic_symbols().ok().map(Cow::Owned)) else {
        return Vec::new();
    };
    let defined = table.iter().map(|(_, it)| it).filter(|it| it.size > 0 && !it.is_undefined());
    // A linker makes hidden symbols local.
    let own = defined.filter(|it| it.binding == abi::STB_GLOBAL || !elf.is_relocatable());
    own.map(|it| FixedState::default().hash_one((table.name(it), it.size))).collect()
}
