//! Applying the relocations in an object's debug sections.

use object::elf;
use object::write::elf::Rel;

use crate::tables::relocations::Relocations;
use crate::{
    Compression, Context, DebugRelocation, Definition, Elf, Error, Result, Section, SectionId,
    SymbolTable,
};

/// The addresses that an object's sections are given are multiples of this.
const SECTION_SPACING: u64 = 16;

/// Which relocations are applied.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Those that lead into DWARF. The others stay for a debugger to apply.
    WithinDwarf,
    /// All, for a reader that will not look at what is left.
    Everywhere,
}

impl Elf {
    /// Applies and drops the plain relocations from one DWARF section to another, which are most
    /// of a kernel module's debug file. The object must not be linked afterwards.
    pub fn resolve_debug_relocations(&mut self) -> Result<()> {
        self.resolve_into(Section::is_dwarf, Reach::WithinDwarf)
    }

    /// Gives each allocated section of an object an address of its own, code first and `.text` at
    /// zero, and applies the relocations of the DWARF sections that `pick` chooses. Their addresses
    /// can then be read like those of a linked file. It fails if a relocation of an unknown type
    /// leads into code or DWARF.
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
        self.resolve_into(|section| section.is_dwarf() && pick(section), Reach::Everywhere)
    }

    fn resolve_into(&mut self, is_target: impl Fn(&Section) -> bool, reach: Reach) -> Result<()> {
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
            let resolved = self.resolve(section, target, &symbols, reach);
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
        reach: Reach,
    ) -> Result<(Vec<u8>, Relocations)> {
        let mut relocations = Relocations::read(&self.header, section)?;
        let mut bytes = self[target].read()?.into_owned();
        let has_addends = relocations.has_addends;
        let machine = self.header.machine;
        let target_of = |entry: &Rel| {
            let symbol = symbols.at(entry.r_sym as usize)?;
            let Definition::Section(home) = symbol.definition else { return None };
            let home = self.section(home)?;
            (reach == Reach::Everywhere || home.is_dwarf()).then_some((home, symbol))
        };
        let value_of = |entry: &Rel| {
            let (home, symbol) = target_of(entry)?;
            Some(home.address.wrapping_add(symbol.value).wrapping_add_signed(entry.r_addend))
        };
        let mut outside = None;
        relocations.entries.retain(|entry| {
            let Some((operation, value)) =
                DebugRelocation::of(machine, entry.r_type).zip(value_of(entry))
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
        if let Some(offset) = outside {
            let why = format!("a relocation at {offset:#x} lies outside its section");
            return Err(Error::malformed(why));
        }
        // One that leads into data only says where a variable is, which it does in many ways.
        let is_needed = |entry: &&Rel| {
            let matters =
                |home: &Section| home.is_dwarf() || home.flags.contains(elf::SHF_EXECINSTR);
            entry.r_type.0 != 0 && target_of(entry).is_some_and(|(home, _)| matters(home))
        };
        if reach == Reach::Everywhere
            && let Some(unknown) = relocations.entries.iter().find(is_needed)
        {
            let (kind, machine) = (unknown.r_type.0, machine.0);
            let why = format!("relocation type {kind} of machine {machine} is not supported");
            return Err(Error::unsupported(why));
        }
        Ok((bytes, relocations))
    }
}
