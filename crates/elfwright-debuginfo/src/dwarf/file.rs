//! The units of one file, by offset.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use elfwright_elf::View;
use gimli::{DebugInfo, DebugInfoOffset, Reader, SectionId, UnitHeader};

use super::{Outcome, Sections, Slice, Unit, damaged};
use crate::Reason;

type Slot<'a> = Arc<OnceLock<Outcome<Arc<Unit<'a>>>>>;

pub(super) struct File<'a> {
    pub(super) sections: &'a Sections,
    supplementary: Option<&'a Sections>,
    tables: OnceLock<Outcome<Arc<gimli::Dwarf<Slice<'a>>>>>,
    units: Mutex<HashMap<usize, Slot<'a>>>,
    /// The bounds of the units as far as they have been walked, from zero.
    bounds: Mutex<Vec<usize>>,
    /// Many units may share one table, as after dwz or LTO.
    abbreviations: Mutex<HashMap<usize, std::sync::Weak<gimli::Abbreviations>>>,
}

impl<'a> File<'a> {
    pub(super) fn new(sections: &'a Sections, supplementary: Option<&'a Sections>) -> Self {
        let (tables, units, abbreviations) = Default::default();
        Self { sections, supplementary, tables, units, bounds: Mutex::new(vec![0]), abbreviations }
    }

    pub(super) fn tables(&self) -> Outcome<&Arc<gimli::Dwarf<Slice<'a>>>> {
        let load = || {
            let mut tables = self.sections.tables()?;
            tables.sup = self.supplementary.map(Sections::tables).transpose()?.map(Arc::new);
            Ok(Arc::new(tables))
        };
        self.tables.get_or_init(load).as_ref().map_err(Reason::clone)
    }

    pub(super) fn warm_up(&self, unit: usize) {
        if self.tables.get().is_none() && self.sections.is_pending(SectionId::DebugInfo) {
            // Errors are met again by whoever needs the bytes.
            let inflate = |view: &View| drop(view.all());
            std::thread::scope(|scope| {
                scope.spawn(|| self.sections.by_size().rev().for_each(inflate));
                let _ = self.header(unit);
                self.sections.by_size().for_each(inflate);
            });
        }
    }

    fn end_of_unit(&self, offset: usize) -> Outcome<usize> {
        const LONGEST_LENGTH_FIELD: usize = 12;
        let mut rest = self
            .sections
            .prefix(SectionId::DebugInfo, offset.saturating_add(LONGEST_LENGTH_FIELD))?;
        rest.skip(offset)?;
        let (length, format) = rest.read_initial_length()?;
        let end = length.checked_add(offset + usize::from(format.initial_length_size()));
        end.filter(|&end| end <= self.sections.size(SectionId::DebugInfo))
            .ok_or_else(|| damaged("it runs past the end of .debug_info"))
    }

    fn header(&self, offset: usize) -> Outcome<UnitHeader<Slice<'a>>> {
        let info = self.sections.prefix(SectionId::DebugInfo, self.end_of_unit(offset)?)?;
        Ok(DebugInfo::from(info).header_from_offset(DebugInfoOffset(offset))?)
    }

    /// Reads a unit's first entry, and does not keep it.
    pub(super) fn read_unit(&self, offset: usize) -> Outcome<Unit<'a>> {
        let (header, tables) = (self.header(offset)?, self.tables()?);
        let key = header.debug_abbrev_offset().0;
        let cache = || self.abbreviations.lock().expect("nothing panics while it is held");
        let known = cache().get(&key).and_then(std::sync::Weak::upgrade);
        // Clones lack the spare room that the tables had while they grew: a tenth of all memory.
        let parse = || header.abbreviations(&tables.debug_abbrev).map(|it| Arc::new(it.clone()));
        let abbreviations = known.map_or_else(parse, Ok)?;
        cache().insert(key, Arc::downgrade(&abbreviations));
        let mut unit = gimli::Unit::new_with_abbreviations(tables, header, abbreviations)?;
        unit.line_program = unit.line_program.clone();
        Unit::new(tables.clone(), unit)
    }

    pub(super) fn unit(&self, offset: usize) -> Outcome<Arc<Unit<'a>>> {
        let slot = self
            .units
            .lock()
            .expect("nothing panics while it is held")
            .entry(offset)
            .or_default()
            .clone();
        slot.get_or_init(|| {
            self.read_unit(offset).map(Arc::new).map_err(|reason| reason.in_unit(offset))
        })
        .clone()
    }

    /// Walks the units' lengths until one ends after `offset`, and calls `read` with all bounds.
    fn walk_to<T>(&self, offset: usize, read: impl FnOnce(&[usize], Outcome<()>) -> T) -> T {
        let mut bounds = self.bounds.lock().expect("nothing panics while it is held");
        let size = self.sections.size(SectionId::DebugInfo);
        let mut outcome = Ok(());
        while let Some(&start) =
            bounds.last().filter(|&&start| start <= offset && start < size && outcome.is_ok())
        {
            outcome = self
                .end_of_unit(start)
                .map(|end| bounds.push(end))
                .map_err(|reason| reason.in_unit(start));
        }
        read(&bounds, outcome)
    }

    pub(super) fn unit_containing(&self, offset: usize) -> Outcome<Arc<Unit<'a>>> {
        let start = self.walk_to(offset, |bounds, outcome| {
            outcome.map(|()| bounds[bounds.partition_point(|&bound| bound <= offset) - 1])
        });
        self.unit(start?)
    }

    pub(super) fn unit_offsets(&self) -> (Vec<usize>, Option<Reason>) {
        self.walk_to(usize::MAX, |bounds, outcome| {
            (bounds[..bounds.len() - 1].to_vec(), outcome.err())
        })
    }
}
