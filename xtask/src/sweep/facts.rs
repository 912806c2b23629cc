//! What must survive an edit, as the `object` crate's own reader sees it.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use object::read::archive::ArchiveFile;
use object::{
    Object, ObjectSection, ObjectSegment, ObjectSymbol, RelocationFlags, RelocationTarget, Section,
    SectionFlags, elf,
};

pub(super) fn is_archive(file: &[u8]) -> bool {
    file.starts_with(&object::archive::MAGIC)
}

/// The file itself or, for an archive, its members.
fn parts(file: &[u8]) -> Result<Vec<(&[u8], &[u8])>> {
    if !is_archive(file) {
        return Ok(vec![(b"", file)]);
    }
    let members = ArchiveFile::parse(file)?.members();
    Ok(members
        .map(|member| member.and_then(|it| Ok((it.name(), it.data(file)?))))
        .collect::<Result<_, _>>()?)
}

/// Each symbol in an archive's index, with the name of its member.
fn index(file: &[u8]) -> Result<BTreeSet<(&[u8], &[u8])>> {
    let Ok(archive) = ArchiveFile::parse(file) else { return Ok(BTreeSet::new()) };
    let mut entries = BTreeSet::new();
    for symbol in archive.symbols()?.into_iter().flatten() {
        let symbol = symbol?;
        entries.insert((symbol.name(), archive.member(symbol.offset())?.name()));
    }
    Ok(entries)
}

pub(super) fn has_dwarf(file: &[u8]) -> bool {
    let names = [".debug_info", ".zdebug_info"];
    object::File::parse(file)
        .is_ok_and(|elf| names.iter().any(|name| elf.section_by_name(name).is_some()))
}

pub(super) fn has_compressed_sections(file: &[u8]) -> bool {
    let is_compressed = |section: Section| {
        has_flag(&section, elf::SHF_COMPRESSED)
            || section.name_bytes().is_ok_and(|name| name.starts_with(b".zdebug"))
    };
    let parts = parts(file).into_iter().flatten();
    parts
        .flat_map(|(_, part)| object::File::parse(part))
        .any(|elf| elf.sections().any(is_compressed))
}

/// Which sections must be as they were.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Allocated,
    AllocatedAndDwarf,
}

/// Fails unless `new` loads and links as `old` does.
pub(super) fn compare(old: &[u8], new: &[u8], scope: Scope) -> Result<()> {
    if old == new {
        return Ok(());
    }
    ensure!(index(old)? == index(new)?, "the archive's index differs");
    let (old, new) = (parts(old)?, parts(new)?);
    ensure!(old.len() == new.len(), "the number of members differs");
    for ((name, old), (new_name, new)) in old.into_iter().zip(new) {
        ensure!(name == new_name, "member {} has another name", name.escape_ascii());
        if old != new {
            let (old, new) = (object::File::parse(old)?, object::File::parse(new)?);
            if let Some(what) = first_difference(&old, &new, scope) {
                bail!("{what} differ {}", name.escape_ascii());
            }
        }
    }
    Ok(())
}

fn first_difference(old: &object::File, new: &object::File, scope: Scope) -> Option<&'static str> {
    let checks = [
        ("the segments", segments(old) == segments(new)),
        ("the sections", sections(old, scope) == sections(new, scope)),
        ("the exported symbols", exports(old) == exports(new)),
    ];
    checks.into_iter().find(|(_, is_same)| !is_same).map(|(what, _)| what)
}

fn has_flag(section: &Section, flag: elf::SectionFlags) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(flag))
}

fn segments(file: &object::File) -> impl PartialEq + use<> {
    let facts = file.segments().map(|it| (it.address(), it.size(), it.align(), it.flags()));
    (file.entry(), facts.collect::<Vec<_>>())
}

type SectionFacts<'a> = (Option<&'a [u8]>, [u64; 3], Option<&'a [u8]>, Vec<Relocation<'a>>);
type Relocation<'a> = (u64, RelocationFlags, i64, Option<SymbolFacts<'a>>);
type SymbolFacts<'a> = (Option<&'a [u8]>, u64, Option<&'a [u8]>);

fn sections<'a>(file: &object::File<'a>, scope: Scope) -> Vec<SectionFacts<'a>> {
    let is_in_scope = |section: &Section| {
        let is_dwarf = section.name_bytes().is_ok_and(|name| name.starts_with(b".debug"));
        has_flag(section, elf::SHF_ALLOC) || (is_dwarf && scope == Scope::AllocatedAndDwarf)
    };
    let relocation = |(offset, entry): (u64, object::Relocation)| {
        let target = match entry.target() {
            RelocationTarget::Symbol(index) => file.symbol_by_index(index).ok(),
            _ => None,
        };
        (offset, entry.flags(), entry.addend(), target.map(|target| symbol(file, &target)))
    };
    let facts = |section: Section<'a, '_>| {
        let relocations = section.relocations().filter(|_| is_relocatable(file)).map(relocation);
        // The dynamic symbols hold section indices, so `exports` compares those.
        let name = section.name_bytes().ok();
        let data = section.data().ok().filter(|_| name != Some(b".dynsym"));
        (name, [section.address(), section.size(), section.align()], data, relocations.collect())
    };
    file.sections().filter(is_in_scope).map(facts).collect()
}

fn exports<'a>(file: &object::File<'a>) -> Vec<SymbolFacts<'a>> {
    let symbols = if is_relocatable(file) { file.symbols() } else { file.dynamic_symbols() };
    symbols.filter(|it| it.is_global() && !it.is_undefined()).map(|it| symbol(file, &it)).collect()
}

fn symbol<'a>(file: &object::File<'a>, symbol: &object::Symbol<'a, '_>) -> SymbolFacts<'a> {
    let home = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
    (symbol.name_bytes().ok(), symbol.address(), home.and_then(|home| home.name_bytes().ok()))
}

fn is_relocatable(file: &object::File) -> bool {
    file.kind() == object::ObjectKind::Relocatable
}

/// Whether the file is there to be linked.
pub(super) fn is_for_linker(file: &[u8]) -> bool {
    is_archive(file) || object::File::parse(file).is_ok_and(|elf| is_relocatable(&elf))
}
