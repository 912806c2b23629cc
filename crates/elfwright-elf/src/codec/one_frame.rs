//! A large zstd section as a single frame.
//!
//! Sections are otherwise a frame for each shard. But mold reads only the first frame of an input
//! section, so objects must have just one. Blocks from separate frames cannot be joined, as each
//! refers to the match offsets before it; only zstd's own threads can share out one frame. Their
//! output is the same for any number of workers from one up.

use std::io::{self, Write};

use zstd::stream::write::Encoder;
use zstd::zstd_safe::CParameter;

use super::Compression;
use super::encode::zstd_tuning;
use crate::{Data, Error, Result};

/// Levels past this would use a window of more than 8 MiB, which Go does not read.
const LAST_LEVEL_WITH_SMALL_WINDOW: i32 = 19;
const MAX_WINDOW_LOG: u32 = 23;
const NO_OVERLAP: u32 = 1;
/// zstd copies its input, so it is fed in steps that stay in the cache.
const STEP: u64 = 128 << 10;

pub(crate) struct OneFrame {
    encoder: Encoder<'static, Vec<u8>>,
    buffer: Vec<u8>,
}

impl OneFrame {
    /// Starts a frame for `size` bytes.
    pub(crate) fn new(compression: Compression, size: u64) -> Result<Self> {
        let jobs = size.div_ceil(compression.shard_size());
        let workers = jobs.min(rayon::current_num_threads() as u64) as u32;
        let start = || {
            let mut encoder = Encoder::new(Vec::new(), compression.level())?;
            encoder.set_pledged_src_size(Some(size))?;
            encoder.multithread(workers)?;
            encoder.set_parameter(CParameter::JobSize(compression.shard_size() as u32))?;
            // Like shards, jobs do not look at the input before them, which each would index again.
            encoder.set_parameter(CParameter::OverlapSizeLog(NO_OVERLAP))?;
            if let Some(parameter) = zstd_tuning(compression.level()) {
                encoder.set_parameter(parameter)?;
            }
            if compression.level() > LAST_LEVEL_WITH_SMALL_WINDOW {
                encoder.window_log(MAX_WINDOW_LOG)?;
            }
            Ok::<_, io::Error>(encoder)
        };
        let encoder = start().map_err(|cause| Error::io("start zstd", cause))?;
        Ok(Self { encoder, buffer: Vec::new() })
    }

    /// Takes the next input, and returns as much of the frame as has become ready.
    pub(crate) fn push(&mut self, input: &Data, is_last: bool) -> Result<Vec<u8>> {
        let failed = |cause: io::Error| Error::io("compress", cause);
        for step in input.chunks(STEP) {
            self.encoder.write_all(step.read_with(&mut self.buffer)?).map_err(failed)?;
        }
        if is_last {
            self.encoder.do_finish().map_err(failed)?;
        }
        Ok(std::mem::take(self.encoder.get_mut()))
    }
}
