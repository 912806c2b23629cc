//! Motorola S-records: `S`, a type, then in hex a length, an address, the data and a checksum.
//!
//! Types 1, 2 and 3 hold data, with addresses of 2, 3 and 4 bytes. Types 9, 8 and 7 end the file,
//! and give the entry point in the same widths.

use super::blocks::{LoadedBlock, for_each_stretch, narrow};
use super::loaded::{Loaded, UNKNOWN_TYPE, WRONG_LENGTH, big_endian};
use super::records::{RecordSum, write_record};
use super::spill::Spill;
use crate::{Error, Result};

/// GNU cuts the name in the header record to this.
const MAX_NAME: usize = 40;
/// The length is one byte, and counts the checksum too.
const MAX_ADDRESS_AND_DATA: usize = 254;

/// Takes in one record, without its checksum. `kind` is the digit after the `S`.
pub(super) fn read(kind: u8, record: &[u8], loaded: &mut Loaded) -> Result<()> {
    let wrong_length = || Error::malformed(WRONG_LENGTH);
    let (&len, body) = record.split_first().ok_or_else(wrong_length)?;
    if usize::from(len) != body.len() + 1 {
        return Err(wrong_length());
    }
    match kind {
        // The header, and counts of records.
        b'0' | b'5' | b'6' => {}
        b'1'..=b'3' => {
            let width = usize::from(kind - b'0') + 1;
            let (address, data) = body.split_at_checked(width).ok_or_else(wrong_length)?;
            loaded.store(big_endian(address), data)?;
        }
        b'7'..=b'9' if body.len() <= 4 => loaded.end(big_endian(body)),
        _ => return Err(Error::malformed(UNKNOWN_TYPE)),
    }
    Ok(())
}

pub(super) struct Style<'a> {
    pub(super) name: &'a [u8],
    pub(super) record_len: usize,
    pub(super) force_s3: bool,
}

pub(super) fn write(
    blocks: &[LoadedBlock],
    entry: u64,
    style: Style,
    out: &mut Spill,
) -> Result<()> {
    let last_address = |block: &LoadedBlock| block.address.saturating_add(block.content.size() - 1);
    // GNU leaves the entry point out of this, and so may cut it.
    let highest = blocks.iter().map(last_address).fold(entry, u64::max);
    let (data_kind, end_kind, width) = match highest {
        ..=0xffff if !style.force_s3 => (b'1', b'9', 2),
        ..=0xff_ffff if !style.force_s3 => (b'2', b'8', 3),
        _ => (b'3', b'7', 4),
    };
    record(out, b'0', &[0, 0], &style.name[..style.name.len().min(MAX_NAME)])?;
    let record_len = style.record_len.clamp(1, MAX_ADDRESS_AND_DATA - width);
    for_each_stretch(blocks, |address, bytes| {
        let start = narrow(address, bytes.len() as u64)?;
        for (index, data) in bytes.chunks(record_len).enumerate() {
            let address = start + (index * record_len) as u32;
            record(out, data_kind, &address.to_be_bytes()[4 - width..], data)?;
        }
        Ok(())
    })?;
    record(out, end_kind, &narrow(entry, 0)?.to_be_bytes()[4 - width..], &[])
}

fn record(out: &mut Spill, kind: u8, address: &[u8], data: &[u8]) -> Result<()> {
    let len = (address.len() + data.len() + 1) as u8;
    write_record(out, &[b'S', kind], &[&[len], address, data], RecordSum::SRecords)
}
