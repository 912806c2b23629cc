//! Compression in independent shards that concatenate to one valid section.
//!
//! For zstd each shard is a frame. For zlib each is a run of deflate blocks, between one zlib
//! header and one Adler-32 that is combined from those of the shards.

use zlib_rs::adler32::{adler32, adler32_combine};
use zstd::zstd_safe::CParameter;

use super::{Compression, Format, deflate_join};
use crate::{Error, Result};

/// Deflate with a 32 KiB window, at a middling level.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];

/// One compressed shard.
pub(crate) struct Shard {
    bytes: Vec<u8>,
    input_len: u64,
    adler: u32,
    is_last: bool,
}

/// One thread's compressor.
pub(crate) struct Encoder {
    compression: Compression,
    codec: Codec,
}

enum Codec {
    Deflate { compressor: libdeflater::Compressor, scratch: Vec<u8> },
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Encoder {
    pub(crate) fn new(compression: Compression) -> Result<Self> {
        let level = compression.level();
        let codec = match compression.format {
            Format::Zlib | Format::ZlibGnu => {
                let level = libdeflater::CompressionLvl::new(level).expect("levels are validated");
                Codec::Deflate {
                    compressor: libdeflater::Compressor::new(level),
                    scratch: Vec::new(),
                }
            }
            Format::Zstd => {
                Codec::Zstd(zstd_compressor(level).map_err(|cause| Error::io("start zstd", cause))?)
            }
        };
        Ok(Self { compression, codec })
    }

    pub(crate) fn compression(&self) -> Compression {
        self.compression
    }

    pub(crate) fn compress(&mut self, input: &[u8], is_last: bool) -> Result<Shard> {
        let (bytes, adler) = match &mut self.codec {
            Codec::Deflate { compressor, scratch } => {
                // The spare capacity is for what follows the blocks: a flush or the checksum.
                let mut bytes = vec![0; compressor.deflate_compress_bound(input.len()) + 8];
                let len = compressor.deflate_compress(input, &mut bytes).expect("the bound holds");
                bytes.truncate(len);
                if !is_last {
                    deflate_join::leave_open(&mut bytes, input, scratch)?;
                }
                (bytes, adler32(1, input))
            }
            Codec::Zstd(compressor) => {
                // Buffers of one size are reused by the allocator, with their pages mapped.
                let room = zstd::zstd_safe::compress_bound(self.compression.shard_size() as usize);
                let mut bytes = Vec::with_capacity(room);
                compressor
                    .compress_to_buffer(input, &mut bytes)
                    .map_err(|cause| Error::io("compress", cause))?;
                (bytes, 1)
            }
        };
        Ok(Shard { bytes, input_len: input.len() as u64, adler, is_last })
    }
}

fn zstd_compressor(level: i32) -> std::io::Result<zstd::bulk::Compressor<'static>> {
    let mut compressor = zstd::bulk::Compressor::new(level)?;
    if let Some(parameter) = zstd_tuning(level) {
        compressor.set_parameter(parameter)?;
    }
    Ok(compressor)
}

/// At the default level, twice the usual table wins back what cutting into shards loses, for 3%
/// more time.
pub(super) fn zstd_tuning(level: i32) -> Option<CParameter> {
    (level == zstd::DEFAULT_COMPRESSION_LEVEL).then_some(CParameter::HashLog(18))
}

/// Joins the shards of one section, in order.
pub(crate) struct Stream {
    format: Format,
    adler: u32,
}

impl Stream {
    /// Starts a stream, and adds what opens it to `header`.
    pub(crate) fn start(format: Format, header: &mut Vec<u8>) -> Self {
        if format != Format::Zstd {
            header.extend(ZLIB_HEADER);
        }
        Self { format, adler: 1 }
    }

    /// The bytes that `shard` adds to the stream.
    pub(crate) fn push(&mut self, mut shard: Shard) -> Vec<u8> {
        if self.format != Format::Zstd {
            self.adler = adler32_combine(self.adler, shard.adler, shard.input_len);
            if shard.is_last {
                shard.bytes.extend(self.adler.to_be_bytes());
            }
        }
        shard.bytes
    }
}
