//! The header in front of a compressed stream.

use object::elf;

use super::{Compressed, Format};
use crate::{Data, Encoding, Error, Result};

const GNU_MAGIC: &[u8; 4] = b"ZLIB";
/// The magic, and the inflated size as 8 big-endian bytes.
const GNU_HEADER_SIZE: u64 = 12;

/// What the file and the section ask of a compressed stream and its header.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Framing {
    pub(crate) encoding: Encoding,
    /// The alignment of the inflated content.
    pub(crate) align: u64,
    /// Whether a linker may read it, so that zstd must be [one frame](super::OneFrame).
    pub(crate) is_for_linker: bool,
}

impl Framing {
    pub(crate) fn header(self, format: Format, size: u64) -> Vec<u8> {
        let kind = match format {
            Format::ZlibGnu => return [&GNU_MAGIC[..], &size.to_be_bytes()].concat(),
            Format::Zlib => elf::ELFCOMPRESS_ZLIB,
            Format::Zstd => elf::ELFCOMPRESS_ZSTD,
        };
        let mut header = self.encoding.u32_bytes(kind.0).to_vec();
        header.resize(self.encoding.word_size() as usize, 0);
        self.encoding.push_word(&mut header, size);
        self.encoding.push_word(&mut header, self.align);
        header
    }
}

impl Compressed {
    /// Reads an `SHF_COMPRESSED` section; also returns the alignment of its content.
    pub(crate) fn parse(stored: &Data, encoding: Encoding) -> Result<(Self, u64)> {
        let word = encoding.word_size();
        let header = stored
            .slice(0, 3 * word)
            .ok_or_else(|| Error::malformed("too short for a compression header"))?;
        let header = header.read()?;
        let field = |index: u64| &header[(index * word) as usize..];
        let read_word = |index| encoding.word_at(field(index));
        let format = match elf::CompressionType(encoding.u32_at(field(0))) {
            elf::ELFCOMPRESS_ZLIB => Format::Zlib,
            elf::ELFCOMPRESS_ZSTD => Format::Zstd,
            other => {
                return Err(Error::unsupported(format!("unknown compression type {}", other.0)));
            }
        };
        Ok((Self::checked(format, read_word(1), stored.skip(3 * word))?, read_word(2)))
    }

    /// Reads a `.zdebug_*` section. One without the magic is not compressed.
    pub(crate) fn parse_gnu(stored: &Data) -> Result<Option<Self>> {
        let header = stored.prefix(GNU_HEADER_SIZE);
        let header = header.read()?;
        let Some(size) = header.strip_prefix(GNU_MAGIC) else { return Ok(None) };
        let size =
            size.try_into().map_err(|_| Error::malformed("too short for a compression header"))?;
        Self::checked(Format::ZlibGnu, u64::from_be_bytes(size), stored.skip(GNU_HEADER_SIZE))
            .map(Some)
    }

    fn checked(format: Format, size: u64, stream: Data) -> Result<Self> {
        // Deflate spends at least 2 bits on 258 bytes, and zstd 4 bytes on a block of 128 KiB.
        let best_ratio = if format == Format::Zstd { 32 << 10 } else { 1032 };
        if size > stream.len().saturating_mul(best_ratio) {
            return Err(Error::malformed(format!(
                "the header claims {size} bytes, which {} bytes of {format} cannot hold",
                stream.len()
            )));
        }
        Ok(Self { format, size, stream })
    }
}
