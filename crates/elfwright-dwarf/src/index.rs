//! From an address to its unit.
//!
//! `.debug_aranges` answers without a look at `.debug_info`. But clang does not write it by default,
//! and a file may have it for only some units, so an address that it lacks sends us to the others.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use gimli::{DebugAranges, DebugInfoOffset, SectionId};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::range_map::RangeMap;
use crate::unit::Unit;
use crate::unit_list::UnitList;

/// With fewer units, starting threads costs more than it saves.
const PARALLEL_FROM: usize = 32;

/// Several units may describe one inline function. As in LLVM, the first wins.
type UnitsByAddress = RangeMap<Reverse<DebugInfoOffset>>;

/// Tells which code a unit describes.
type RangesOf<'r, 'a> = &'r (dyn Fn(&Unit<'a>) -> Result<Vec<Range<u64>>> + Sync);

#[derive(Default)]
pub(crate) struct AddressIndex {
    listed: OnceLock<Listed>,
    scanned: OnceLock<Scanned>,
}

/// What `.debug_aranges` says.
struct Listed {
    by_address: UnitsByAddress,
    units: HashSet<DebugInfoOffset>,
    /// The ranges that may be of discarded code.
    suspects: HashMap<DebugInfoOffset, Vec<Range<u64>>>,
}

/// What the other units say of themselves.
struct Scanned {
    by_address: UnitsByAddress,
    /// The first damage, which may have hidden a unit.
    damage: Option<Error>,
}

impl AddressIndex {
    pub(crate) fn unit_at<'a>(
        &self,
        units: &UnitList<'a>,
        address: u64,
        ranges_of: RangesOf<'_, 'a>,
    ) -> Result<Option<DebugInfoOffset>> {
        if let Some(offset) = self.listed_unit_at(units, address) {
            return Ok(Some(offset));
        }
        let scanned = self.scanned(units, ranges_of);
        match (scanned.by_address.get(address), &scanned.damage) {
            (Some(Reverse(offset)), _) => Ok(Some(offset)),
            (None, Some(damage)) => Err(damage.clone()),
            (None, None) => Ok(None),
        }
    }

    pub(crate) fn listed_unit_at(&self, units: &UnitList, address: u64) -> Option<DebugInfoOffset> {
        self.listed(units).by_address.get(address).map(|Reverse(offset)| offset)
    }

    pub(crate) fn suspects_of(&self, units: &UnitList, unit: DebugInfoOffset) -> &[Range<u64>] {
        self.listed(units).suspects.get(&unit).map_or(&[], Vec::as_slice)
    }

    fn listed(&self, units: &UnitList) -> &Listed {
        self.listed.get_or_init(|| Listed::read(units))
    }

    pub(crate) fn all<'a>(
        &self,
        units: &UnitList<'a>,
        ranges_of: RangesOf<'_, 'a>,
    ) -> Result<Vec<(Range<u64>, DebugInfoOffset)>> {
        let (listed, scanned) = (self.listed(units), self.scanned(units, ranges_of));
        if let Some(damage) = &scanned.damage {
            return Err(damage.clone());
        }
        // Where both have an address, the list wins.
        let mut ranges = Vec::new();
        for (is_listed, map) in [(false, &scanned.by_address), (true, &listed.by_address)] {
            ranges
                .extend(map.ranges().iter().map(|(range, it)| (range.clone(), (is_listed, it.0))));
        }
        let both = RangeMap::new(ranges);
        Ok(both.ranges().iter().map(|(range, (_, unit))| (range.clone(), *unit)).collect())
    }

    /// The scan uses the pool, so it must not hold the lock: a thread could come to wait for itself.
    fn scanned<'a>(&self, units: &UnitList<'a>, ranges_of: RangesOf<'_, 'a>) -> &Scanned {
        self.scanned.get().unwrap_or_else(|| {
            let scanned = Scanned::read(units, &self.listed(units).units, ranges_of);
            self.scanned.get_or_init(|| scanned)
        })
    }
}

impl Listed {
    /// What is damaged or may have been discarded is left out, which leaves its units to the scan.
    fn read(list: &UnitList) -> Self {
        let (mut ranges, mut units, mut suspects) = (Vec::new(), HashSet::new(), HashMap::new());
        let section = list.sections.whole(SectionId::DebugAranges).unwrap_or_default();
        let mut sets = DebugAranges::from(section).headers();
        while let Ok(Some(set)) = sets.next() {
            let unit = set.debug_info_offset();
            let stated =
                set.entries().map(|entry| entry.map(|it| it.range().begin..it.range().end));
            let Ok(mut stated) = stated.collect::<gimli::Result<Vec<_>>>() else { continue };
            let shadow = list.discarded.shadow(unit, &stated);
            let is_suspect = |it: &mut Range<u64>| list.discarded.is_suspect(it.start, shadow);
            let doubtful: Vec<_> = stated.extract_if(.., is_suspect).collect();
            if doubtful.is_empty() {
                units.insert(unit);
            } else {
                suspects.insert(unit, doubtful);
            }
            let kept =
                stated.into_iter().filter_map(|range| list.discarded.unit_range(unit, range));
            ranges.extend(kept.map(|range| (range, Reverse(unit))));
        }
        Self { by_address: RangeMap::new(ranges), units, suspects }
    }
}

impl Scanned {
    fn read<'a>(
        list: &UnitList<'a>,
        listed: &HashSet<DebugInfoOffset>,
        ranges_of: RangesOf<'_, 'a>,
    ) -> Self {
        list.inflate_all();
        let (mut offsets, mut damage) = list.offsets();
        offsets.retain(|offset| !listed.contains(offset));
        let ranges_of = |&offset: &DebugInfoOffset| ranges_of(&list.read_unit(offset)?);
        let found: Vec<_> = if offsets.len() < PARALLEL_FROM {
            offsets.iter().map(ranges_of).collect()
        } else {
            offsets.par_iter().map(ranges_of).collect()
        };
        let mut all = Vec::new();
        for (offset, ranges) in offsets.into_iter().zip(found) {
            match ranges {
                Ok(ranges) => all.extend(ranges.into_iter().map(|range| (range, Reverse(offset)))),
                Err(error) => damage = damage.or(Some(error.in_unit(offset))),
            }
        }
        Self { by_address: RangeMap::new(all), damage }
    }
}
