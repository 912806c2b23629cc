//! Finds damage that a package's compression lets through.
//!
//! A zstd stream need not have a checksum, and rpm writes none. Most flipped bits in such a stream
//! inflate without an error.

use std::io;

use elfwright_elf::{Data, Wrapping};
use sha2::Digest;

const CHUNK: u64 = 256 << 10;

/// Whether inflating `stream` fails if it is damaged. This goes by its first frame.
pub(super) fn checks_itself(stream: &Data) -> io::Result<bool> {
    const ZSTD_HAS_CHECKSUM: u8 = 1 << 2;
    let start = stream.prefix(8);
    let start = start.read().map_err(io::Error::other)?;
    Ok(match (Wrapping::by_magic(&start), &start[..]) {
        (Some(Wrapping::Gzip), _) => true,
        (Some(Wrapping::Xz), [.., kind_of_check]) => *kind_of_check != 0,
        (Some(Wrapping::Zstd), [0x28, _, _, _, flags, ..]) => flags & ZSTD_HAS_CHECKSUM != 0,
        _ => false,
    })
}

/// Fails unless `data` has one of the digests that are `stated` in hex, or none is stated.
pub(super) fn check<D: Digest>(data: &Data, stated: &[impl AsRef<[u8]>]) -> io::Result<()> {
    if stated.is_empty() {
        return Ok(());
    }
    let (mut hasher, mut buffer) = (D::new(), Vec::new());
    for chunk in data.chunks(CHUNK) {
        hasher.update(chunk.read_with(&mut buffer).map_err(io::Error::other)?);
    }
    let digest = hex::encode(hasher.finalize());
    if stated.iter().any(|it| it.as_ref().eq_ignore_ascii_case(digest.as_bytes())) {
        return Ok(());
    }
    Err(io::Error::other("it is damaged: its content differs from the digest that it states"))
}
