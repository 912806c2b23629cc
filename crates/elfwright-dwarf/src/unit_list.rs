//! The units of one file, by offset.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use gimli::{Abbreviations, DebugInfo, DebugInfoOffset, Reader, SectionId, UnitHeader};

use crate::discarded::Discarded;
use crate::error::{Error, Result, cached};
use crate::sections::{Sections, Slice};
use crate::unit::Unit;

/// A unit is read under the lock of its own slot, so that other units need not wait for it.
type Slot<'a> = Arc<OnceLock<Result<Arc<Unit<'a>>>>>;

pub(crate) struct UnitList<'a> {
    pub(crate) sections: &'a Sections,
    supplementary: Option<&'a Sections>,
    pub(crate) discarded: Discarded,
    tables: OnceLock<Result<Arc<gimli::Dwarf<Slice<'a>>>>>,
    units: Mutex<HashMap<DebugInfoOffset, Slot<'a>>>,
    /// Zero, and then the end of each unit, as far as they have been walked.
    bounds: Mutex<Vec<usize>>,
    /// By offset. Many units may share one table, as after dwz or LTO.
    abbreviations: Mutex<HashMap<usize, Weak<Abbreviations>>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it is held")
}

impl<'a> UnitList<'a> {
    pub(crate) fn new(
        sections: &'a Sections,
        supplementary: Option<&'a Sections>,
        discarded: Discarded,
    ) -> Self {
        Self {
            sections,
            supplementary,
            discarded,
            tables: OnceLock::new(),
            units: Mutex::default(),
            bounds: Mutex::new(vec![0]),
            abbreviations: Mutex::default(),
        }
    }

    fn tables(&self) -> Result<&Arc<gimli::Dwarf<Slice<'a>>>> {
        cached(&self.tables, || {
            let mut tables = self.sections.tables()?;
            tables.sup = self.supplementary.map(Sections::tables).transpose()?.map(Arc::new);
            Ok(Arc::new(tables))
        })
    }

    /// Inflates the tables, and `.debug_info` through `unit` or else to its end, on two threads.
    /// Errors are dropped here: whoever needs the bytes meets them again.
    pub(crate) fn inflate(&self, unit: Option<DebugInfoOffset>) {
        if self.tables.get().is_some() || !self.sections.is_pending(SectionId::DebugInfo) {
            return;
        }
        let tables = self.sections.tables_by_size();
        std::thread::scope(|scope| {
            // The two threads take the tables from opposite ends, and meet in the middle.
            scope.spawn(|| tables.iter().rev().for_each(|table| drop(table.all())));
            match unit {
                Some(unit) => drop(self.header(unit)),
                None => drop(self.sections.whole(SectionId::DebugInfo)),
            }
            tables.iter().for_each(|table| drop(table.all()));
        });
    }

    fn end_of_unit(&self, offset: usize) -> Result<usize> {
        const LONGEST_LENGTH_FIELD: usize = 12;
        let needed = offset.saturating_add(LONGEST_LENGTH_FIELD);
        let mut rest = self.sections.prefix(SectionId::DebugInfo, needed)?;
        rest.skip(offset)?;
        let (length, format) = rest.read_initial_length()?;
        let end = length.checked_add(offset + usize::from(format.initial_length_size()));
        end.filter(|&end| end <= self.sections.size(SectionId::DebugInfo))
            .ok_or_else(|| Error::damaged("it runs past the end of .debug_info"))
    }

    fn header(&self, offset: DebugInfoOffset) -> Result<UnitHeader<Slice<'a>>> {
        let info = self.sections.prefix(SectionId::DebugInfo, self.end_of_unit(offset.0)?)?;
        Ok(DebugInfo::from(info).header_from_offset(offset)?)
    }

    /// Reads a unit's first entry, and does not keep the unit.
    pub(crate) fn read_unit(&self, offset: DebugInfoOffset) -> Result<Unit<'a>> {
        self.unit_with_header(self.header(offset)?)
    }

    pub(crate) fn unit_with_header(&self, header: UnitHeader<Slice<'a>>) -> Result<Unit<'a>> {
        let tables = self.tables()?;
        // Two things are cloned here only to shed the spare room that they had while they grew,
        // which would be a tenth of all memory.
        let key = header.debug_abbrev_offset().0;
        let known = lock(&self.abbreviations).get(&key).and_then(Weak::upgrade);
        let abbreviations = match known {
            Some(known) => known,
            None => Arc::new(header.abbreviations(&tables.debug_abbrev)?.clone()),
        };
        lock(&self.abbreviations).insert(key, Arc::downgrade(&abbreviations));
        let mut unit = gimli::Unit::new_with_abbreviations(tables, header, abbreviations)?;
        unit.line_program = unit.line_program.clone();
        Unit::new(tables.clone(), unit, self.discarded)
    }

    pub(crate) fn unit(&self, offset: DebugInfoOffset) -> Result<Arc<Unit<'a>>> {
        let slot = lock(&self.units).entry(offset).or_default().clone();
        let read = || self.read_unit(offset).map(Arc::new).map_err(|error| error.in_unit(offset));
        slot.get_or_init(read).clone()
    }

    /// Adds to `bounds` until a unit ends after `offset`, or the section ends.
    fn walk_past(&self, offset: usize, bounds: &mut Vec<usize>) -> Result<()> {
        let size = self.sections.size(SectionId::DebugInfo);
        let mut start = *bounds.last().expect("it starts with zero");
        while start <= offset && start < size {
            start =
                self.end_of_unit(start).map_err(|error| error.in_unit(DebugInfoOffset(start)))?;
            bounds.push(start);
        }
        Ok(())
    }

    pub(crate) fn unit_containing(&self, entry: DebugInfoOffset) -> Result<Arc<Unit<'a>>> {
        let mut bounds = lock(&self.bounds);
        self.walk_past(entry.0, &mut bounds)?;
        let start = bounds[bounds.partition_point(|&bound| bound <= entry.0) - 1];
        drop(bounds);
        self.unit(DebugInfoOffset(start))
    }

    pub(crate) fn offsets(&self) -> (Vec<DebugInfoOffset>, Option<Error>) {
        let mut bounds = lock(&self.bounds);
        let damage = self.walk_past(usize::MAX, &mut bounds).err();
        let starts = &bounds[..bounds.len() - 1];
        (starts.iter().copied().map(DebugInfoOffset).collect(), damage)
    }
}
