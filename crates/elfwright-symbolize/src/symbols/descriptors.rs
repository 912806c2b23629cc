//! In PPC64's first ABI, a function's symbol is that of its *descriptor* in the section `.opd`. The
//! first word of the descriptor is the address of the code.

use elfwright_elf::{ByteOrder, Definition, Elf, Section, SymbolView, abi};
use elfwright_locate::Located;

use crate::reason::Reason;

const SECTION: &[u8] = b".opd";
const WORD: usize = 8;

pub(super) struct Descriptors {
    address: u64,
    /// There are none if only a debug file is at hand, which has a placeholder.
    words: Vec<u64>,
}

pub(crate) fn has_descriptors(elf: &Elf) -> bool {
    elf.header().machine == abi::EM_PPC64 && elf.section_by_name(SECTION).is_some()
}

impl Descriptors {
    pub(super) fn read(
        elf: &Elf,
        symbols: &SymbolView,
        located: &Located,
    ) -> Result<Option<Self>, Reason> {
        let Some((id, section)) = elf.section_by_name(SECTION).filter(|_| has_descriptors(elf))
        else {
            return Ok(None);
        };
        let with_bytes = located.section(|section| section.name == SECTION);
        let bytes = with_bytes.map(|(_, section)| section.read()).transpose()?.unwrap_or_default();
        let word = match elf.header().encoding.byte_order {
            ByteOrder::Big => u64::from_be_bytes,
            ByteOrder::Little => u64::from_le_bytes,
        };
        let mut words: Vec<_> = bytes.as_chunks::<WORD>().0.iter().copied().map(word).collect();

        // In an object, only relocations say what the words will be.
        if elf.is_relocatable() {
            let is_for_it = |table: &&Section| table.has_bytes() && table.relocated() == Some(id);
            let table = elf.sections().map(|(_, section)| section).find(is_for_it);
            let entries =
                table.map(|table| elf.relocations(table)).transpose()?.unwrap_or_default();
            if entries.is_empty() {
                words.clear();
            }
            for entry in entries {
                if let Some(word) = words.get_mut(entry.r_offset as usize / WORD)
                    && let Some(symbol) = symbols.at(entry.r_sym)
                    && let Definition::Section(home) = symbol.definition
                    && let Some(home) = elf.section(home)
                {
                    *word =
                        home.address.wrapping_add(symbol.value).wrapping_add_signed(entry.r_addend);
                }
            }
        }
        Ok(Some(Self { address: section.address, words }))
    }

    pub(super) fn are_at_hand(&self) -> bool {
        !self.words.is_empty()
    }

    /// `None` if no descriptor is at this address.
    pub(super) fn code_of(&self, descriptor: u64) -> Option<u64> {
        let offset = usize::try_from(descriptor.checked_sub(self.address)?).ok()?;
        self.words.get(offset / WORD).copied()
    }
}
