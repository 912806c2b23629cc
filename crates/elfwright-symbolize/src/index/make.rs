//! Makes an index. Units are read on all threads, a batch at a time. Meanwhile the functions and
//! paths of the batch before get their numbers, in order, so the bytes do not depend on the threads.

use std::collections::BTreeMap;
use std::ops::Range;

use elfwright_dwarf::{Dwarf, Text};
use elfwright_elf::{Elf, Section, abi};
use elfwright_locate::Located;
use foldhash::HashMap;
use gimli::DebugInfoOffset;
use rayon::prelude::*;

use super::block::{self, Numbering, Origin};
use super::collect::{Named, UnitCode};
use super::container::{Head, Records, SymbolsIn, assemble};
use super::entries::{FunctionEntry, SymbolEntry};
use super::extents;
use super::groups::NewGroups;
use crate::placement::SEGMENTS_SECTION;
use crate::plt::{has_plt, is_read_for_plt};
use crate::reason::Reason;
use crate::symbols::{Symbols, has_descriptors};
use crate::{go, mini_debug_info};

/// Bounds the memory that units take between being read and being encoded.
const BATCH: usize = 64;

/// The index of a build, which answers as its debug file does but at once. See
/// [`Symbolizer::from_index`](crate::Symbolizer::from_index).
///
/// It fails unless the build has an ID, and all of its DWARF is at hand and can be read.
pub fn make_index(located: &Located) -> Result<Vec<u8>, Reason> {
    if let Some(places) = located.why_no_dwarf() {
        return Err(Reason::NoDebugInfo(places));
    }
    if located.best().build_id()?.is_none() {
        return Err(Reason::Unreadable("it has no build ID".into()));
    }
    let file = located.dwarf_file();
    let sections = file.elf().sections().filter(|(_, section)| section.is_allocated());
    let addresses = sections.map(|(_, section)| section.address).filter(|&address| address > 0);
    let head = Head {
        symbols: where_symbols_are(file.elf()),
        has_go_table: go::find(located, || None).is_some(),
        base: addresses.min().unwrap_or(0),
        outline: outline(located.best(), |_| false)?,
    };
    let mut tables = Tables::default();
    let made = tables.add_dwarf(&file.dwarf()?).and_then(|()| match head.symbols {
        SymbolsIn::Index => tables.add_symbols(&Symbols::read(located, file.elf())?, head.base),
        _ => Ok(()),
    });
    let mut plt = NewGroups::default();
    if has_plt(&Located::alone(located.best().clone())) {
        let file = outline(located.best(), is_read_for_plt)?;
        plt.add(|entry| entry.extend(file));
    }
    file.check_intact()?;
    made?;

    let Tables { blocks, extents, functions, symbols, paths, .. } = tables;
    let [functions, symbols, paths, plt] =
        [functions, symbols, paths, plt].map(NewGroups::compress);
    assemble(&head, [blocks, extents, functions, symbols, paths, plt])
        .ok_or_else(|| Reason::Unreadable("its index would be larger than 4 GiB".into()))
}

fn where_symbols_are(debug_file: &Elf) -> SymbolsIn {
    let is_other_table = |(_, section): (_, &Section)| {
        section.kind == abi::SHT_DYNSYM || section.name == mini_debug_info::SECTION
    };
    match debug_file.symbol_table_section() {
        Some(_) if !has_descriptors(debug_file) => SymbolsIn::Index,
        None if !debug_file.sections().any(is_other_table) => SymbolsIn::Program,
        _ => SymbolsIn::DebugFile,
    }
}

/// The headers and notes of `elf`, and the loaded sections that `keep` picks.
fn outline(elf: &Elf, keep: fn(&Section) -> bool) -> elfwright_elf::Result<Vec<u8>> {
    let mut outline = elf.clone();
    outline.hollow_out(keep);
    outline.remove_sections(|_, section| {
        let is_wanted = [&b".note.gnu.build-id"[..], SEGMENTS_SECTION].contains(&&section.name[..]);
        !section.is_allocated() && !is_wanted
    })?;
    outline.into_plan()?.into_bytes()
}

#[derive(Default)]
struct Tables {
    blocks: Records,
    extents: Records,
    functions: NewGroups,
    symbols: NewGroups,
    paths: NewGroups,
    known_functions: HashMap<Named, (u32, Origin)>,
    known_paths: HashMap<Box<[u8]>, u32>,
}

type UnitRanges = (DebugInfoOffset, Vec<Range<u64>>);

impl Tables {
    fn add_dwarf(&mut self, dwarf: &Dwarf) -> Result<(), Reason> {
        let mut units = BTreeMap::<_, Vec<_>>::new();
        for (range, unit) in dwarf.units_by_address()? {
            units.entry(unit).or_default().push(range);
        }
        let collect = |(unit, ranges): &UnitRanges| {
            UnitCode::collect(dwarf, *unit, ranges).map_err(|error| error.in_unit(*unit))
        };
        let mut current = Vec::new();
        for batch in Vec::from_iter(units).chunks(BATCH) {
            dwarf.release_before(batch[0].0);
            let read_next = || batch.par_iter().with_max_len(1).map(collect).collect::<Vec<_>>();
            let ((), next) = rayon::join(|| self.add_units(current), read_next);
            current = next.into_iter().collect::<Result<_, _>>()?;
        }
        self.add_units(current);
        Ok(())
    }

    fn add_units(&mut self, units: Vec<UnitCode>) {
        let numberings: Vec<_> = units.iter().map(|unit| self.number(unit)).collect();
        let encode = |(unit, numbering)| block::encode(&unit, &numbering);
        let encoded: Vec<_> = units.into_par_iter().zip(numberings).map(encode).collect();
        encoded.iter().for_each(|blocks| self.blocks.append(blocks));
    }

    fn number(&mut self, unit: &UnitCode) -> Numbering {
        Numbering {
            folder: self.path(bytes_of(&unit.folder)),
            paths: unit.paths.iter().map(|path| self.path(bytes_of(path))).collect(),
            functions: unit.functions.iter().map(|function| self.function(function)).collect(),
        }
    }

    fn path(&mut self, path: Option<&[u8]>) -> Option<u32> {
        let path = path?;
        self.known_paths.get(path).copied().or_else(|| {
            let number = self.paths.add(|entry| entry.extend_from_slice(path));
            self.known_paths.insert(path.into(), number);
            Some(number)
        })
    }

    fn function(&mut self, function: &Named) -> (u32, Origin) {
        if let Some(&known) = self.known_functions.get(function) {
            return known;
        }
        let declared = &function.declaration;
        let origin = Origin { file: self.path(bytes_of(&declared.file)), line: declared.line };
        let entry = FunctionEntry {
            name: bytes_of(&declared.name),
            linkage_name: bytes_of(&declared.linkage_name),
            file: origin.file,
            line: origin.line,
            has_bare_name: function.has_bare_name,
        };
        let numbered = (self.functions.add(|out| entry.write(out)), origin);
        self.known_functions.insert(function.clone(), numbered);
        numbered
    }

    fn add_symbols(&mut self, symbols: &Symbols, base: u64) -> Result<(), Reason> {
        for symbol in symbols.all()? {
            let (offset, file) = (symbol.start.0.wrapping_sub(base), self.path(symbol.file));
            let entry = SymbolEntry { name: symbol.name, offset, size: symbol.size, file };
            self.symbols.add(|out| entry.write(out));
        }
        self.extents = extents::encode(symbols.by_address()?);
        Ok(())
    }
}

fn bytes_of(text: &Option<Text>) -> Option<&[u8]> {
    text.as_ref().map(Text::as_bytes)
}
