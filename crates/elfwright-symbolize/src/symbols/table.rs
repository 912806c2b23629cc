//! One symbol table, and the addresses that its symbols stand for.

use std::ops::Range;

use elfwright_elf::{Definition, Elf, SectionId, Symbol, SymbolView, abi};
use elfwright_locate::Located;

use super::descriptors::Descriptors;
use crate::reason::Reason;

/// A symbol that names addresses. Where two overlap, the one that sorts later wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PlacedSymbol {
    pub(super) start: u64,
    pub(super) size: u64,
    /// Which of the tables has it, and at which index.
    pub(super) table: u8,
    pub(super) index: u32,
    /// The index of the symbol that names its source file, or zero.
    pub(super) file_index: u32,
    pub(super) end_of_section: u64,
}

pub(super) struct Table {
    pub(super) view: SymbolView,
    machine: abi::Machine,
    is_relocatable: bool,
    /// The addresses of each section that is loaded, by its index.
    sections: Vec<Option<Range<u64>>>,
    descriptors: Option<Descriptors>,
}

impl Table {
    pub(super) fn open(elf: &Elf, id: SectionId, located: &Located) -> Result<Self, Reason> {
        let mut sections = Vec::new();
        for (id, section) in elf.sections().filter(|(_, section)| section.is_allocated()) {
            sections.resize(id.index(), None);
            let end = section.address.saturating_add(section.content.size());
            sections.push(Some(section.address..end));
        }
        let view = elf.symbol_view(id)?;
        Ok(Self {
            descriptors: Descriptors::read(elf, &view, located)?,
            view,
            machine: elf.header().machine,
            is_relocatable: elf.is_relocatable(),
            sections,
        })
    }

    /// Whether it can tell where the code of its functions is.
    pub(super) fn places_functions(&self) -> bool {
        self.descriptors.as_ref().is_none_or(Descriptors::are_at_hand)
    }

    pub(super) fn name_at(&self, index: u32) -> &[u8] {
        self.view.at(index).map_or(&[], |symbol| self.view.name(&symbol))
    }

    /// A quick test that every symbol passes whose size takes in `address`.
    pub(super) fn may_be_around(&self, address: u64) -> impl Fn(&Symbol) -> bool + use<> {
        let is_moved = self.is_relocatable || self.descriptors.is_some();
        let machine = self.machine;
        move |symbol| address.wrapping_sub(symbol.address(machine)) < symbol.size || is_moved
    }

    /// Visits those that `pick` chooses. `number` is what the caller calls this table.
    pub(super) fn for_each(
        &self,
        number: u8,
        pick: impl Fn(&Symbol) -> bool,
        mut visit: impl FnMut(PlacedSymbol),
    ) -> Result<(), Reason> {
        // A file symbol comes before the local symbols of its file.
        let mut last_file = 0;
        Ok(self.view.for_each(
            #[inline(always)]
            |index, symbol| {
                if symbol.kind == abi::STT_FILE {
                    last_file = index;
                }
                if pick(&symbol)
                    && self.view.names_an_address(&symbol)
                    && let Some(Range { start, end }) = self.up_to_end_of_section(&symbol)
                {
                    visit(PlacedSymbol {
                        start,
                        size: symbol.size,
                        table: number,
                        index,
                        file_index: if symbol.is_local() { last_file } else { 0 },
                        end_of_section: end,
                    });
                }
            },
        )?)
    }

    /// From the address of a symbol to the end of its section, if that is loaded.
    #[inline]
    fn up_to_end_of_section(&self, symbol: &Symbol) -> Option<Range<u64>> {
        let Definition::Section(id) = symbol.definition else { return None };
        let section = self.sections.get(id.index())?.as_ref()?;
        let base = if self.is_relocatable { section.start } else { 0 };
        let start = base.wrapping_add(symbol.address(self.machine));
        match self.descriptors.as_ref().and_then(|descriptors| descriptors.code_of(start)) {
            Some(code) => {
                let section = self.sections.iter().flatten().find(|it| it.contains(&code))?;
                Some(code..section.end)
            }
            None => Some(start..section.end),
        }
    }
}
