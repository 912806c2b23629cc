//! What becomes of each debug section of a file.

use elfwright_elf::{Compression, Elf, Printable, Section, SectionId, abi};

use crate::obstacle::{Obstacle, Result};
use crate::read::REWRITTEN;
use crate::write::NewSections;

pub(crate) const ADDRESS_TABLE: &str = ".debug_addr";

/// Nothing in these points into what is rewritten.
const UNTOUCHED: [&str; 5] =
    [".debug_frame", ".debug_gdb_scripts", ".debug_line_str", ADDRESS_TABLE, ".debug_sup"];

/// Tables that the output has no use for, and indexes that readers can do without.
const DROPPED: [&str; 6] = [
    ".debug_str_offsets",
    ".debug_pubnames",
    ".debug_pubtypes",
    ".debug_gnu_pubnames",
    ".debug_gnu_pubtypes",
    ".debug_names",
];

pub(crate) fn is_named(section: &Section, name: &str) -> bool {
    *section.plain_name() == *name.as_bytes()
}

fn is_one_of(section: &Section, names: &[&str]) -> bool {
    names.iter().any(|name| is_named(section, name))
}

/// Its name, if it is one of those that are rewritten.
pub(crate) fn rewritten_as(section: &Section) -> Option<&'static str> {
    REWRITTEN.into_iter().find(|name| is_named(section, name))
}

pub(crate) fn id_of(elf: &Elf, name: &str) -> Option<SectionId> {
    elf.sections().find(|(_, section)| is_named(section, name)).map(|(id, _)| id)
}

/// The section of this name, unless it is empty.
pub(crate) fn find<'e>(elf: &'e Elf, name: &str) -> Option<&'e Section> {
    let mut sections = elf.sections().map(|(_, section)| section);
    sections.find(|section| {
        is_named(section, name) && section.has_bytes() && section.content.size() > 0
    })
}

pub(crate) fn dwarf_size(elf: &Elf) -> u64 {
    let sections = elf.sections().map(|(_, section)| section);
    let is_dwarf = |id| elf.section(id).is_some_and(Section::is_debug_info);
    let counted = sections.filter(|it| it.is_debug_info() || it.relocated().is_some_and(is_dwarf));
    counted.filter(|it| it.has_bytes()).map(|it| it.content.size()).sum()
}

pub(crate) fn require_all_known(elf: &Elf) -> Result<()> {
    for (_, section) in elf.sections().filter(|(_, section)| section.has_bytes()) {
        let name = Printable(&section.name);
        if is_one_of(section, &REWRITTEN) || is_one_of(section, &DROPPED) {
            if section.is_allocated() {
                return Err(Obstacle::unknown(format_args!(
                    "a {name} that is loaded with the program"
                )));
            }
        } else if (section.is_dwarf() || section.name.starts_with(b".apple_"))
            && !is_one_of(section, &UNTOUCHED)
        {
            return Err(Obstacle::unknown(format_args!("the section {name}")));
        }
    }
    Ok(())
}

/// Each new section is to be written in the format that it has in `original`.
pub(crate) fn replace(elf: &mut Elf, original: &Elf, sections: NewSections) -> Result<()> {
    let format_of = |name| find(original, name).map(|section| section.content.format());
    let usual_format = format_of(".debug_info").flatten();
    let mut unwanted = DROPPED.to_vec();
    for (name, bytes) in sections {
        if bytes.is_empty() {
            unwanted.push(name);
            continue;
        }
        let format = format_of(name).unwrap_or(usual_format);
        let id =
            id_of(elf, name).unwrap_or_else(|| elf.add_section(Section::new(name, Vec::new())));
        let section = &mut elf[id];
        if !section.has_bytes() {
            section.kind = abi::SHT_PROGBITS;
        }
        section.name = name.into();
        section.content = bytes.into();
        section.convert(format.map(Compression::new));
    }

    // The offsets in these are now wrong. `--emit-relocs` leaves some that have been applied.
    let rewritten = elf.sections().filter(|(_, section)| is_one_of(section, &REWRITTEN));
    let rewritten: Vec<_> = rewritten.map(|(id, _)| id).collect();
    elf.remove_sections(|_, section| {
        is_one_of(section, &unwanted)
            || section.relocated().is_some_and(|id| rewritten.contains(&id))
    })?;
    Ok(())
}
