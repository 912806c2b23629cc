//! What the relocations that occur in DWARF compute.

use object::elf::{self, Machine, RelocationType};

use crate::ByteOrder;

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    /// In bytes; `None` for a ULEB128, which keeps its length.
    width: Option<usize>,
    effect: Effect,
}

/// Where the linker may shorten code, a distance is a pair: one adds its end, one subtracts its start.
#[derive(Clone, Copy)]
enum Effect {
    Set,
    Add,
    Subtract,
}

pub(crate) fn operation(machine: Machine, kind: RelocationType) -> Option<Operation> {
    use Effect::{Add, Set, Subtract};
    let (width, effect) = match (machine, kind) {
        (elf::EM_RISCV, elf::R_RISCV_SET_ULEB128) => (None, Set),
        (elf::EM_LOONGARCH, elf::R_LARCH_ADD_ULEB128) => (None, Add),
        (elf::EM_RISCV, elf::R_RISCV_SUB_ULEB128)
        | (elf::EM_LOONGARCH, elf::R_LARCH_SUB_ULEB128) => (None, Subtract),
        (elf::EM_RISCV, elf::R_RISCV_ADD16) | (elf::EM_LOONGARCH, elf::R_LARCH_ADD16) => {
            (Some(2), Add)
        }
        (elf::EM_RISCV, elf::R_RISCV_ADD32) | (elf::EM_LOONGARCH, elf::R_LARCH_ADD32) => {
            (Some(4), Add)
        }
        (elf::EM_RISCV, elf::R_RISCV_ADD64) | (elf::EM_LOONGARCH, elf::R_LARCH_ADD64) => {
            (Some(8), Add)
        }
        (elf::EM_RISCV, elf::R_RISCV_SUB16) | (elf::EM_LOONGARCH, elf::R_LARCH_SUB16) => {
            (Some(2), Subtract)
        }
        (elf::EM_RISCV, elf::R_RISCV_SUB32) | (elf::EM_LOONGARCH, elf::R_LARCH_SUB32) => {
            (Some(4), Subtract)
        }
        (elf::EM_RISCV, elf::R_RISCV_SUB64) | (elf::EM_LOONGARCH, elf::R_LARCH_SUB64) => {
            (Some(8), Subtract)
        }
        _ => (Some(absolute_width(machine, kind)?), Set),
    };
    Some(Operation { width, effect })
}

/// The bit that is set in each byte of a LEB128 but the last.
const LEB128_GOES_ON: u8 = 0x80;

/// The length of the LEB128 at the start of `bytes`, if all its bits fit in a `u64`.
fn leb128_len(bytes: &[u8]) -> Option<usize> {
    const MAX_LEN: usize = 9;
    let last = bytes.iter().take(MAX_LEN).position(|byte| byte & LEB128_GOES_ON == 0)?;
    Some(last + 1)
}

impl Operation {
    /// Changes the field at the start of `bytes`; `None` if that runs past their end.
    pub(crate) fn apply(
        self,
        bytes: &mut [u8],
        value: u64,
        has_addends: bool,
        order: ByteOrder,
    ) -> Option<()> {
        // Each byte holds `bits` of the number. A field with no width is a LEB128, which keeps its
        // length and the top bit of each byte.
        let (len, bits, mask) = match self.width {
            Some(width) => (width, 8, 0xff),
            None => (leb128_len(bytes)?, 7, !LEB128_GOES_ON),
        };
        let field = bytes.get_mut(..len)?;
        let is_big_endian = order == ByteOrder::Big && self.width.is_some();
        let shift = |index: usize| bits * if is_big_endian { len - 1 - index } else { index };
        let old =
            (0..len).fold(0, |old, index| old | u64::from(field[index] & mask) << shift(index));
        let new = match self.effect {
            Effect::Set if has_addends => value,
            Effect::Set | Effect::Add => old.wrapping_add(value),
            Effect::Subtract => old.wrapping_sub(value),
        };
        for (index, byte) in field.iter_mut().enumerate() {
            *byte = *byte & !mask | (new >> shift(index)) as u8 & mask;
        }
        Some(())
    }
}

/// What LLVM has written in BPF's DWARF since version 13. `object` has no names for them.
const R_BPF_64_ABS64: RelocationType = RelocationType(2);
const R_BPF_64_ABS32: RelocationType = RelocationType(3);

fn absolute_width(machine: Machine, kind: RelocationType) -> Option<usize> {
    match (machine, kind) {
        (elf::EM_X86_64, elf::R_X86_64_32)
        | (elf::EM_386, elf::R_386_32)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS32)
        | (elf::EM_ARM, elf::R_ARM_ABS32)
        | (elf::EM_PPC, elf::R_PPC_ADDR32 | elf::R_PPC_UADDR32)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR32 | elf::R_PPC64_UADDR32)
        | (elf::EM_S390, elf::R_390_32)
        | (elf::EM_BPF, R_BPF_64_ABS32)
        | (elf::EM_MIPS, elf::R_MIPS_32)
        | (elf::EM_RISCV, elf::R_RISCV_32)
        | (elf::EM_LOONGARCH, elf::R_LARCH_32) => Some(4),
        (elf::EM_X86_64, elf::R_X86_64_64)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS64)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR64 | elf::R_PPC64_UADDR64)
        | (elf::EM_S390, elf::R_390_64)
        | (elf::EM_BPF, R_BPF_64_ABS64 | elf::R_BPF_64_64)
        | (elf::EM_MIPS, elf::R_MIPS_64)
        | (elf::EM_RISCV, elf::R_RISCV_64)
        | (elf::EM_LOONGARCH, elf::R_LARCH_64) => Some(8),
        _ => None,
    }
}
