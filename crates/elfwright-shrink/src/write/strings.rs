//! `.debug_str`: each string that is used, once, in the order of first use.

use foldhash::HashMap;

use super::buffer::section_offset;
use crate::obstacle::Result;

/// The strings of one batch, which numbers them itself.
#[derive(Default)]
pub(super) struct Strings<'a> {
    numbers: HashMap<&'a [u8], u32>,
    in_order: Vec<&'a [u8]>,
}

impl<'a> Strings<'a> {
    #[inline]
    pub(super) fn number(&mut self, text: &'a [u8]) -> u32 {
        *self.numbers.entry(text).or_insert_with(|| {
            self.in_order.push(text);
            self.in_order.len() as u32 - 1
        })
    }

    /// Frees what only [`number`](Self::number) needs.
    pub(super) fn close(&mut self) {
        self.numbers = HashMap::default();
    }
}

/// The section, and for each batch the offsets of its strings.
pub(super) fn join(batches: &[&Strings]) -> Result<(Vec<u8>, Vec<Vec<u32>>)> {
    let mut offsets = HashMap::default();
    let mut distinct = Vec::new();
    let mut size = 0;
    let mut offset_of = |&text| {
        *offsets.entry(text).or_insert_with_key(|text: &&[u8]| {
            distinct.push(*text);
            size += text.len() + 1;
            (size - text.len() - 1) as u32
        })
    };
    let tables =
        batches.iter().map(|batch| batch.in_order.iter().map(&mut offset_of).collect()).collect();
    let mut section = Vec::with_capacity(section_offset(size)? as usize);
    for text in distinct {
        section.extend_from_slice(text);
        section.push(0);
    }
    Ok((section, tables))
}
