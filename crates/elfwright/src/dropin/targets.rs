//! BFD's names for formats and machines.

use anyhow::{Context, Result};
use elfwright_elf::abi::{self, Machine};
use elfwright_elf::{ByteOrder, Class, Encoding, Platform, Printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileFormat {
    Elf(Platform),
    Binary,
    IntelHex,
    SRecords,
    Verilog,
}

const MIPS_III: u32 = 0x2000_0000;
const MIPS_N32: u32 = 0x20;

const RAW: [(&str, FileFormat); 4] = [
    ("binary", FileFormat::Binary),
    ("ihex", FileFormat::IntelHex),
    ("srec", FileFormat::SRecords),
    ("verilog", FileFormat::Verilog),
];

/// Each machine's name for `-B`, and its little- and big-endian formats.
#[rustfmt::skip]
const MACHINES: &[(Machine, &str, &[&str], &[&str])] = &[
    (abi::EM_NONE, "unknown", &["elf32-little", "elf64-little"], &["elf32-big", "elf64-big"]),
    (abi::EM_X86_64, "i386:x86-64", &["elf64-x86-64", "elf32-x86-64"], &[]),
    (abi::EM_386, "i386", &["elf32-i386"], &[]),
    (abi::EM_IAMCU, "iamcu", &["elf32-iamcu"], &[]),
    (abi::EM_AARCH64, "aarch64", &["elf64-littleaarch64", "elf64-aarch64", "elf32-littleaarch64"], &["elf64-bigaarch64", "elf32-bigaarch64"]),
    (abi::EM_ARM, "arm", &["elf32-littlearm"], &["elf32-bigarm"]),
    (abi::EM_AVR, "avr", &["elf32-avr"], &[]),
    (abi::EM_BPF, "bpf", &["elf64-bpfle"], &["elf64-bpfbe"]),
    (abi::EM_HEXAGON, "hexagon", &["elf32-hexagon"], &[]),
    (abi::EM_LOONGARCH, "loongarch", &["elf64-loongarch", "elf32-loongarch"], &[]),
    (abi::EM_68K, "m68k", &[], &["elf32-m68k"]),
    (abi::EM_MIPS, "mips",
        &["elf32-littlemips", "elf32-tradlittlemips", "elf32-ntradlittlemips", "elf64-littlemips", "elf64-tradlittlemips"],
        &["elf32-bigmips", "elf32-tradbigmips", "elf32-ntradbigmips", "elf64-bigmips", "elf64-tradbigmips"]),
    (abi::EM_MSP430, "msp430", &["elf32-msp430"], &[]),
    (abi::EM_PPC64, "powerpc:common64", &["elf64-powerpcle"], &["elf64-powerpc"]),
    (abi::EM_PPC, "powerpc", &["elf32-powerpcle"], &["elf32-powerpc"]),
    (abi::EM_RISCV, "riscv", &["elf64-littleriscv", "elf32-littleriscv"], &["elf64-bigriscv", "elf32-bigriscv"]),
    (abi::EM_S390, "s390", &[], &["elf64-s390", "elf32-s390"]),
    (abi::EM_SPARCV9, "sparc:v9", &[], &["elf64-sparc"]),
    (abi::EM_SPARC, "sparc", &["elf32-sparcel"], &["elf32-sparc"]),
    (abi::EM_XTENSA, "xtensa", &["elf32-xtensa-le"], &["elf32-xtensa-be"]),
];

fn elf_formats() -> impl Iterator<Item = (&'static str, Machine, ByteOrder)> {
    MACHINES.iter().flat_map(|&(machine, _, little, big)| {
        let with = move |order| move |&name| (name, machine, order);
        little.iter().map(with(ByteOrder::Little)).chain(big.iter().map(with(ByteOrder::Big)))
    })
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    elf_formats().map(|(name, ..)| name).chain(RAW.map(|(name, _)| name))
}

pub(super) fn format(name: &[u8]) -> Result<FileFormat> {
    if let Some(&(_, format)) = RAW.iter().find(|(raw, _)| raw.as_bytes() == name) {
        return Ok(format);
    }
    let (stem, os_abi) = name
        .strip_suffix(b"-freebsd")
        .map_or((name, abi::ELFOSABI_NONE), |stem| (stem, abi::ELFOSABI_FREEBSD));
    let (_, machine, byte_order) = (elf_formats().find(|(known, ..)| known.as_bytes() == stem))
        .with_context(|| {
            format!(
                "the format '{}' is not supported; --info lists those that are",
                Printable(name)
            )
        })?;
    let class = if stem.starts_with(b"elf32") { Class::Elf32 } else { Class::Elf64 };
    // A MIPS linker refuses an object whose flags do not say 64-bit registers, or the n32 ABI.
    let flags = match machine {
        abi::EM_MIPS if class == Class::Elf64 => MIPS_III,
        abi::EM_MIPS if stem.starts_with(b"elf32-n") => MIPS_III | MIPS_N32,
        _ => 0,
    };
    Ok(FileFormat::Elf(Platform {
        encoding: Encoding { class, byte_order },
        machine,
        os_abi,
        flags: abi::FileFlags(flags),
    }))
}

/// A name may go on with a variant, as `armv7` and `riscv:rv64` do.
pub(super) fn machine(name: &[u8]) -> Option<Machine> {
    MACHINES
        .iter()
        .find(|(_, known, ..)| name.starts_with(known.as_bytes()))
        .map(|&(machine, ..)| machine)
}
