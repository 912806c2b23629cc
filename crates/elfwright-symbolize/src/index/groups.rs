//! A table of numbered entries. Each record holds a group of them, compressed with LZ4, after its
//! inflated size. Entries are numbered in the order of the code, so neighbours have much in common.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use lz4_flex::block;
use rayon::prelude::*;

use super::bytes::{Cursor, Put, Result, Unanswered};
use super::container::{Container, Records, Table};

const GROUP_SIZE: usize = 16;
const GROUPS_ON_A_SHELF: usize = 8;
/// LZ4 cannot do better.
const MAX_RATIO: usize = 255;

/// Entries while they are made. Each is stored after its length.
#[derive(Default)]
pub(super) struct NewGroups {
    groups: Vec<Vec<u8>>,
    count: usize,
    entry: Vec<u8>,
}

impl NewGroups {
    /// Adds the entry that `write` makes, and returns its number.
    pub(super) fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> u32 {
        self.entry.clear();
        write(&mut self.entry);
        self.groups.resize_with(self.count / GROUP_SIZE + 1, Vec::new);
        self.groups[self.count / GROUP_SIZE].put_bytes(&self.entry);
        self.count += 1;
        (self.count - 1) as u32
    }

    pub(super) fn compress(self) -> Records {
        let compress = |group: Vec<u8>| {
            let mut record = Vec::new();
            record.put(group.len() as u64);
            record.extend(block::compress(&group));
            record
        };
        let compressed: Vec<_> = self.groups.into_par_iter().map(compress).collect();
        let mut records = Records::default();
        compressed.iter().for_each(|record| records.push(0, record));
        records
    }
}

/// Keeps each group that has been read.
pub(super) struct Groups {
    table: Table,
    /// Made on first use, as most runs ask for no symbol.
    shelves: OnceLock<Box<[Shelf]>>,
    bytes: AtomicUsize,
}

/// A slot for every group would take longer to make than a few hundred answers do.
type Shelf = OnceLock<Box<[Group; GROUPS_ON_A_SHELF]>>;
type Group = OnceLock<Box<[u8]>>;

impl Groups {
    pub(super) fn new(table: Table) -> Self {
        Self { table, shelves: OnceLock::new(), bytes: AtomicUsize::new(0) }
    }

    pub(super) fn memory_use(&self) -> usize {
        self.bytes.load(Ordering::Relaxed) + self.shelves.get().map_or(0, |all| size_of_val(&**all))
    }

    pub(super) fn entry(&self, file: &Container, number: u32) -> Result<Cursor<'_>> {
        let mut group = self.group(file, number as usize / GROUP_SIZE)?;
        for _ in 0..number as usize % GROUP_SIZE {
            group.bytes()?;
        }
        group.bytes().map(Cursor)
    }

    pub(super) fn all(&self, file: &Container) -> Result<Vec<Cursor<'_>>> {
        let mut entries = Vec::new();
        for number in 0..file.count(self.table) {
            let mut group = self.group(file, number)?;
            while !group.is_empty() {
                entries.push(Cursor(group.bytes()?));
            }
        }
        Ok(entries)
    }

    fn group(&self, file: &Container, number: usize) -> Result<Cursor<'_>> {
        let empty =
            || vec![Shelf::new(); file.count(self.table).div_ceil(GROUPS_ON_A_SHELF)].into();
        let shelf =
            self.shelves.get_or_init(empty).get(number / GROUPS_ON_A_SHELF).ok_or(Unanswered)?;
        let slot = &shelf.get_or_init(Box::default)[number % GROUPS_ON_A_SHELF];
        if let Some(known) = slot.get() {
            return Ok(Cursor(known));
        }
        let mut buffer = Vec::new();
        let mut record = Cursor(file.record(self.table, number, &mut buffer)?);
        let size = (record.number()? as usize).min(record.0.len() * MAX_RATIO);
        let group = block::decompress(record.0, size).map_err(|_| Unanswered)?;
        self.bytes.fetch_add(group.len() + size_of::<Group>(), Ordering::Relaxed);
        Ok(Cursor(slot.get_or_init(|| group.into())))
    }
}
