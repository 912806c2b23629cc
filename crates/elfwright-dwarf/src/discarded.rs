//! Telling the DWARF of code that the linker has discarded from that of code that it has kept.

use elfwright_elf::{Elf, abi};

/// Linkers keep the DWARF of discarded code, but point it at address zero or one, or at one of the
/// last addresses. gimli knows about the last addresses.
#[derive(Clone, Copy)]
pub(crate) struct Discarded {
    /// Objects and firmware do, and then a low address proves nothing.
    has_code_at_zero: bool,
}

impl Discarded {
    pub(crate) fn of(elf: &Elf) -> Self {
        let has_code_at_zero = elf
            .sections()
            .any(|(_, section)| section.address == 0 && section.flags.contains(abi::SHF_EXECINSTR));
        Self { has_code_at_zero }
    }

    /// Whether code that is said to start at `address` is not in the file.
    pub(crate) fn starts_at(self, address: u64) -> bool {
        address <= 1 && !self.has_code_at_zero
    }
}
