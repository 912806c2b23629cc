//! Memory images as input: each becomes an object with one section per stretch of bytes.

use object::elf::{self, SymbolVisibility};

use super::loaded::Loaded;
use super::records::{MAX_RECORD, RecordSum, read_record};
use super::{intel_hex, s_records};
use crate::{Data, Definition, Elf, Error, ErrorKind, Platform, Result, Section, Symbol};

/// Text is read this much at a time.
const BATCH: u64 = 128 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const DOS_END_OF_FILE: &[u8] = b"\x1a";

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
        let loaded = read_records(data)?;
        let mut elf = Self::empty_object(platform);
        elf.header.entry = loaded.entry;
        let stretches = loaded.into_stretches()?;
        if stretches.is_empty() {
            return Err(Error::malformed("it has no data records"));
        }
        for (number, (address, bytes)) in (1..).zip(stretches) {
            elf.add_section(data_section(format!(".sec{number}"), address, bytes));
        }
        Ok(elf)
    }
}

fn data_section(name: String, address: u64, data: Data) -> Section {
    let flags = elf::SHF_ALLOC | elf::SHF_WRITE;
    Section { flags, address, load_shift: address, ..Section::new(name, data) }
}

/// Reads up to the end record. Like GNU and LLVM, it does not look at what follows: DOS left a
/// Ctrl-Z there, and other tools their symbols.
fn read_records(text: &Data) -> Result<Loaded> {
    let (mut loaded, mut bases) = (Loaded::default(), intel_hex::Bases::default());
    let mut rest = text.clone();
    if *text.prefix(BYTE_ORDER_MARK.len() as u64).read()? == *BYTE_ORDER_MARK {
        rest = text.skip(BYTE_ORDER_MARK.len() as u64);
    }
    let (mut buffer, mut record, mut line_number) = (Vec::new(), [0; MAX_RECORD], 1);
    while !rest.is_empty() {
        let batch = rest.prefix(BATCH);
        let mut lines = batch.read_with(&mut buffer)?;
        // A line that the batch cuts off is left for the next.
        if rest.len() > BATCH
            && let Some(end) = memchr::memrchr2(b'\n', b'\r', lines)
        {
            lines = &lines[..=end];
        }
        rest = rest.skip(lines.len() as u64);
        for line in lines.split_inclusive(|&byte| byte == b'\n' || byte == b'\r') {
            read_line(line.trim_ascii(), &mut record, &mut bases, &mut loaded).map_err(
                |error| match error.kind() {
                    ErrorKind::Malformed(why) => {
                        Error::malformed(format!("line {line_number}: {why}"))
                    }
                    _ => error,
                },
            )?;
            if loaded.is_complete {
                return Ok(loaded);
            }
            line_number += u64::from(line.ends_with(b"\n"));
        }
    }
    Ok(loaded)
}

fn read_line(
    line: &[u8],
    buffer: &mut [u8; MAX_RECORD],
    bases: &mut intel_hex::Bases,
    loaded: &mut Loaded,
) -> Result<()> {
    match line.strip_suffix(DOS_END_OF_FILE).unwrap_or(line) {
        [] => Ok(()),
        [b':', digits @ ..] => {
            bases.read(read_record(digits, RecordSum::IntelHex, buffer)?, loaded)
        }
        [b'S' | b's', kind, digits @ ..] => {
            s_records::read(*kind, read_record(digits, RecordSum::SRecords, buffer)?, loaded)
        }
        _ => Err(Error::malformed("it is neither an Intel HEX record nor an S-record")),
    }
}
