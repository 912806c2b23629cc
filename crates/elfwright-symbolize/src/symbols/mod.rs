//! Names from symbol tables: `.symtab`, or else MiniDebugInfo and `.dynsym`.
//!
//! Sorting a million symbols takes as long as dozens of passes over them. So each of the first few
//! questions is answered by a pass, and the symbols are sorted only if more questions come.

mod descriptors;
mod extent;
mod table;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use descriptors::has_descriptors;
use elfwright_dwarf::RangeMap;
use elfwright_elf::{Elf, abi};
use elfwright_locate::Located;
use extent::{Nearest, Unsized, extents};
use table::{PlacedSymbol, Table};

use crate::address::FileAddress;
use crate::mini_debug_info;
use crate::reason::Reason;

const PASSES_BEFORE_SORTING: usize = 16;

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
    tables: Vec<Table>,
    without_size: Unsized,
    passes: AtomicUsize,
    sorted: OnceLock<Result<Sorted, Reason>>,
}

struct Sorted {
    placed: Vec<PlacedSymbol>,
    /// Both hold indices in `placed`.
    by_address: RangeMap<u32>,
    by_name: OnceLock<Vec<u32>>,
}

impl Symbols {
    /// `laid_out` is the best file, with the addresses that its sections have been given.
    pub(crate) fn read(located: &Located, laid_out: &Elf) -> Result<Self, Reason> {
        let open = |elf: &Elf, kind| -> Option<Result<Table, Reason>> {
            let (id, _) = elf.sections().rfind(|(_, section)| section.kind == kind)?;
            Some(Table::open(elf, id, located))
        };
        let mut files = [laid_out, located.program()].into_iter();
        if let Some(table) = files.find_map(|elf| open(elf, abi::SHT_SYMTAB)) {
            return Ok(Self::new(vec![table?], true));
        }
        let mini = located.section(|section| section.name == mini_debug_info::SECTION);
        let mini = mini.map(|(_, section)| mini_debug_info::read(section)).transpose()?;
        let dynamic = located.section(|section| section.kind == abi::SHT_DYNSYM);
        let tables = (mini.as_ref().and_then(|mini| open(mini, abi::SHT_SYMTAB)).into_iter())
            .chain(dynamic.and_then(|(elf, _)| open(elf, abi::SHT_DYNSYM)));
        Ok(Self::new(tables.collect::<Result<_, _>>()?, mini.is_some()))
    }

    fn new(tables: Vec<Table>, has_local_functions: bool) -> Self {
        let has_all_functions = has_local_functions && tables.iter().all(Table::places_functions);
        Self {
            tables,
            without_size: if has_all_functions { Unsized::ReachesNext } else { Unsized::OneByte },
            passes: AtomicUsize::new(0),
            sorted: OnceLock::new(),
        }
    }

    pub(crate) fn at(
        &self,
        FileAddress(address): FileAddress,
    ) -> Result<Option<NamedSymbol<'_>>, Reason> {
        if let Some(sorted) = self.sorted_if_worthwhile()? {
            let index = sorted.by_address.get(address);
            return Ok(index.map(|index| self.named(&sorted.placed[index as usize])));
        }
        // A symbol whose size takes in the address wins over all others, and is much faster to find.
        let mut nearest = Nearest::to(address);
        for (number, table) in (0..).zip(&self.tables) {
            table.for_each(number, table.may_be_around(address), |it| nearest.consider(it))?;
        }
        if !nearest.is_inside_one() {
            self.for_each(|symbol| nearest.consider(symbol))?;
        }
        Ok(nearest.winner(self.without_size).map(|symbol| self.named(&symbol)))
    }

    /// In the order of their addresses.
    pub(crate) fn called(&self, name: &[u8]) -> Result<Vec<NamedSymbol<'_>>, Reason> {
        let Some(Sorted { placed, by_name, .. }) = self.sorted_if_worthwhile()? else {
            let mut found = Vec::new();
            self.for_each(|it| found.extend((self.name(&it) == name).then_some(it)))?;
            found.sort_unstable();
            return Ok(found.iter().map(|symbol| self.named(symbol)).collect());
        };
        let name_at = |index: &u32| self.name(&placed[*index as usize]);
        let by_name = by_name.get_or_init(|| {
            let mut indices: Vec<_> = (0..placed.len() as u32).collect();
            indices.sort_by_cached_key(name_at);
            indices
        });
        let first = by_name.partition_point(|index| name_at(index) < name);
        let found = by_name[first..].iter().take_while(|index| name_at(index) == name);
        Ok(found.map(|&index| self.named(&placed[index as usize])).collect())
    }

    /// All of them, in the order of their addresses.
    pub(crate) fn all(&self) -> Result<impl Iterator<Item = NamedSymbol<'_>>, Reason> {
        Ok(self.sorted()?.placed.iter().map(|symbol| self.named(symbol)))
    }

    /// The addresses that have a name, each with an index in [`all`](Self::all).
    pub(crate) fn by_address(&self) -> Result<&[(Range<u64>, u32)], Reason> {
        Ok(self.sorted()?.by_address.ranges())
    }

    pub(crate) fn memory_use(&self) -> usize {
        let of_sorted = |it: &Sorted| size_of_val(&it.placed[..]) + it.by_address.memory_use();
        let sorted = self.sorted.get().and_then(|sorted| sorted.as_ref().ok());
        sorted.map_or(0, of_sorted) + self.tables.iter().map(|it| it.view.size()).sum::<usize>()
    }

    fn for_each(&self, mut visit: impl FnMut(PlacedSymbol)) -> Result<(), Reason> {
        (0..)
            .zip(&self.tables)
            .try_for_each(|(number, table)| table.for_each(number, |_| true, &mut visit))
    }

    fn sorted_if_worthwhile(&self) -> Result<Option<&Sorted>, Reason> {
        let is_worthwhile = self.sorted.get().is_some()
            || self.passes.fetch_add(1, Ordering::Relaxed) >= PASSES_BEFORE_SORTING;
        is_worthwhile.then(|| self.sorted()).transpose()
    }

    fn sorted(&self) -> Result<&Sorted, Reason> {
        let sort = || {
            let mut placed = Vec::new();
            self.for_each(|symbol| placed.push(symbol))?;
            placed.sort_unstable();
            let by_address = RangeMap::new(extents(&placed, self.without_size));
            Ok(Sorted { placed, by_address, by_name: OnceLock::new() })
        };
        self.sorted.get_or_init(sort).as_ref().map_err(Reason::clone)
    }

    fn name(&self, symbol: &PlacedSymbol) -> &[u8] {
        self.tables[usize::from(symbol.table)].name_at(symbol.index)
    }

    fn named(&self, symbol: &PlacedSymbol) -> NamedSymbol<'_> {
        let file = self.tables[usize::from(symbol.table)].name_at(symbol.file_index);
        NamedSymbol {
            name: self.name(symbol),
            start: FileAddress(symbol.start),
            size: symbol.size,
            file: Some(file).filter(|name| !name.is_empty()),
        }
    }
}
