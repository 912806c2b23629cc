//! Intel HEX: `:`, then in hex a length, a 16-bit offset, a type, the data and a checksum.
//!
//! A record's address is its offset plus a base. Files for the 8086 give that base as a segment,
//! which reaches 1 MiB; later ones give the upper 16 bits of a linear address.

use super::blocks::{LoadedBlock, for_each_stretch, narrow};
use super::loaded::{Loaded, UNKNOWN_TYPE, WRONG_LENGTH, big_endian};
use super::records::{RecordSum, write_record};
use super::spill::Spill;
use crate::{Error, Result};

const DATA: u8 = 0;
const END: u8 = 1;
const SEGMENT_BASE: u8 = 2;
const SEGMENT_ENTRY: u8 = 3;
const LINEAR_BASE: u8 = 4;
const LINEAR_ENTRY: u8 = 5;

/// The data bytes in a record that we write.
const RECORD_LEN: usize = 16;
/// The addresses that one base reaches.
const WINDOW: u32 = 1 << 16;
/// The addresses that segments reach.
const REAL_MODE_END: u32 = 1 << 20;

/// The bases that earlier records have set.
#[derive(Default)]
pub(super) struct Bases {
    segment: u32,
    linear: u32,
}

impl Bases {
    fn sum(&self) -> u64 {
        u64::from(self.segment) + u64::from(self.linear)
    }

    /// Takes in one record, without its checksum.
    pub(super) fn read(&mut self, record: &[u8], loaded: &mut Loaded) -> Result<()> {
        let (&[len, high, low, kind], data) =
            record.split_first_chunk().ok_or_else(|| Error::malformed(WRONG_LENGTH))?;
        if usize::from(len) != data.len() {
            return Err(Error::malformed(WRONG_LENGTH));
        }
        let offset = big_endian(&[high, low]);
        match (kind, data.len()) {
            (DATA, _) => return loaded.store(self.sum() + offset, data),
            // The oldest files have their entry point here.
            (END, 0) => loaded.end(if loaded.entry == 0 { offset } else { loaded.entry }),
            (SEGMENT_BASE, 2) => self.segment = (big_endian(data) << 4) as u32,
            (SEGMENT_ENTRY, 4) => {
                loaded.entry = (big_endian(&data[..2]) << 4) + big_endian(&data[2..])
            }
            (LINEAR_BASE, 2) => self.linear = (big_endian(data) << 16) as u32,
            (LINEAR_ENTRY, 4) => loaded.entry = big_endian(data),
            _ => return Err(Error::malformed(UNKNOWN_TYPE)),
        }
        // As with GNU, any record but data ends a section.
        loaded.end_stretch();
        Ok(())
    }

    /// Writes the records that make `base` the sum: a segment where that will do, as GNU does.
    fn move_to(&mut self, base: u32, out: &mut Spill) -> Result<()> {
        if self.sum() == base.into() {
            return Ok(());
        }
        if self.linear == 0 && base < REAL_MODE_END {
            self.segment = base;
            return record(out, SEGMENT_BASE, 0, &((base >> 4) as u16).to_be_bytes());
        }
        if self.segment != 0 {
            self.segment = 0;
            record(out, SEGMENT_BASE, 0, &[0, 0])?;
        }
        self.linear = base;
        record(out, LINEAR_BASE, 0, &((base >> 16) as u16).to_be_bytes())
    }
}

pub(super) fn write(blocks: &[LoadedBlock], entry: u64, out: &mut Spill) -> Result<()> {
    let mut bases = Bases::default();
    for_each_stretch(blocks, |address, mut bytes| {
        let mut address = narrow(address, bytes.len() as u64)?;
        while !bytes.is_empty() {
            let offset = address % WINDOW;
            bases.move_to(address - offset, out)?;
            let len = bytes.len().min(RECORD_LEN).min((WINDOW - offset) as usize);
            record(out, DATA, offset as u16, &bytes[..len])?;
            address = address.wrapping_add(len as u32);
            bytes = &bytes[len..];
        }
        Ok(())
    })?;
    match narrow(entry, 0)? {
        0 => {}
        entry @ ..REAL_MODE_END => {
            let offset = entry % WINDOW;
            let segment = (entry - offset) >> 4;
            record(out, SEGMENT_ENTRY, 0, &(segment << 16 | offset).to_be_bytes())?
        }
        entry => record(out, LINEAR_ENTRY, 0, &entry.to_be_bytes())?,
    }
    record(out, END, 0, &[])
}

fn record(out: &mut Spill, kind: u8, offset: u16, data: &[u8]) -> Result<()> {
    let [high, low] = offset.to_be_bytes();
    write_record(out, b":", &[&[data.len() as u8, high, low, kind], data], RecordSum::IntelHex)
}
