//! lz4, zstd, gzip and xz as runs of independent frames.
//!
//! Any decoder takes such a run for one stream. So frames are made on all cores, and an embedded
//! reproducer is put together from a recording's files without compressing them again.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use liblzma::bufread::XzDecoder;
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use rayon::prelude::*;

use super::content::Content;
use crate::Result;
use crate::error::IoContext;

const LZ4_MAGIC: &[u8] = b"\x04\x22\x4d\x18";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
/// Enough of a file to tell how it is compressed.
pub(crate) const MAGIC_SIZE: u64 = 6;
const PACKED_FRAME: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Plain,
    Lz4,
    Zstd,
    Gzip,
    Xz,
}

impl Codec {
    pub(crate) fn of(start: &[u8]) -> Self {
        let magics = [
            (LZ4_MAGIC, Self::Lz4),
            (ZSTD_MAGIC, Self::Zstd),
            (GZIP_MAGIC, Self::Gzip),
            (XZ_MAGIC, Self::Xz),
        ];
        magics
            .into_iter()
            .find(|(magic, _)| start.starts_with(magic))
            .map_or(Self::Plain, |it| it.1)
    }

    fn frame(self, bytes: &[u8], level: i32) -> io::Result<Vec<u8>> {
        match self {
            Self::Plain => Ok(bytes.to_vec()),
            Self::Lz4 => Ok(lz4_frame(bytes)),
            Self::Zstd => {
                let mut compressor = zstd::bulk::Compressor::new(level)?;
                compressor.include_checksum(true)?;
                compressor.compress(bytes)
            }
            Self::Gzip => {
                let mut encoder =
                    GzEncoder::new(Vec::new(), flate2::Compression::new(level as u32));
                encoder.write_all(bytes).and_then(|()| encoder.finish())
            }
            Self::Xz => liblzma::encode_all(bytes, level as u32),
        }
    }
}

pub(crate) fn lz4_frame(bytes: &[u8]) -> Vec<u8> {
    let size = if bytes.len() <= 64 << 10 { BlockSize::Max64KB } else { BlockSize::Max256KB };
    // After a frame with block checksums, lz4 1.9 reads too far and loses the next frame.
    let info = FrameInfo::new().block_size(size).content_checksum(true);
    let mut encoder = FrameEncoder::with_frame_info(info, Vec::with_capacity(bytes.len() / 2));
    encoder.write_all(bytes).expect("it writes to memory");
    encoder.finish().expect("it writes to memory")
}

/// `path` is what `sink` is called in an error.
pub(crate) fn write_lz4(content: &Content, mut sink: impl Write, path: &Path) -> Result<()> {
    // Enough to keep every thread busy, and few enough to hold in memory.
    const CHUNKS_PER_THREAD: usize = 8;
    let window = CHUNKS_PER_THREAD * rayon::current_num_threads();
    for first in (0..content.chunk_count()).step_by(window) {
        let chunks = (first..content.chunk_count().min(first + window as u64)).into_par_iter();
        let frames: Vec<_> =
            chunks.map(|index| content.with_chunk(index, lz4_frame)).collect::<Result<_>>()?;
        frames.iter().try_for_each(|frame| sink.write_all(frame)).cannot("write", path)?;
    }
    Ok(())
}

/// A reader that also compresses all that is read from it into a sink.
pub(crate) struct Compressing<W> {
    source: Stream,
    codec: Codec,
    level: i32,
    sink: W,
    /// What is not compressed yet: up to a frame for each thread.
    pending: Vec<u8>,
    /// It is the sink's, which the reader would blame on the source.
    failure: Option<io::Error>,
}

impl<W: Write> Compressing<W> {
    pub(crate) fn new(source: Stream, codec: Codec, level: i32, sink: W) -> Self {
        Self { source, codec, level, sink, pending: Vec::new(), failure: None }
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.failure.take().map_or_else(|| self.write_pending(), Err)
    }

    fn write_pending(&mut self) -> io::Result<()> {
        let (codec, level) = (self.codec, self.level);
        let frames = self.pending.par_chunks(PACKED_FRAME).map(|bytes| codec.frame(bytes, level));
        let frames: Vec<_> = frames.collect::<io::Result<_>>()?;
        self.pending.clear();
        frames.iter().try_for_each(|frame| self.sink.write_all(frame))
    }
}

impl<W: Write> Read for Compressing<W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Frames end at the same places however many threads there are.
        let window = PACKED_FRAME * rayon::current_num_threads();
        if self.pending.len() == window {
            self.failure = self.write_pending().err();
        }
        if self.failure.is_some() {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let room = buffer.len().min(window - self.pending.len());
        let count = self.source.read(&mut buffer[..room])?;
        self.pending.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

pub(crate) type Stream = Box<dyn Read + Send>;

/// What is not compressed is passed through.
pub(crate) fn inflate(source: Stream) -> io::Result<Stream> {
    let mut source = BufReader::new(source);
    Ok(match Codec::of(source.fill_buf()?) {
        Codec::Plain => Box::new(source),
        Codec::Lz4 => Box::new(Lz4Frames(FrameDecoder::new(source))),
        Codec::Zstd => Box::new(zstd::Decoder::with_buffer(source)?),
        Codec::Gzip => Box::new(MultiGzDecoder::new(source)),
        Codec::Xz => Box::new(XzDecoder::new_multi_decoder(source)),
    })
}

/// The decoder reports the end of each frame as the end of the stream.
struct Lz4Frames(FrameDecoder<BufReader<Stream>>);

impl Read for Lz4Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
        }
    }
}
