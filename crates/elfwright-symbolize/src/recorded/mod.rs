//! Mappings that were recorded earlier, or on another machine.

mod mapping;
mod rules;

use std::collections::BTreeMap;

pub use mapping::RecordedMapping;
#[cfg(feature = "pprof")]
pub(crate) use mapping::without_padding;
pub(crate) use mapping::{RecordedFile, open_recorded};

use crate::address::{FileOffset, RuntimeAddress};
use crate::batches::answer_by_key;
use crate::cache::ModuleCache;
use crate::place::PlacedAnswer;
use crate::reason::Reason;

/// The memory of a process, as far as a recording tells it.
///
/// ```
/// use elfwright_locate::Locator;
/// use elfwright_symbolize::{AddressSpace, FileOffset, ModuleCache, RecordedMapping, RuntimeAddress};
///
/// let cache = ModuleCache::new(Locator::default(), ModuleCache::DEFAULT_SIZE);
/// let mut space = AddressSpace::new(&cache);
/// space.map(RecordedMapping {
///     addresses: RuntimeAddress(0x5500_1000)..RuntimeAddress(0x5500_3000),
///     offset: FileOffset(0x1000),
///     path: "/on/another/machine/app".into(),
///     build_id: Some(vec![0xab; 20]),
/// });
/// let found = space.symbolize_all(&[RuntimeAddress(0x5500_1139)]);
/// assert_eq!(found[0].answer.reason.as_ref().unwrap().code(), "unreadable");
/// ```
#[derive(Clone)]
pub struct AddressSpace {
    cache: ModuleCache,
    /// By their start. They do not overlap.
    mappings: BTreeMap<RuntimeAddress, RecordedMapping>,
}

impl AddressSpace {
    /// One with nothing mapped.
    pub fn new(cache: &ModuleCache) -> Self {
        Self { cache: cache.clone(), mappings: BTreeMap::new() }
    }

    /// Adds a mapping. As with `mmap`, it replaces whatever was at its addresses.
    pub fn map(&mut self, mapping: RecordedMapping) {
        if !mapping.addresses.is_empty() {
            self.unmap(mapping.addresses.clone());
            self.mappings.insert(mapping.addresses.start, mapping);
        }
    }

    /// Takes away whatever is at `addresses`, as `munmap` does.
    pub fn unmap(&mut self, addresses: std::ops::Range<RuntimeAddress>) {
        while !addresses.is_empty()
            && let Some((&start, old)) = self.mappings.range(..addresses.end).next_back()
            && old.addresses.end > addresses.start
        {
            let old = self.mappings.remove(&start).expect("it is there");
            let before = RecordedMapping { addresses: start..addresses.start, ..old.clone() };
            let after = RecordedMapping {
                addresses: addresses.end..old.addresses.end,
                offset: FileOffset(old.offset.0.wrapping_add(addresses.end.0 - start.0)),
                ..old
            };
            let left = [before, after].into_iter().filter(|part| !part.addresses.is_empty());
            self.mappings.extend(left.map(|part| (part.addresses.start, part)));
        }
    }

    /// The frames at each address, in the same order.
    pub fn symbolize_all(&self, addresses: &[RuntimeAddress]) -> Vec<PlacedAnswer> {
        let start_of_mapping = |address| {
            let (&start, mapping) = self.mappings.range(..=address).next_back()?;
            mapping.addresses.contains(&address).then_some(start)
        };
        let asked = addresses.iter().map(|&address| (start_of_mapping(address), address));
        answer_by_key(asked, |start, addresses| match start {
            Some(start) => self.mappings[&start].symbolize_all(&self.cache, &addresses),
            None => vec![Reason::NotMapped.into(); addresses.len()],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_cuts_a_hole_in_an_earlier_one() {
        let mut space = AddressSpace::new(&ModuleCache::new(Default::default(), 0));
        for (start, end, path) in [(0x1000, 0x5000, "old"), (0x2000, 0x3000, "new")] {
            let addresses = RuntimeAddress(start)..RuntimeAddress(end);
            let offset = FileOffset(0);
            space.map(RecordedMapping { addresses, offset, path: path.into(), build_id: None });
        }
        let parts = space.mappings.values().map(|it| {
            (it.addresses.start.0, it.addresses.end.0, it.offset.0, it.path.to_str().unwrap())
        });
        let expected = [
            (0x1000, 0x2000, 0, "old"),
            (0x2000, 0x3000, 0, "new"),
            (0x3000, 0x5000, 0x2000, "old"),
        ];
        assert_eq!(parts.collect::<Vec<_>>(), expected);
    }
}
