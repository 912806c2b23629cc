//! Numbers and strings from bytes.

use crate::obstacle::{Obstacle, Result};

/// What the sizes of a unit's fields depend on. Offsets always have 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Encoding {
    pub(crate) version: u16,
    pub(crate) address_size: u8,
    pub(crate) is_big_endian: bool,
}

impl Encoding {
    /// The size of a reference to an entry in any unit.
    pub(crate) fn reference_size(self) -> u8 {
        if self.version == 2 { self.address_size } else { 4 }
    }

    pub(crate) fn max_address(self) -> u64 {
        u64::MAX >> (64 - 8 * u32::from(self.address_size))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub(crate) rest: &'a [u8],
    is_big_endian: bool,
}

#[cold]
fn cut_short() -> Obstacle {
    Obstacle::damaged("the data ends too soon")
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(rest: &'a [u8], is_big_endian: bool) -> Self {
        Self { rest, is_big_endian }
    }

    /// A cursor this many bytes further on.
    #[inline]
    pub(crate) fn at(mut self, offset: u64) -> Result<Self> {
        self.bytes(offset)?;
        Ok(self)
    }

    /// The bytes that have been read since it stood at `earlier`.
    #[inline]
    pub(crate) fn since(&self, earlier: Self) -> &'a [u8] {
        &earlier.rest[..earlier.rest.len() - self.rest.len()]
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self, len: u64) -> Result<&'a [u8]> {
        let len = usize::try_from(len).unwrap_or(usize::MAX);
        let (bytes, rest) = self.rest.split_at_checked(len).ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(bytes)
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    pub(crate) fn u8(&mut self) -> Result<u8> {
        Ok(self.array::<1>()?[0])
    }

    #[inline(always)]
    pub(crate) fn u16(&mut self) -> Result<u16> {
        let value = u16::from_le_bytes(self.array()?);
        Ok(if self.is_big_endian { value.swap_bytes() } else { value })
    }

    #[inline(always)]
    pub(crate) fn u32(&mut self) -> Result<u32> {
        let value = u32::from_le_bytes(self.array()?);
        Ok(if self.is_big_endian { value.swap_bytes() } else { value })
    }

    #[inline(always)]
    pub(crate) fn u64(&mut self) -> Result<u64> {
        let value = u64::from_le_bytes(self.array()?);
        Ok(if self.is_big_endian { value.swap_bytes() } else { value })
    }

    /// A number of 1, 2, 3, 4 or 8 bytes.
    #[inline(always)]
    pub(crate) fn number(&mut self, size: u8) -> Result<u64> {
        Ok(match size {
            8 => self.u64()?,
            4 => self.u32()?.into(),
            2 => self.u16()?.into(),
            1 => self.u8()?.into(),
            _ => {
                let [first, middle, last] = self.array()?;
                let (low, high) = if self.is_big_endian { (last, first) } else { (first, last) };
                u32::from_le_bytes([low, middle, high, 0]).into()
            }
        })
    }

    #[inline(always)]
    pub(crate) fn uleb(&mut self) -> Result<u64> {
        match *self.rest {
            [low @ ..0x80, ref rest @ ..] => {
                self.rest = rest;
                Ok(low.into())
            }
            [low, high @ ..0x80, ref rest @ ..] => {
                self.rest = rest;
                Ok(u64::from(low & 0x7f) | u64::from(high) << 7)
            }
            _ => {
                let (value, rest) = long_uleb(self.rest)?;
                self.rest = rest;
                Ok(value)
            }
        }
    }

    #[inline]
    pub(crate) fn sleb(&mut self) -> Result<i64> {
        let mut rest = self.rest;
        let value = leb128::read::signed(&mut rest).map_err(Obstacle::damaged)?;
        self.rest = rest;
        Ok(value)
    }

    /// Steps over a LEB128 number of either kind.
    #[inline(always)]
    pub(crate) fn skip_leb(&mut self) -> Result<()> {
        while self.u8()? & 0x80 != 0 {}
        Ok(())
    }

    /// As many bytes as the LEB128 number before them says.
    #[inline(always)]
    pub(crate) fn block(&mut self) -> Result<&'a [u8]> {
        let len = self.uleb()?;
        self.bytes(len)
    }

    /// A string, without its final zero.
    #[inline]
    pub(crate) fn string(&mut self) -> Result<&'a [u8]> {
        let len = memchr::memchr(0, self.rest).ok_or_else(cut_short)?;
        let text = &self.rest[..len];
        self.rest = &self.rest[len + 1..];
        Ok(text)
    }

    /// The content of a unit or table that starts with its length.
    pub(crate) fn contribution(&mut self) -> Result<Self> {
        const FIRST_RESERVED_LENGTH: u32 = 0xffff_fff0;
        match self.u32()? {
            FIRST_RESERVED_LENGTH.. => Err(Obstacle::unknown("64-bit DWARF")),
            len => Ok(Self { rest: self.bytes(len.into())?, ..*self }),
        }
    }
}

fn long_uleb(mut bytes: &[u8]) -> Result<(u64, &[u8])> {
    let value = leb128::read::unsigned(&mut bytes).map_err(Obstacle::damaged)?;
    Ok((value, bytes))
}
