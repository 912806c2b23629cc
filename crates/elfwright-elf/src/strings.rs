//! String tables.

use crate::{Error, Result};

/// The string at `offset`, if it ends within the table.
pub(crate) fn string_at(table: &[u8], offset: u32) -> Option<&[u8]> {
    let rest = table.get(offset as usize..)?;
    memchr::memchr(0, rest).map(|end| &rest[..end]).or((offset == 0).then_some(&[]))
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
    let mut starts = vec![0u64; table.len().div_ceil(64)];
    for &offset in &*offsets {
        starts[offset as usize / 64] |= 1 << (offset % 64);
    }

    // The stretches to keep, each with where it was and how far it moves down.
    let mut stretches = vec![(0..1, 0)];
    for (mut bits, base) in starts.into_iter().zip((0..).step_by(64)) {
        while bits != 0 {
            let start = base + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            let (last, shift) = stretches.last_mut().expect("it starts with one");
            let end =
                || start + 1 + memchr::memchr(0, &table[start..]).expect("the table ends in a NUL");
            if start == last.end {
                last.end = end();
            } else if start > last.end {
                let shift = *shift + start - last.end;
                stretches.push((start..end(), shift));
            }
        }
    }

    let mut current = &stretches[0];
    for offset in offsets {
        // A linker writes names nearly in the order of the symbols.
        if !current.0.contains(&(*offset as usize)) {
            current = &stretches[stretches.partition_point(|(was, _)| was.end <= *offset as usize)];
        }
        *offset -= current.1 as u32;
    }
    let mut len = 0;
    for (was, shift) in stretches {
        len = was.end - shift;
        table.copy_within(was.clone(), was.start - shift);
    }
    table.truncate(len);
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
