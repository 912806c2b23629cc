//! zlib, zstd and `.zdebug` sections, in and out.

mod decode;
mod deflate_join;
mod encode;
mod header;
mod one_frame;

use std::fmt;
use std::ops::RangeInclusive;

pub(crate) use decode::Decoder;
pub(crate) use encode::{Encoder, Shard, Stream};
pub(crate) use header::Framing;
pub(crate) use one_frame::OneFrame;

use crate::{Data, Error, Result};

/// How a compressed section is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `SHF_COMPRESSED` with `ELFCOMPRESS_ZLIB`, which every reader knows.
    Zlib,
    /// `SHF_COMPRESSED` with `ELFCOMPRESS_ZSTD`.
    Zstd,
    /// zlib in a section that is renamed to `.zdebug_*`.
    ZlibGnu,
}

impl Format {
    /// The levels that [`Compression::with_level`] takes.
    pub fn levels(self) -> RangeInclusive<i32> {
        match self {
            Self::Zlib | Self::ZlibGnu => 1..=12,
            Self::Zstd => 1..=22,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Zlib => "zlib",
            Self::Zstd => "zstd",
            Self::ZlibGnu => "zlib-gnu",
        })
    }
}

/// A format to compress to, and how hard to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    format: Format,
    level: Option<i32>,
}

impl Compression {
    /// The default level. Sections that already have this format are left as they are.
    pub fn new(format: Format) -> Self {
        Self { format, level: None }
    }

    /// A chosen level. Sections that already have this format are compressed again.
    pub fn with_level(format: Format, level: i32) -> Result<Self> {
        let levels = format.levels();
        if !levels.contains(&level) {
            let (low, high) = levels.into_inner();
            return Err(Error::unsupported(format!(
                "{format} has levels {low} to {high}, not {level}"
            )));
        }
        Ok(Self { format, level: Some(level) })
    }

    /// The format.
    pub fn format(self) -> Format {
        self.format
    }

    pub(crate) fn is_met_by(self, stored: Format) -> bool {
        self.format == stored && self.level.is_none()
    }

    /// By default, the fastest level whose output on DWARF is as small as GNU objcopy's.
    fn level(self) -> i32 {
        self.level.unwrap_or(match self.format {
            Format::Zlib | Format::ZlibGnu => 5,
            Format::Zstd => 3,
        })
    }

    /// The most input that one shard takes. Deflate looks back only 32 KiB and loses nothing to
    /// small shards. zstd's fast levels look back 2 MiB; the slow ones get all the room that Go's
    /// reader allows a window.
    pub(crate) fn shard_size(self) -> u64 {
        match self.format {
            Format::Zlib | Format::ZlibGnu => 512 << 10,
            Format::Zstd if self.level() <= 8 => 2 << 20,
            Format::Zstd => 8 << 20,
        }
    }
}

/// A compressed stream, and the size that its header promises.
#[derive(Clone, Debug)]
pub struct Compressed {
    format: Format,
    size: u64,
    stream: Data,
}

impl Compressed {
    /// How it is stored.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The size once inflated.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The compressed bytes, without the header.
    pub fn stream(&self) -> &Data {
        &self.stream
    }

    /// Inflates in bounded memory, and fails unless the stream holds exactly the promised size.
    pub(crate) fn for_each_chunk(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        const CHUNK: u64 = 512 << 10;
        let mut decoder = Decoder::new(self)?;
        let mut buffer = Vec::new();
        loop {
            decoder.next(CHUNK, &mut buffer)?;
            if buffer.is_empty() {
                return Ok(());
            }
            visit(&buffer)?;
        }
    }
}
