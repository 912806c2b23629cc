//! From an address to its unit.
//!
//! `.debug_aranges` answers without a look at `.debug_info`. But clang does not write it by default,
//! and a file may have it for only some units, so an address that it lacks sends us to the others.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::OnceLock;

use gimli::{DebugAranges, SectionId};
use rayon::prelude::*;

use super::{Dwarf, Outcome};
use crate::Reason;
use crate::range_map::RangeMap;

/// Several units may describe one inline function. As in LLVM, the first wins.
type Units = RangeMap<Reverse<usize>>;

#[derive(Default)]
pub(super) struct Index {
    listed: OnceLock<(Units, HashSet<usize>)>,
    /// With the first damage that may have hidden a unit.
    others: OnceLock<(Units, Option<Reason>)>,
}

impl Dwarf<'_> {
    /// The offset of the unit that describes `address`.
    pub(crate) fn unit_at(&self, address: u64) -> Outcome<usize> {
        let (listed, listed_units) = self.index.listed.get_or_init(|| self.read_aranges());
        if let Some(Reverse(offset)) = listed.get(address) {
            return Ok(offset);
        }
        // This uses the pool, so it must not hold the lock: a thread could come to wait for itself.
        let (others, damage) = self.index.others.get().unwrap_or_else(|| {
            let scanned = self.scan_units(listed_units);
            self.index.others.get_or_init(|| scanned)
        });
        others
            .get(address)
            .map(|Reverse(offset)| offset)
            .ok_or_else(|| damage.clone().unwrap_or(Reason::NotDescribed))
    }

    /// A damaged set is left out, which leaves its unit to the scan.
    fn read_aranges(&self) -> (Units, HashSet<usize>) {
        let (mut ranges, mut units) = (Vec::new(), HashSet::new());
        let section = self.main.sections.whole(SectionId::DebugAranges);
        let sets = section.into_iter().flat_map(|section| {
            let mut headers = DebugAranges::from(section).headers();
            std::iter::from_fn(move || headers.next().ok().flatten())
        });
        for set in sets {
            let (unit, before, mut entries) =
                (set.debug_info_offset().0, ranges.len(), set.entries());
            loop {
                match entries.next() {
                    Ok(Some(entry)) if self.is_discarded(entry.address()) => {}
                    Ok(Some(entry)) => {
                        ranges.push((entry.range().begin..entry.range().end, Reverse(unit)))
                    }
                    Ok(None) => {
                        units.insert(unit);
                        break;
                    }
                    Err(_) => break ranges.truncate(before),
                }
            }
        }
        (RangeMap::new(ranges), units)
    }

    fn scan_units(&self, listed: &HashSet<usize>) -> (Units, Option<Reason>) {
        self.main.warm_up(self.main.sections.size(SectionId::DebugInfo));
        let (mut offsets, mut damage) = self.unit_offsets();
        offsets.retain(|offset| !listed.contains(offset));
        let ranges_of =
            |&offset: &usize| self.main.read_unit(offset).and_then(|unit| unit.ranges(self));
        let found: Vec<_> = match offsets.len() {
            ..32 => offsets.iter().map(ranges_of).collect(),
            _ => offsets.par_iter().map(ranges_of).collect(),
        };
        let mut all = Vec::new();
        for (offset, ranges) in offsets.into_iter().zip(found) {
            match ranges {
                Ok(ranges) => all.extend(ranges.into_iter().map(|range| (range, Reverse(offset)))),
                Err(reason) => _ = damage.get_or_insert(reason.in_unit(offset)),
            }
        }
        (RangeMap::new(all), damage)
    }
}
