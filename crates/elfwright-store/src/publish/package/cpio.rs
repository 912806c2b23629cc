//! The archive within an RPM.
//!
//! It is cpio's "new ASCII" format: a header of hex fields, a name, then the content, each padded to
//! four bytes. If a file has 4 GiB or more, and always from RPM's format 6, a header holds only the
//! file's number in the RPM's own list.

use std::io::{self, Read};

const ALIGNMENT: u64 = 4;
const MAGIC_SIZE: u64 = 6;
const FIELD_SIZE: u64 = 8;
const FIELD_COUNT: usize = 13;
const LONGEST_NAME: u64 = 64 << 10;

#[derive(Clone)]
pub(super) struct CpioEntry {
    pub(super) name: Vec<u8>,
    /// Of its content in the archive. Among hard links, only the last has any.
    pub(super) size: u64,
    /// In seconds since 1970.
    pub(super) modified: u64,
    pub(super) is_file: bool,
}

pub(super) fn is_regular_file(mode: u64) -> bool {
    rustix::fs::FileType::from_raw_mode(mode as _).is_file()
}

/// Reads up to the content of the next entry. `None` at the end of the archive.
pub(super) fn next_entry(
    stream: &mut impl Read,
    listed: &[CpioEntry],
) -> io::Result<Option<CpioEntry>> {
    match &read_bytes(stream, MAGIC_SIZE)?[..] {
        b"070701" | b"070702" => full_entry(stream),
        b"07070X" => {
            let number = hex_field(stream)?;
            skip_padding(stream, MAGIC_SIZE + FIELD_SIZE)?;
            listed.get(number as usize).cloned().map(Some).ok_or_else(damaged)
        }
        _ => Err(io::Error::other("its payload is damaged, or in an unknown format")),
    }
}

fn full_entry(stream: &mut impl Read) -> io::Result<Option<CpioEntry>> {
    let mut fields = [0; FIELD_COUNT];
    for field in &mut fields {
        *field = hex_field(stream)?;
    }
    let [_inode, mode, _user, _group, _links, modified, size, .., name_size, _checksum] = fields;
    if name_size > LONGEST_NAME {
        return Err(damaged());
    }
    let mut name = read_bytes(stream, name_size)?;
    name.pop_if(|last| *last == 0);
    if name == b"TRAILER!!!" {
        return Ok(None);
    }
    skip_padding(stream, MAGIC_SIZE + FIELD_COUNT as u64 * FIELD_SIZE + name_size)?;
    Ok(Some(CpioEntry { name, size, modified, is_file: is_regular_file(mode) }))
}

/// Passes what follows `size` bytes.
pub(super) fn skip_padding(stream: &mut impl Read, size: u64) -> io::Result<()> {
    read_bytes(stream, size.wrapping_neg() % ALIGNMENT).map(drop)
}

fn hex_field(stream: &mut impl Read) -> io::Result<u64> {
    let mut number = [0; 4];
    hex::decode_to_slice(read_bytes(stream, FIELD_SIZE)?, &mut number).map_err(|_| damaged())?;
    Ok(u32::from_be_bytes(number).into())
}

/// It takes memory only for the bytes that are there.
pub(super) fn read_bytes(stream: &mut impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if (stream.take(count).read_to_end(&mut bytes)? as u64) < count {
        return Err(io::Error::other("it is truncated"));
    }
    Ok(bytes)
}

fn damaged() -> io::Error {
    io::Error::other("a header in its payload is damaged")
}
