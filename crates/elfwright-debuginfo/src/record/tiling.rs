//! Covers a file with extents. The first claim on a byte wins.

use std::collections::BTreeMap;
use std::ops::Range;

use elfwright_elf::Elf;

use super::extent::Extent;
use crate::{Problem, Result};

/// The most bytes that a record stores.
pub(super) const MAX_STORED: u64 = 256 << 20;

/// A run of zeros is noticed, and not stored, if it fills a piece of this size.
const STORED_AT_ONCE: u64 = 1 << 20;

/// Extents by offset, and the ranges that have none yet.
pub(super) struct Tiling<'a> {
    elf: &'a Elf,
    extents: BTreeMap<u64, Extent>,
    /// From end to start.
    free: BTreeMap<u64, u64>,
    stored: u64,
}

impl<'a> Tiling<'a> {
    pub(super) fn new(elf: &'a Elf) -> Self {
        Self {
            elf,
            extents: BTreeMap::new(),
            free: BTreeMap::from([(elf.original().len(), 0)]),
            stored: 0,
        }
    }

    fn first_free_after(&self, offset: u64) -> Option<Range<u64>> {
        self.free.range(offset.checked_add(1)?..).next().map(|(&end, &start)| start..end)
    }

    /// Removes and returns the free parts of `range`.
    fn take(&mut self, mut range: Range<u64>) -> Vec<Range<u64>> {
        let mut taken = Vec::new();
        while let Some(free) = self
            .first_free_after(range.start)
            .filter(|free| free.start.max(range.start) < range.end)
        {
            let part = free.start.max(range.start)..free.end.min(range.end);
            self.free.remove(&free.end);
            let rests = [free.start..part.start, part.end..free.end];
            self.free.extend(
                rests
                    .into_iter()
                    .filter(|rest| !rest.is_empty())
                    .map(|rest| (rest.end, rest.start)),
            );
            range.start = part.end;
            taken.push(part);
        }
        taken
    }

    pub(super) fn into_extents(self) -> Vec<Extent> {
        self.extents.into_values().collect()
    }

    /// Gives each free part of `range` an extent, made from its offset in `range` and its length.
    pub(super) fn claim_parts(&mut self, range: Range<u64>, extent: impl Fn(u64, u64) -> Extent) {
        for part in self.take(range.clone()) {
            self.extents
                .insert(part.start, extent(part.start - range.start, part.end - part.start));
        }
    }

    /// Gives `range` its extent, if all of it is free.
    pub(super) fn claim_whole(&mut self, range: Range<u64>, extent: Extent) {
        let free = self.first_free_after(range.start);
        if !range.is_empty()
            && free.is_some_and(|free| free.start <= range.start && range.end <= free.end)
        {
            self.extents.insert(range.start, extent);
            self.take(range);
        }
    }

    /// Copies the free parts of `range` into the record.
    pub(super) fn store(&mut self, range: Range<u64>) -> Result<()> {
        for part in self.take(range) {
            let data = self.elf.original().range(part.clone());
            let mut offset = part.start;
            for chunk in data.chunks(STORED_AT_ONCE) {
                let bytes = chunk.read()?;
                let extent = if bytes.iter().all(|&byte| byte == 0) {
                    Extent::Zeros(chunk.len())
                } else {
                    self.stored += chunk.len();
                    Extent::Bytes(bytes.into_owned())
                };
                if self.stored > MAX_STORED {
                    return Err(Problem::TooMuchUnaccounted(data.len()).at(self.elf.path()));
                }
                self.extents.insert(offset, extent);
                offset += chunk.len();
            }
        }
        Ok(())
    }
}
