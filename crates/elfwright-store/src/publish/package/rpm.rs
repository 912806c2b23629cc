//! What comes before the payload of an RPM: a lead, the signatures, and the header.
//!
//! The last two have one form: an index of tags, each with the place of its values in the bytes that
//! follow. Numbers are big-endian.

use std::collections::HashMap;
use std::io::{self, Read};

use super::cpio::{CpioEntry, is_regular_file, read_bytes};

pub(super) const MAGIC: [u8; 4] = [0xed, 0xab, 0xee, 0xdb];
const LEAD_SIZE: u64 = 96;
const HEADER_MAGIC: u32 = 0x8ead_e801;
/// Of the start of a header, and of an entry in its index. Each is four numbers.
const RECORD_SIZE: u64 = 16;
const SIGNATURES_ALIGNMENT: u64 = 8;
/// rpm's own limit.
const LARGEST_HEADER: u64 = 256 << 20;

// Each of these tags has a value for every file.
const MODES: u32 = 1030;
const DATES: u32 = 1034;
const FLAGS: u32 = 1037;
const DEVICES: u32 = 1095;
const INODES: u32 = 1096;
const FOLDER_NUMBERS: u32 = 1116;
const FILE_NAMES: u32 = 1117;
const LONG_SIZES: u32 = 5008;
/// What `FOLDER_NUMBERS` refers to.
const FOLDER_NAMES: u32 = 1118;
/// The SHA-256 of the payload as it was packed, and of that inflated. rpm accepts either for what is
/// in the file.
const PAYLOAD_DIGESTS: [u32; 2] = [5092, 5097];

/// The flag of a file that is listed, but not in the payload.
const GHOST: u64 = 1 << 6;

/// What the headers say about the payload.
pub(super) struct Payload {
    /// Its offset in the package.
    pub(super) start: u64,
    /// The list of files, if it refers to that.
    pub(super) listed: Vec<CpioEntry>,
    /// In hex. There are none before rpm 4.14.
    pub(super) digests: Vec<Vec<u8>>,
}

/// Reads up to the payload.
pub(super) fn read_headers(stream: &mut impl Read) -> io::Result<Payload> {
    read_bytes(stream, LEAD_SIZE)?;
    let signatures = Header::read(stream)?.size();
    let padding = signatures.wrapping_neg() % SIGNATURES_ALIGNMENT;
    read_bytes(stream, padding)?;
    let header = Header::read(stream)?;
    let listed = match header.find(LONG_SIZES) {
        Some(_) => header.files().ok_or_else(damaged)?,
        None => Vec::new(),
    };
    let digest = |tag| Some(header.strings(tag)?.first()?.to_vec());
    let digests = PAYLOAD_DIGESTS.into_iter().filter_map(digest).collect();
    Ok(Payload { start: LEAD_SIZE + signatures + padding + header.size(), listed, digests })
}

struct Header {
    index: Vec<u8>,
    values: Vec<u8>,
}

impl Header {
    fn read(stream: &mut impl Read) -> io::Result<Self> {
        let [magic, _reserved, tags, size] = record(&read_bytes(stream, RECORD_SIZE)?);
        let (index_size, size) = (u64::from(tags) * RECORD_SIZE, u64::from(size));
        if magic != HEADER_MAGIC || index_size + size > LARGEST_HEADER {
            return Err(damaged());
        }
        Ok(Self { index: read_bytes(stream, index_size)?, values: read_bytes(stream, size)? })
    }

    fn size(&self) -> u64 {
        RECORD_SIZE + (self.index.len() + self.values.len()) as u64
    }

    /// The bytes from the first value of `wanted` on, and the number of its values.
    fn find(&self, wanted: u32) -> Option<(&[u8], usize)> {
        let mut records = self.index.chunks_exact(RECORD_SIZE as usize).map(record);
        let [_, _type, offset, count] = records.find(|&[tag, ..]| tag == wanted)?;
        Some((self.values.get(offset as usize..)?, count as usize))
    }

    fn numbers<T>(&self, tag: u32) -> Option<Vec<u64>> {
        let (bytes, count) = self.find(tag)?;
        let bytes = bytes.get(..count.checked_mul(size_of::<T>())?)?;
        Some(bytes.chunks_exact(size_of::<T>()).map(big_endian).collect())
    }

    fn strings(&self, tag: u32) -> Option<Vec<&[u8]>> {
        let (bytes, count) = self.find(tag)?;
        Some(bytes.split(|&byte| byte == 0).take(count).collect())
    }

    fn files(&self) -> Option<Vec<CpioEntry>> {
        let (sizes, modes) = (self.numbers::<u64>(LONG_SIZES)?, self.numbers::<u16>(MODES)?);
        let (dates, flags) = (self.numbers::<u32>(DATES)?, self.numbers::<u32>(FLAGS)?);
        let inodes = self.numbers::<u32>(INODES)?;
        let devices = self.numbers::<u32>(DEVICES).unwrap_or_default();
        let (names, folders) = (self.strings(FILE_NAMES)?, self.strings(FOLDER_NAMES)?);
        let folder_numbers = self.numbers::<u32>(FOLDER_NUMBERS)?;

        let mut files: Vec<CpioEntry> = Vec::new();
        let mut last_name_of = HashMap::new();
        let mut room_for_names = LARGEST_HEADER;
        for (number, &size) in sizes.iter().enumerate() {
            let (mode, is_ghost) = (*modes.get(number)?, flags.get(number)? & GHOST != 0);
            let is_file = is_regular_file(mode) && !is_ghost;
            let inode = (devices.get(number), inodes.get(number)?);
            if is_file && let Some(earlier) = last_name_of.insert(inode, number) {
                files[earlier].size = 0;
            }
            let folder = *folders.get(*folder_numbers.get(number)? as usize)?;
            let name = [folder, names.get(number)?].concat();
            room_for_names = room_for_names.checked_sub(name.len() as u64)?;
            let is_symlink = rustix::fs::FileType::from_raw_mode(mode as _).is_symlink();
            let size = if is_file || is_symlink { size } else { 0 };
            files.push(CpioEntry { name, size, modified: *dates.get(number)?, is_file });
        }
        Some(files)
    }
}

fn record(bytes: &[u8]) -> [u32; 4] {
    std::array::from_fn(|field| big_endian(&bytes[field * 4..][..4]) as u32)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn damaged() -> io::Error {
    io::Error::other("its RPM header is damaged")
}
