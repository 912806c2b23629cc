//! Bytes that were made in pieces, and are never copied into one.

use std::sync::Arc;

use super::{Data, Store};

pub(super) struct Joined {
    /// Each with its offset. None is empty.
    pieces: Vec<(u64, Vec<u8>)>,
}

impl Data {
    /// The pieces, one after another.
    pub fn joined(pieces: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let mut len = 0;
        let with_offset = |piece: Vec<u8>| {
            len += piece.len() as u64;
            (len - piece.len() as u64, piece)
        };
        let pieces =
            pieces.into_iter().filter(|piece| !piece.is_empty()).map(with_offset).collect();
        Self { store: Store::Joined(Arc::new(Joined { pieces })), start: 0, len }
    }
}

impl Joined {
    pub(super) fn copy_to(&self, mut offset: u64, mut buffer: &mut [u8]) {
        let first = self.pieces.partition_point(|&(start, _)| start <= offset).saturating_sub(1);
        let mut pieces = self.pieces[first..].iter();
        while !buffer.is_empty() {
            let (start, piece) = pieces.next().expect("the range is within the data");
            let rest = &piece[(offset - start) as usize..];
            let len = rest.len().min(buffer.len());
            buffer[..len].copy_from_slice(&rest[..len]);
            (offset, buffer) = (offset + len as u64, &mut buffer[len..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_as_if_the_pieces_were_one() {
        let pieces = [&b""[..], b"abc", b"", b"d", b"efgh", b""];
        let (whole, data) = (pieces.concat(), Data::joined(pieces.map(<[u8]>::to_vec)));
        for start in 0..=whole.len() {
            for end in start..=whole.len() {
                let range = data.range(start as u64..end as u64);
                assert_eq!(range.read().unwrap(), &whole[start..end]);
            }
        }
    }
}
