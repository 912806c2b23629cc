//! The second phase: write the pieces that are copied or inflated.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::{Piece, Placed, Sink};
use crate::{Compressed, Content, Data, Result};

/// Smaller pieces are gathered into one write.
const DIRECT_FROM: u64 = 64 << 10;
const GATHER_UP_TO: usize = 256 << 10;
/// Below this much to inflate, starting threads costs more than it saves.
const PARALLEL_FROM: u64 = 512 << 10;

pub(super) fn fill(sink: &impl Sink, pieces: &[Piece], placed: &[Placed]) -> Result<()> {
    reserve(sink, pieces, placed);
    let mut copier = Copier { sink, start: 0, gathered: Vec::new() };
    let mut to_inflate = Vec::new();
    for (piece, placed) in pieces.iter().zip(placed).filter(|(_, placed)| !placed.is_compressed) {
        match &piece.content {
            Content::Absent { .. } => {}
            Content::Plain(data) => copier.copy(data, placed)?,
            Content::Compressed(compressed) => to_inflate.push((piece, compressed, placed.offset)),
        }
    }
    copier.flush()?;

    let inflate = |&(piece, compressed, offset): &(&Piece, _, _)| {
        piece.blame(inflate(sink, compressed, offset))
    };
    if to_inflate.iter().map(|(_, compressed, _)| compressed.size()).sum::<u64>() < PARALLEL_FROM {
        return to_inflate.iter().try_for_each(inflate);
    }
    // One stream cannot be shared out, so the longest must start first.
    to_inflate.sort_by_key(|(_, compressed, _)| Reverse(compressed.size()));
    to_inflate.iter().par_bridge().try_for_each(inflate)
}

/// Announces each stretch that has no real hole.
fn reserve(sink: &impl Sink, pieces: &[Piece], placed: &[Placed]) {
    let mut stretch = 0..0;
    for (_, placed) in
        pieces.iter().zip(placed).filter(|(piece, _)| piece.content.stored().is_some())
    {
        if placed.offset >= stretch.end + DIRECT_FROM {
            sink.reserve(std::mem::replace(&mut stretch, placed.offset..placed.offset));
        }
        stretch.end = stretch.end.max(placed.offset + placed.size);
    }
    sink.reserve(stretch);
}

fn inflate(sink: &impl Sink, compressed: &Compressed, mut offset: u64) -> Result<()> {
    compressed.for_each_chunk(|chunk| {
        sink.write_at(offset, chunk)?;
        offset += chunk.len() as u64;
        Ok(())
    })
}

/// Copies pieces in order, since a later one may cover an earlier one.
struct Copier<'a, S> {
    sink: &'a S,
    start: u64,
    gathered: Vec<u8>,
}

impl<S: Sink> Copier<'_, S> {
    fn copy(&mut self, data: &Data, placed: &Placed) -> Result<()> {
        if data.len() >= DIRECT_FROM {
            self.flush()?;
            return self.sink.copy_at(placed.offset, data);
        }
        let follows = self.start + self.gathered.len() as u64 + placed.padding == placed.offset;
        if !follows || placed.padding >= DIRECT_FROM || self.gathered.len() >= GATHER_UP_TO {
            self.flush()?;
            self.start = placed.offset;
        }
        let at = (placed.offset - self.start) as usize;
        self.gathered.resize(at + data.len() as usize, 0);
        data.copy_to(&mut self.gathered[at..])
    }

    fn flush(&mut self) -> Result<()> {
        self.sink.write_at(self.start, &self.gathered)?;
        self.gathered.clear();
        Ok(())
    }
}
