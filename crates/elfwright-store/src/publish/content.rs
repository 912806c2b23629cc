//! What a file holds: how much, and whether two files hold the same.
//!
//! A fingerprint covers meaning and not form, so a program, its debug file and a recompressed copy
//! of either all have the same one.

use std::collections::BTreeMap;

use elfwright_debuginfo::Keep;
use elfwright_elf::{Checksum, Context, Elf, Section, abi};
use elfwright_locate::{has_dwarf, supplementary_id};
use elfwright_symbolize::mini_debug_info;

use crate::layout::Digest;
use crate::{NameTable, Result};

/// `None` for a stripped file, which may still have a [`NameTable`].
pub(crate) fn rank_of(elf: &Elf) -> Option<Keep> {
    if has_dwarf(elf) || is_dwz_file(elf) {
        return Some(Keep::of(elf));
    }
    let has_names = |section: &Section| section.kind == abi::SHT_SYMTAB || section.is_go_table();
    sections(elf).any(has_names).then_some(Keep::Symbols)
}

/// The best table of names that a stripped file has, if any names a function.
pub(crate) fn name_table_of(elf: &Elf) -> Option<NameTable> {
    if sections(elf).any(|section| section.name == mini_debug_info::SECTION) {
        return Some(NameTable::MiniDebugInfo);
    }
    let inferred = elf.with_inferred_sections().ok().flatten();
    let table = inferred.as_ref().unwrap_or(elf).dynamic_symbols().ok()?;
    let has_functions = table.iter().any(|(_, symbol)| {
        matches!(symbol.kind, abi::STT_FUNC | abi::STT_GNU_IFUNC) && !symbol.is_undefined()
    });
    has_functions.then_some(NameTable::Dynamic)
}

/// What it is filed under: its build ID, or the one that a DWARF 5 dwz file has instead.
pub(crate) fn id_of(elf: &Elf) -> elfwright_elf::Result<Option<Vec<u8>>> {
    Ok(elf.build_id()?.or_else(|| supplementary_id(elf).filter(|_| is_dwz_file(elf))))
}

/// Whether it is what dwz has taken out of several debug files.
pub(crate) fn is_dwz_file(elf: &Elf) -> bool {
    elf.is_debug_file() && !elf.sections().any(|(_, section)| section.is_allocated())
}

pub(crate) fn debug_fingerprint(elf: &Elf, rank: Keep) -> Result<Digest> {
    let is_go_names = |section: &Section| section.name.ends_with(b".gopclntab");
    match rank {
        Keep::All | Keep::Lines => of_sections(elf, Section::is_dwarf),
        Keep::Symbols if sections(elf).any(is_go_names) => of_sections(elf, is_go_names),
        Keep::Symbols => of_symbols(elf),
    }
}

pub(crate) fn names_fingerprint(elf: &Elf) -> Result<Digest> {
    of_sections(elf, |it| it.kind == abi::SHT_DYNSYM || it.name == mini_debug_info::SECTION)
}

/// It covers what is loaded, so stripping does not change it.
pub(crate) fn executable_fingerprint(elf: &Elf) -> Result<Digest> {
    if sections(elf).any(Section::is_allocated) {
        return of_sections(elf, Section::is_allocated);
    }
    Ok(blake3::hash(&bytes_of(elf.original().checksum()?)).into())
}

fn sections(elf: &Elf) -> impl Iterator<Item = &Section> {
    let all = elf.sections().map(|(_, section)| section);
    all.filter(|section| section.has_bytes() && section.content.size() > 0)
}

fn bytes_of(Checksum { len, crc }: Checksum) -> Vec<u8> {
    [&len.to_le_bytes()[..], &crc.to_le_bytes()].concat()
}

fn of_sections(elf: &Elf, pick: impl Fn(&Section) -> bool) -> Result<Digest> {
    let mut sums: BTreeMap<_, Vec<u8>> = BTreeMap::new();
    for section in sections(elf).filter(|section| pick(section)) {
        let sum = section.content.checksum().in_section(&section.name).in_file(elf.path())?;
        sums.entry(section.plain_name()).or_default().extend(bytes_of(sum));
    }
    let mut hasher = blake3::Hasher::new();
    for (name, sums) in sums {
        hasher.update(&name).update(&[0]).update(&sums);
    }
    Ok(hasher.finalize().into())
}

/// Tools reorder symbols, and drop those that name files and sections.
fn of_symbols(elf: &Elf) -> Result<Digest> {
    let table = elf.symbols()?;
    let mut symbols: Vec<_> = (table.iter().map(|(_, symbol)| symbol))
        .filter(|symbol| matches!(symbol.kind, abi::STT_FUNC | abi::STT_OBJECT))
        .filter(|symbol| !symbol.is_undefined())
        .map(|symbol| (symbol.value, symbol.size, table.name(symbol)))
        .collect();
    symbols.sort_unstable();
    let mut hasher = blake3::Hasher::new();
    for (value, size, name) in symbols {
        hasher.update(&value.to_le_bytes()).update(&size.to_le_bytes()).update(name).update(&[0]);
    }
    Ok(hasher.finalize().into())
}
