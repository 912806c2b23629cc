//! The reader: it finds units, and leads from a skeleton to its entries.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{DebugInfoOffset, LocationLists, SectionId, UnitOffset};

use crate::code::Spans;
use crate::discarded::{AtZero, Discarded};
use crate::error::{Error, Result, cached};
use crate::file::DwarfFile;
use crate::functions::{Function, Functions, Scan};
use crate::index::AddressIndex;
use crate::scopes::{ScopeTree, Scopes};
use crate::sections::{self, Sections, Slice};
use crate::side_files::{Skeleton, SplitFile};
use crate::split::SplitUnits;
use crate::unit::Unit;
use crate::unit_list::{UnitList, lock};

/// For a unit of fewer bytes, starting a thread costs more than it saves.
const TWO_THREADS_FROM: usize = 256 << 10;

/// The variables that have a fixed address, by that address: each one's unit, and its entry in it.
pub(crate) type Globals = foldhash::HashMap<u64, (DebugInfoOffset, UnitOffset)>;

/// Reads the DWARF of a [`DwarfFile`], and keeps the tables that it builds. Threads may share it.
pub struct Dwarf<'a> {
    file: &'a DwarfFile,
    pub(crate) main: UnitList<'a>,
    supplementary: Option<UnitList<'a>>,
    split_units: SplitUnits<'a>,
    pub(crate) index: AddressIndex,
    /// The sections outside the core that have been asked for.
    other_sections: Mutex<HashMap<SectionId, Result<&'a Sections>>>,
    pub(crate) globals: OnceLock<Globals>,
}

impl<'a> Dwarf<'a> {
    pub(crate) fn new(file: &'a DwarfFile, at_zero: AtZero) -> Result<Self> {
        let main = file.open_core()?;
        let supplementary = match file.side_files.supplementary() {
            Some(elf) => Some(file.keep(Sections::open(elf, sections::CORE)?.watched(elf))),
            None => None,
        };
        let discarded = Discarded { at_zero, code: &file.code };
        let list = |sections, shared| UnitList::new(sections, shared, discarded, &file.kept_bytes);
        Ok(Dwarf {
            file,
            main: list(main, supplementary),
            supplementary: supplementary.map(|sections| list(sections, None)),
            split_units: SplitUnits::new(file),
            index: AddressIndex::default(),
            other_sections: Mutex::default(),
            globals: OnceLock::new(),
        })
    }

    /// The file that it reads.
    pub fn file(&self) -> &'a DwarfFile {
        self.file
    }

    /// Any section, inflated and relocated. One that the file lacks is empty. An object may have more of
    /// the same name: see [`grouped_sections`](Self::grouped_sections).
    pub fn section(&self, id: SectionId) -> Result<Slice<'a>> {
        if sections::CORE.contains(&id) {
            return self.main.sections.whole(id);
        }
        let opened = lock(&self.other_sections)
            .entry(id)
            .or_insert_with(|| self.file.open_other(id))
            .clone();
        opened?.whole(id)
    }

    /// The offset of each unit in `.debug_info`, and why the list ends early if it does.
    pub fn unit_offsets(&self) -> (Vec<DebugInfoOffset>, Option<Error>) {
        self.main.offsets()
    }

    /// The offset of the unit that describes the code at `address`. If none is found and a unit is
    /// damaged, that is an error, as it may have been the one.
    pub fn unit_at(&self, address: u64) -> Result<Option<DebugInfoOffset>> {
        self.index.unit_at(&self.main, address, &|unit| self.real_ranges(unit))
    }

    /// The same, if `.debug_aranges` tells. This reads no unit.
    pub fn listed_unit_at(&self, address: u64) -> Option<DebugInfoOffset> {
        self.index.listed_unit_at(&self.main, address)
    }

    /// The unit of each address that has one, in order. Here any damaged unit is an error.
    pub fn units_by_address(&self) -> Result<Vec<(Range<u64>, DebugInfoOffset)>> {
        self.index.all(&self.main, &|unit| self.real_ranges(unit))
    }

    /// A unit, which is kept with its tables for the next call.
    pub fn unit(&self, offset: DebugInfoOffset) -> Result<Arc<Unit<'a>>> {
        self.main.unit(offset)
    }

    /// A unit that is not kept, so that one pass over all units takes little memory.
    pub fn read_unit(&self, offset: DebugInfoOffset) -> Result<Unit<'a>> {
        self.main.read_unit(offset)
    }

    /// The unit that has the entries of `unit`: itself, unless it is a skeleton.
    pub fn full_unit<'u>(&self, unit: &'u Unit<'a>) -> Result<&'u Unit<'a>> {
        if unit.raw.dwo_id.is_none() {
            return Ok(unit);
        }
        let find = || {
            let (split, _) = self.split_units.find(unit)?;
            unit.count_memory(split.memory_use() + split.raw.header.unit_length());
            Ok(Box::new(split))
        };
        Ok(cached(&unit.split, find)?)
    }

    /// The units whose entries are in another file. Damaged ones are left out.
    pub fn skeletons(&self) -> impl Iterator<Item = (Skeleton<'a>, Unit<'a>)> {
        let (offsets, _) = self.unit_offsets();
        let units = offsets.into_iter().filter_map(|offset| self.read_unit(offset).ok());
        units.filter_map(|unit| Some((unit.skeleton()?, unit)))
    }

    /// The file that holds the rest of one of the [`skeletons`](Self::skeletons).
    pub fn split_file(&self, skeleton: &Unit<'a>) -> Result<SplitFile> {
        self.split_units.find(skeleton).map(|(_, file)| file)
    }

    /// The functions of `unit` that have code.
    pub fn functions<'u>(&self, unit: &'u Unit<'a>) -> Result<&'u Functions> {
        cached(&unit.functions, || {
            let functions = Functions::scan(&self.scan_of(unit)?)?;
            unit.count_memory(functions.memory_use());
            Ok(functions)
        })
    }

    pub(crate) fn scan_of<'u>(&'u self, unit: &'u Unit<'a>) -> Result<Scan<'u, 'a>> {
        let full = self.full_unit(unit)?;
        let shadow = unit.shadow();
        Ok(Scan {
            entries: full.entries(),
            language: full.language(),
            unit: unit.offset(),
            discarded: unit.discarded,
            is_phantom: Box::new(move |function, range| {
                unit.is_phantom(range, Spans::One, shadow)
                    || (unit.discarded.is_suspect(range.start, shadow)
                        && self.is_impostor(unit, function, range, shadow))
            }),
        })
    }

    /// One of the functions of `unit` and its inlined calls, which are kept for the next call.
    pub fn scopes<'f>(&self, unit: &Unit<'a>, function: &'f Function) -> Result<&'f Scopes> {
        let read = || {
            let scopes = Scopes::from(self.read_scopes(unit, function)?);
            unit.count_memory(scopes.memory_use());
            Ok(Box::new(scopes))
        };
        Ok(cached(&function.scopes, read)?)
    }

    /// The same as a list, which is not kept.
    pub fn read_scopes(&self, unit: &Unit<'a>, function: &Function) -> Result<ScopeTree> {
        let is_kept = |start| unit.discarded.keeps_scope(unit.offset(), function.entry, start);
        ScopeTree::read(self.full_unit(unit)?.entries(), function.entry, is_kept)
    }

    /// Inflates on two threads what it takes to read the units up to `last`, and starts `work` as soon
    /// as the first can be read. It only saves time.
    pub fn while_inflating<T>(&self, last: DebugInfoOffset, work: impl FnOnce() -> T) -> T {
        self.main.while_inflating(Some(last), work)
    }

    /// Frees the mapped pages of the units before this one, so that one pass over all units takes
    /// little memory. They can still be read.
    pub fn release_before(&self, unit: DebugInfoOffset) {
        if let Some(view) = self.main.sections.view(SectionId::DebugInfo) {
            view.release(unit.0);
        }
    }

    /// Inflates what it takes to read all units.
    pub fn inflate_all(&self) {
        self.main.inflate_all();
    }

    /// Decodes a large unit's lines on a second thread while its functions are listed. It only
    /// saves time, for a caller that has no other work for the cores.
    pub fn prepare(&self, unit: &Unit<'a>) {
        if unit.functions.get().is_none() && unit.raw.header.unit_length() >= TWO_THREADS_FROM {
            // Errors are kept in the unit, for whoever needs the tables.
            std::thread::scope(|scope| {
                scope.spawn(|| drop(unit.lines()));
                drop(self.functions(unit));
            });
        }
    }

    /// The units of the dwz file.
    pub(crate) fn supplementary(&self) -> Result<&UnitList<'a>> {
        let missing = || Error::MissingPart(self.file.side_files.why_no_supplementary().into());
        self.supplementary.as_ref().ok_or_else(missing)
    }

    /// They are large, and only variables need them.
    pub(crate) fn location_lists(&self) -> Result<LocationLists<Slice<'a>>> {
        let (old, new) =
            (self.section(SectionId::DebugLoc)?, self.section(SectionId::DebugLocLists)?);
        Ok(LocationLists::new(old.into(), new.into()))
    }
}
