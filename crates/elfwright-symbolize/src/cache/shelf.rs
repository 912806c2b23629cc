//! Which modules stay in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use serde::Serialize;

use super::program::Identity;
use super::slot::Slot;

/// What a slot takes with no module in it: its key, and the places that were tried.
const SLOT_BYTES: u64 = 2 << 10;
/// A module holds its program, its debug file and perhaps a dwz file. The rest are the caller's.
const DESCRIPTORS_FOR_A_MODULE: u64 = 4;
/// A module maps up to a dozen sections, and Linux allows a process 65,530 mappings.
const MAX_MODULES: u64 = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Build(Arc<[u8]>),
    /// A file that has no build ID of its own.
    Program(Identity),
    Name(Arc<[u8]>),
}

/// What a [`ModuleCache`](super::ModuleCache) holds, and what it has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CacheStatistics {
    /// The modules that it holds.
    pub modules: u64,
    /// The memory that they take.
    pub bytes: u64,
    /// How many times it has taken in a module.
    pub opened: u64,
    /// How many times it already had the module that was asked for.
    pub hits: u64,
    /// How many modules it has dropped to stay within its bounds.
    pub dropped: u64,
}

pub(super) struct Shelf {
    max_bytes: u64,
    max_modules: u64,
    shelved: HashMap<Key, Shelved>,
    /// By the time of their last use.
    by_use: BTreeMap<u64, Key>,
    clock: u64,
    statistics: CacheStatistics,
}

struct Shelved {
    slot: Arc<Slot>,
    last_use: u64,
    /// That of its module, when it was last weighed.
    memory: Option<u64>,
}

impl Shelf {
    pub(super) fn new(max_bytes: u64) -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self {
            max_bytes,
            max_modules: MAX_MODULES.min(descriptors / DESCRIPTORS_FOR_A_MODULE),
            shelved: HashMap::new(),
            by_use: BTreeMap::new(),
            clock: 0,
            statistics: CacheStatistics::default(),
        }
    }

    pub(super) fn statistics(&self) -> CacheStatistics {
        self.statistics
    }

    /// The slot for `key`, which is now the most recently used. It stays while anyone else holds it.
    pub(super) fn slot(&mut self, key: &Key) -> Arc<Slot> {
        self.clock += 1;
        let shelved = self.shelved.entry(key.clone()).or_insert_with(|| {
            self.statistics.bytes += SLOT_BYTES;
            Shelved { slot: Arc::default(), last_use: self.clock, memory: None }
        });
        self.by_use.remove(&shelved.last_use);
        shelved.last_use = self.clock;
        self.by_use.insert(self.clock, key.clone());
        shelved.slot.clone()
    }

    pub(super) fn count_use(&mut self, is_new: bool) {
        *if is_new { &mut self.statistics.opened } else { &mut self.statistics.hits } += 1;
    }

    /// Notes what the module of `key` takes now, if there is one. Returns the slots that must go.
    pub(super) fn weigh(&mut self, key: &Key, memory: Option<u64>) -> Vec<Arc<Slot>> {
        self.set_memory(key, memory);
        let mut evicted = Vec::new();
        while self.statistics.bytes > self.max_bytes || self.statistics.modules > self.max_modules {
            let is_idle = |key: &&Key| Arc::strong_count(&self.shelved[*key].slot) == 1;
            let Some(oldest) = self.by_use.values().find(is_idle).cloned() else { break };
            self.statistics.dropped += u64::from(self.shelved[&oldest].memory.is_some());
            self.statistics.bytes -= SLOT_BYTES;
            self.set_memory(&oldest, None);
            let Shelved { slot, last_use, .. } = self.shelved.remove(&oldest).expect("it is there");
            self.by_use.remove(&last_use);
            evicted.push(slot);
        }
        evicted
    }

    fn set_memory(&mut self, key: &Key, memory: Option<u64>) {
        let shelved = self.shelved.get_mut(key).expect("a slot stays while it is on loan");
        let before = std::mem::replace(&mut shelved.memory, memory);
        let CacheStatistics { bytes, modules, .. } = &mut self.statistics;
        *bytes = *bytes - before.unwrap_or(0) + memory.unwrap_or(0);
        *modules = *modules - u64::from(before.is_some()) + u64::from(memory.is_some());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    fn key(number: u8) -> Key {
        Key::Build([number].into())
    }

    fn use_module(shelf: &mut Shelf, number: u8, memory: u64) {
        let _on_loan = shelf.slot(&key(number));
        shelf.weigh(&key(number), Some(memory));
    }

    fn held(shelf: &Shelf) -> Vec<u8> {
        (0..10).filter(|&number| shelf.shelved.contains_key(&key(number))).collect()
    }

    #[test]
    fn the_least_recently_used_goes_when_another_arrives_or_grows() {
        let mut shelf = Shelf::new(35 * MIB);
        for number in [1, 2, 3, 1, 4] {
            use_module(&mut shelf, number, 10 * MIB);
        }
        assert_eq!(held(&shelf), [1, 3, 4]);
        use_module(&mut shelf, 3, 20 * MIB);
        assert_eq!(held(&shelf), [3, 4]);
        let CacheStatistics { modules, bytes, dropped, .. } = shelf.statistics();
        assert_eq!((modules, bytes, dropped), (2, 30 * MIB + 2 * SLOT_BYTES, 2));
    }

    #[test]
    fn a_module_that_is_in_use_stays_whatever_its_size() {
        let mut shelf = Shelf::new(MIB);
        let on_loan = shelf.slot(&key(1));
        use_module(&mut shelf, 2, 10 * MIB);
        assert_eq!(held(&shelf), [1, 2]);
        drop(on_loan);
        use_module(&mut shelf, 3, 10 * MIB);
        assert_eq!(held(&shelf), [3]);
    }
}
