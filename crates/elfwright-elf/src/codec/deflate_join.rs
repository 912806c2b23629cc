//! Makes a finished deflate stream into one that another can follow.
//!
//! libdeflate is the fastest encoder at zlib's ratio, but it always marks its last block as final
//! and does not say where that block starts or ends. Blocks are not byte-aligned, so the only way
//! to find out is to inflate them one by one. Then the final bit is cleared, and an empty stored
//! block pads the stream to a byte, just as a sync flush would. This adds about a fifth to the
//! cost of compressing, and checks the shard against its input on the way.

use crate::{Error, Result};

/// Reopens `deflated`, which must inflate to `original`.
pub(super) fn leave_open(
    deflated: &mut Vec<u8>,
    original: &[u8],
    scratch: &mut Vec<u8>,
) -> Result<()> {
    scratch.resize(original.len(), 0);
    let block = final_block(deflated, scratch)
        .filter(|_| scratch == original)
        .ok_or_else(|| Error::refused("the compressor's output does not inflate to its input"))?;

    deflated[block.start / 8] &= !(1 << (block.start % 8));
    deflated.truncate(block.end.div_ceil(8));
    if block.end % 8 != 0 {
        deflated[block.end / 8] &= (1 << (block.end % 8)) - 1;
    }
    // Three zero bits say "stored, not final"; a length of zero and its complement follow.
    deflated.resize((block.end + 3).div_ceil(8), 0);
    deflated.extend([0, 0, 0xff, 0xff]);
    Ok(())
}

/// The bits that the final block occupies, if `deflated` exactly fills `inflated`.
#[expect(unsafe_code, reason = "only zlib's C interface reports bit positions")]
fn final_block(deflated: &[u8], inflated: &mut [u8]) -> Option<std::ops::Range<usize>> {
    use libz_rs_sys as z;

    const RAW_DEFLATE: i32 = -15;
    // The parts of `data_type` after an inflate with `Z_BLOCK`.
    const UNUSED_BITS: i32 = 63;
    const IN_FINAL_BLOCK: i32 = 64;
    const BETWEEN_BLOCKS: i32 = 128;

    let mut stream = z::z_stream {
        next_in: deflated.as_ptr(),
        avail_in: deflated.len().try_into().ok()?,
        next_out: inflated.as_mut_ptr(),
        avail_out: inflated.len().try_into().ok()?,
        ..Default::default()
    };
    let stream_size = size_of::<z::z_stream>() as i32;
    // SAFETY: the stream has the default allocator, and the version and size are the library's own.
    if unsafe { z::inflateInit2_(&mut stream, RAW_DEFLATE, z::zlibVersion(), stream_size) }
        != z::Z_OK
    {
        return None;
    }
    let mut start = 0;
    let block = loop {
        // SAFETY: the stream is initialized, and points into two slices that outlive it.
        let status = unsafe { z::inflate(&mut stream, z::Z_BLOCK) };
        if status != z::Z_OK || stream.data_type & BETWEEN_BLOCKS == 0 {
            break None;
        }
        let consumed = deflated.len() - stream.avail_in as usize;
        let end = consumed * 8 - (stream.data_type & UNUSED_BITS) as usize;
        if stream.data_type & IN_FINAL_BLOCK != 0 {
            break (stream.avail_out == 0).then_some(start..end);
        }
        start = end;
    };
    // SAFETY: the stream is initialized, and is not used again.
    unsafe { z::inflateEnd(&mut stream) };
    block
}
