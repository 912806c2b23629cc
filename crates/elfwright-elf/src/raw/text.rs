//! The memory images that are lines of hex digits.

use super::{Block, RawFormat};
use crate::{ByteOrder, Error, Header, Result};

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

const LINE_BYTES: usize = 16;
/// GNU writes padding this much at a time, and starts a new record each time.
const PADDING_STEP: u64 = 8192;

pub(super) fn write(
    format: &RawFormat,
    header: &Header,
    blocks: &[Block],
    sink: Sink,
) -> Result<()> {
    match format {
        RawFormat::IntelHex => intel_hex(blocks, header.entry, sink),
        RawFormat::SRecords { name, record_len, force_s3 } => {
            s_records(blocks, header.entry, (name, *record_len, *force_s3), sink)
        }
        RawFormat::Verilog { width } => verilog(blocks, *width, header.encoding.byte_order, sink),
        RawFormat::Binary => unreachable!("it is not text"),
    }
}

/// Calls `visit` with each stretch of bytes that starts a new record, and its address.
fn for_each_stretch(
    blocks: &[Block],
    mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    for Block { address, content } in blocks {
        match content.stored().filter(|data| data.is_repeated()) {
            Some(padding) => {
                (padding.chunks(PADDING_STEP).zip(0..)).try_for_each(|(chunk, index)| {
                    visit(address + index * PADDING_STEP, &chunk.read()?)
                })?
            }
            None => visit(*address, &content.read()?)?,
        }
    }
    Ok(())
}

/// The low 32 bits of an address that has no more, or is sign-extended.
fn narrow(address: u64, len: u64) -> Result<u32> {
    let low =
        u32::try_from(address).ok().or(i32::try_from(address as i64).ok().map(i32::cast_unsigned));
    low.filter(|&low| u64::from(low) + len <= 1 << 32).ok_or_else(|| {
        Error::refused(format!("the address {address:#x} is past the 32 bits of this format"))
    })
}

fn push_hex(line: &mut Vec<u8>, bytes: impl IntoIterator<Item = u8>) {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    for byte in bytes {
        line.extend([DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
    }
}

/// Writes `prefix`, then `fields` and the checksum that `finish` makes of their sum.
fn record(sink: Sink, prefix: &[u8], fields: &[&[u8]], finish: fn(u8) -> u8) -> Result<()> {
    let bytes = fields.iter().flat_map(|field| field.iter().copied());
    let mut line = Vec::with_capacity(48);
    line.extend(prefix);
    push_hex(&mut line, bytes.clone().chain([finish(bytes.fold(0, u8::wrapping_add))]));
    line.extend(b"\r\n");
    sink(&line)
}

fn intel_hex(blocks: &[Block], entry: u64, sink: Sink) -> Result<()> {
    const REAL_MODE_END: u32 = 1 << 20;
    let mut write = |kind: u8, offset: u16, data: &[u8]| {
        record(
            sink,
            b":",
            &[&[data.len() as u8], &offset.to_be_bytes(), &[kind], data],
            u8::wrapping_neg,
        )
    };
    let (mut segment_base, mut linear_base) = (0, 0);
    for_each_stretch(blocks, |address, mut bytes| {
        let mut address = narrow(address, bytes.len() as u64)?;
        while !bytes.is_empty() {
            let base = address & 0xffff_0000;
            if base != segment_base + linear_base && linear_base == 0 && address < REAL_MODE_END {
                segment_base = base;
                write(2, 0, &((base >> 4) as u16).to_be_bytes())?;
            } else if base != segment_base + linear_base {
                if std::mem::take(&mut segment_base) != 0 {
                    write(2, 0, &[0, 0])?;
                }
                linear_base = base;
                write(4, 0, &((base >> 16) as u16).to_be_bytes())?;
            }
            let (line, rest) = bytes
                .split_at(bytes.len().min(LINE_BYTES).min(0x10000 - (address - base) as usize));
            write(0, address as u16, line)?;
            (address, bytes) = (address.wrapping_add(line.len() as u32), rest);
        }
        Ok(())
    })?;
    match narrow(entry, 0)? {
        0 => {}
        entry @ ..REAL_MODE_END => {
            write(3, 0, &((entry & 0xf0000) << 12 | entry & 0xffff).to_be_bytes())?
        }
        entry => write(5, 0, &entry.to_be_bytes())?,
    }
    write(1, 0, &[])
}

fn s_records(
    blocks: &[Block],
    entry: u64,
    (name, record_len, force_s3): (&[u8], usize, bool),
    sink: Sink,
) -> Result<()> {
    let mut write = |kind: u8, width: usize, address: u32, data: &[u8]| {
        let fields = [&[(width + data.len() + 1) as u8], &address.to_be_bytes()[4 - width..], data];
        record(sink, &[b'S', b'0' + kind], &fields, |sum| !sum)
    };
    let last = |block: &Block| block.address.saturating_add(block.content.size() - 1);
    let kind: u8 = match blocks.iter().map(last).max().unwrap_or(0) {
        _ if force_s3 => 3,
        ..=0xffff => 1,
        0x1_0000..=0xff_ffff => 2,
        _ => 3,
    };
    let width = usize::from(kind) + 1;
    write(0, 2, 0, &name[..name.len().min(40)])?;
    let record_len = record_len.clamp(1, 254 - width);
    for_each_stretch(blocks, |address, bytes| {
        let address = narrow(address, bytes.len() as u64)?;
        (bytes.chunks(record_len).enumerate()).try_for_each(|(index, line)| {
            write(kind, width, address + (index * record_len) as u32, line)
        })
    })?;
    write(10 - kind, width, narrow(entry, 0)?, &[])
}

fn verilog(blocks: &[Block], width: usize, order: ByteOrder, sink: Sink) -> Result<()> {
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
        sink(format!("@{word_address:0digits$X}\r\n").as_bytes())?;
        for bytes in bytes.chunks(LINE_BYTES) {
            let mut line = Vec::new();
            for word in bytes.chunks(width) {
                match order {
                    ByteOrder::Little => push_hex(&mut line, word.iter().rev().copied()),
                    ByteOrder::Big => push_hex(&mut line, word.iter().copied()),
                }
                line.push(b' ');
            }
            line.pop();
            line.extend(b"\r\n");
            sink(&line)?;
        }
        Ok(())
    })
}
