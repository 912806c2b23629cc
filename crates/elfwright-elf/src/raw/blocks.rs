//! The loaded bytes, as the writers of text formats take them.

use crate::{Content, Error, Result};

/// GNU writes padding this much at a time, and starts a new record each time.
const PADDING_STEP: u64 = 8192;

/// Bytes at a load address.
pub(super) struct LoadedBlock {
    pub(super) address: u64,
    pub(super) content: Content,
}

/// Calls `visit` with each stretch of bytes that starts a new record, and its address.
pub(super) fn for_each_stretch(
    blocks: &[LoadedBlock],
    mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    for LoadedBlock { address, content } in blocks {
        let Some(padding) = content.stored().filter(|data| data.is_repeated()) else {
            visit(*address, &content.read()?)?;
            continue;
        };
        for (index, step) in (0..).zip(padding.chunks(PADDING_STEP)) {
            visit(address + index * PADDING_STEP, &step.read()?)?;
        }
    }
    Ok(())
}

/// The low 32 bits of an address that has no more, or is sign-extended.
pub(super) fn narrow(address: u64, len: u64) -> Result<u32> {
    let low = address as u32;
    let is_sign_extended = i64::from(low.cast_signed()) == address.cast_signed();
    if (u64::from(low) == address || is_sign_extended) && u64::from(low) + len <= 1 << 32 {
        return Ok(low);
    }
    Err(Error::refused(format!("the address {address:#x} is past the 32 bits of this format")))
}
