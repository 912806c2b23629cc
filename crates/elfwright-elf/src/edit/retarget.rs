//! Changing a file's class or machine.

use object::elf::{self};

use crate::model::notes::{self, Note};
use crate::tables::relocations::Relocations;
use crate::{Class, Context, Elf, Encoding, Error, Header, Platform, Result, Section};

impl Elf {
    /// Relabels the file for `platform`, re-encoding its tables if the class changes. Code and data
    /// are not translated.
    pub fn retarget(&mut self, platform: Platform) -> Result<()> {
        let path = self.path().to_owned();
        let old = self.header;
        let machine = if platform.machine == elf::EM_NONE { old.machine } else { platform.machine };
        let os_abi =
            if platform.os_abi == elf::ELFOSABI_NONE { old.os_abi } else { platform.os_abi };
        let new = Header { encoding: platform.encoding, machine, os_abi, ..old };
        if new == old {
            return Ok(());
        }
        self.check_retarget(&new).in_file(&path)?;
        if new.encoding != old.encoding {
            if self.symbol_table_section().is_some() {
                self.symbols_mut()?;
            }
            for section in self.sections.iter_mut().flatten() {
                reencode(section, &old, &new).in_section(&section.name).in_file(&path)?;
            }
        }
        self.header = new;
        self.mark_edited();
        Ok(())
    }

    fn check_retarget(&self, new: &Header) -> Result<()> {
        let has = |test: fn(&Section) -> bool| self.sections().any(|(_, section)| test(section));
        let old = &self.header;
        let narrows = new.encoding.class == Class::Elf32 && old.encoding.class == Class::Elf64;
        let why = if new.encoding.byte_order != old.encoding.byte_order {
            "the byte order of an ELF file cannot be changed"
        } else if new.machine != old.machine
            && old.machine != elf::EM_NONE
            && has(Section::is_relocations)
        {
            "its relocations would mean something else on another machine"
        } else if new.encoding != old.encoding
            && self.segments().iter().any(|segment| segment.p_type == elf::PT_DYNAMIC)
        {
            "the class of a dynamically linked file cannot be changed"
        } else if narrows && !self.fits_32_bits()? {
            "it has an address that does not fit in 32 bits"
        } else {
            return Ok(());
        };
        Err(Error::refused(why))
    }

    fn fits_32_bits(&self) -> Result<bool> {
        let symbols = self.symbols()?;
        let sections = self.sections().map(|(_, section)| section.address);
        let mut addresses = sections.chain(symbols.iter().map(|(_, symbol)| symbol.value));
        Ok(fits(self.header.entry) && addresses.all(fits))
    }
}

/// A kernel in the top 2 GiB has addresses that are 32 bits, sign-extended.
fn fits(value: u64) -> bool {
    u32::try_from(value).is_ok() || i32::try_from(value as i64).is_ok()
}

fn reencode(section: &mut Section, old: &Header, new: &Header) -> Result<()> {
    let word = new.encoding.word_size();
    if section.is_relocations() {
        let relocations = Relocations::read(old, section)?;
        let is_wide = |entry: &object::write::elf::Rel| {
            // ELF32's `r_info` has 24 bits for the symbol and 8 for the type.
            entry.r_sym >= 1 << 24
                || entry.r_type.0 > 0xff
                || !fits(entry.r_offset)
                || !fits(entry.r_addend as u64)
        };
        if new.encoding.class == Class::Elf32 && relocations.entries.iter().any(is_wide) {
            return Err(Error::refused("it has a relocation that does not fit ELF32"));
        }
        section.content = relocations.encode(new).into();
        if section.kind != elf::SHT_CREL {
            (section.align, section.entry_size) =
                (word, new.encoder().rel_size(section.kind == elf::SHT_RELA));
        }
    } else if section.kind == elf::SHT_NOTE && section.name == b".note.gnu.property" {
        let old_bytes = section.read()?;
        let (properties, outcome) = notes::parse(old.encoding, &old_bytes, section.align);
        outcome?;
        let mut bytes = Vec::new();
        for note in properties {
            let description = &repadded(note.description, old.encoding, word as usize)?;
            Note { description, ..note }.append_to(&mut bytes, new.encoding, word);
        }
        (section.content, section.align) = (bytes.into(), word);
    }
    Ok(())
}

/// Each property is a type, a size and data, padded to the size of an address.
fn repadded(mut properties: &[u8], old: Encoding, align: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while !properties.is_empty() {
        let size = properties.get(4..8).map(|size| 8 + old.u32_at(size) as usize);
        let property = size.and_then(|size| properties.get(..size));
        let property = property.ok_or_else(|| Error::malformed("a property runs past its note"))?;
        bytes.extend(property);
        bytes.resize(bytes.len().next_multiple_of(align), 0);
        properties = properties
            .get(property.len().next_multiple_of(old.word_size() as usize)..)
            .unwrap_or_default();
    }
    Ok(bytes)
}
