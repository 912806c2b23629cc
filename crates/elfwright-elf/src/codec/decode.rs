//! Streaming decompression that never trusts the promised size.

use std::io::{self, BufReader, Read};

use super::{Compressed, Format};
use crate::{Error, Result};

/// How many compressed bytes are read at a time.
const READ_SIZE: u64 = 128 << 10;

pub(crate) struct Decoder {
    reader: Box<dyn Read + Send>,
    format: Format,
    size: u64,
    remaining: u64,
}

impl Decoder {
    pub(crate) fn new(compressed: &Compressed) -> Result<Self> {
        let Compressed { format, size, stream } = compressed.clone();
        let stream = BufReader::with_capacity(stream.len().min(READ_SIZE) as usize, stream);
        let reader: Box<dyn Read + Send> = match format {
            Format::Zlib | Format::ZlibGnu => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
            Format::Zstd => Box::new(
                zstd::Decoder::with_buffer(stream)
                    .map_err(|cause| Error::io("start zstd", cause))?,
            ),
        };
        Ok(Self { reader, format, size, remaining: size })
    }

    /// Puts the next `limit` bytes, or as many as remain, in `buffer`.
    pub(crate) fn next(&mut self, limit: u64, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize(self.remaining.min(limit) as usize, 0);
        self.fill(buffer)
    }

    /// Fills `buffer`, which is no longer than what remains.
    pub(crate) fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.reader.read_exact(buffer).map_err(|cause| self.explain(cause))?;
        self.remaining -= buffer.len() as u64;
        // Reading on to the end also makes the codec verify its checksum.
        if self.remaining == 0
            && self.reader.read(&mut [0]).map_err(|cause| self.explain(cause))? != 0
        {
            return Err(Error::malformed(format!(
                "the {} data holds more than the {} bytes that its header claims",
                self.format, self.size
            )));
        }
        Ok(())
    }

    fn explain(&self, cause: io::Error) -> Error {
        let Self { format, size, .. } = self;
        cause.downcast::<Error>().unwrap_or_else(|cause| {
            Error::malformed(match cause.kind() {
                io::ErrorKind::UnexpectedEof => {
                    format!("the {format} data ends before the {size} bytes that its header claims")
                }
                _ => format!("the {format} data is damaged: {cause}"),
            })
        })
    }
}
