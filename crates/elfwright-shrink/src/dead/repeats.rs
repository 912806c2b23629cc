//! Functions that several units describe, though the linker kept one copy.
//!
//! GNU ld and gold give each discarded copy of an inline function the address of the first. Folding
//! identical code also gives functions one address, but those are different functions, and stay.

use foldhash::{HashMap, HashSet};
use gimli::constants::{DW_AT_decl_line, DW_AT_external, DW_AT_name, DW_AT_type};
use rayon::prelude::*;

use super::FunctionRange;
use crate::obstacle::Result;
use crate::read::{Dwarf, Entry, Position, Unit};

/// One description of a function. They sort by address, then in the order of the link.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Description {
    start: u64,
    size: u64,
    unit: usize,
    function: Position,
    variables: u32,
}

/// Tells one function from any other in the program.
#[derive(Default, PartialEq, Eq, Hash)]
struct Identity<'a> {
    linkage_name: Option<&'a [u8]>,
    name: Option<&'a [u8]>,
    line: Option<u64>,
    is_external: bool,
    /// Not with `-g1`, and such a description cannot stand in for a full one.
    has_type: bool,
}

/// Every description but the first of each, unless it has more variables than all before it.
pub(super) fn find(dwarf: &Dwarf, functions: &[&[FunctionRange]]) -> Result<HashSet<Position>> {
    let mut descriptions = Vec::new();
    for (unit, functions) in functions.iter().enumerate() {
        for ranges in functions.chunk_by(|a, b| a.function == b.function) {
            let FunctionRange { function, range, is_discarded, .. } = ranges[0];
            let variables = ranges[ranges.len() - 1].variables;
            let sizes = ranges.iter().map(|part| part.range.end.wrapping_sub(part.range.start));
            let size = sizes.fold(0, u64::wrapping_add);
            if !is_discarded {
                descriptions.push(Description {
                    start: range.start,
                    size,
                    unit,
                    function,
                    variables,
                });
            }
        }
    }
    descriptions.sort_unstable();
    let groups: Vec<_> = descriptions
        .chunk_by(|a, b| (a.start, a.size) == (b.start, b.size))
        .filter(|group| group.len() > 1)
        .collect();
    let repeats: Vec<_> = groups.par_iter().map(|group| repeats_among(dwarf, group)).collect();
    repeats.into_iter().try_fold(HashSet::default(), |mut all, repeats| {
        all.extend(repeats?);
        Ok(all)
    })
}

fn repeats_among(dwarf: &Dwarf, group: &[Description]) -> Result<Vec<Position>> {
    let mut most_variables = HashMap::default();
    let mut repeats = Vec::new();
    for description in group {
        let unit = &dwarf.units[description.unit];
        let identity = Identity::of(dwarf, unit, description.function).map_err(|it| it.at(unit))?;
        // Static functions of one name may be different functions.
        if !identity.is_external || identity.name.is_none() {
            continue;
        }
        match most_variables.get(&identity) {
            Some(&most) if most >= description.variables => repeats.push(description.function),
            _ => _ = most_variables.insert(identity, description.variables),
        }
    }
    Ok(repeats)
}

impl<'a> Identity<'a> {
    fn of(dwarf: &Dwarf<'a>, unit: &Unit<'a>, function: Position) -> Result<Self> {
        let mut identity = Self::default();
        let entry = unit.entry(function)?;
        identity.add(&entry)?;
        dwarf.for_each_origin(&entry, |_, origin| identity.add(origin))?;
        Ok(identity)
    }

    fn add(&mut self, entry: &Entry<'a>) -> Result<()> {
        self.linkage_name = self.linkage_name.or(entry.linkage_name()?);
        self.name = self.name.or(entry.text(DW_AT_name)?);
        self.line = self.line.or(entry.number(DW_AT_decl_line));
        self.is_external |= entry.is(DW_AT_external);
        self.has_type |= entry.get(DW_AT_type).is_some();
        Ok(())
    }
}
