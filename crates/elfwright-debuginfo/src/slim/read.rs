//! What is kept of one unit.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use gimli::DwLang;

use crate::Reason;
use crate::dwarf::{Dwarf, Function, Names, Outcome, Position, Slice, Unit};

pub(super) struct SlimUnit<'a> {
    pub(super) unit: Unit<'a>,
    pub(super) name: Option<Slice<'a>>,
    pub(super) producer: Option<Slice<'a>>,
    pub(super) language: Option<DwLang>,
    pub(super) ranges: Vec<Range<u64>>,
    /// The distinct functions that `scopes` are instances of.
    pub(super) names: Vec<Arc<Names>>,
    /// In depth-first order.
    pub(super) scopes: Vec<SlimScope>,
    /// Why functions or names are missing, if any are. The line table is kept all the same.
    pub(super) loss: Option<Reason>,
}

pub(super) struct SlimScope {
    /// An index in `scopes`, for an inlined call.
    pub(super) parent: Option<usize>,
    pub(super) names: usize,
    pub(super) call: Position,
    pub(super) ranges: Vec<Range<u64>>,
}

/// `None` for a unit that describes no code.
pub(super) fn unit<'a>(dwarf: &Dwarf<'a>, offset: usize) -> Outcome<Option<SlimUnit<'a>>> {
    let unit = dwarf.read_unit(offset)?;
    let ranges = unit.ranges(dwarf)?;
    if ranges.is_empty() {
        return Ok(None);
    }
    let full = unit.with_entries(dwarf).unwrap_or(&unit);
    let producer =
        full.reader().entry(full.reader().root_offset())?.attr_value(gimli::DW_AT_producer);
    let producer = producer.and_then(|value| full.reader().attr_string(value).ok());
    let (name, language) = (full.reader().name, full.language);

    let mut collected = Collected::default();
    let added = unit.functions(dwarf).and_then(|functions| {
        functions.all.iter().try_for_each(|function| collected.add(dwarf, &unit, function))
    });
    let Collected { names, scopes, loss } = collected;
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_unstable_by_key(|&(_, index)| index);
    let names = names.into_iter().map(|(names, _)| names).collect();
    Ok(Some(SlimUnit {
        unit,
        name,
        producer,
        language,
        ranges,
        names,
        scopes,
        loss: added.err().or(loss),
    }))
}

#[derive(Default)]
struct Collected {
    names: HashMap<Arc<Names>, usize>,
    scopes: Vec<SlimScope>,
    loss: Option<Reason>,
}

impl Collected {
    fn add<'a>(&mut self, dwarf: &Dwarf<'a>, unit: &Unit<'a>, function: &Function) -> Outcome<()> {
        let (scopes, ranges) = function.read(dwarf, unit)?;
        // A scope with no code is needed only on the way to one that has some.
        let mut is_needed = vec![false; scopes.len()];
        ranges.iter().for_each(|&(_, scope)| is_needed[scope as usize] = true);
        for (index, scope) in scopes.iter().enumerate().rev() {
            if let (true, Some(parent)) = (is_needed[index], scope.parent) {
                is_needed[parent as usize] = true;
            }
        }

        let mut new_index = vec![0; scopes.len()];
        for (index, scope) in scopes.iter().enumerate().filter(|&(index, _)| is_needed[index]) {
            let names = scope
                .names(dwarf, unit)
                .map_err(|reason| self.loss = Some(reason))
                .unwrap_or_default();
            let count = self.names.len();
            let names = *self.names.entry(names).or_insert(count);
            new_index[index] = self.scopes.len();
            let parent = scope.parent.map(|parent| new_index[parent as usize]);
            self.scopes.push(SlimScope { parent, names, call: scope.call, ranges: Vec::new() });
        }
        for (range, scope) in ranges {
            self.scopes[new_index[scope as usize]].ranges.push(range);
        }
        Ok(())
    }
}
