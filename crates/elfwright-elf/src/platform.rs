//! The machines that files are built for, and BFD's names for them.

use object::elf::{self, FileFlags, Machine, OsAbi};

use crate::{ByteOrder, Class, Encoding};

/// What a file is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    /// Class and byte order.
    pub encoding: Encoding,
    /// The machine. `EM_NONE` stands for whichever the file has.
    pub machine: Machine,
    /// The ABI. `ELFOSABI_NONE` stands for whichever the file has.
    pub os_abi: OsAbi,
    /// `e_flags` for a new object. An existing file keeps its own.
    pub flags: FileFlags,
}

impl Platform {
    /// The platform of a BFD format name, such as `elf64-x86-64` or `elf32-i386-freebsd`.
    pub fn by_format_name(name: &[u8]) -> Option<Self> {
        let (name, os_abi) = match name.strip_suffix(b"-freebsd") {
            Some(stem) => (stem, elf::ELFOSABI_FREEBSD),
            None => (name, elf::ELFOSABI_NONE),
        };
        let (name, machine, byte_order) = formats().find(|(known, ..)| known.as_bytes() == name)?;
        let class = if name.starts_with("elf32") { Class::Elf32 } else { Class::Elf64 };
        // A MIPS linker refuses an object whose flags do not say 64-bit registers, or the n32 ABI.
        let flags = match machine {
            elf::EM_MIPS if class == Class::Elf64 => MIPS_III,
            elf::EM_MIPS if name.starts_with("elf32-n") => MIPS_III | MIPS_N32,
            _ => 0,
        };
        let encoding = Encoding { class, byte_order };
        Some(Self { encoding, machine, os_abi, flags: FileFlags(flags) })
    }

    /// All the names that [`by_format_name`](Self::by_format_name) knows, without `-freebsd`.
    pub fn format_names() -> impl Iterator<Item = &'static str> {
        formats().map(|(name, ..)| name)
    }

    /// The platform of a target triple, such as `aarch64-linux-gnu`.
    pub fn by_triple(triple: &str) -> Option<Self> {
        let format = match triple.split('-').next()? {
            "x86_64" if triple.contains("gnux32") => "elf32-x86-64",
            "x86_64" => "elf64-x86-64",
            "x86" | "i386" | "i486" | "i586" | "i686" => "elf32-i386",
            "aarch64" | "arm64" => "elf64-littleaarch64",
            "aarch64_be" => "elf64-bigaarch64",
            "armeb" => "elf32-bigarm",
            arm if arm.starts_with("arm") || arm.starts_with("thumb") => "elf32-littlearm",
            "avr" => "elf32-avr",
            "bpf" | "bpfel" => "elf64-bpfle",
            "hexagon" => "elf32-hexagon",
            "loongarch64" => "elf64-loongarch",
            "m68k" => "elf32-m68k",
            "mips" => "elf32-tradbigmips",
            "mipsel" => "elf32-tradlittlemips",
            "mips64" if triple.contains("abin32") => "elf32-ntradbigmips",
            "mips64el" if triple.contains("abin32") => "elf32-ntradlittlemips",
            "mips64" => "elf64-tradbigmips",
            "mips64el" => "elf64-tradlittlemips",
            "msp430" => "elf32-msp430",
            "powerpc" => "elf32-powerpc",
            "powerpc64" => "elf64-powerpc",
            "powerpc64le" => "elf64-powerpcle",
            "riscv32" => "elf32-littleriscv",
            "riscv64" => "elf64-littleriscv",
            "s390x" => "elf64-s390",
            "sparc" => "elf32-sparc",
            "sparc64" => "elf64-sparc",
            "xtensa" => "elf32-xtensa-le",
            _ => return None,
        };
        Self::by_format_name(format.as_bytes())
    }

    /// The platform that this program was built for.
    pub fn host() -> Option<Self> {
        let mut host = Self::by_triple(std::env::consts::ARCH)?;
        // Rust has one name for both byte orders of a machine.
        host.encoding.byte_order =
            if cfg!(target_endian = "big") { ByteOrder::Big } else { ByteOrder::Little };
        Some(host)
    }

    /// The same platform with the machine of a BFD architecture name. The name may go on with a
    /// variant, as `armv7` and `riscv:rv64` do.
    pub fn with_architecture(self, name: &[u8]) -> Option<Self> {
        let &(machine, ..) =
            MACHINES.iter().find(|(_, known, ..)| name.starts_with(known.as_bytes()))?;
        Some(Self { machine, ..self })
    }
}

const MIPS_III: u32 = 0x2000_0000;
const MIPS_N32: u32 = 0x20;

/// Each machine's architecture name, and its little- and big-endian formats.
#[rustfmt::skip]
const MACHINES: &[(Machine, &str, &[&str], &[&str])] = &[
    (elf::EM_NONE, "unknown", &["elf32-little", "elf64-little"], &["elf32-big", "elf64-big"]),
    (elf::EM_X86_64, "i386:x86-64", &["elf64-x86-64", "elf32-x86-64"], &[]),
    (elf::EM_386, "i386", &["elf32-i386"], &[]),
    (elf::EM_IAMCU, "iamcu", &["elf32-iamcu"], &[]),
    (elf::EM_AARCH64, "aarch64", &["elf64-littleaarch64", "elf64-aarch64", "elf32-littleaarch64"], &["elf64-bigaarch64", "elf32-bigaarch64"]),
    (elf::EM_ARM, "arm", &["elf32-littlearm"], &["elf32-bigarm"]),
    (elf::EM_AVR, "avr", &["elf32-avr"], &[]),
    (elf::EM_BPF, "bpf", &["elf64-bpfle"], &["elf64-bpfbe"]),
    (elf::EM_HEXAGON, "hexagon", &["elf32-hexagon"], &[]),
    (elf::EM_LOONGARCH, "loongarch", &["elf64-loongarch", "elf32-loongarch"], &[]),
    (elf::EM_68K, "m68k", &[], &["elf32-m68k"]),
    (elf::EM_MIPS, "mips",
        &["elf32-littlemips", "elf32-tradlittlemips", "elf32-ntradlittlemips", "elf64-littlemips", "elf64-tradlittlemips"],
        &["elf32-bigmips", "elf32-tradbigmips", "elf32-ntradbigmips", "elf64-bigmips", "elf64-tradbigmips"]),
    (elf::EM_MSP430, "msp430", &["elf32-msp430"], &[]),
    (elf::EM_PPC64, "powerpc:common64", &["elf64-powerpcle"], &["elf64-powerpc"]),
    (elf::EM_PPC, "powerpc", &["elf32-powerpcle"], &["elf32-powerpc"]),
    (elf::EM_RISCV, "riscv", &["elf64-littleriscv", "elf32-littleriscv"], &["elf64-bigriscv", "elf32-bigriscv"]),
    (elf::EM_S390, "s390", &[], &["elf64-s390", "elf32-s390"]),
    (elf::EM_SPARCV9, "sparc:v9", &[], &["elf64-sparc"]),
    (elf::EM_SPARC, "sparc", &["elf32-sparcel"], &["elf32-sparc"]),
    (elf::EM_XTENSA, "xtensa", &["elf32-xtensa-le"], &["elf32-xtensa-be"]),
];

fn formats() -> impl Iterator<Item = (&'static str, Machine, ByteOrder)> {
    MACHINES.iter().flat_map(|&(machine, _, little, big)| {
        let little = little.iter().map(move |&name| (name, machine, ByteOrder::Little));
        let big = big.iter().map(move |&name| (name, machine, ByteOrder::Big));
        little.chain(big)
    })
}
