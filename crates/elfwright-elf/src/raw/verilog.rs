//! What Verilog's `$readmemh` reads: `@ADDRESS`, in words, then lines of words in hex.

use super::blocks::{LoadedBlock, for_each_stretch};
use super::records::hex_digits;
use super::spill::Spill;
use crate::{ByteOrder, Error, Result};

const LINE_BYTES: usize = 16;

pub(super) fn write(
    blocks: &[LoadedBlock],
    width: usize,
    order: ByteOrder,
    out: &mut Spill,
) -> Result<()> {
    // With the width a constant, the loops over a line unroll.
    let write_lines = match width {
        1 => write_lines::<1>,
        2 => write_lines::<2>,
        4 => write_lines::<4>,
        8 => write_lines::<8>,
        16 => write_lines::<16>,
        _ => return Err(Error::unsupported(format!("a Verilog word cannot have {width} bytes"))),
    };
    for_each_stretch(blocks, |address, bytes| {
        if !address.is_multiple_of(width as u64) {
            return Err(Error::refused(format!(
                "the address {address:#x} is not a multiple of the data width"
            )));
        }
        let word_address = address / width as u64;
        let digits = if word_address > u32::MAX.into() { 16 } else { 8 };
        out.push(format!("@{word_address:0digits$X}\r\n").as_bytes())?;
        write_lines(bytes, order, out)
    })
}

fn write_lines<const WIDTH: usize>(bytes: &[u8], order: ByteOrder, out: &mut Spill) -> Result<()> {
    let (full_lines, rest) = bytes.as_chunks::<LINE_BYTES>();
    for line in full_lines {
        write_line(line, WIDTH, order, out)?;
    }
    if rest.is_empty() { Ok(()) } else { write_line(rest, WIDTH, order, out) }
}

#[inline(always)]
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
