//! Applying the relocations between an object's debug sections.

use object::elf::{self, Machine, RelocationType};
use object::write::elf::Rel;

use crate::tables::relocations::Relocations;
use crate::{
    ByteOrder, Compression, Context, Definition, Elf, Error, Result, Section, SectionId,
    SymbolTable,
};

impl Elf {
    /// Applies and drops the plain relocations from one DWARF section to another, which are most
    /// of a kernel module's debug file. The object must not be linked afterwards.
    pub fn resolve_debug_relocations(&mut self) -> Result<()> {
        if !self.is_relocatable() {
            return Ok(());
        }
        let symbols = self.symbols()?.into_owned();
        for id in self.symbol_users() {
            let section = self.section(id).expect("it was just listed");
            let Some(target) = section.relocated().filter(|&target| self.is_dwarf(target)) else {
                continue;
            };
            let resolved = self
                .resolve(section, target, &symbols)
                .in_section(&section.name)
                .in_file(self.path())?;
            let (bytes, remaining) = resolved;
            let header = self.header;
            self.section_mut(id).expect("it was just listed").content =
                remaining.encode(&header).into();
            let target = self.section_mut(target).expect("it is DWARF");
            let format = target.content.format();
            target.content = bytes.into();
            if format.is_some() {
                target.convert(format.map(Compression::new));
            }
        }
        Ok(())
    }

    fn is_dwarf(&self, id: SectionId) -> bool {
        self.section(id).is_some_and(|section| section.is_dwarf() && section.has_bytes())
    }

    /// The target's new bytes, and the relocations that are left.
    fn resolve(
        &self,
        section: &Section,
        target: SectionId,
        symbols: &SymbolTable,
    ) -> Result<(Vec<u8>, Relocations)> {
        let mut relocations = Relocations::read(&self.header, section)?;
        let mut bytes = self.section(target).expect("it is DWARF").read()?.into_owned();
        let has_addends = relocations.has_addends;
        let mut outside = None;
        relocations.entries.retain(|entry| {
            let Some((width, value)) = self.plain_value(entry, symbols) else { return true };
            let field = usize::try_from(entry.r_offset)
                .ok()
                .and_then(|at| bytes.get_mut(at..)?.get_mut(..width));
            match field {
                Some(field) => store(field, value, has_addends, self.header.encoding.byte_order),
                None => outside = Some(entry.r_offset),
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

    /// The width and the value of a relocation that stores an offset into a DWARF section.
    fn plain_value(&self, entry: &Rel, symbols: &SymbolTable) -> Option<(usize, u64)> {
        let width = absolute_width(self.header.machine, entry.r_type)?;
        let symbol = symbols.at(entry.r_sym as usize)?;
        let is_in_dwarf = matches!(symbol.definition, Definition::Section(id) if self.is_dwarf(id));
        is_in_dwarf.then(|| (width, symbol.value.wrapping_add_signed(entry.r_addend)))
    }
}

/// Writes `value` to `field`; without explicit addends, it adds to what is there.
fn store(field: &mut [u8], value: u64, has_addends: bool, order: ByteOrder) {
    let swap = |field: &mut [u8]| {
        if order == ByteOrder::Big {
            field.reverse();
        }
    };
    let mut old = [0; 8];
    if !has_addends {
        swap(field);
        old[..field.len()].copy_from_slice(field);
    }
    field
        .copy_from_slice(&u64::from_le_bytes(old).wrapping_add(value).to_le_bytes()[..field.len()]);
    swap(field);
}

fn absolute_width(machine: Machine, kind: RelocationType) -> Option<usize> {
    match (machine, kind) {
        (elf::EM_X86_64, elf::R_X86_64_32)
        | (elf::EM_386, elf::R_386_32)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS32)
        | (elf::EM_ARM, elf::R_ARM_ABS32)
        | (elf::EM_PPC, elf::R_PPC_ADDR32 | elf::R_PPC_UADDR32)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR32 | elf::R_PPC64_UADDR32)
        | (elf::EM_S390, elf::R_390_32)
        | (elf::EM_MIPS, elf::R_MIPS_32)
        | (elf::EM_RISCV, elf::R_RISCV_32)
        | (elf::EM_LOONGARCH, elf::R_LARCH_32) => Some(4),
        (elf::EM_X86_64, elf::R_X86_64_64)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS64)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR64 | elf::R_PPC64_UADDR64)
        | (elf::EM_S390, elf::R_390_64)
        | (elf::EM_MIPS, elf::R_MIPS_64)
        | (elf::EM_RISCV, elf::R_RISCV_64)
        | (elf::EM_LOONGARCH, elf::R_LARCH_64) => Some(8),
        _ => None,
    }
}
