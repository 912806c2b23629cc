//! Memory images as input: each becomes an object with one section per stretch of bytes.

use object::elf::{self, SymbolVisibility};

use crate::{Data, Definition, Elf, Error, Platform, Result, Section, Symbol};

/// The symbols that mark the bytes of a binary input.
#[derive(Clone, Debug)]
pub struct BinarySymbols {
    /// What stands before `_start`, `_end` and `_size`. Bytes that C does not allow become `_`.
    pub stem: Vec<u8>,
    /// Their visibility.
    pub visibility: SymbolVisibility,
}

impl Elf {
    /// An object whose `.data` section is `data`.
    pub fn from_binary(data: Data, platform: Platform, symbols: &BinarySymbols) -> Result<Self> {
        let mut elf = Self::empty_object(platform);
        let size = data.len();
        let section = Definition::Section(elf.add_section(data_section(".data".into(), 0, data)));
        let stem =
            symbols.stem.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' });
        let marks = [
            ("_start", section, 0),
            ("_end", section, size),
            ("_size", Definition::Special(elf::SHN_ABS), size),
        ];
        for (suffix, definition, value) in marks {
            let mut symbol = Symbol::new(definition, value);
            symbol.other = symbol.other.with_visibility(symbols.visibility);
            elf.symbols_mut()?
                .add(&stem.clone().chain(suffix.bytes()).collect::<Vec<_>>(), symbol)?;
        }
        Ok(elf)
    }

    /// An object with the content of an Intel HEX or S-record file, in sections `.sec1` and up.
    pub fn from_hex_records(data: &Data, platform: Platform) -> Result<Self> {
        let text = data.read()?;
        let mut image = Image::default();
        for (number, line) in (1..)
            .zip(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text).split(|&byte| byte == b'\n'))
        {
            let outcome = match line.trim_ascii() {
                [] => Ok(()),
                [b':', digits @ ..] => {
                    checked(digits, 0).and_then(|record| image.intel_hex(&record))
                }
                [b'S' | b's', kind, digits @ ..] => {
                    checked(digits, 0xff).and_then(|record| image.s_record(*kind, &record))
                }
                _ => Err("it is neither an Intel HEX record nor an S-record"),
            };
            outcome.map_err(|why| Error::malformed(format!("line {number}: {why}")))?;
        }
        let mut elf = Self::empty_object(platform);
        elf.header.entry = image.entry;
        for (number, (address, bytes)) in (1..).zip(image.stretches) {
            elf.add_section(data_section(format!(".sec{number}"), address, bytes.into()));
        }
        Ok(elf)
    }
}

fn data_section(name: String, address: u64, data: Data) -> Section {
    let flags = elf::SHF_ALLOC | elf::SHF_WRITE;
    Section { flags, address, load_shift: address, ..Section::new(name, data) }
}

/// The bytes of a record less its checksum, if with that they add up to `sum`.
fn checked(digits: &[u8], sum: u8) -> Result<Vec<u8>, &'static str> {
    let mut bytes = hex::decode(digits).map_err(|_| "it is not pairs of hex digits")?;
    if bytes.iter().copied().fold(0, u8::wrapping_add) != sum || bytes.pop().is_none() {
        return Err("the checksum is wrong");
    }
    Ok(bytes)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[derive(Default)]
struct Image {
    stretches: Vec<(u64, Vec<u8>)>,
    /// Whether the last stretch may grow. As with GNU, a new base address ends it.
    continues: bool,
    entry: u64,
    segment_base: u64,
    linear_base: u64,
}

const WRONG_LENGTH: &str = "the record's length is wrong";

impl Image {
    fn intel_hex(&mut self, record: &[u8]) -> Result<(), &'static str> {
        let (&[len, high, low, kind], data) = record.split_first_chunk().ok_or(WRONG_LENGTH)?;
        self.continues &= kind == 0;
        match (kind, data.len()) {
            _ if usize::from(len) != data.len() => return Err(WRONG_LENGTH),
            (0, _) => {
                self.store(self.linear_base + self.segment_base + big_endian(&[high, low]), data)
            }
            (1, 0) => {}
            (2, 2) => self.segment_base = big_endian(data) << 4,
            (3, 4) => self.entry = (big_endian(&data[..2]) << 4) + big_endian(&data[2..]),
            (4, 2) => self.linear_base = big_endian(data) << 16,
            (5, 4) => self.entry = big_endian(data),
            _ => return Err("the record's type is unknown, or its length wrong"),
        }
        Ok(())
    }

    fn s_record(&mut self, kind: u8, record: &[u8]) -> Result<(), &'static str> {
        let (_, body) = record
            .split_first()
            .filter(|&(&len, _)| usize::from(len) == record.len())
            .ok_or(WRONG_LENGTH)?;
        match kind {
            b'0' | b'5' | b'6' => {}
            b'1'..=b'3' => {
                let (address, data) =
                    body.split_at_checked(usize::from(kind - b'0') + 1).ok_or(WRONG_LENGTH)?;
                self.store(big_endian(address), data);
            }
            b'7'..=b'9' if body.len() <= 4 => self.entry = big_endian(body),
            _ => return Err("the record's type is unknown, or its length wrong"),
        }
        Ok(())
    }

    fn store(&mut self, address: u64, data: &[u8]) {
        match self.stretches.last_mut().filter(|_| self.continues) {
            Some((start, bytes)) if *start + bytes.len() as u64 == address => bytes.extend(data),
            _ => self.stretches.push((address, data.to_owned())),
        }
        self.continues = true;
    }
}
