//! A kernel module's `.debug_aranges`, for readers that apply its relocations and for those that do not.
//!
//! LLVM does not, and trusts the section once the offsets of its units are right. So each field
//! holds the offset of its code, though the relocation says the same. Most readers overwrite the
//! field. On AArch64 gdb adds to it, so there a first relocation brings it back to zero.

use elfwright_elf::{ByteOrder, Elf, Relocation, abi};

use crate::obstacle::Result;

pub(crate) const ARANGES: &str = ".debug_aranges";

/// Returns the relocations that the section needs afterwards.
pub(crate) fn fill_in(
    elf: &Elf,
    aranges: &mut [u8],
    relocations: Vec<Relocation>,
) -> Result<Vec<Relocation>> {
    let header = elf.header();
    let must_be_cancelled = match header.machine {
        abi::EM_X86_64 | abi::EM_PPC | abi::EM_PPC64 | abi::EM_S390 => false,
        abi::EM_RISCV | abi::EM_LOONGARCH => false,
        abi::EM_AARCH64 => true,
        // On most others, the field is where the addend is kept.
        _ => return Ok(relocations),
    };
    let symbols = elf.symbols()?;
    let mut fill = |relocation: &Relocation| {
        let symbol = symbols.at(relocation.r_sym as usize)?;
        let offset = u32::try_from(symbol.value.wrapping_add_signed(relocation.r_addend)).ok()?;
        let field = &mut aranges[relocation.r_offset as usize..];
        let field = field.get_mut(..header.encoding.word_size() as usize)?;
        match header.encoding.byte_order {
            ByteOrder::Little => *field.first_chunk_mut()? = offset.to_le_bytes(),
            ByteOrder::Big => *field.last_chunk_mut()? = offset.to_be_bytes(),
        }
        Some(offset)
    };
    let mut needed = Vec::new();
    for relocation in relocations {
        if let Some(offset @ 1..) = fill(&relocation).filter(|_| must_be_cancelled) {
            needed.push(Relocation { r_sym: 0, r_addend: -i64::from(offset), ..relocation });
        }
        needed.push(relocation);
    }
    Ok(needed)
}

/// Those that [`fill_in`] added in an earlier rewrite.
pub(crate) fn drop_cancellations(relocations: &mut Vec<Relocation>) {
    relocations.dedup_by(|second, first| {
        let cancels = first.r_sym == 0 && first.r_addend < 0 && first.r_offset == second.r_offset;
        if cancels {
            std::mem::swap(first, second);
        }
        cancels
    });
}
