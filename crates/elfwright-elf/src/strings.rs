//! String tables.

use std::ops::Range;

use crate::{Error, Result};

/// The string at `offset`, if it ends within the table.
pub(crate) fn string_at(table: &[u8], offset: u32) -> Option<&[u8]> {
    let rest = table.get(offset as usize..)?;
    match memchr::memchr(0, rest) {
        Some(end) => Some(&rest[..end]),
        // Offset zero means no name, even if the table is empty.
        None if offset == 0 => Some(&[]),
        None => None,
    }
}

/// Adds `name` at the end of `table`, and returns its offset.
pub(crate) fn append(table: &mut Vec<u8>, name: &[u8]) -> Result<u32> {
    if name.contains(&0) {
        return Err(Error::refused("a name cannot hold a NUL byte"));
    }
    let offset = u32::try_from(table.len())
        .map_err(|_| Error::unsupported("a string table is past 4 GiB"))?;
    table.extend_from_slice(name);
    table.push(0);
    Ok(offset)
}

/// Drops from `table`, which ends in a NUL, every byte that none of `offsets` leads to, and
/// updates them. Strings that shared a tail still do, and nothing is hashed or compared.
pub(crate) fn compact(table: &mut Vec<u8>, offsets: &mut [u32]) {
    let stretches = used_stretches(table, offsets);
    let mut current = &stretches[0];
    for offset in offsets {
        let old = *offset as usize;
        // A linker writes names nearly in the order of the symbols, so few need a search.
        if !current.was.contains(&old) {
            current = &stretches[stretches.partition_point(|stretch| stretch.was.end <= old)];
        }
        *offset -= current.shift as u32;
    }
    let mut len = 0;
    for Stretch { was, shift } in stretches {
        len = was.end - shift;
        table.copy_within(was.clone(), was.start - shift);
    }
    table.truncate(len);
}

/// Adjoining strings that stay.
struct Stretch {
    was: Range<usize>,
    /// How far they move down.
    shift: usize,
}

/// In order, starting with the table's first NUL.
fn used_stretches(table: &[u8], offsets: &[u32]) -> Vec<Stretch> {
    // A bit for each byte of the table puts the offsets in order faster than a sort does.
    const BITS: usize = u64::BITS as usize;
    let mut starts = vec![0u64; table.len().div_ceil(BITS)];
    for &offset in offsets {
        starts[offset as usize / BITS] |= 1 << (offset as usize % BITS);
    }

    let end_of_string =
        |start| start + 1 + memchr::memchr(0, &table[start..]).expect("the table ends in a NUL");
    let mut stretches = vec![Stretch { was: 0..1, shift: 0 }];
    for (index, mut bits) in starts.into_iter().enumerate() {
        while bits != 0 {
            let lowest_bit = bits.trailing_zeros() as usize;
            bits ^= 1 << lowest_bit;
            let start = index * BITS + lowest_bit;
            let last = stretches.last_mut().expect("it starts with one");
            // A string that starts before the end of the last is a tail of that one.
            if start == last.was.end {
                last.was.end = end_of_string(start);
            } else if start > last.was.end {
                let shift = last.shift + start - last.was.end;
                stretches.push(Stretch { was: start..end_of_string(start), shift });
            }
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compacting_drops_unused_names_and_keeps_shared_tails() {
        let mut table = b"\0secret\0hidden_main\0gone\0foo_bar\0".to_vec();
        let mut offsets = [29, 0, 15, 25];
        compact(&mut table, &mut offsets);
        assert_eq!(table, b"\0main\0foo_bar\0");
        assert_eq!(offsets, [10, 0, 1, 6]);
    }
}
