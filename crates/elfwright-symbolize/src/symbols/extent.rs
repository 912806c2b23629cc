//! Which addresses a symbol names.
//!
//! One that has a size names that many bytes. Assembly has symbols with none: such a one names
//! nothing if it lies inside another, and else what [`Unsized`] says.

use std::ops::Range;

use super::table::PlacedSymbol;

#[derive(Clone, Copy, Debug)]
pub(super) enum Unsized {
    /// It reaches to the next symbol, or to the end of its section.
    ReachesNext,
    /// It names its own address, as functions that the tables lack may follow it.
    OneByte,
}

impl Unsized {
    fn end(self, symbol: &PlacedSymbol, next_start: u64) -> u64 {
        match self {
            Self::ReachesNext => next_start.min(symbol.end_of_section),
            Self::OneByte => symbol.start.saturating_add(1),
        }
    }
}

fn end_by_size(symbol: &PlacedSymbol) -> u64 {
    symbol.start.saturating_add(symbol.size)
}

/// The addresses that each symbol names, with its index.
pub(super) fn extents(sorted: &[PlacedSymbol], without_size: Unsized) -> Vec<(Range<u64>, u32)> {
    let mut extents = Vec::with_capacity(sorted.len());
    let mut covered_to = 0;
    for (index, symbol) in sorted.iter().enumerate() {
        let end = match symbol.size {
            0 if symbol.start >= covered_to => {
                without_size.end(symbol, sorted.get(index + 1).map_or(u64::MAX, |next| next.start))
            }
            _ => end_by_size(symbol),
        };
        covered_to = covered_to.max(end_by_size(symbol));
        extents.push((symbol.start..end, index as u32));
    }
    extents
}

/// The same rule for one address, in one pass over symbols in any order. It looks only at those
/// that start at or before the address.
pub(super) struct Nearest {
    address: u64,
    /// The last in sorted order of all of them, and of those whose size takes in the address.
    last: Option<PlacedSymbol>,
    last_around: Option<PlacedSymbol>,
    covered_to: u64,
}

impl Nearest {
    pub(super) fn to(address: u64) -> Self {
        Self { address, last: None, last_around: None, covered_to: 0 }
    }

    #[inline]
    pub(super) fn consider(&mut self, symbol: PlacedSymbol) {
        if symbol.start > self.address {
            return;
        }
        self.covered_to = self.covered_to.max(end_by_size(&symbol));
        if self.last.as_ref().is_none_or(|last| symbol > *last) {
            self.last = Some(symbol);
        }
        if end_by_size(&symbol) > self.address {
            self.last_around = self.last_around.max(Some(symbol));
        }
    }

    pub(super) fn is_inside_one(&self) -> bool {
        self.last_around.is_some()
    }

    pub(super) fn winner(self, without_size: Unsized) -> Option<PlacedSymbol> {
        let reaches = |last: &PlacedSymbol| {
            last.size == 0
                && last.start >= self.covered_to
                && self.address < without_size.end(last, u64::MAX)
        };
        self.last.filter(reaches).or(self.last_around)
    }
}

#[cfg(test)]
mod tests {
    use elfwright_dwarf::RangeMap;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(testkit::seeded(256))]

        #[test]
        fn one_pass_agrees_with_sorting(
            spans in prop::collection::vec((0..30u64, prop_oneof![Just(0), 0..9u64]), 0..10),
            without_size in prop_oneof![Just(Unsized::ReachesNext), Just(Unsized::OneByte)],
        ) {
            let place = |(index, &(start, size)): (u32, &(u64, u64))| {
                PlacedSymbol { start, size, table: 0, index, file_index: 0, end_of_section: 25 }
            };
            let symbols: Vec<_> = (0..).zip(&spans).map(place).collect();
            let mut sorted = symbols.clone();
            sorted.sort();
            let by_address = RangeMap::new(extents(&sorted, without_size));
            for address in 0..40 {
                let mut nearest = Nearest::to(address);
                symbols.iter().for_each(|&symbol| nearest.consider(symbol));
                let expected = by_address.get(address).map(|index| sorted[index as usize]);
                prop_assert_eq!(nearest.winner(without_size), expected);
            }
        }
    }
}
