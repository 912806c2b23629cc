//! Gives a rewritten file the CRC of the one that it replaces.
//!
//! A debug link holds the CRC-32 of its debug file, and gdb ignores a file that has another. The
//! programs that hold such a link may be anywhere, so they cannot all be updated. But a CRC is
//! linear: for any file and any wanted sum, four bytes at a chosen place make the two agree. The
//! section header table moves a little further on to make room for them, so they are padding that
//! belongs to no section, and no reader looks at them.

use crc32fast::Hasher;

use crate::plan::Sink;
use crate::{Checksum, Class, Context, Data, Elf, Error, Output, Result};

/// Holds the four bytes, and keeps the section headers aligned.
const PADDING: u64 = 8;

impl Output {
    /// Makes `crc` the CRC-32 of this ELF file, and returns whether that took a change. Attributes
    /// must be set after this.
    pub fn keep_crc(&mut self, crc: u32) -> Result<bool> {
        let elf = Elf::parse(self.data())?;
        let table = elf.origin.section_header_range();
        let padding_at = padding_offset(&elf);

        // Most of the file lies between the two places that change, and is summed only once.
        let encoding = elf.header().encoding;
        let offset_field = section_table_offset_field(encoding.class);
        let middle = offset_field.end..padding_at.unwrap_or(self.len).min(self.len);
        let middle_sum = self.data().range(middle.clone()).checksum()?;
        let sum = |file: Data| -> Result<u32> {
            let (head, tail) = (file.prefix(middle.start), file.skip(middle.end));
            Ok(joined([head.checksum()?, middle_sum, tail.checksum()?]))
        };
        if sum(self.data())? == crc {
            return Ok(false);
        }
        let Some(padding_at) = padding_at else {
            let why = "it has no room for the 8 bytes that keep the CRC which debug links hold";
            return Err(Error::refused(why)).in_file(self.target.path());
        };

        let mut padded_table = vec![0; PADDING as usize];
        padded_table.extend_from_slice(&self.data().range(table).read()?);
        let mut table_offset = Vec::new();
        encoding.push_word(&mut table_offset, padding_at + PADDING);
        self.written.write_at(padding_at, &padded_table)?;
        self.written.write_at(offset_field.start, &table_offset)?;
        self.len = self.len.max(padding_at + padded_table.len() as u64);

        let difference = sum(self.data())? ^ crc;
        self.written.write_at(padding_at, &correction(difference, self.len - padding_at))?;
        Ok(true)
    }
}

/// Where the padding goes, with the section headers right behind it. `None` if there is no room.
fn padding_offset(elf: &Elf) -> Option<u64> {
    let table = Some(elf.origin.section_header_range()).filter(|table| !table.is_empty())?;
    let sections = elf.sections().filter_map(|(id, _)| elf.file_range(id));
    // eu-strip leaves the program's own headers in a debug file, where they describe nothing.
    let segments = if elf.is_debug_file() { &[] } else { elf.segments() };
    let segments = segments.iter().map(|it| it.p_offset..it.p_offset.saturating_add(it.p_filesz));
    let contents = sections.chain(segments).chain(elf.header_ranges());
    let end_of_contents =
        contents.filter(|range| !range.is_empty()).map(|range| range.end).max()?;

    let offset = if elf.payload().is_some() {
        // The table must stay right before the payload, but there is a hole before the table.
        table.start.checked_sub(PADDING).filter(|&offset| offset >= end_of_contents)?
    } else if table.start >= end_of_contents {
        table.start
    } else {
        // A table that is not the last thing in the file is left behind, and a copy is used.
        elf.original().len().next_multiple_of(PADDING)
    };
    (offset + PADDING <= elf.header().encoding.address_mask()).then_some(offset)
}

/// Where `e_shoff` is in the file header.
fn section_table_offset_field(class: Class) -> std::ops::Range<u64> {
    match class {
        Class::Elf32 => 32..36,
        Class::Elf64 => 40..48,
    }
}

/// The CRC of these parts, one after the other.
fn joined(parts: [Checksum; 3]) -> u32 {
    let mut whole = Hasher::new();
    for part in parts {
        whole.combine(&Hasher::new_with_initial_len(part.crc, part.len));
    }
    whole.finalize()
}

// A CRC is a polynomial over GF(2), with the constant term in its highest bit.
const POLYNOMIAL: u32 = 0xedb8_8320;
const ONE: u32 = 1 << 31;
/// What gives `ONE` when multiplied by x.
const INVERSE_OF_X: u32 = ((ONE ^ POLYNOMIAL) << 1) | 1;

/// The bytes that flip the bits `difference` of a file's CRC, if they replace four zeros that
/// start `distance` bytes before its end.
///
/// Each bit from there on multiplies their effect by x, so this divides by x as many times.
fn correction(difference: u32, distance: u64) -> [u8; 4] {
    let (mut result, mut factor, mut bits) = (difference, INVERSE_OF_X, distance * 8);
    while bits > 0 {
        if bits & 1 == 1 {
            result = multiply(result, factor);
        }
        factor = multiply(factor, factor);
        bits >>= 1;
    }
    result.to_le_bytes()
}

fn multiply(left: u32, mut right: u32) -> u32 {
    let mut product = 0;
    for power in 0..32 {
        if left & (ONE >> power) != 0 {
            product ^= right;
        }
        right = if right & 1 == 1 { (right >> 1) ^ POLYNOMIAL } else { right >> 1 };
    }
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_bytes_anywhere_give_any_crc() {
        for (at, wanted) in [(0, 0), (17, 0xdead_beef), (996, u32::MAX)] {
            let mut file: Vec<u8> = (0..1000).map(|index| (index * 7) as u8).collect();
            file[at..at + 4].fill(0);
            let bytes = correction(crc32fast::hash(&file) ^ wanted, (file.len() - at) as u64);
            file[at..at + 4].copy_from_slice(&bytes);
            assert_eq!(crc32fast::hash(&file), wanted);
        }
    }
}
