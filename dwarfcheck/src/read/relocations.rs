//! Gives the sections of an object or a kernel module addresses, and applies the relocations of its
//! DWARF. A relocation that a rewrite lost or changed then shows as another address or offset.

use anyhow::{Context, Result};
use gimli::{Endianity, RunTimeEndian};
use object::{
    Architecture, File, Object, ObjectSymbol, Relocation, RelocationFlags, RelocationKind,
    RelocationTarget, SymbolKind, elf,
};

use crate::shape::hash;

/// Where the debug sections of a relocatable file start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// At offset 0, as a debugger reads them. A relocation between them may have been applied.
    Alone,
    /// After those of another object, as a linker puts them. Every relocation is needed.
    Linked,
}

impl Layout {
    /// What comes before a file's own part of a debug section.
    pub(super) fn filler(self, section: &str, endian: RunTimeEndian) -> Vec<u8> {
        const ADDRESS_SIZE: u8 = 4;
        match section {
            _ if self == Self::Alone || section.ends_with(".dwo") => Vec::new(),
            // Nothing refers into these.
            ".debug_aranges" | ".debug_types" | ".debug_sup" | ".gnu_debugaltlink" => Vec::new(),
            // An empty partial unit, and its abbreviation.
            ".debug_info" => {
                let mut unit = vec![0, 0, 0, 0, 0, 0, 0, 0, 0, 0, ADDRESS_SIZE, 1];
                endian.write_u32(&mut unit[..4], 8);
                endian.write_u16(&mut unit[4..6], 4);
                unit
            }
            ".debug_abbrev" => vec![1, gimli::DW_TAG_partial_unit.0 as u8, 0, 0, 0, 0],
            _ => vec![0; 64],
        }
    }
}

/// Hands out addresses to the loaded sections, in their order.
pub(super) struct Allocator {
    next: u64,
}

impl Allocator {
    /// A 64-bit file lies high, so that a relocation of only half an address shows.
    pub(super) fn new(file: &File) -> Self {
        Self { next: if file.is_64() { 0x7e00_1000_0000 } else { 0x1000_0000 } }
    }

    pub(super) fn place(&mut self, size: u64) -> u64 {
        const GAP: u64 = 0x1_0000;
        let start = self.next;
        self.next = start.wrapping_add(size).wrapping_add(2 * GAP) & !(GAP - 1);
        start
    }
}

/// An address for what another file defines, which lies in no section.
pub(super) fn address_elsewhere(name: &[u8]) -> u64 {
    0x8000_0000 | (hash(name) & 0x3fff_fff0)
}

/// A relocation of a type that is not known here.
#[derive(PartialEq, Eq)]
pub(super) struct Unapplied {
    pub(super) flags: RelocationFlags,
    offset: u64,
    value: u64,
}

/// `starts` has the address or the offset of each section, by its index.
pub(super) fn apply(
    file: &File,
    starts: &[u64],
    (offset, relocation): (u64, Relocation),
    content: &mut [u8],
) -> Result<Option<Unapplied>> {
    /// Tells an offset among the thread-local variables from an address.
    const THREAD_LOCAL: u64 = 0x4000_0000;

    let value = target(file, starts, &relocation)?.wrapping_add_signed(relocation.addend());
    let (size, value) = match (relocation.kind(), thread_offset_size(file, &relocation)) {
        (RelocationKind::None, _) => return Ok(None),
        (RelocationKind::Absolute, _) => (usize::from(relocation.size() / 8), value),
        (_, Some(size)) => (size, value.wrapping_add(THREAD_LOCAL)),
        _ => return Ok(Some(Unapplied { flags: relocation.flags(), offset, value })),
    };
    let place = content.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size));
    let place = place.with_context(|| format!("a relocation at {offset:#x} is out of bounds"))?;

    let endian = endian(file);
    let low_bytes = if endian.is_big_endian() { 8 - size..8 } else { 0..size };
    let mut word = [0; 8];
    if relocation.has_implicit_addend() {
        word[low_bytes.clone()].copy_from_slice(place);
    }
    let sum = endian.read_u64(&word).wrapping_add(value);
    endian.write_u64(&mut word, sum);
    place.copy_from_slice(&word[low_bytes]);
    Ok(None)
}

pub(super) fn endian(file: &File) -> RunTimeEndian {
    if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big }
}

fn target(file: &File, starts: &[u64], relocation: &Relocation) -> Result<u64> {
    let RelocationTarget::Symbol(index) = relocation.target() else { return Ok(0) };
    let symbol = file.symbol_by_index(index)?;
    // A linker may take a weak variable from another file, so its section does not stand for it.
    let may_be_replaced = symbol.is_weak() && symbol.kind() != SymbolKind::Text;
    if symbol.is_undefined() || symbol.is_common() || may_be_replaced {
        return Ok(address_elsewhere(symbol.name_bytes()?));
    }
    let start = match symbol.section_index() {
        Some(section) => *starts.get(section.0).context("a symbol's section is missing")?,
        None => 0,
    };
    Ok(start.wrapping_add(symbol.address()))
}

/// The size of the field, if the relocation gives the offset of a thread-local variable.
fn thread_offset_size(file: &File, relocation: &Relocation) -> Option<usize> {
    let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
    match (file.architecture(), r_type) {
        (Architecture::X86_64 | Architecture::X86_64_X32, elf::R_X86_64_DTPOFF32)
        | (Architecture::I386, elf::R_386_TLS_LDO_32)
        | (Architecture::Arm, elf::R_ARM_TLS_LDO32)
        | (Architecture::Mips, elf::R_MIPS_TLS_DTPREL32)
        | (Architecture::PowerPc, elf::R_PPC_DTPREL32) => Some(4),
        (Architecture::X86_64, elf::R_X86_64_DTPOFF64)
        | (Architecture::Aarch64, elf::R_AARCH64_TLS_DTPREL)
        | (Architecture::Mips64, elf::R_MIPS_TLS_DTPREL64)
        | (Architecture::PowerPc64, elf::R_PPC64_DTPREL64)
        | (Architecture::S390x, elf::R_390_TLS_LDO64) => Some(8),
        _ => None,
    }
}
