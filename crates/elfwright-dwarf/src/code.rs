//! What the section headers and symbols say about a file's code, as a check on its DWARF.

use std::ops::Range;
use std::sync::OnceLock;

use elfwright_elf::{Definition, Elf, Section, SymbolView, abi};

pub(crate) struct Code {
    /// With the addresses that the DWARF uses.
    pub(crate) elf: Elf,
    /// The addresses of the first section of code.
    pub(crate) lowest: Option<Range<u64>>,
    /// Whether gold has linked it, as its note tells.
    pub(crate) is_from_gold: bool,
    /// Few files need them.
    table: OnceLock<Option<SymbolView>>,
    symbols: OnceLock<Vec<CodeSymbol>>,
}

/// How many symbols to look at. Labels have no size, and there may be any number of them.
const NEIGHBOURS: usize = 8;

/// A symbol in a section of code.
pub(crate) struct CodeSymbol {
    pub(crate) start: u64,
    pub(crate) size: u64,
    /// As a table of interrupt vectors is.
    pub(crate) is_data: bool,
    index: u32,
}

/// How many functions a range is said to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spans {
    One,
    Several,
}

fn is_code(section: &Section) -> bool {
    section.flags.contains(abi::SHF_ALLOC | abi::SHF_EXECINSTR) && section.content.size() > 0
}

impl Code {
    pub(crate) fn new(elf: Elf) -> Self {
        let sections = elf.sections().map(|(_, section)| section).filter(|it| is_code(it));
        let lowest = sections.min_by_key(|section| section.address);
        let lowest = lowest.map(|it| it.address..it.address.saturating_add(it.content.size()));
        let is_from_gold = elf.section_by_name(".note.gnu.gold-version").is_some();
        Self { elf, lowest, is_from_gold, table: OnceLock::new(), symbols: OnceLock::new() }
    }

    fn table(&self) -> Option<&SymbolView> {
        self.table
            .get_or_init(|| self.elf.symbol_view(self.elf.symbol_table_section()?).ok())
            .as_ref()
    }

    pub(crate) fn name_of(&self, symbol: &CodeSymbol) -> &[u8] {
        self.table()
            .and_then(|table| Some(table.name(&table.at(symbol.index)?)))
            .unwrap_or_default()
    }

    /// The symbols whose size takes in `address`.
    pub(crate) fn symbols_around(&self, address: u64) -> impl Iterator<Item = &CodeSymbol> {
        let symbols = self.symbols();
        let so_far = &symbols[..symbols.partition_point(|it| it.start <= address)];
        let nearest =
            so_far.chunk_by(|left, right| left.start == right.start).rev().take(NEIGHBOURS);
        nearest.flatten().filter(move |it| address - it.start < it.size)
    }

    /// By address. There are none if the table is missing or damaged.
    pub(crate) fn symbols(&self) -> &[CodeSymbol] {
        self.symbols.get_or_init(|| self.read().unwrap_or_default())
    }

    fn read(&self) -> Option<Vec<CodeSymbol>> {
        let (table, mut symbols) = (self.table()?, Vec::new());
        let read = table.for_each(|index, symbol| {
            if let Definition::Section(id) = symbol.definition
                && self.elf.section(id).is_some_and(is_code)
                && table.names_an_address(&symbol)
            {
                let start = symbol.address(self.elf.header().machine);
                let is_data = symbol.kind == abi::STT_OBJECT;
                symbols.push(CodeSymbol { start, size: symbol.size, is_data, index });
            }
        });
        symbols.sort_by_key(|symbol| symbol.start);
        read.ok().map(|()| symbols)
    }

    /// Whether the symbols show that `range` is not the code of what it is said to be.
    pub(crate) fn contradicts(&self, range: &Range<u64>, functions: Spans) -> bool {
        if self.lowest.as_ref().is_none_or(|code| range.end <= code.start) {
            return false;
        }
        let symbols = self.symbols();
        let before_end = &symbols[..symbols.partition_point(|it| it.start < range.end)];
        let (earlier, within) =
            before_end.split_at(before_end.partition_point(|it| it.start < range.start));
        let at_start = &within[..within.partition_point(|it| it.start == range.start)];
        let may_be_last = if functions == Spans::One { at_start } else { within };
        let end_of = |it: &CodeSymbol| it.start.saturating_add(it.size);
        if !at_start.is_empty() && may_be_last.iter().rev().any(|it| end_of(it) == range.end) {
            return false;
        }
        earlier.iter().rev().take(NEIGHBOURS).any(|it| end_of(it) > range.start)
            || within.iter().take(NEIGHBOURS).any(|it| it.size > 0)
    }
}
