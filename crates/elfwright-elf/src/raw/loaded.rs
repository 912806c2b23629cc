//! The memory that the records of a file describe, as they are read.

use super::spill::Spill;
use crate::{Data, Result};

pub(super) const WRONG_LENGTH: &str = "the record's length is wrong";
pub(super) const UNKNOWN_TYPE: &str = "the record's type is unknown, or its length wrong";

#[derive(Default)]
pub(super) struct Loaded {
    /// Those of all stretches, one after another.
    bytes: Spill,
    stretches: Vec<Stretch>,
    /// The address at which the last stretch may go on.
    continues_at: Option<u64>,
    pub(super) entry: u64,
    /// Whether the end record has been read.
    pub(super) is_complete: bool,
}

/// Bytes at consecutive addresses.
struct Stretch {
    address: u64,
    /// Where they start in [`Loaded::bytes`].
    offset: u64,
    len: u64,
}

impl Loaded {
    pub(super) fn store(&mut self, address: u64, data: &[u8]) -> Result<()> {
        let len = data.len() as u64;
        match self.stretches.last_mut() {
            Some(last) if self.continues_at == Some(address) => last.len += len,
            _ => self.stretches.push(Stretch { address, offset: self.bytes.len(), len }),
        }
        self.continues_at = Some(address + len);
        self.bytes.push(data)
    }

    pub(super) fn end_stretch(&mut self) {
        self.continues_at = None;
    }

    pub(super) fn end(&mut self, entry: u64) {
        self.entry = entry;
        self.is_complete = true;
    }

    /// Each stretch's address and bytes.
    pub(super) fn into_stretches(self) -> Result<Vec<(u64, Data)>> {
        let bytes = self.bytes.into_data()?;
        Ok(self.stretches.iter().map(|it| (it.address, bytes.window(it.offset, it.len))).collect())
    }
}

pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
