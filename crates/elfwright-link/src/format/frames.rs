//! lz4 and zstd as runs of independent frames.
//!
//! Any decoder takes such a run for one stream. So frames are made on all cores, and an embedded
//! reproducer is put together from a recording's files without compressing them again.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use rayon::prelude::*;

use super::content::Content;
use crate::Result;
use crate::error::IoContext;

const LZ4_MAGIC: &[u8] = b"\x04\x22\x4d\x18";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const ZSTD_FRAME: u64 = 8 << 20;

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

pub(crate) fn write_zstd(
    mut source: impl Read,
    level: i32,
    mut sink: impl Write,
) -> io::Result<()> {
    let compress = |bytes: &Vec<u8>| {
        let mut compressor = zstd::bulk::Compressor::new(level)?;
        compressor.include_checksum(true)?;
        compressor.compress(bytes)
    };
    let mut window = vec![Vec::new(); 2 * rayon::current_num_threads()];
    loop {
        for bytes in &mut window {
            bytes.clear();
            source.by_ref().take(ZSTD_FRAME).read_to_end(bytes)?;
        }
        let filled = window.par_iter().filter(|bytes| !bytes.is_empty());
        let frames: Vec<_> = filled.map(compress).collect::<io::Result<_>>()?;
        if frames.is_empty() {
            return Ok(());
        }
        frames.iter().try_for_each(|frame| sink.write_all(frame))?;
    }
}

pub(crate) fn is_compressed(start: &[u8]) -> bool {
    start.starts_with(LZ4_MAGIC) || start.starts_with(ZSTD_MAGIC)
}

pub(crate) type Stream = Box<dyn Read + Send>;

/// Inflates lz4 or zstd, and passes anything else through.
pub(crate) fn inflate(source: Stream) -> io::Result<Stream> {
    let mut source = BufReader::new(source);
    let start = source.fill_buf()?;
    Ok(if start.starts_with(LZ4_MAGIC) {
        Box::new(Lz4Frames(FrameDecoder::new(source)))
    } else if start.starts_with(ZSTD_MAGIC) {
        Box::new(zstd::Decoder::with_buffer(source)?)
    } else {
        Box::new(source)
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
