//! String tables.

use crate::{Error, Result};

/// The string at `offset`, if it ends within the table.
pub(crate) fn string_at(table: &[u8], offset: u32) -> Option<&[u8]> {
    let rest = table.get(offset as usize..)?;
    memchr::memchr(0, rest).map(|end| &rest[..end]).or((offset == 0).then_some(&[]))
}

pub(crate) fn check_name(name: &[u8]) -> Result<()> {
    if name.contains(&0) { Err(Error::refused("a name cannot hold a NUL byte")) } else { Ok(()) }
}

/// Adds `name` at the end of `table`, and returns its offset.
pub(crate) fn append(table: &mut Vec<u8>, name: &[u8]) -> Result<u32> {
    check_name(name)?;
    let offset = u32::try_from(table.len())
        .map_err(|_| Error::unsupported("a string table is past 4 GiB"))?;
    table.extend_from_slice(name);
    table.push(0);
    Ok(offset)
}

/// Drops from `table`, which ends in a NUL, every byte that none of `offsets` leads to, and
/// updates them. Strings that shared a tail still do, and nothing is hashed or compared.
pub(crate) fn compact(table: &mut Vec<u8>, offsets: &mut [u32]) {
    let mut order: Vec<u64> =
        (0..).zip(&*offsets).map(|(index, &offset)| u64::from(offset) << 32 | index).collect();
    // A linker writes names nearly in the order of the symbols, which suits a merge sort.
    order.sort();

    // The string that was kept last: where it was, and how far it has moved down.
    let (mut kept_end, mut shift) = (1, 0);
    for entry in order {
        let (offset, index) = ((entry >> 32) as usize, entry as u32 as usize);
        if offset >= kept_end {
            shift += offset - kept_end;
            kept_end =
                offset + 1 + memchr::memchr(0, &table[offset..]).expect("the table ends in a NUL");
            table.copy_within(offset..kept_end, offset - shift);
        }
        offsets[index] = (offset - shift) as u32;
    }
    table.truncate(kept_end - shift);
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
