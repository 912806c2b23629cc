//! What the relocations that occur in DWARF compute.

use super::debug_relocation::{DebugRelocation, RelocationKind, RelocationWidth};
use crate::ByteOrder;

/// The bit that is set in each byte of a LEB128 but the last.
const LEB128_GOES_ON: u8 = 0x80;

/// The length of the LEB128 at the start of `bytes`, if all its bits fit in a `u64`.
fn leb128_len(bytes: &[u8]) -> Option<usize> {
    const MAX_LEN: usize = 9;
    let last = bytes.iter().take(MAX_LEN).position(|byte| byte & LEB128_GOES_ON == 0)?;
    Some(last + 1)
}

impl DebugRelocation {
    /// Changes the field at the start of `bytes`; `None` if that runs past their end.
    pub(crate) fn apply(
        self,
        bytes: &mut [u8],
        value: u64,
        has_addends: bool,
        order: ByteOrder,
    ) -> Option<()> {
        // Each byte holds `bits` of the number, and keeps its other bits.
        let (len, bits) = match self.width {
            RelocationWidth::Bytes(len) => (len, 8),
            RelocationWidth::SixBits => (1, 6),
            RelocationWidth::Uleb128 => (leb128_len(bytes)?, 7),
        };
        let mask = u8::MAX >> (8 - bits);
        let field = bytes.get_mut(..len)?;
        let is_big_endian = order == ByteOrder::Big && self.width != RelocationWidth::Uleb128;
        let shift = |index: usize| bits * if is_big_endian { len - 1 - index } else { index };
        let old =
            (0..len).fold(0, |old, index| old | u64::from(field[index] & mask) << shift(index));
        let new = match self.kind {
            RelocationKind::Absolute if has_addends => value,
            RelocationKind::Absolute | RelocationKind::AbsoluteInPlace | RelocationKind::Add => {
                old.wrapping_add(value)
            }
            RelocationKind::Subtract => old.wrapping_sub(value),
            // No code is shortened here, and no thread-local block is laid out.
            RelocationKind::Distance | RelocationKind::ThreadLocal => old,
        };
        for (index, byte) in field.iter_mut().enumerate() {
            *byte = *byte & !mask | (new >> shift(index)) as u8 & mask;
        }
        Some(())
    }
}
