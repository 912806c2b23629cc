//! Compressing sections by name.

use object::elf;

use super::assignments::Assignments;
use crate::{Compression, Context, DebugLink, Elf, Error, Result, Section};

/// A wildcard passes over the sections that must stay plain. To name one is an error.
pub(super) fn apply(elf: &mut Elf, formats: &Assignments<Option<Compression>>) -> Result<()> {
    if formats.is_empty() {
        return Ok(());
    }
    for (_, section) in elf.sections().filter(|(_, section)| must_stay_plain(section)) {
        if formats.spells_out(&section.name) && formats.of_section(section).flatten().is_some() {
            let why = "linkers and debuggers could not read it if it were compressed";
            return Err(Error::refused(why).in_section(&section.name));
        }
    }
    elf.convert_each(|section| {
        formats.of_section(section).filter(|format| format.is_none() || !must_stay_plain(section))
    });
    Ok(())
}

/// Tools inflate plain data. They read symbols, strings, relocations, groups, notes, attributes and
/// debug links straight from the file.
fn must_stay_plain(section: &Section) -> bool {
    let is_data = section.kind == elf::SHT_PROGBITS || section.is_dwarf();
    let is_link = section.name == DebugLink::SECTION || section.name == b".gnu_debugaltlink";
    section.has_bytes() && (!is_data || is_link)
}
