//! The first phase: give each piece its offset, and write those that are compressed.

use super::ordered::ordered;
use super::{Piece, Position, Sink};
use crate::codec::{Decoder, Encoder, OneFrame, Shard, Stream};
use crate::{Compression, Content, Data, Error, Format, Result};

/// Below this much input, starting threads costs more than it saves.
const PARALLEL_FROM: u64 = 64 << 10;

/// Where a piece went.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placed {
    pub(crate) offset: u64,
    pub(crate) size: u64,
    /// The zero bytes between it and what comes before.
    pub(super) padding: u64,
    /// Whether it was compressed, and so is written already.
    pub(crate) is_compressed: bool,
}

pub(super) struct Placer<'a, S> {
    sink: &'a S,
    placed: Vec<Placed>,
    end: u64,
    /// The piece whose shards are arriving.
    open: Option<(Placed, Joiner)>,
}

/// What a lane makes of a job.
enum Part {
    Compressed(Shard),
    /// The input as it is, for a stream that cannot be made of separate shards.
    Plain(Data),
}

/// Makes one stream of the parts of a piece.
enum Joiner {
    Shards(Stream),
    OneFrame(Box<OneFrame>),
}

/// One shard's input.
struct ShardJob {
    piece: usize,
    compression: Compression,
    input: Data,
    is_last: bool,
}

#[derive(Default)]
struct Lane {
    encoder: Option<Encoder>,
    buffer: Vec<u8>,
}

impl<'a, S: Sink> Placer<'a, S> {
    pub(super) fn new(sink: &'a S) -> Self {
        Self { sink, placed: Vec::new(), end: 0, open: None }
    }

    pub(super) fn placed(&self) -> &[Placed] {
        &self.placed
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Places those of `pieces` that an earlier call has not.
    pub(super) fn place(&mut self, pieces: &[Piece]) -> Result<()> {
        self.placed.reserve(pieces.len() - self.placed.len());
        let to_compress = (self.placed.len()..pieces.len())
            .filter_map(|index| Some((index, pieces[index].compress?.0)));
        if to_compress.clone().next().is_none() {
            return self.place_plain(pieces);
        }
        let sizes = to_compress.clone().map(|(index, _)| pieces[index].content.size());
        let is_large = sizes.fold(0, u64::saturating_add) >= PARALLEL_FROM;
        ordered(
            if is_large { rayon::current_num_threads() } else { 1 },
            to_compress.flat_map(|(index, compression)| jobs(index, &pieces[index], compression)),
            |lane: &mut Lane, job: ShardJob| {
                let part = if needs_one_frame(&pieces[job.piece]) {
                    Part::Plain(job.input)
                } else {
                    Part::Compressed(lane.compress(&job)?)
                };
                Ok((job.piece, job.is_last, part))
            },
            |(index, is_last, part)| {
                self.place_plain(&pieces[..index])?;
                self.accept(&pieces[index], part, is_last)
            },
        )?;
        self.place_plain(pieces)
    }

    fn place_plain(&mut self, pieces: &[Piece]) -> Result<()> {
        for piece in &pieces[self.placed.len()..] {
            let placed = Placed { size: piece.content.size(), ..self.start_of(piece) };
            self.record(placed)?;
        }
        Ok(())
    }

    fn start_of(&self, piece: &Piece) -> Placed {
        let (offset, padding) = match piece.position {
            Position::At(offset) => (offset, offset.saturating_sub(self.end)),
            Position::Aligned(align) => {
                let offset = self.end.next_multiple_of(align.max(1));
                (offset, offset - self.end)
            }
        };
        Placed { offset, size: 0, padding, is_compressed: false }
    }

    fn record(&mut self, placed: Placed) -> Result<()> {
        let end = placed.offset.checked_add(placed.size).filter(|&end| i64::try_from(end).is_ok());
        self.end = self.end.max(end.ok_or_else(|| Error::unsupported("the output is too large"))?);
        self.placed.push(placed);
        Ok(())
    }

    fn accept(&mut self, piece: &Piece, part: Part, is_last: bool) -> Result<()> {
        let plain_size = piece.content.size();
        let mut header = Vec::new();
        let (mut placed, mut joiner) = match self.open.take() {
            Some(open) => open,
            None => (self.start_of(piece), Joiner::start(piece, &mut header)?),
        };
        for bytes in [header, joiner.push(part, is_last)?] {
            let offset = placed.offset + placed.size;
            placed.size += bytes.len() as u64;
            // Nothing is written past the plain size, so that the plain bytes can cover it all.
            if placed.size < plain_size {
                self.sink.write_at(offset, &bytes)?;
            }
        }
        if !is_last {
            self.open = Some((placed, joiner));
            return Ok(());
        }
        let is_compressed = placed.size < plain_size;
        self.record(Placed { size: placed.size.min(plain_size), is_compressed, ..placed })
    }
}

/// A piece of one shard is one frame anyway.
fn needs_one_frame(piece: &Piece) -> bool {
    piece.compress.is_some_and(|(compression, framing)| {
        framing.is_for_linker
            && compression.format() == Format::Zstd
            && piece.content.size() > compression.shard_size()
    })
}

impl Joiner {
    /// Starts the stream of `piece`, and adds what goes before its first part to `header`.
    fn start(piece: &Piece, header: &mut Vec<u8>) -> Result<Self> {
        let (compression, framing) = piece.compress.expect("only such pieces have parts");
        let size = piece.content.size();
        header.extend(framing.header(compression.format(), size));
        Ok(if needs_one_frame(piece) {
            Self::OneFrame(Box::new(OneFrame::new(compression, size)?))
        } else {
            Self::Shards(Stream::start(compression.format(), header))
        })
    }

    /// The bytes that `part` adds to the stream.
    fn push(&mut self, part: Part, is_last: bool) -> Result<Vec<u8>> {
        match (self, part) {
            (Self::Shards(stream), Part::Compressed(shard)) => Ok(stream.push(shard)),
            (Self::OneFrame(frame), Part::Plain(input)) => frame.push(&input, is_last),
            _ => unreachable!("the piece decides both"),
        }
    }
}

impl Lane {
    fn compress(&mut self, job: &ShardJob) -> Result<Shard> {
        let encoder = match &mut self.encoder {
            Some(encoder) if encoder.compression() == job.compression => encoder,
            other => other.insert(Encoder::new(job.compression)?),
        };
        // Growing by steps would fault in fresh pages each time.
        if job.input.location().is_some() && (self.buffer.len() as u64) < job.input.len() {
            self.buffer = vec![0; job.compression.shard_size() as usize];
        }
        encoder.compress(job.input.read_with(&mut self.buffer)?, job.is_last)
    }
}

/// Cuts a piece into shards of equal size. Compressed content is inflated here, one shard at a
/// time, while other lanes compress the shards before it.
fn jobs(
    index: usize,
    piece: &Piece,
    compression: Compression,
) -> impl Iterator<Item = Result<ShardJob>> {
    let size = piece.content.size();
    let count = size.div_ceil(compression.shard_size());
    let shard_size = size.div_ceil(count.max(1));
    let mut decoder = None;
    (0..count).map(move |number| {
        let mut next_input = || match &piece.content {
            Content::Plain(data) => Ok(data.window(number * shard_size, shard_size)),
            Content::Compressed(compressed) => {
                let decoder = match &mut decoder {
                    Some(decoder) => decoder,
                    none => none.insert(Decoder::new(compressed)?),
                };
                let mut bytes = Vec::new();
                decoder.next(shard_size, &mut bytes)?;
                Ok(bytes.into())
            }
            Content::Absent { .. } => unreachable!("holes are not compressed"),
        };
        let input = piece.blame(next_input())?;
        Ok(ShardJob { piece: index, compression, input, is_last: number + 1 == count })
    })
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::prelude::*;

    use super::*;
    use crate::codec::Framing;
    use crate::{ByteOrder, Class, Encoding, Plan};

    /// Runs of noise with differing entropy, so that shards end in every kind of block.
    fn mixed_bytes(runs: &[(usize, u8)]) -> Vec<u8> {
        let mut state = 1u64;
        let masks =
            runs.iter().flat_map(|&(len, bits)| std::iter::repeat_n(!(!0u32 << bits) as u8, len));
        let noise = |mask| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 56) as u8 & mask
        };
        masks.map(noise).collect()
    }

    proptest! {
        #![proptest_config(testkit::seeded(24))]

        #[test]
        fn joined_shards_are_one_zlib_stream_or_stay_plain(
            runs in prop::collection::vec((1..900_000usize, prop_oneof![0..8u8, Just(8)]), 1..5),
        ) {
            let bytes = mixed_bytes(&runs);
            let encoding = Encoding { class: Class::Elf64, byte_order: ByteOrder::Little };
            let mut piece = Piece::new(Position::Aligned(1), bytes.clone());
            piece.compress = Some((Compression::new(Format::ZlibGnu), Framing { encoding, align: 1, is_for_linker: false }));
            let mut plan = Plan::default();
            plan.push(piece);
            let written = plan.into_bytes().unwrap();

            let mut inflated = written.clone();
            if written.len() < bytes.len() {
                inflated.clear();
                flate2::read::ZlibDecoder::new(&written[12..]).read_to_end(&mut inflated).unwrap();
            }
            prop_assert!(inflated == bytes);
        }
    }
}
