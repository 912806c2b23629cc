//! What Verilog's `$readmemh` reads: `@ADDRESS`, in words, then lines of words in hex.

use super::blocks::{Block, for_each_stretch};
use super::records::hex_digits;
use super::spill::Spill;
use crate::{ByteOrder, Error, Result};

const LINE_BYTES: usize = 16;

pub(super) fn write(
    blocks: &[Block],
    width: usize,
    order: ByteOrder,
    out: &mut Spill,
) -> Result<()> {
    if !LINE_BYTES.is_multiple_of(width) {
        return Err(Error::unsupported(format!("a Verilog word cannot have {width} bytes")));
    }
    for_each_stretch(blocks, |address, bytes| {
        if !address.is_multiple_of(width as u64) {
            return Err(Error::refused(format!(
                "the address {address:#x} is not a multiple of the data width"
            )));
        }
        let word_address = address / width as u64;
        let digits = if word_address > u32::MAX.into() { 16 } else { 8 };
        out.push(format!("@{word_address:0digits$X}\r\n").as_bytes())?;
        bytes.chunks(LINE_BYTES).try_for_each(|bytes| write_line(bytes, width, order, out))
    })
}

fn write_line(bytes: &[u8], width: usize, order: ByteOrder, out: &mut Spill) -> Result<()> {
    // At most two digits and a space for each byte, and CRLF in place of the last space.
    let mut line = [b' '; 3 * LINE_BYTES + 1];
    let mut end = 0;
    for word in bytes.chunks(width) {
        for (index, &byte) in word.iter().enumerate() {
            let place = if order == ByteOrder::Big { index } else { word.len() - 1 - index };
            line[end + 2 * place..][..2].copy_from_slice(&hex_digits(byte));
        }
        end += 2 * word.len() + 1;
    }
    line[end - 1..][..2].copy_from_slice(b"\r\n");
    out.push(&line[..=end])
}
