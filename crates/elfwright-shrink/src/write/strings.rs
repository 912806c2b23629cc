//! `.debug_str`: each string that is used, once, in the order of first use.

use std::hash::{BuildHasher, Hash, Hasher};

use elfwright_elf::Data;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use rayon::prelude::*;

use super::buffer::section_offset;
use crate::obstacle::Result;

/// A string that is hashed once. Mangled names are long, and seldom in the cache.
#[derive(Clone, Copy, Eq)]
struct Hashed<'a> {
    hash: u64,
    text: &'a [u8],
}

impl Hash for Hashed<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl PartialEq for Hashed<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (std::ptr::eq(self.text, other.text) || self.text == other.text)
    }
}

/// The strings of one batch, which numbers them itself.
#[derive(Default)]
pub(super) struct Strings<'a> {
    numbers: HashMap<Hashed<'a>, u32>,
    in_order: Vec<Hashed<'a>>,
}

impl<'a> Strings<'a> {
    #[inline]
    pub(super) fn number(&mut self, text: &'a [u8]) -> u32 {
        let string = Hashed { hash: FixedState::default().hash_one(text), text };
        *self.numbers.entry(string).or_insert_with(|| {
            self.in_order.push(string);
            self.in_order.len() as u32 - 1
        })
    }

    /// Frees what only [`number`](Self::number) needs.
    pub(super) fn close(&mut self) {
        self.numbers = HashMap::default();
        self.in_order.shrink_to_fit();
    }
}

/// The section, and for each batch the offsets of its strings.
pub(super) fn join<'a>(batches: &[&Strings<'a>]) -> Result<(Data, Vec<Vec<u32>>)> {
    const STRINGS_PER_PIECE: usize = 4096;
    let mut offsets = HashMap::default();
    offsets.reserve(batches.iter().map(|batch| batch.in_order.len()).max().unwrap_or(0));
    let mut distinct = Vec::new();
    let mut size = 0;
    let mut offset_of = |&string: &Hashed<'a>| {
        *offsets.entry(string).or_insert_with(|| {
            let offset = size as u32;
            distinct.push(string.text);
            size += string.text.len() + 1;
            offset
        })
    };
    let tables =
        batches.iter().map(|batch| batch.in_order.iter().map(&mut offset_of).collect()).collect();
    section_offset(size)?;
    drop(offsets);
    let piece = |strings: &[&[u8]]| {
        let mut piece = Vec::with_capacity(strings.iter().map(|text| text.len() + 1).sum());
        for text in strings {
            piece.extend_from_slice(text);
            piece.push(0);
        }
        piece
    };
    let pieces: Vec<_> = distinct.par_chunks(STRINGS_PER_PIECE).map(piece).collect();
    Ok((Data::joined(pieces), tables))
}
