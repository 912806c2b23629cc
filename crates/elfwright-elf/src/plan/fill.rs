//! The second phase: write the pieces that are copied or inflated.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::sink::CHUNK;
use super::{Piece, Placed, Sink};
use crate::{Compressed, Content, Data, Result};

/// A larger piece is left to the sink, which may share its blocks or use two threads.
const GATHER_BELOW: u64 = 1 << 20;
/// From this size on, a gap stays a hole, and bytes in memory are written from where they are.
const DIRECT_FROM: u64 = 64 << 10;
/// Below this much to inflate, starting threads costs more than it saves.
const PARALLEL_FROM: u64 = 512 << 10;

pub(super) fn fill(sink: &impl Sink, pieces: &[Piece], placed: &[Placed]) -> Result<()> {
    reserve(sink, pieces, placed);
    let file_size = placed.iter().map(|placed| placed.offset + placed.size).max().unwrap_or(0);
    let buffer_size = file_size.min(CHUNK) as usize;
    let mut copier = Copier { sink, start: 0, end: 0, buffer: Vec::new(), buffer_size };
    let mut to_inflate = Vec::new();
    for (piece, placed) in pieces.iter().zip(placed).filter(|(_, placed)| !placed.is_compressed) {
        match &piece.content {
            Content::Absent { .. } => {}
            Content::Plain(data) => piece.blame(copier.copy(data, placed))?,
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

/// Copies pieces in order, since a later one may cover an earlier one. Neighbours are gathered in
/// one buffer, and written in aligned chunks.
struct Copier<'a, S> {
    sink: &'a S,
    /// Where the bytes in `buffer` belong.
    start: u64,
    end: u64,
    buffer: Vec<u8>,
    /// Clearing a whole chunk would be much of the work for a small file.
    buffer_size: usize,
}

impl<S: Sink> Copier<'_, S> {
    fn copy(&mut self, data: &Data, placed: &Placed) -> Result<()> {
        let limit = if data.in_memory().is_some() { DIRECT_FROM } else { GATHER_BELOW };
        if S::IS_MEMORY || data.len() >= limit {
            self.flush()?;
            return self.sink.copy_at(placed.offset, data);
        }
        // The headers of a small file cover bytes that are still in the buffer.
        if !data.is_empty() && self.start <= placed.offset && placed.offset + data.len() <= self.end
        {
            let covered = &mut self.buffer[(placed.offset - self.start) as usize..];
            return data.copy_to(&mut covered[..data.len() as usize]);
        }
        if self.end + placed.padding != placed.offset || placed.padding >= DIRECT_FROM {
            self.flush()?;
            (self.start, self.end) = (placed.offset, placed.offset);
        }
        self.gather(&Data::repeat(0, placed.offset - self.end))?;
        self.gather(data)
    }

    fn gather(&mut self, data: &Data) -> Result<()> {
        if self.buffer.is_empty() {
            self.buffer = vec![0; self.buffer_size];
        }
        let mut done = 0;
        while done < data.len() {
            let len = (data.len() - done).min(CHUNK - self.end % CHUNK);
            let free = &mut self.buffer[(self.end - self.start) as usize..];
            data.skip(done).copy_to(&mut free[..len as usize])?;
            (done, self.end) = (done + len, self.end + len);
            if self.end.is_multiple_of(CHUNK) {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let start = std::mem::replace(&mut self.start, self.end);
        match &self.buffer[..(self.end - start) as usize] {
            [] => Ok(()),
            gathered => self.sink.write_at(start, gathered),
        }
    }
}
