//! Cuts what is shared into parts, so that a debugger reads little that it was not asked about.
//!
//! gdb reads a partial unit whole, with every unit that it refers to. So classes with one audience
//! go together, and the audience of a class is made to hold those of all classes that refer to it.
//! There are thousands of audiences, though, and each unit costs an import in each of its users.
//! So the weightiest are chosen, and any other is widened to what those around it have in common.
//! That keeps one audience inside another, and so no reference leads to a rarer unit.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::class::Audience;

const MAX_CHOSEN: usize = 48;
/// With fewer entries than this, a unit is read in about a millisecond.
const MIN_ENTRIES: u32 = 512;

/// From the number of entries that each audience has, the audience of the unit that they go to.
pub(super) fn widen(entry_counts: HashMap<Audience, u32>) -> HashMap<Audience, Audience> {
    let mut chosen: Vec<_> = (entry_counts.iter())
        .filter(|&(_, &count)| count >= MIN_ENTRIES)
        .map(|(&audience, &count)| (Reverse(count), audience))
        .collect();
    chosen.sort_unstable();
    chosen.truncate(MAX_CHOSEN);
    let widened = |audience: Audience| {
        let around = chosen.iter().map(|&(_, other)| other).filter(|other| audience & !other == 0);
        (audience, around.fold(Audience::MAX, |common, other| common & other))
    };
    entry_counts.keys().copied().map(widened).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_light_audience_goes_to_what_the_weighty_ones_around_it_have_in_common() {
        let counts = [(0b0111, MIN_ENTRIES), (0b1110, MIN_ENTRIES), (0b0010, 1), (0b1001, 1)];
        let widened = widen(counts.into_iter().collect());
        assert_eq!(widened[&0b0111], 0b0111);
        assert_eq!(widened[&0b0010], 0b0110);
        assert_eq!(widened[&0b1001], Audience::MAX);
    }
}
