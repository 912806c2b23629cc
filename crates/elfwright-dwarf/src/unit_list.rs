//! The units of one file, by offset.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use gimli::{Abbreviations, DebugInfo, DebugInfoOffset, Reader, SectionId, UnitHeader};

use crate::discarded::Discarded;
use crate::error::{Error, Result, cached};
use crate::line_table::{LineTable, LineTables};
use crate::root::Root;
use crate::sections::{Sections, Slice};
use crate::unit::Unit;

/// A unit is read under the lock of its own slot, so that other units need not wait for it.
type Slot<'a> = Arc<OnceLock<Result<Arc<Unit<'a>>>>>;

pub(crate) struct UnitList<'a> {
    pub(crate) sections: &'a Sections,
    supplementary: Option<&'a Sections>,
    pub(crate) discarded: Discarded<'a>,
    tables: OnceLock<Result<Arc<gimli::Dwarf<Slice<'a>>>>>,
    units: Mutex<HashMap<DebugInfoOffset, Slot<'a>>>,
    /// Zero, and then the end of each unit, as far as they have been walked.
    bounds: Mutex<Vec<usize>>,
    /// By offset. Many units may share one table, as after dwz or LTO.
    abbreviations: Mutex<HashMap<usize, Weak<Abbreviations>>>,
    line_tables: Mutex<LineTables<'a>>,
    kept_bytes: &'a AtomicUsize,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it is held")
}

impl<'a> UnitList<'a> {
    pub(crate) fn new(
        sections: &'a Sections,
        supplementary: Option<&'a Sections>,
        discarded: Discarded<'a>,
        kept_bytes: &'a AtomicUsize,
    ) -> Self {
        Self {
            sections,
            supplementary,
            discarded,
            tables: OnceLock::new(),
            units: Mutex::default(),
            bounds: Mutex::new(vec![0]),
            abbreviations: Mutex::default(),
            line_tables: Mutex::default(),
            kept_bytes,
        }
    }

    fn tables(&self) -> Result<&Arc<gimli::Dwarf<Slice<'a>>>> {
        cached(&self.tables, || {
            let mut tables = self.sections.tables()?;
            tables.sup = self.supplementary.map(Sections::tables).transpose()?.map(Arc::new);
            Ok(Arc::new(tables))
        })
    }

    /// Runs `work` while a second thread inflates `.debug_info`, through `unit` or else to its end.
    /// Errors are dropped here: whoever needs the bytes meets them again.
    pub(crate) fn while_inflating<T>(
        &self,
        unit: Option<DebugInfoOffset>,
        work: impl FnOnce() -> T,
    ) -> T {
        /// To inflate less takes no longer than to start a thread.
        const WORTH_A_THREAD: usize = 128 << 10;
        let wanted = unit.map_or(usize::MAX, |unit| unit.0);
        let ahead = wanted.saturating_sub(self.sections.inflated(SectionId::DebugInfo));
        if !self.sections.is_pending(SectionId::DebugInfo)
            || (self.tables.get().is_some() && ahead < WORTH_A_THREAD)
        {
            return work();
        }
        let tables = self.sections.tables_by_size();
        std::thread::scope(|scope| {
            // The two threads take the tables from opposite ends, and meet in the middle.
            scope.spawn(|| {
                match unit {
                    Some(unit) => drop(self.header(unit)),
                    None => drop(self.sections.whole(SectionId::DebugInfo)),
                }
                tables.iter().for_each(|table| drop(table.all()));
            });
            tables.iter().rev().for_each(|table| drop(table.all()));
            work()
        })
    }

    pub(crate) fn inflate_all(&self) {
        self.while_inflating(None, || ());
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
        let key = header.debug_abbrev_offset().0;
        let known = lock(&self.abbreviations).get(&key).and_then(Weak::upgrade);
        let abbreviations = match known {
            Some(known) => known,
            // The clone sheds the spare room that the table had while it grew.
            None => Arc::new(header.abbreviations(&tables.debug_abbrev)?.clone()),
        };
        lock(&self.abbreviations).insert(key, Arc::downgrade(&abbreviations));
        let root = Root::read(tables, header, abbreviations)?;
        let user = DebugInfoOffset(header.offset().0);
        let line_table = root.line_table.map(|offset| match root.owns_line_table {
            true => lock(&self.line_tables).get(offset, user),
            false => LineTable::new(offset),
        });
        Ok(Unit::new(tables.clone(), root, line_table, self.discarded))
    }

    pub(crate) fn unit(&self, offset: DebugInfoOffset) -> Result<Arc<Unit<'a>>> {
        let slot = lock(&self.units).entry(offset).or_default().clone();
        let read = || {
            let mut unit = self.read_unit(offset).map_err(|error| error.in_unit(offset))?;
            unit.kept_bytes = Some(self.kept_bytes);
            let is_mapped = self.sections.is_mapped(SectionId::DebugInfo);
            unit.count_memory(
                unit.memory_use() + if is_mapped { unit.raw.unit_length() } else { 0 },
            );
            Ok(Arc::new(unit))
        };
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
