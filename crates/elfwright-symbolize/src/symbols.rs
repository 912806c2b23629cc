//! Names from symbol tables: `.symtab`, or else MiniDebugInfo and `.dynsym`.

use std::sync::OnceLock;

use elfwright_dwarf::RangeMap;
use elfwright_elf::{Definition, Elf, Symbol, SymbolTable, abi};
use elfwright_locate::Located;

use crate::mini_debug_info;
use crate::reason::Reason;

/// A symbol that covers an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its address.
    pub start: u64,
    /// Its size, which may be zero.
    pub size: u64,
    /// For a local symbol, the source file that the table lists it under.
    pub file: Option<&'a [u8]>,
}

pub(crate) struct Symbols {
    tables: Vec<SymbolTable>,
    /// In the order in which they win an address: by start, then by size, then as in the table.
    entries: Vec<Entry>,
    by_address: RangeMap<u32>,
    /// Indices in `entries`.
    by_name: OnceLock<Vec<u32>>,
}

struct Entry {
    start: u64,
    size: u64,
    /// The end of its section.
    limit: u64,
    table: u8,
    index: u32,
    /// The index of its file symbol, or zero.
    file: u32,
}

impl Symbols {
    /// `layout` has the addresses of the best file's sections.
    pub(crate) fn read(located: &Located, layout: &Elf) -> Result<Self, Reason> {
        let mut tables = Vec::new();
        let with_symtab = [layout, located.program()]
            .into_iter()
            .find(|elf| elf.symbol_table_section().is_some());
        let mini = located
            .section(|section| section.name == mini_debug_info::SECTION)
            .filter(|_| with_symtab.is_none());
        let mini = mini.map(|(_, section)| mini_debug_info::read(section)).transpose()?;
        if let Some(elf) = with_symtab.or(mini.as_ref()) {
            tables.push((elf, elf.symbols()?.into_owned()));
        }
        let is_complete = !tables.is_empty();
        if let (None, Some((elf, _))) =
            (with_symtab, located.section(|section| section.kind == abi::SHT_DYNSYM))
        {
            tables.push((elf, elf.dynamic_symbols()?));
        }

        let mut entries = Vec::new();
        for (number, (elf, table)) in (0..).zip(&tables) {
            let mut file = 0;
            for (id, symbol) in table.iter() {
                let index = id.index() as u32;
                if symbol.kind == abi::STT_FILE {
                    file = index;
                }
                entries.extend(Entry::new(elf, table, symbol, (number, index, file)));
            }
        }
        entries.sort_unstable_by_key(|entry| (entry.start, entry.size, entry.table, entry.index));
        let by_address = RangeMap::new(extents(&entries, is_complete));
        Ok(Self {
            tables: tables.into_iter().map(|(_, table)| table).collect(),
            entries,
            by_address,
            by_name: OnceLock::new(),
        })
    }

    fn named(&self, entry: &Entry) -> Named<'_> {
        let table = &self.tables[usize::from(entry.table)];
        let name_at = |index: u32| {
            table
                .at(index as usize)
                .map(|symbol| table.name(symbol))
                .filter(|name| !name.is_empty())
        };
        Named {
            name: name_at(entry.index).unwrap_or_default(),
            start: entry.start,
            size: entry.size,
            file: name_at(entry.file),
        }
    }

    pub(crate) fn at(&self, address: u64) -> Option<Named<'_>> {
        self.by_address.get(address).map(|index| self.named(&self.entries[index as usize]))
    }

    /// In the order of their addresses.
    pub(crate) fn called(&self, name: &[u8]) -> impl Iterator<Item = Named<'_>> {
        let named = |&index: &u32| self.named(&self.entries[index as usize]);
        let by_name = self.by_name.get_or_init(|| {
            let mut indices: Vec<_> = (0..self.entries.len() as u32).collect();
            indices.sort_by_cached_key(|index| named(index).name);
            indices
        });
        let first = by_name.partition_point(|index| named(index).name < name);
        by_name[first..].iter().map(named).take_while(move |symbol| symbol.name == name)
    }
}

/// A symbol with no size, as assembly has, reaches to the next one, unless it is a label within a
/// sized one. Where the table lacks the local functions, the next one may be far: it names only
/// its own address then.
fn extents(entries: &[Entry], is_complete: bool) -> Vec<(std::ops::Range<u64>, u32)> {
    let mut covered_to = 0;
    let extent = |(entry, index): (&Entry, u32)| {
        let end = match entry.size {
            0 if entry.start < covered_to => entry.start,
            0 if is_complete => entries
                .get(index as usize + 1)
                .map_or(entry.limit, |next| next.start.min(entry.limit)),
            size => entry.start.saturating_add(size.max(1)),
        };
        covered_to = covered_to.max(entry.start.saturating_add(entry.size));
        (entry.start..end, index)
    };
    entries.iter().zip(0..).map(extent).collect()
}

impl Entry {
    fn new(
        elf: &Elf,
        table: &SymbolTable,
        symbol: &Symbol,
        (number, index, file): (u8, u32, u32),
    ) -> Option<Self> {
        let Definition::Section(id) = symbol.definition else { return None };
        let section = elf.section(id).filter(|section| section.is_allocated())?;
        let is_named = match symbol.kind {
            abi::STT_FUNC | abi::STT_GNU_IFUNC | abi::STT_OBJECT => true,
            // Mapping symbols and the compiler's labels name nothing.
            abi::STT_NOTYPE => !matches!(table.name(symbol), [] | [b'$', ..] | [b'.', b'L', ..]),
            _ => false,
        };
        // The low bit of a function's address chooses the instruction set.
        let has_mode_bit = matches!(elf.header().machine, abi::EM_ARM | abi::EM_MIPS)
            && symbol.kind == abi::STT_FUNC;
        let base = if elf.is_relocatable() { section.address } else { 0 };
        let start = base.wrapping_add(symbol.value) & !u64::from(has_mode_bit);
        // HWAddressSanitizer keeps a tag in the top byte.
        let is_tagged = elf.header().machine == abi::EM_AARCH64;
        let start = if is_tagged { ((start << 8) as i64 >> 8) as u64 } else { start };
        let limit = section.address.saturating_add(section.content.size());
        is_named.then_some(Self {
            start,
            size: symbol.size,
            limit,
            table: number,
            index,
            file: if symbol.is_local() { file } else { 0 },
        })
    }
}
