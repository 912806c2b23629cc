//! Applying the relocations in an object's debug sections.

use object::elf;
use object::write::elf::Rel;

use crate::tables::arithmetic::operation;
use crate::tables::relocations::Relocations;
use crate::{
    Compression, Context, Definition, Elf, Error, Result, Section, SectionId, SymbolTable,
};

/// The addresses that an object's sections are given are multiples of this.
const SECTION_SPACING: u64 = 16;

impl Elf {
    /// Applies and drops the plain relocations from one DWARF section to another, which are most
    /// of a kernel module's debug file. The object must not be linked afterwards.
    pub fn resolve_debug_relocations(&mut self) -> Result<()> {
        self.resolve_into(Section::is_dwarf, Section::is_dwarf)
    }

    /// Gives each allocated section of an object an address of its own, code first and `.text` at
    /// zero, and applies the relocations of the DWARF sections that `pick` chooses. Their addresses
    /// can then be read like those of a linked file.
    pub fn link_debug_sections(&mut self, pick: impl Fn(&Section) -> bool) -> Result<()> {
        if !self.is_relocatable() {
            return Ok(());
        }
        let mut allocated: Vec<_> =
            self.sections.iter_mut().flatten().filter(|section| section.is_allocated()).collect();
        allocated.sort_by_key(|section| {
            (section.name != b".text", !section.flags.contains(elf::SHF_EXECINSTR))
        });
        let mut next = 0u64;
        for section in allocated {
            section.address = next;
            // The gap keeps the end of one section from being the start of the next.
            let end = next.wrapping_add(section.content.size());
            next = end.wrapping_add(SECTION_SPACING) & !(SECTION_SPACING - 1);
        }
        self.mark_edited();
        self.resolve_into(|section| section.is_dwarf() && pick(section), |_| true)
    }

    fn resolve_into(
        &mut self,
        is_target: impl Fn(&Section) -> bool,
        is_home: fn(&Section) -> bool,
    ) -> Result<()> {
        let is_wanted = |elf: &Elf, id| {
            elf.section(id).is_some_and(|target| target.has_bytes() && is_target(target))
        };
        let with_target = |id| {
            Some((id, self.section(id)?.relocated().filter(|&target| is_wanted(self, target))?))
        };
        let pairs: Vec<_> = self.symbol_users().into_iter().filter_map(with_target).collect();
        if !self.is_relocatable() || pairs.is_empty() {
            return Ok(());
        }
        let symbols = self.symbols()?.into_owned();
        for (id, target) in pairs {
            let section = &self[id];
            let resolved = self.resolve(section, target, &symbols, is_home);
            let (bytes, remaining) = resolved.in_section(&section.name).in_file(self.path())?;
            let header = self.header;
            self[id].content = remaining.encode(&header).into();
            let target = &mut self[target];
            let format = target.content.format();
            target.content = bytes.into();
            if format.is_some() {
                target.convert(format.map(Compression::new));
            }
        }
        Ok(())
    }

    /// The target's new bytes, and the relocations that are left.
    fn resolve(
        &self,
        section: &Section,
        target: SectionId,
        symbols: &SymbolTable,
        is_home: fn(&Section) -> bool,
    ) -> Result<(Vec<u8>, Relocations)> {
        let mut relocations = Relocations::read(&self.header, section)?;
        let mut bytes = self[target].read()?.into_owned();
        let has_addends = relocations.has_addends;
        let value_of = |entry: &Rel| {
            let symbol = symbols.at(entry.r_sym as usize)?;
            let Definition::Section(home) = symbol.definition else { return None };
            let home = self.section(home).filter(|home| is_home(home))?;
            Some(home.address.wrapping_add(symbol.value).wrapping_add_signed(entry.r_addend))
        };
        let mut outside = None;
        relocations.entries.retain(|entry| {
            let Some((operation, value)) =
                operation(self.header.machine, entry.r_type).zip(value_of(entry))
            else {
                return true;
            };
            let rest = usize::try_from(entry.r_offset).ok().and_then(|at| bytes.get_mut(at..));
            if rest
                .and_then(|rest| {
                    operation.apply(rest, value, has_addends, self.header.encoding.byte_order)
                })
                .is_none()
            {
                outside = Some(entry.r_offset);
            }
            false
        });
        match outside {
            Some(offset) => Err(Error::malformed(format!(
                "a relocation at {offset:#x} lies outside its section"
            ))),
            None => Ok((bytes, relocations)),
        }
    }
}
