//! A set of pairs of an old and a new entry, whose latest additions can be taken back.

use foldhash::HashSet;

use crate::model::EntryId;

pub(super) struct Pairs {
    /// Most old entries have a single partner.
    first: Vec<Option<EntryId>>,
    further: HashSet<(EntryId, EntryId)>,
    history: Vec<(EntryId, EntryId)>,
}

/// The state before an addition.
pub(super) struct Mark(usize);

impl Pairs {
    pub(super) fn new(old_entries: usize) -> Self {
        Self { first: vec![None; old_entries], further: HashSet::default(), history: Vec::new() }
    }

    pub(super) fn has_partner(&self, old: EntryId) -> bool {
        self.first[old as usize].is_some()
    }

    pub(super) fn first_partner(&self, old: EntryId) -> Option<EntryId> {
        self.first[old as usize]
    }

    pub(super) fn contains(&self, old: EntryId, new: EntryId) -> bool {
        self.first[old as usize]
            .is_some_and(|first| first == new || self.further.contains(&(old, new)))
    }

    pub(super) fn new_entries(&self) -> impl Iterator<Item = EntryId> {
        self.history.iter().map(|&(_, new)| new)
    }

    pub(super) fn add(&mut self, old: EntryId, new: EntryId) -> Mark {
        if *self.first[old as usize].get_or_insert(new) != new {
            self.further.insert((old, new));
        }
        self.history.push((old, new));
        Mark(self.history.len() - 1)
    }

    pub(super) fn take_back(&mut self, mark: Mark) {
        for (old, new) in self.history.drain(mark.0..) {
            if !self.further.remove(&(old, new)) {
                self.first[old as usize] = None;
            }
        }
    }
}
