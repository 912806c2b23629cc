use std::collections::BinaryHeap;
use std::ops::Range;

/// From an address to the one value that claims it. It holds sorted ranges that do not overlap.
pub struct RangeMap<T>(Vec<(Range<u64>, T)>);

impl<T: Copy + Ord> RangeMap<T> {
    /// Where ranges overlap, the greatest value wins.
    pub fn new(mut ranges: Vec<(Range<u64>, T)>) -> Self {
        ranges.retain(|(range, _)| !range.is_empty());
        ranges.sort_unstable_by_key(|(range, _)| range.start);
        if ranges.array_windows().any(|[(first, _), (second, _)]| first.end > second.start) {
            ranges = without_overlaps(ranges);
        }
        ranges.shrink_to_fit();
        Self(ranges)
    }

    /// The value whose range holds `address`.
    pub fn get(&self, address: u64) -> Option<T> {
        self.span_at(address).0
    }

    /// The same, and the address up to which the answer stays as it is.
    pub fn span_at(&self, address: u64) -> (Option<T>, u64) {
        match self.0.get(self.0.partition_point(|(range, _)| range.end <= address)) {
            Some((range, value)) if range.start <= address => (Some(*value), range.end),
            Some((range, _)) => (None, range.start),
            None => (None, u64::MAX),
        }
    }

    /// In the order of their addresses.
    pub fn ranges(&self) -> &[(Range<u64>, T)] {
        &self.0
    }

    /// The bytes that it takes.
    pub fn memory_use(&self) -> usize {
        size_of_val(self.ranges())
    }
}

/// Sweeps from the lowest address to the highest. A heap holds the ranges that have begun, with the
/// winner on top; one that has ended is dropped only once it comes to the top.
fn without_overlaps<T: Copy + Ord>(sorted: Vec<(Range<u64>, T)>) -> Vec<(Range<u64>, T)> {
    let mut flat: Vec<(Range<u64>, T)> = Vec::with_capacity(sorted.len());
    let mut waiting = sorted.into_iter().peekable();
    let mut begun = BinaryHeap::new();
    let mut at = 0;
    loop {
        while let Some((range, value)) = waiting.next_if(|(range, _)| range.start <= at) {
            begun.push((value, range.end));
        }
        while begun.peek().is_some_and(|&(_, end)| end <= at) {
            begun.pop();
        }
        let next_start = waiting.peek().map(|(range, _)| range.start);
        match (begun.peek(), next_start) {
            (None, None) => return flat,
            (None, Some(start)) => at = start,
            (Some(&(value, end)), _) => {
                let end = next_start.map_or(end, |start| start.min(end));
                match flat.last_mut() {
                    Some((last, same)) if last.end == at && *same == value => last.end = end,
                    _ => flat.push((at..end, value)),
                }
                at = end;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(testkit::seeded(256))]

        #[test]
        fn it_agrees_with_a_linear_search(ranges in prop::collection::vec((0..40u64, 0..40u64, 0..9u8), 0..12)) {
            let ranges: Vec<_> = ranges.into_iter().map(|(start, end, value)| (start..end, value)).collect();
            let map = RangeMap::new(ranges.clone());
            for address in 0..41 {
                let claims = ranges.iter().filter(|(range, _)| range.contains(&address));
                prop_assert_eq!(map.get(address), claims.map(|&(_, value)| value).max());
            }
        }
    }
}
