//! What Intel HEX and S-records share: a record is a line of hex digits that ends in a checksum.

use super::spill::Spill;
use crate::{Error, Result};

/// A record has at most 255 bytes of data, and five around them.
pub(super) const MAX_RECORD: usize = 260;

/// The value is what all bytes of a record add up to, with the checksum.
#[derive(Clone, Copy)]
pub(super) enum RecordSum {
    IntelHex = 0,
    SRecords = 0xff,
}

/// One look-up for both digits: this is nearly all the work of writing an image as text.
#[inline]
pub(super) fn hex_digits(byte: u8) -> [u8; 2] {
    static PAIRS: [[u8; 2]; 256] = {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        let mut pairs = [[0; 2]; 256];
        let mut byte = 0;
        while byte < 256 {
            pairs[byte] = [DIGITS[byte / 16], DIGITS[byte % 16]];
            byte += 1;
        }
        pairs
    };
    PAIRS[usize::from(byte)]
}

/// Writes `prefix` as it is, then `fields` and their checksum in hex.
pub(super) fn write_record(
    out: &mut Spill,
    prefix: &[u8],
    fields: &[&[u8]],
    checksum: RecordSum,
) -> Result<()> {
    let mut digits = [[0; 2]; MAX_RECORD + 1];
    let (mut count, mut sum) = (0, 0u8);
    for &byte in fields.iter().copied().flatten() {
        digits[count] = hex_digits(byte);
        count += 1;
        sum = sum.wrapping_add(byte);
    }
    digits[count] = hex_digits((checksum as u8).wrapping_sub(sum));
    digits[count + 1] = *b"\r\n";
    out.push(prefix)?;
    out.push(digits[..count + 2].as_flattened())
}

/// The bytes that `digits` spell, less the checksum, if that is right.
pub(super) fn read_record<'a>(
    digits: &[u8],
    checksum: RecordSum,
    buffer: &'a mut [u8; MAX_RECORD],
) -> Result<&'a [u8]> {
    let bytes =
        buffer.get_mut(..digits.len() / 2).ok_or_else(|| Error::malformed("it is too long"))?;
    hex::decode_to_slice(digits, bytes)
        .map_err(|_| Error::malformed("it is not pairs of hex digits"))?;
    let sum = bytes.iter().copied().fold(0, u8::wrapping_add);
    match bytes.split_last() {
        Some((_, record)) if sum == checksum as u8 => Ok(record),
        _ => Err(Error::malformed("the checksum is wrong")),
    }
}
