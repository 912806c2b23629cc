//! A file on its way to this machine.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use bytes::Bytes;
use elfwright_elf::{Data, Printable, StagedFile};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use tokio::time::timeout;

use crate::error::cannot;
use crate::layout::Digest;
use crate::{FetchFault, Result};

/// Less than this within the time-out counts as silence, or a trickle could stall us for ever.
const PROGRESS: u64 = 64 << 10;

pub(crate) struct Transfer {
    /// Of what is sent.
    pub(crate) size: Option<u64>,
    /// Of the file, once it is decoded.
    pub(crate) blake3: Option<Digest>,
    pub(crate) encoding: Option<Encoding>,
    pub(crate) chunks: BoxStream<'static, Result<Bytes>>,
}

/// A static host that keeps its files compressed sends them so, whatever it was asked for.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Gzip,
    Zlib,
    Zstd,
}

impl Encoding {
    /// From the value of `Content-Encoding`.
    pub(crate) fn named(name: &[u8]) -> Result<Option<Self>> {
        match &name.trim_ascii().to_ascii_lowercase()[..] {
            b"" | b"identity" => Ok(None),
            b"gzip" | b"x-gzip" => Ok(Some(Self::Gzip)),
            b"deflate" => Ok(Some(Self::Zlib)),
            b"zstd" => Ok(Some(Self::Zstd)),
            _ => Err(FetchFault::UnknownEncoding(Printable(name).to_string()).into()),
        }
    }

    fn decoder(self, encoded: Data) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(encoded)),
            Self::Zlib => Box::new(flate2::read::ZlibDecoder::new(encoded)),
            Self::Zstd => Box::new(zstd::Decoder::new(encoded)?),
        })
    }
}

impl Transfer {
    /// Writes it, decoded, to a file that `create` makes. Writing blocks the calling thread.
    pub(crate) async fn save(
        mut self,
        max_size: u64,
        patience: Duration,
        create: impl Fn() -> Result<StagedFile>,
    ) -> Result<StagedFile> {
        if self.size.is_some_and(|size| size > max_size) {
            return Err(FetchFault::TooLarge(max_size).into());
        }
        let mut file = create()?;
        let (mut hasher, mut received) = (blake3::Hasher::new(), 0);
        let mut progress = Instant::now();
        loop {
            let next = timeout(patience.saturating_sub(progress.elapsed()), self.chunks.try_next());
            let Some(chunk) = next.await.map_err(|_| FetchFault::Silent(patience))?? else { break };
            let before = received;
            received += chunk.len() as u64;
            if received > max_size {
                return Err(FetchFault::TooLarge(max_size).into());
            }
            if self.blake3.is_some() && self.encoding.is_none() {
                hasher.update(&chunk);
            }
            file.file().write_all(&chunk).map_err(cannot("write", file.path()))?;
            if received / PROGRESS > before / PROGRESS {
                progress = Instant::now();
            }
        }
        if let Some(encoding) = self.encoding {
            file = decode(encoding, &file, create()?, max_size)?;
            if self.blake3.is_some() {
                let decoded = file.read_back()?.data();
                hasher.update_reader(decoded).map_err(cannot("read", file.path()))?;
            }
        }
        if self.blake3.is_some_and(|expected| expected != hasher.finalize().into()) {
            return Err(FetchFault::Damaged("it does not match its hash".into()).into());
        }
        Ok(file)
    }
}

/// A file that never gets a name, and is gone with its last descriptor.
pub(crate) fn scratch_file() -> Result<StagedFile> {
    Ok(StagedFile::create(&std::env::temp_dir().join("download"), 0o600)?)
}

fn decode(
    encoding: Encoding,
    from: &StagedFile,
    to: StagedFile,
    max_size: u64,
) -> Result<StagedFile> {
    let decoder = encoding.decoder(from.read_back()?.data());
    let size = decoder
        .and_then(|decoder| io::copy(&mut decoder.take(max_size.saturating_add(1)), &mut to.file()))
        .map_err(FetchFault::Undecodable)?;
    if size > max_size { Err(FetchFault::TooLarge(max_size).into()) } else { Ok(to) }
}
