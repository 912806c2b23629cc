//! Numbers as LEB128, and byte strings after their length.

/// The index is damaged, or lacks what was asked. Only the debug file can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unanswered;

pub(super) type Result<T> = std::result::Result<T, Unanswered>;

const GOES_ON: u8 = 0x80;

pub(super) trait Put {
    fn put(&mut self, number: impl Into<u64>);
    /// The lowest bit is the sign, so that a small number of either sign is short.
    fn put_signed(&mut self, number: i64);
    /// Zero stands for `None`.
    fn put_optional(&mut self, number: Option<u32>);
    fn put_bytes(&mut self, bytes: &[u8]);
}

impl Put for Vec<u8> {
    fn put(&mut self, number: impl Into<u64>) {
        let mut number = number.into();
        while number >= GOES_ON.into() {
            self.push(number as u8 | GOES_ON);
            number >>= 7;
        }
        self.push(number as u8);
    }

    fn put_signed(&mut self, number: i64) {
        self.put(((number << 1) ^ (number >> 63)).cast_unsigned());
    }

    fn put_optional(&mut self, number: Option<u32>) {
        self.put(number.map_or(0, |number| u64::from(number) + 1));
    }

    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }
}

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

impl<'a> Cursor<'a> {
    pub(super) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or(Unanswered)
    }

    #[inline]
    pub(super) fn number(&mut self) -> Result<u64> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte()?;
            number |= u64::from(byte & !GOES_ON).wrapping_shl(shift);
            if byte < GOES_ON {
                return Ok(number);
            }
            shift = shift.wrapping_add(7);
        }
    }

    #[inline]
    pub(super) fn small(&mut self) -> Result<u32> {
        Ok(self.number()? as u32)
    }

    #[inline]
    pub(super) fn signed(&mut self) -> Result<i64> {
        let number = self.number()?;
        Ok((number >> 1).cast_signed() ^ -(number & 1).cast_signed())
    }

    pub(super) fn optional(&mut self) -> Result<Option<u32>> {
        Ok(self.number()?.checked_sub(1).map(|number| number as u32))
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.number()? as usize;
        self.0.split_off(..len).ok_or(Unanswered)
    }
}
