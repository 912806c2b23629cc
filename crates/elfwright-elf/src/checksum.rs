use crc32fast::Hasher;
use rayon::prelude::*;

use crate::{Content, Data, Result};

/// Small enough to stay in the L2 cache between the read and the sum.
const CHUNK: u64 = 128 << 10;
/// The work of one thread.
const STRIDE: u64 = 2 << 20;

/// The length and CRC-32 of some bytes: the CRC is the one in `.gnu_debuglink`.
///
/// It detects accidents, not forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checksum {
    /// The number of bytes.
    pub len: u64,
    /// Their CRC-32.
    pub crc: u32,
}

impl Data {
    /// Sums the bytes, on all threads if there are many.
    pub fn checksum(&self) -> Result<Checksum> {
        let hasher = if self.len() <= STRIDE {
            sum(&mut Vec::new(), self)?
        } else {
            let strides: Vec<_> = self.chunks(STRIDE).collect();
            strides.par_iter().map_init(Vec::new, sum).try_reduce(
                Hasher::new,
                |mut left, right| {
                    left.combine(&right);
                    Ok(left)
                },
            )?
        };
        Ok(Checksum { len: self.len(), crc: hasher.finalize() })
    }
}

impl Content {
    /// Sums the content as it is once inflated.
    pub fn checksum(&self) -> Result<Checksum> {
        let Self::Compressed(compressed) = self else {
            return self.stored().map_or(Ok(Checksum { len: 0, crc: 0 }), Data::checksum);
        };
        let mut hasher = Hasher::new();
        compressed.for_each_chunk(|chunk| {
            hasher.update(chunk);
            Ok(())
        })?;
        Ok(Checksum { len: compressed.size(), crc: hasher.finalize() })
    }
}

fn sum(buffer: &mut Vec<u8>, data: &Data) -> Result<Hasher> {
    let mut hasher = Hasher::new();
    for chunk in data.chunks(CHUNK) {
        hasher.update(chunk.read_with(buffer)?);
    }
    Ok(hasher)
}
