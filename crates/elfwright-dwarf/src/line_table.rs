//! The line tables of a file. Any number of units may have the same one.

use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};

use gimli::{DebugInfoOffset, DebugLineOffset, IncompleteLineProgram};

use crate::error::{Result, cached};
use crate::lines::Lines;
use crate::sections::Slice;

/// One table, which is read on first use.
pub(crate) struct LineTable<'a> {
    pub(crate) offset: DebugLineOffset,
    program: OnceLock<Result<IncompleteLineProgram<Slice<'a>>>>,
    pub(crate) lines: OnceLock<Result<Lines<'a>>>,
}

impl<'a> LineTable<'a> {
    pub(crate) fn new(offset: DebugLineOffset) -> Arc<Self> {
        Arc::new(Self { offset, program: OnceLock::new(), lines: OnceLock::new() })
    }

    /// Without a build folder and a name, which belong to each unit.
    pub(crate) fn program(
        &self,
        tables: &gimli::Dwarf<Slice<'a>>,
        address_size: u8,
    ) -> Result<&IncompleteLineProgram<Slice<'a>>> {
        cached(&self.program, || {
            Ok(tables.debug_line.program(self.offset, address_size, None, None)?)
        })
    }
}

/// The first unit to ask for a table gets a copy that is freed with it, so that one pass over all
/// units takes little memory. All later units share a second copy, which is kept.
#[derive(Default)]
pub(crate) struct LineTables<'a>(foldhash::HashMap<usize, Users<'a>>);

enum Users<'a> {
    One(DebugInfoOffset),
    Several(Arc<LineTable<'a>>),
}

impl<'a> LineTables<'a> {
    pub(crate) fn get(
        &mut self,
        offset: DebugLineOffset,
        unit: DebugInfoOffset,
    ) -> Arc<LineTable<'a>> {
        let users = match self.0.entry(offset.0) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Users::One(unit)),
        };
        match users {
            Users::One(only) if *only == unit => LineTable::new(offset),
            Users::One(_) => {
                let shared = LineTable::new(offset);
                *users = Users::Several(shared.clone());
                shared
            }
            Users::Several(shared) => shared.clone(),
        }
    }
}
