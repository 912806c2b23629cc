//! What an ELF file means, as sorted lines that leave out file offsets and the order of tables.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::write::elf as record;
use object::{Endianness, SectionIndex, SymbolIndex, elf};

pub(crate) fn summary(file: &[u8]) -> BTreeSet<String> {
    match file[4] {
        1 => lines::<elf::FileHeader32<Endianness>>(file),
        _ => lines::<elf::FileHeader64<Endianness>>(file),
    }
    .unwrap()
}

/// The first few lines that only one of two files has; empty if they mean the same.
pub(crate) fn differences(theirs: &[u8], ours: &[u8], is_ignored: impl Fn(&str) -> bool) -> String {
    let (theirs, ours) = (summary(theirs), summary(ours));
    let mut report = String::new();
    for (sign, lines) in [('-', theirs.difference(&ours)), ('+', ours.difference(&theirs))] {
        for line in lines.filter(|line| !is_ignored(line)).take(4) {
            report += &format!("  {sign} {line}\n");
        }
    }
    report
}

fn lines<H: FileHeader<Endian = Endianness>>(file: &[u8]) -> object::Result<BTreeSet<String>> {
    let header = H::parse(file)?;
    let order = header.endian()?;
    let sections = header.sections(order, file)?;
    let symbols = sections.symbols(order, file, elf::SHT_SYMTAB)?;
    let section_name = |index: usize| match sections.section(SectionIndex(index)) {
        Ok(section) => sections.section_name(order, section).unwrap().escape_ascii().to_string(),
        Err(_) => "-".into(),
    };
    let place = |index: SymbolIndex, symbol: &H::Sym| match symbols
        .symbol_section(order, symbol, index)
        .unwrap()
    {
        Some(section) => section_name(section.0),
        None => format!("{:?}", symbol.st_shndx(order)),
    };
    let symbol_name = |index: u32| match symbols.symbol(SymbolIndex(index as usize)) {
        Ok(symbol) if symbol.st_type() == elf::STT_SECTION => {
            place(SymbolIndex(index as usize), symbol)
        }
        Ok(symbol) => symbols.symbol_name(order, symbol).unwrap().escape_ascii().to_string(),
        Err(_) => "-".into(),
    };

    let mut lines = BTreeSet::from([format!(
        "header {} {:x?}",
        header.is_class_64(),
        record::FileHeader::from_raw(order, header)
    )]);
    for segment in header.program_headers(order, file)? {
        let record::ProgramHeader { p_type, p_flags, p_vaddr, p_paddr, p_filesz, p_memsz, .. } =
            record::ProgramHeader::from_raw(order, segment);
        if segment.p_memsz(order).into() + p_filesz > 0 || p_type == elf::PT_GNU_STACK {
            lines.insert(format!("segment {p_type:?} {p_flags:?} at {p_vaddr:x} from {p_paddr:x} size {p_memsz:x} stored {p_filesz:x}"));
        }
    }
    for (index, symbol) in
        symbols.enumerate().skip(1).filter(|(_, symbol)| symbol.st_type() != elf::STT_SECTION)
    {
        let record::Sym { st_info, st_other, st_value, st_size, .. } =
            record::Sym::from_raw(order, symbol, None);
        let (name, place) = (symbol_name(index.0 as u32), place(index, symbol));
        lines.insert(format!(
            "symbol {name} {st_info:?} {st_other:?} {place}+{st_value:x} size {st_size}"
        ));
    }
    for (index, section) in sections.enumerate().skip(1) {
        let name = section_name(index.0);
        let record::SectionHeader {
            sh_type,
            sh_flags,
            sh_addr,
            sh_size,
            sh_link,
            sh_info,
            sh_addralign,
            ..
        } = record::SectionHeader::from_raw(order, section);
        let is_loaded = sh_flags.contains(elf::SHF_ALLOC);
        let mut entries = Vec::new();
        match sh_type {
            elf::SHT_SYMTAB | elf::SHT_STRTAB if !is_loaded => {}
            elf::SHT_REL if !is_loaded => entries.extend(
                section
                    .rel(order, file)?
                    .unwrap()
                    .0
                    .iter()
                    .map(|entry| record::Rel::from_rel(order, entry)),
            ),
            elf::SHT_RELA if !is_loaded => {
                let decode =
                    |entry| record::Rel::from_rela(order, entry, header.is_mips64el(order));
                entries.extend(section.rela(order, file)?.unwrap().0.iter().map(decode));
            }
            elf::SHT_GROUP => {
                let members = section.group(order, file)?.unwrap().1.iter();
                let members: BTreeSet<_> =
                    members.map(|member| section_name(member.get(order) as usize)).collect();
                lines.insert(format!("group {} {members:?}", symbol_name(sh_info)));
            }
            _ => {
                let content = BuildHasherDefault::<DefaultHasher>::default()
                    .hash_one(section.data(order, file)?);
                let link = section_name(sh_link as usize);
                lines.insert(format!("section {name} {sh_type:?} {sh_flags:?} at {sh_addr:x} size {sh_size} align {sh_addralign} link {link} {content:x}"));
            }
        }
        for record::Rel { r_offset, r_sym, r_type, r_addend } in entries {
            let (target, symbol) = (section_name(sh_info as usize), symbol_name(r_sym));
            lines.insert(format!(
                "relocation {name} {target}+{r_offset:x} {r_type:?} {symbol}{r_addend:+}"
            ));
        }
    }
    Ok(lines)
}
