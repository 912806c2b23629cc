//! Where sections are loaded and run.

use object::elf;

use super::Assignments;
use super::sections::ordinary_sections;
use crate::{Definition, Elf, Result, Symbol};

/// A new address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressChange {
    /// This one.
    Set(u64),
    /// The old one plus this, which wraps.
    Add(u64),
}

impl AddressChange {
    /// How far it moves the address `old`; this wraps.
    fn distance(self, old: u64) -> u64 {
        match self {
            Self::Set(new) => new.wrapping_sub(old),
            Self::Add(distance) => distance,
        }
    }
}

/// Rules for addresses. Code is not relocated, but symbols move with their sections.
#[derive(Clone, Debug, Default)]
pub struct AddressRules {
    /// Add this to both addresses of every allocated section that no other rule names.
    pub shift: u64,
    /// Change the address that a section runs at (VMA).
    pub run: Assignments<AddressChange>,
    /// Change the address that a section is loaded at (LMA).
    pub load: Assignments<AddressChange>,
    /// Set the entry point.
    pub entry: Option<u64>,
    /// Then add this to it.
    pub entry_shift: u64,
}

impl AddressRules {
    pub(super) fn apply(&self, elf: &mut Elf) -> Result<()> {
        let mask = elf.header.encoding.address_mask();
        let entry = self.entry.unwrap_or(elf.header.entry).wrapping_add(self.entry_shift) & mask;
        if entry != elf.header.entry {
            elf.header.entry = entry;
            elf.mark_edited();
        }
        if self.shift == 0 && self.run.is_empty() && self.load.is_empty() {
            return Ok(());
        }

        let load_addresses = elf.load_addresses()?;
        let mut moves = vec![0; elf.sections.len()];
        for id in ordinary_sections(elf) {
            let section = &elf[id];
            let default = AddressChange::Add(if section.is_allocated() { self.shift } else { 0 });
            let run = self.run.of_section(section).unwrap_or(default).distance(section.address);
            let load = self.load.of_section(section).unwrap_or(default);
            let load = load.distance(load_addresses[id.index()]);
            if (run, load) != (0, 0) {
                let section = &mut elf[id];
                section.address = section.address.wrapping_add(run) & mask;
                section.load_shift = section.load_shift.wrapping_add(load) & mask;
                moves[id.index()] = run;
            }
        }

        // In an object, and for thread-local data, a symbol's value is an offset.
        if !elf.is_relocatable()
            && elf.symbol_table_section().is_some()
            && moves.iter().any(|&run| run != 0)
        {
            elf.symbols_mut()?.update(|_, mut symbol: Symbol| {
                if let Definition::Section(id) = symbol.definition
                    && symbol.kind != elf::STT_TLS
                {
                    symbol.value = symbol.value.wrapping_add(moves[id.index()]) & mask;
                }
                symbol
            });
        }
        Ok(())
    }
}
