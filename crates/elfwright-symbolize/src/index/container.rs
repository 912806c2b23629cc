//! The file of an index. Numbers of a fixed size are little-endian.
//!
//! | Part | Holds |
//! |---|---|
//! | Start | [`MAGIC`], the version and the head's length as `u32`, and the head's XXH3 as `u64` |
//! | Head | A [`Head`], after the number of records and of their bytes for each [`Table`] |
//! | Directory | For each table: if it is by address, each record's first address as `u64`; then where each record ends, as `u32` |
//! | Records | Those of each table in turn |
//!
//! A record ends in a 32-bit checksum. That also covers the head's checksum, the record's place and
//! the addresses that it answers for, and so the directory needs none of its own.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use elfwright_elf::{Content, Data, View};
use twox_hash::XxHash3_64;

use super::bytes::{Cursor, Put, Result, Unanswered};

/// The version of the indexes that [`make_index`](crate::make_index) makes. No other is read.
pub const INDEX_VERSION: u32 = 1;

const MAGIC: &[u8; 8] = b"ELFWINDX";
const START_SIZE: usize = 24;
const CHECKSUM_SIZE: usize = 4;

/// Whether `data` is meant to be an index, of any version.
pub fn is_index(data: &Data) -> bool {
    data.prefix(MAGIC.len() as u64).read().is_ok_and(|start| *start == *MAGIC)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Table {
    Blocks,
    Extents,
    Functions,
    Symbols,
    Paths,
    /// At most one entry: the outline again, with the bytes of the PLT and of its tables.
    Plt,
}

impl Table {
    pub(super) const ALL: [Self; 6] =
        [Self::Blocks, Self::Extents, Self::Functions, Self::Symbols, Self::Paths, Self::Plt];

    /// The records of such a table cover all addresses: the first starts at zero.
    fn is_by_address(self) -> bool {
        matches!(self, Self::Blocks | Self::Extents)
    }
}

/// Where the symbols of an indexed build are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SymbolsIn {
    Index,
    /// The debug file has none.
    Program,
    /// What they name depends on whether the program is at hand.
    DebugFile,
}

pub(super) struct Head {
    pub(super) symbols: SymbolsIn,
    pub(super) has_go_table: bool,
    /// The addresses in entries count from here.
    pub(super) base: u64,
    /// An ELF file with the debug file's headers and notes.
    pub(super) outline: Vec<u8>,
}

/// The records of one table, while they are made.
#[derive(Default)]
pub(super) struct Records {
    bytes: Vec<u8>,
    /// Each one's first address, if it has one, and its part of `bytes`.
    parts: Vec<(u64, Range<usize>)>,
}

impl Records {
    pub(super) fn push(&mut self, first_address: u64, record: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(record);
        self.parts.push((first_address, start..self.bytes.len()));
    }

    pub(super) fn append(&mut self, other: &Self) {
        for (first_address, part) in &other.parts {
            self.push(*first_address, &other.bytes[part.clone()]);
        }
    }

    fn size(&self) -> usize {
        self.bytes.len() + self.parts.len() * CHECKSUM_SIZE
    }
}

fn checksum(
    seed: u64,
    table: Table,
    number: usize,
    addresses: &Range<u64>,
    record: &[u8],
) -> [u8; CHECKSUM_SIZE] {
    let mut place = [0; 32];
    let words = [seed ^ table as u64, number as u64, addresses.start, addresses.end];
    for (bytes, word) in place.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = word.to_le_bytes();
    }
    let place = XxHash3_64::oneshot(&place);
    ((place ^ XxHash3_64::oneshot(record)) as u32).to_le_bytes()
}

/// `tables` are in the order of [`Table::ALL`]. `None` if one is larger than 4 GiB.
pub(super) fn assemble(head: &Head, mut tables: [Records; 6]) -> Option<Vec<u8>> {
    let mut head_bytes = Vec::new();
    for (table, records) in Table::ALL.into_iter().zip(&mut tables) {
        if table.is_by_address() {
            if records.parts.iter().all(|(first_address, _)| *first_address > 0) {
                records.push(0, &[]);
            }
            records.parts.sort_unstable_by_key(|(first_address, _)| *first_address);
        }
        head_bytes.put(records.parts.len() as u64);
        head_bytes.put(u32::try_from(records.size()).ok()?);
    }
    head_bytes.extend([head.symbols as u8, head.has_go_table.into()]);
    head_bytes.put(head.base);
    head_bytes.put_bytes(&head.outline);
    let seed = XxHash3_64::oneshot(&head_bytes);

    let mut file = MAGIC.to_vec();
    file.extend(INDEX_VERSION.to_le_bytes());
    file.extend(u32::try_from(head_bytes.len()).ok()?.to_le_bytes());
    file.extend(seed.to_le_bytes());
    file.extend(head_bytes);
    for (table, Records { parts, .. }) in Table::ALL.into_iter().zip(&tables) {
        if table.is_by_address() {
            file.extend(parts.iter().flat_map(|(first_address, _)| first_address.to_le_bytes()));
        }
        let mut end = 0;
        for (_, part) in parts {
            end += (part.len() + CHECKSUM_SIZE) as u32;
            file.extend(end.to_le_bytes());
        }
    }
    file.reserve_exact(tables.iter().map(Records::size).sum());
    for (table, Records { bytes, parts }) in Table::ALL.into_iter().zip(&tables) {
        for (number, (first_address, part)) in parts.iter().enumerate() {
            let next = parts.get(number + 1).map_or(u64::MAX, |(next, _)| *next);
            let addresses = if table.is_by_address() { *first_address..next } else { 0..0 };
            let record = &bytes[part.clone()];
            file.extend_from_slice(record);
            file.extend(checksum(seed, table, number, &addresses, record));
        }
    }
    Some(file)
}

/// An open index. It reads each record when asked, and keeps none.
pub(super) struct Container {
    seed: u64,
    directory: View,
    tables: Vec<Place>,
}

/// Where the parts of one table are.
struct Place {
    /// Both are ranges of the directory.
    first_addresses: Range<usize>,
    ends: Range<usize>,
    records: Data,
    reads: AtomicUsize,
    mapped: OnceLock<Option<View>>,
}

impl Place {
    /// Mapping a page takes more time and memory than reading a record, so it pays only once there
    /// are several records to read from each.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        const READS_BEFORE_MAPPING: usize = 512;
        let map = || View::new(&Content::Plain(self.records.clone())).ok();
        let is_busy = self.mapped.get().is_some()
            || self.reads.fetch_add(1, Ordering::Relaxed) >= READS_BEFORE_MAPPING;
        match is_busy.then(|| self.mapped.get_or_init(map).as_ref()?.all().ok()).flatten() {
            // What is checked must be a copy, as the file could change after the check.
            Some(all) => buffer.copy_from_slice(&all[offset as usize..][..buffer.len()]),
            None => self.records.read_at(offset, buffer).map_err(|_| Unanswered)?,
        }
        Ok(())
    }
}

/// A fuzzer cannot make checksums, and would never get past them.
fn verify(is_sound: bool) -> Result<()> {
    if is_sound || cfg!(fuzzing) { Ok(()) } else { Err(Unanswered) }
}

impl Container {
    pub(super) fn open(file: &Data) -> Result<(Self, Head)> {
        let start = file.slice(0, START_SIZE as u64).ok_or(Unanswered)?;
        let start = start.read().map_err(|_| Unanswered)?;
        let (words, _) = start.as_chunks::<4>();
        let word = |index: usize| u64::from(u32::from_le_bytes(words[index]));
        let (version, head_len, seed) = (word(2), word(3), word(4) | word(5) << 32);
        if !start.starts_with(MAGIC) || version != u64::from(INDEX_VERSION) {
            return Err(Unanswered);
        }
        let head = file.slice(START_SIZE as u64, head_len).ok_or(Unanswered)?;
        let head = head.read().map_err(|_| Unanswered)?;
        verify(XxHash3_64::oneshot(&head) == seed)?;

        let mut head = Cursor(&head);
        let (mut parts, mut directory_len) = (Vec::new(), 0);
        for table in Table::ALL {
            let (count, size) = (head.small()? as usize, u64::from(head.small()?));
            let address_size = if table.is_by_address() { size_of::<u64>() } else { 0 };
            let first_addresses = directory_len..directory_len + count * address_size;
            let ends = first_addresses.end..first_addresses.end + count * size_of::<u32>();
            directory_len = ends.end;
            parts.push((first_addresses, ends, size));
        }
        let mut rest = file.skip(START_SIZE as u64 + head_len);
        let mut take = |len: u64| {
            let taken = rest.slice(0, len).ok_or(Unanswered);
            rest = rest.skip(len);
            taken
        };
        let directory = Content::Plain(take(directory_len as u64)?);
        let directory = View::new(&directory).map_err(|_| Unanswered)?;
        let mut tables = Vec::new();
        for (first_addresses, ends, size) in parts {
            let (reads, mapped) = Default::default();
            tables.push(Place { first_addresses, ends, records: take(size)?, reads, mapped });
        }
        let symbols = [SymbolsIn::Index, SymbolsIn::Program, SymbolsIn::DebugFile];
        let head = Head {
            symbols: *symbols.get(usize::from(head.byte()?)).ok_or(Unanswered)?,
            has_go_table: head.byte()? != 0,
            base: head.number()?,
            outline: head.bytes()?.to_vec(),
        };
        Ok((Self { seed, directory, tables }, head))
    }

    pub(super) fn memory_use(&self) -> usize {
        let mapped = self.tables.iter().filter_map(|place| place.mapped.get()?.as_ref());
        self.directory.size() + mapped.map(View::size).sum::<usize>()
    }

    pub(super) fn count(&self, table: Table) -> usize {
        self.tables[table as usize].ends.len() / size_of::<u32>()
    }

    fn column<const SIZE: usize>(&self, range: &Range<usize>) -> &[[u8; SIZE]] {
        let directory = self.directory.all().unwrap_or_default();
        directory.get(range.clone()).unwrap_or_default().as_chunks().0
    }

    /// The record that answers for `address`, and the address at which it starts.
    pub(super) fn record_at<'b>(
        &self,
        table: Table,
        address: u64,
        buffer: &'b mut Vec<u8>,
    ) -> Result<(u64, &'b [u8])> {
        let firsts = self.column(&self.tables[table as usize].first_addresses);
        let after = firsts.partition_point(|&first| u64::from_le_bytes(first) <= address);
        let (addresses, record) =
            self.read(table, after.checked_sub(1).ok_or(Unanswered)?, buffer)?;
        // Damage elsewhere in the directory could have led the search astray.
        let is_right = addresses.contains(&address) || [address, addresses.end] == [u64::MAX; 2];
        if is_right { Ok((addresses.start, record)) } else { Err(Unanswered) }
    }

    pub(super) fn record<'b>(
        &self,
        table: Table,
        number: usize,
        buffer: &'b mut Vec<u8>,
    ) -> Result<&'b [u8]> {
        Ok(self.read(table, number, buffer)?.1)
    }

    fn read<'b>(
        &self,
        table: Table,
        number: usize,
        buffer: &'b mut Vec<u8>,
    ) -> Result<(Range<u64>, &'b [u8])> {
        let place = &self.tables[table as usize];
        let ends = self.column(&place.ends);
        let end_of =
            |number: usize| ends.get(number).map(|&end| u64::from(u32::from_le_bytes(end)));
        let start = number.checked_sub(1).and_then(end_of).unwrap_or(0);
        let end = end_of(number).filter(|end| (start..=place.records.len()).contains(end));
        buffer.resize((end.ok_or(Unanswered)? - start) as usize, 0);
        place.read_at(start, buffer)?;

        let firsts = self.column(&place.first_addresses);
        let first_of = |number: usize| firsts.get(number).copied().map(u64::from_le_bytes);
        let addresses =
            first_of(number).map_or(0..0, |first| first..first_of(number + 1).unwrap_or(u64::MAX));
        let (record, sum) = buffer.split_last_chunk().ok_or(Unanswered)?;
        verify(*sum == checksum(self.seed, table, number, &addresses, record))?;
        Ok((addresses, record))
    }
}
