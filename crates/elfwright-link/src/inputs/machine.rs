//! What a file is for, from the start of its header alone.

use elfwright_elf::{Data, abi};

/// What must agree for two files to be linked together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    class: u8,
    byte_order: u8,
    number: u16,
    pub(super) is_shared: bool,
}

impl Machine {
    /// `None` if `data` is not ELF.
    pub(crate) fn of(data: &Data) -> Option<Self> {
        // The identification, `e_type` and `e_machine`, which both classes have in the same place.
        const COMMON_START: u64 = 20;
        let start = data.prefix(COMMON_START);
        let [0x7f, b'E', b'L', b'F', class, byte_order, .., type0, type1, machine0, machine1] =
            *start.read().ok()?
        else {
            return None;
        };
        let is_big_endian = byte_order == abi::ELFDATA2MSB.0;
        let half = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        Some(Self {
            class,
            byte_order,
            number: half([machine0, machine1]),
            is_shared: half([type0, type1]) == abi::ET_DYN.0,
        })
    }

    pub(crate) fn links_with(self, other: Self) -> bool {
        Self { is_shared: other.is_shared, ..self } == other
    }

    /// As in a target triple, where that differs from the ELF name.
    pub(crate) fn name(self) -> String {
        let bits = if self.class == abi::ELFCLASS64.0 { 64 } else { 32 };
        match abi::Machine(self.number) {
            abi::EM_386 => "i386".into(),
            abi::EM_RISCV => format!("riscv{bits}"),
            abi::EM_LOONGARCH => format!("loongarch{bits}"),
            machine => match machine.name() {
                Some(name) => name.trim_start_matches("EM_").to_lowercase(),
                None => format!("machine{}", self.number),
            },
        }
    }
}
