//! Names from symbol tables: `.symtab`, or else MiniDebugInfo and `.dynsym`.

use std::ops::Range;
use std::sync::OnceLock;

use elfwright_dwarf::RangeMap;
use elfwright_elf::{Definition, Elf, Symbol, SymbolTable, abi};
use elfwright_locate::Located;

use crate::address::FileAddress;
use crate::mini_debug_info;
use crate::reason::Reason;

/// A symbol of a function or of data, with its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedSymbol<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its address.
    pub start: FileAddress,
    /// Its size, which may be zero.
    pub size: u64,
    /// For a local symbol, the source file that the table lists it under.
    pub file: Option<&'a [u8]>,
}

pub(crate) struct Symbols {
    tables: Vec<SymbolTable>,
    /// By start, then by size, then as in the tables. Where they overlap, the later one wins.
    placed: Vec<PlacedSymbol>,
    /// Both hold indices in `placed`.
    by_address: RangeMap<u32>,
    by_name: OnceLock<Vec<u32>>,
}

/// A symbol that names addresses.
struct PlacedSymbol {
    start: u64,
    size: u64,
    end_of_section: u64,
    /// Which of the tables has it, and at which index.
    table: u8,
    index: u32,
    /// The index of the symbol that names its source file, or zero.
    file_index: u32,
}

impl Symbols {
    /// `laid_out` is the best file, with the addresses that its sections have been given.
    pub(crate) fn read(located: &Located, laid_out: &Elf) -> Result<Self, Reason> {
        let has_symtab = |elf: &&Elf| elf.symbol_table_section().is_some();
        if let Some(elf) = [laid_out, located.program()].into_iter().find(has_symtab) {
            return Ok(Self::new(vec![(elf, elf.symbols()?.into_owned())], true));
        }
        let mini = located.section(|section| section.name == mini_debug_info::SECTION);
        let mini = mini.map(|(_, section)| mini_debug_info::read(section)).transpose()?;
        let mut tables = Vec::new();
        if let Some(mini) = &mini {
            tables.push((mini, mini.symbols()?.into_owned()));
        }
        if let Some((elf, _)) = located.section(|section| section.kind == abi::SHT_DYNSYM) {
            tables.push((elf, elf.dynamic_symbols()?));
        }
        Ok(Self::new(tables, mini.is_some()))
    }

    fn new(tables: Vec<(&Elf, SymbolTable)>, has_local_functions: bool) -> Self {
        let mut placed = Vec::new();
        for (table_number, (elf, table)) in (0..).zip(&tables) {
            // A file symbol comes before the local symbols of its file.
            let mut file_index = 0;
            for (id, symbol) in table.iter() {
                let index = id.index() as u32;
                if symbol.kind == abi::STT_FILE {
                    file_index = index;
                }
                if names_something(table, symbol)
                    && let Some(Range { start, end }) = to_end_of_section(elf, symbol)
                {
                    placed.push(PlacedSymbol {
                        start,
                        size: symbol.size,
                        end_of_section: end,
                        table: table_number,
                        index,
                        file_index: if symbol.is_local() { file_index } else { 0 },
                    });
                }
            }
        }
        placed
            .sort_unstable_by_key(|symbol| (symbol.start, symbol.size, symbol.table, symbol.index));
        Self {
            tables: tables.into_iter().map(|(_, table)| table).collect(),
            by_address: RangeMap::new(extents(&placed, has_local_functions)),
            placed,
            by_name: OnceLock::new(),
        }
    }

    fn named(&self, index: u32) -> NamedSymbol<'_> {
        let placed = &self.placed[index as usize];
        let table = &self.tables[usize::from(placed.table)];
        let name_at = |index: u32| table.at(index as usize).map(|symbol| table.name(symbol));
        NamedSymbol {
            name: name_at(placed.index).unwrap_or_default(),
            start: FileAddress(placed.start),
            size: placed.size,
            file: name_at(placed.file_index).filter(|name| !name.is_empty()),
        }
    }

    pub(crate) fn at(&self, address: FileAddress) -> Option<NamedSymbol<'_>> {
        self.by_address.get(address.0).map(|index| self.named(index))
    }

    /// In the order of their addresses.
    pub(crate) fn called(&self, name: &[u8]) -> impl Iterator<Item = NamedSymbol<'_>> {
        let by_name = self.by_name.get_or_init(|| {
            let mut indices: Vec<_> = (0..self.placed.len() as u32).collect();
            indices.sort_by_cached_key(|&index| self.named(index).name);
            indices
        });
        let first = by_name.partition_point(|&index| self.named(index).name < name);
        let from_first = by_name[first..].iter().map(|&index| self.named(index));
        from_first.take_while(move |symbol| symbol.name == name)
    }
}

/// The addresses that each symbol names, with its index. Assembly has symbols with no size.
fn extents(sorted: &[PlacedSymbol], has_local_functions: bool) -> Vec<(Range<u64>, u32)> {
    let mut extents = Vec::with_capacity(sorted.len());
    let mut covered_to = 0;
    for (index, symbol) in sorted.iter().enumerate() {
        let end = match symbol.size {
            // A label inside a function names nothing.
            0 if symbol.start < covered_to => symbol.start,
            0 if has_local_functions => {
                let next_start = sorted.get(index + 1).map_or(u64::MAX, |next| next.start);
                next_start.min(symbol.end_of_section)
            }
            // Functions that the table lacks may lie before the next symbol.
            0 => symbol.start.saturating_add(1),
            size => symbol.start.saturating_add(size),
        };
        covered_to = covered_to.max(symbol.start.saturating_add(symbol.size));
        extents.push((symbol.start..end, index as u32));
    }
    extents
}

fn names_something(table: &SymbolTable, symbol: &Symbol) -> bool {
    match symbol.kind {
        abi::STT_FUNC | abi::STT_GNU_IFUNC | abi::STT_OBJECT => true,
        // Not Arm's and RISC-V's mapping symbols, such as `$x`, nor the compiler's labels.
        abi::STT_NOTYPE => !matches!(table.name(symbol), [] | [b'$', ..] | [b'.', b'L', ..]),
        _ => false,
    }
}

/// From the address of a symbol to the end of its section, if that is loaded.
fn to_end_of_section(elf: &Elf, symbol: &Symbol) -> Option<Range<u64>> {
    let Definition::Section(id) = symbol.definition else { return None };
    let section = elf.section(id).filter(|section| section.is_allocated())?;
    let base = if elf.is_relocatable() { section.address } else { 0 };
    let value = base.wrapping_add(symbol.value);
    let start = match elf.header().machine {
        // The low bit chooses the instruction set.
        abi::EM_ARM | abi::EM_MIPS if symbol.kind == abi::STT_FUNC => value & !1,
        abi::EM_AARCH64 => without_tag(value),
        _ => value,
    };
    Some(start..section.address.saturating_add(section.content.size()))
}

/// HWAddressSanitizer keeps a tag in the top byte. A true address repeats the bit below it there.
fn without_tag(address: u64) -> u64 {
    const TAG_BITS: u32 = 8;
    ((address << TAG_BITS).cast_signed() >> TAG_BITS).cast_unsigned()
}
