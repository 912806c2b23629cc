//! The relocations that occur in DWARF, for each machine that clang and Debian's binutils target.

use object::elf::{self, Machine, RelocationType};

/// What one type of relocation does to a debug section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugRelocation {
    /// What it computes.
    pub kind: RelocationKind,
    /// The size of the field that it changes.
    pub width: RelocationWidth,
}

/// What a relocation computes from its *value*, the symbol's address plus the addend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// The value. In a table without addends, the field holds the addend.
    Absolute,
    /// The value plus the field, even in a table with addends.
    AbsoluteInPlace,
    /// Where the linker may shorten code, a distance is a pair. This adds its end to the field.
    Add,
    /// This subtracts its start.
    Subtract,
    /// The field holds a distance already, which the linker corrects if it shortens the code.
    Distance,
    /// The offset of a thread-local variable in its module's block.
    ThreadLocal,
}

/// The size of a relocated field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationWidth {
    /// Whole bytes, in the file's byte order.
    Bytes(usize),
    /// The low six bits of a byte, as in `DW_CFA_advance_loc`.
    SixBits,
    /// A ULEB128, which keeps its length.
    Uleb128,
}

impl DebugRelocation {
    /// `None` for a type that is not known to occur in DWARF, and for type 0, which does nothing.
    pub fn of(machine: Machine, kind: RelocationType) -> Option<Self> {
        let sized = |kind, bytes| Self { kind, width: RelocationWidth::Bytes(bytes) };
        let with = |what, bytes: Option<usize>| bytes.map(|bytes| sized(what, bytes));
        with(RelocationKind::Absolute, absolute(machine, kind))
            .or_else(|| with(RelocationKind::AbsoluteInPlace, absolute_in_place(machine, kind)))
            .or_else(|| with(RelocationKind::ThreadLocal, thread_local(machine, kind)))
            .or_else(|| for_relaxation(machine, kind))
    }
}

/// What the `object` crate has no names for.
mod unnamed {
    use object::elf::{Machine, RelocationType};

    pub(super) const EM_LANAI: Machine = Machine(244);
    pub(super) const EM_VE: Machine = Machine(251);

    pub(super) const R_AMDGPU_ABS64: RelocationType = RelocationType(3);
    pub(super) const R_AMDGPU_ABS32: RelocationType = RelocationType(6);
    pub(super) const R_ARC_32: RelocationType = RelocationType(4);
    pub(super) const R_BPF_64_ABS64: RelocationType = RelocationType(2);
    pub(super) const R_BPF_64_ABS32: RelocationType = RelocationType(3);
    pub(super) const R_LANAI_32: RelocationType = RelocationType(4);
    pub(super) const R_M68HC11_16: RelocationType = RelocationType(5);
    pub(super) const R_M68HC11_32: RelocationType = RelocationType(6);
    pub(super) const R_OR1K_32: RelocationType = RelocationType(1);
    pub(super) const R_VE_REFLONG: RelocationType = RelocationType(1);
    pub(super) const R_VE_REFQUAD: RelocationType = RelocationType(2);
}

fn absolute(machine: Machine, kind: RelocationType) -> Option<usize> {
    use elf::*;
    use unnamed::*;
    match (machine, kind) {
        (EM_AVR, R_AVR_16)
        | (EM_68HC11 | EM_68HC12, R_M68HC11_16)
        | (EM_MSP430, R_MSP430_16_BYTE) => Some(2),
        (EM_386 | EM_IAMCU, R_386_32)
        | (EM_68HC11 | EM_68HC12, R_M68HC11_32)
        | (EM_68K, R_68K_32)
        | (EM_AARCH64, R_AARCH64_ABS32 | R_AARCH64_P32_ABS32)
        | (EM_ALPHA, R_ALPHA_REFLONG)
        | (EM_AMDGPU, R_AMDGPU_ABS32)
        | (EM_ARC_COMPACT | EM_ARC_COMPACT2, R_ARC_32)
        | (EM_ARM, R_ARM_ABS32)
        | (EM_AVR, R_AVR_32)
        // Up to version 12, LLVM used the relocation of a call for data too.
        | (EM_BPF, R_BPF_64_ABS32 | R_BPF_64_32)
        | (EM_CSKY, R_CKCORE_ADDR32)
        | (EM_HEXAGON, R_HEX_32)
        | (EM_IA_64, R_IA64_DIR32LSB | R_IA64_SECREL32LSB)
        | (EM_LANAI, R_LANAI_32)
        | (EM_LOONGARCH, R_LARCH_32)
        | (EM_MIPS, R_MIPS_32)
        | (EM_MSP430, R_MSP430_32)
        | (EM_OPENRISC, R_OR1K_32)
        | (EM_PARISC, R_PARISC_DIR32 | R_PARISC_SECREL32)
        | (EM_PPC, R_PPC_ADDR32 | R_PPC_UADDR32)
        | (EM_PPC64, R_PPC64_ADDR32 | R_PPC64_UADDR32)
        | (EM_RISCV, R_RISCV_32)
        | (EM_S390, R_390_32)
        | (EM_SPARC | EM_SPARC32PLUS | EM_SPARCV9, R_SPARC_32 | R_SPARC_UA32)
        | (EM_VE, R_VE_REFLONG)
        | (EM_X86_64, R_X86_64_32) => Some(4),
        (EM_AARCH64, R_AARCH64_ABS64)
        | (EM_ALPHA, R_ALPHA_REFQUAD)
        | (EM_AMDGPU, R_AMDGPU_ABS64)
        | (EM_BPF, R_BPF_64_ABS64 | R_BPF_64_64)
        | (EM_IA_64, R_IA64_DIR64LSB | R_IA64_SECREL64LSB)
        | (EM_LOONGARCH, R_LARCH_64)
        | (EM_MIPS, R_MIPS_64)
        | (EM_PARISC, R_PARISC_DIR64 | R_PARISC_SECREL64)
        | (EM_PPC64, R_PPC64_ADDR64 | R_PPC64_UADDR64)
        | (EM_RISCV, R_RISCV_64)
        | (EM_S390, R_390_64)
        | (EM_SPARCV9, R_SPARC_64 | R_SPARC_UA64)
        | (EM_VE, R_VE_REFQUAD)
        | (EM_X86_64, R_X86_64_64) => Some(8),
        _ => None,
    }
}

fn absolute_in_place(machine: Machine, kind: RelocationType) -> Option<usize> {
    matches!((machine, kind), (elf::EM_SH, elf::R_SH_DIR32) | (elf::EM_XTENSA, elf::R_XTENSA_32))
        .then_some(4)
}

fn thread_local(machine: Machine, kind: RelocationType) -> Option<usize> {
    use elf::*;
    match (machine, kind) {
        (EM_386 | EM_IAMCU, R_386_TLS_LDO_32)
        | (EM_68K, R_68K_TLS_LDO32)
        | (EM_ARM, R_ARM_TLS_LDO32)
        | (EM_CSKY, R_CKCORE_TLS_LDO32)
        | (EM_LOONGARCH, R_LARCH_TLS_DTPREL32)
        | (EM_MIPS, R_MIPS_TLS_DTPREL32)
        | (EM_PARISC, R_PARISC_TLS_DTPOFF32)
        | (EM_PPC, R_PPC_DTPREL32)
        | (EM_RISCV, R_RISCV_TLS_DTPREL32)
        | (EM_S390, R_390_TLS_LDO32)
        | (EM_SH, R_SH_TLS_LDO_32)
        | (EM_SPARC | EM_SPARC32PLUS | EM_SPARCV9, R_SPARC_TLS_DTPOFF32)
        | (EM_X86_64, R_X86_64_DTPOFF32)
        | (EM_XTENSA, R_XTENSA_TLS_DTPOFF) => Some(4),
        (EM_AARCH64, R_AARCH64_TLS_DTPREL)
        | (EM_ALPHA, R_ALPHA_DTPREL64)
        | (EM_IA_64, R_IA64_DTPREL64LSB)
        | (EM_LOONGARCH, R_LARCH_TLS_DTPREL64)
        | (EM_MIPS, R_MIPS_TLS_DTPREL64)
        | (EM_PARISC, R_PARISC_TLS_DTPOFF64)
        | (EM_PPC64, R_PPC64_DTPREL64)
        | (EM_RISCV, R_RISCV_TLS_DTPREL64)
        | (EM_S390, R_390_TLS_LDO64)
        | (EM_SPARCV9, R_SPARC_TLS_DTPOFF64)
        | (EM_X86_64, R_X86_64_DTPOFF64) => Some(8),
        _ => None,
    }
}

/// Distances within code, on the machines whose linkers shorten it.
fn for_relaxation(machine: Machine, kind: RelocationType) -> Option<DebugRelocation> {
    use RelocationKind::{Absolute, Add, Distance, Subtract};
    use RelocationWidth::{Bytes, SixBits, Uleb128};
    use elf::*;
    let (kind, width) = match (machine, kind) {
        (EM_RISCV, R_RISCV_SET6) => (Absolute, SixBits),
        (EM_RISCV, R_RISCV_SET8) => (Absolute, Bytes(1)),
        (EM_RISCV, R_RISCV_SET16) => (Absolute, Bytes(2)),
        (EM_RISCV, R_RISCV_SET32) => (Absolute, Bytes(4)),
        (EM_RISCV, R_RISCV_SET_ULEB128) => (Absolute, Uleb128),
        (EM_LOONGARCH, R_LARCH_ADD6) => (Add, SixBits),
        (EM_RISCV, R_RISCV_ADD8) | (EM_LOONGARCH, R_LARCH_ADD8) => (Add, Bytes(1)),
        (EM_RISCV, R_RISCV_ADD16) | (EM_LOONGARCH, R_LARCH_ADD16) => (Add, Bytes(2)),
        (EM_LOONGARCH, R_LARCH_ADD24) => (Add, Bytes(3)),
        (EM_RISCV, R_RISCV_ADD32) | (EM_LOONGARCH, R_LARCH_ADD32) => (Add, Bytes(4)),
        (EM_RISCV, R_RISCV_ADD64) | (EM_LOONGARCH, R_LARCH_ADD64) => (Add, Bytes(8)),
        (EM_LOONGARCH, R_LARCH_ADD_ULEB128) => (Add, Uleb128),
        (EM_RISCV, R_RISCV_SUB6) | (EM_LOONGARCH, R_LARCH_SUB6) => (Subtract, SixBits),
        (EM_RISCV, R_RISCV_SUB8) | (EM_LOONGARCH, R_LARCH_SUB8) => (Subtract, Bytes(1)),
        (EM_RISCV, R_RISCV_SUB16) | (EM_LOONGARCH, R_LARCH_SUB16) => (Subtract, Bytes(2)),
        (EM_LOONGARCH, R_LARCH_SUB24) => (Subtract, Bytes(3)),
        (EM_RISCV, R_RISCV_SUB32) | (EM_LOONGARCH, R_LARCH_SUB32) => (Subtract, Bytes(4)),
        (EM_RISCV, R_RISCV_SUB64) | (EM_LOONGARCH, R_LARCH_SUB64) => (Subtract, Bytes(8)),
        (EM_RISCV, R_RISCV_SUB_ULEB128) | (EM_LOONGARCH, R_LARCH_SUB_ULEB128) => {
            (Subtract, Uleb128)
        }
        (EM_AVR, R_AVR_DIFF8) | (EM_XTENSA, R_XTENSA_DIFF8 | R_XTENSA_PDIFF8 | R_XTENSA_NDIFF8) => {
            (Distance, Bytes(1))
        }
        (EM_AVR, R_AVR_DIFF16)
        | (EM_XTENSA, R_XTENSA_DIFF16 | R_XTENSA_PDIFF16 | R_XTENSA_NDIFF16) => {
            (Distance, Bytes(2))
        }
        (EM_AVR, R_AVR_DIFF32)
        | (EM_XTENSA, R_XTENSA_DIFF32 | R_XTENSA_PDIFF32 | R_XTENSA_NDIFF32) => {
            (Distance, Bytes(4))
        }
        (EM_XTENSA, R_XTENSA_PDIFF_ULEB128) => (Distance, Uleb128),
        _ => return None,
    };
    Some(DebugRelocation { kind, width })
}
