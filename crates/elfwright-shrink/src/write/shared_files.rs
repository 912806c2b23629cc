//! The line table of a shared unit: no lines, and the files that its entries were declared in.

use std::borrow::Cow;

use foldhash::HashMap;

use super::buffer::Buffer;
use crate::obstacle::Result;
use crate::read::{Encoding, Position, Unit};

pub(super) struct SharedFiles<'a> {
    /// The folder that relative paths count from.
    base: &'a [u8],
    /// By the start of a unit and its number for the file.
    known: HashMap<(Position, u64), u64>,
    folders: Numbered<Cow<'a, [u8]>>,
    /// Each with the number of its folder.
    files: Numbered<(u64, &'a [u8])>,
}

impl<'a> SharedFiles<'a> {
    pub(super) fn new(base: &'a [u8]) -> Self {
        Self { base, known: HashMap::default(), folders: Numbered::new(), files: Numbered::new() }
    }

    /// The new number of a file of `unit`, or 0 if it has none with that number.
    #[inline]
    pub(super) fn number(&mut self, unit: &Unit<'a>, number: u64) -> Result<u64> {
        if let Some(&known) = self.known.get(&(unit.start, number)) {
            return Ok(known);
        }
        // An empty name would end the list.
        let Some(file) = unit.file(number)?.filter(|file| !file.name.is_empty()) else {
            return Ok(0);
        };
        let is_whole = file.folder.starts_with(b"/") || file.name.starts_with(b"/");
        let folder = match (unit.root.folder, file.folder) {
            (base, folder) if is_whole || base == self.base || base.is_empty() => {
                Cow::Borrowed(folder)
            }
            (base, []) => Cow::Borrowed(base),
            (base, folder) => Cow::Owned([base, folder].join(&b'/')),
        };
        let folder = if folder.is_empty() { 0 } else { self.folders.number(folder) };
        let new_number = self.files.number((folder, file.name));
        self.known.insert((unit.start, number), new_number);
        Ok(new_number)
    }

    /// It has version 2, which every reader takes beside a unit of any version.
    pub(super) fn line_table(&self, encoding: Encoding) -> Vec<u8> {
        const VERSION: u16 = 2;
        let (instruction_length, is_statement, line_base, line_range, opcode_base) =
            (1, 1, 0, 1, 1);
        let mut table = Buffer::new(encoding.is_big_endian);
        table.u32(0);
        table.u16(VERSION);
        let header_start = table.len();
        table.u32(0);
        table.raw(&[instruction_length, is_statement, line_base, line_range, opcode_base]);
        self.folders.in_order.iter().for_each(|folder| table.string(folder));
        table.u8(0);
        for &(folder, name) in &self.files.in_order {
            let (time, size) = (0, 0);
            table.string(name);
            [folder, time, size].into_iter().for_each(|number| table.uleb(number));
        }
        table.u8(0);
        table.close_contribution(header_start);
        table.close_contribution(0);
        table.bytes
    }
}

/// Distinct items, numbered from 1.
struct Numbered<T> {
    numbers: HashMap<T, u64>,
    in_order: Vec<T>,
}

impl<T: Clone + Eq + std::hash::Hash> Numbered<T> {
    fn new() -> Self {
        Self { numbers: HashMap::default(), in_order: Vec::new() }
    }

    fn number(&mut self, item: T) -> u64 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.in_order.push(item.clone());
            self.in_order.len() as u64
        })
    }
}
