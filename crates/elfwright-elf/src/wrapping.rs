//! Files that are compressed as a whole, as kernel modules are when they are installed.
//!
//! The kernel's own decompressors read less than the usual tools do. Each stops after one stream
//! or frame. The one for xz knows CRC-32 but not xz's default of CRC-64, and allocates the whole
//! dictionary. The one for gzip allows no field in the header but a name. So what is written here
//! has the settings of `make modules_install`, whatever the input had.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

use crate::spool::cannot_read;
use crate::{Data, Error, Result, Spool};

/// A larger module is inflated to a temporary file.
const IN_MEMORY_UP_TO: u64 = 16 << 20;
const BUFFER: usize = 128 << 10;

/// How a whole file is compressed.
///
/// A file that is called `*.ko.gz`, `*.ko.xz` or `*.ko.zst` is read as the module within it. An
/// [`Output`](crate::Output) that replaces one is compressed as that was. A new one is compressed
/// as its name says, unless it is a debug file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapping {
    /// `.gz`
    Gzip,
    /// `.xz`. It takes the feature `xz`.
    Xz,
    /// `.zst`
    Zstd,
}

impl Wrapping {
    /// How many bytes it takes to tell.
    pub const MAGIC_SIZE: u64 = 6;

    /// The format of a file that starts with these bytes.
    pub fn by_magic(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second is a skippable frame, which pzstd starts with.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// The format of a kernel module that has this name.
    pub fn of_name(path: &Path) -> Option<Self> {
        let wrapping = match path.extension()?.to_str()? {
            "gz" => Self::Gzip,
            "xz" => Self::Xz,
            "zst" => Self::Zstd,
            _ => return None,
        };
        (Path::new(path.file_stem()?).extension()? == "ko").then_some(wrapping)
    }

    /// `m.ko` for `m.ko.xz`. Any other path stays as it is.
    pub fn plain_name(path: &Path) -> PathBuf {
        match Self::of_name(path) {
            Some(_) => path.with_extension(""),
            None => path.to_owned(),
        }
    }

    /// The most that a file of `size` bytes is believed to inflate to. DWARF, which compresses best,
    /// seldom passes 20 times.
    pub fn inflated_limit(size: u64) -> u64 {
        size.saturating_mul(200).max(1 << 30)
    }

    /// Inflates `stream`, to the end of its last frame.
    pub fn decoder<'a>(self, stream: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(stream)),
            Self::Xz => Box::new(xz::decoder(stream)?),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(stream)?),
        })
    }

    pub(crate) fn inflate(self, stored: Data) -> Result<Data> {
        let limit = Self::inflated_limit(stored.len());
        let stream = BufReader::with_capacity(BUFFER, stored);
        let mut decoder = self.decoder(stream).map_err(cannot_read)?;
        let mut start = Vec::new();
        decoder.by_ref().take(IN_MEMORY_UP_TO).read_to_end(&mut start).map_err(cannot_read)?;
        if (start.len() as u64) < IN_MEMORY_UP_TO {
            return Ok(start.into());
        }
        let whole = Spool::new()?.keep(start.as_slice().chain(decoder), limit + 1)?;
        if whole.len() > limit {
            let why = format!("it inflates past the limit of {} MiB", limit >> 20);
            return Err(Error::unsupported(why));
        }
        Ok(whole)
    }

    pub(crate) fn compress(self, plain: Data) -> io::Result<Vec<u8>> {
        let size = plain.len();
        let copy = |encoder: &mut dyn Write| {
            io::copy(&mut BufReader::with_capacity(BUFFER, plain), encoder)
        };
        match self {
            Self::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
                copy(&mut encoder)?;
                encoder.finish()
            }
            Self::Xz => xz::compress(copy),
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.set_pledged_src_size(Some(size))?;
                encoder.include_checksum(true)?;
                copy(&mut encoder)?;
                encoder.finish()
            }
        }
    }
}

impl fmt::Display for Wrapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gzip => "gzip",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
        })
    }
}

#[cfg(feature = "xz")]
mod xz {
    use std::io::{self, BufRead, Read, Write};

    use liblzma::bufread::XzDecoder;
    use liblzma::stream::{Check, Filters, LzmaOptions, MtStreamBuilder};
    use liblzma::write::XzEncoder;

    const PRESET: u32 = 6;
    const DICTIONARY: u32 = 1 << 20;
    /// Blocks are compressed side by side. Their size alone decides the bytes.
    const BLOCK: u64 = 3 << 20;
    /// Fewer threads inflate if their blocks would take more memory than this.
    const MEMORY_FOR_THREADS: u64 = 256 << 20;
    /// A stream that needs more than this is refused. `xz -9` needs 65 MiB.
    const MEMORY_LIMIT: u64 = 2 << 30;

    fn on_all_threads() -> MtStreamBuilder {
        let mut builder = MtStreamBuilder::new();
        builder.threads(rayon::current_num_threads() as u32);
        builder
    }

    pub(super) fn decoder<R: BufRead>(stream: R) -> io::Result<impl Read + use<R>> {
        Ok(Streams { decoder: Some(one_stream(stream)?) })
    }

    fn one_stream<R: BufRead>(stream: R) -> io::Result<XzDecoder<R>> {
        let mut builder = on_all_threads();
        builder.memlimit_threading(MEMORY_FOR_THREADS).memlimit_stop(MEMORY_LIMIT);
        Ok(XzDecoder::new_stream(stream, builder.decoder()?))
    }

    /// A file may be several streams with zeros between them, and the threaded decoder reads one.
    struct Streams<R> {
        decoder: Option<XzDecoder<R>>,
    }

    impl<R: BufRead> Read for Streams<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            while let Some(mut decoder) = self.decoder.take() {
                let count = decoder.read(buffer);
                if buffer.is_empty() || !matches!(count, Ok(0)) {
                    self.decoder = Some(decoder);
                    return count;
                }
                let mut rest = decoder.into_inner();
                while rest.fill_buf()?.first() == Some(&0) {
                    rest.consume(1);
                }
                if !rest.fill_buf()?.is_empty() {
                    self.decoder = Some(one_stream(rest)?);
                }
            }
            Ok(0)
        }
    }

    pub(super) fn compress(
        copy: impl FnOnce(&mut dyn Write) -> io::Result<u64>,
    ) -> io::Result<Vec<u8>> {
        let mut filters = Filters::new();
        filters.lzma2(LzmaOptions::new_preset(PRESET)?.dict_size(DICTIONARY));
        let mut builder = on_all_threads();
        builder.filters(filters).block_size(BLOCK).check(Check::Crc32);
        let mut encoder = XzEncoder::new_stream(Vec::new(), builder.encoder()?);
        copy(&mut encoder)?;
        encoder.finish()
    }
}

#[cfg(not(feature = "xz"))]
mod xz {
    use std::io;

    fn unsupported() -> io::Error {
        io::Error::other("this program was built without the feature `xz`")
    }

    pub(super) fn decoder<R>(_: R) -> io::Result<io::Empty> {
        Err(unsupported())
    }

    pub(super) fn compress<F>(_: F) -> io::Result<Vec<u8>> {
        Err(unsupported())
    }
}
