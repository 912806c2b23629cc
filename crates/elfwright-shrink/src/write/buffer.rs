//! Bytes in the file's order, with the places that are filled in later.

use crate::obstacle::{Obstacle, Result};

/// What the four bytes of a link hold for now, and so how their final value is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    /// The input position of an entry of this unit, for its offset in the unit.
    OwnEntry,
    /// The same in an expression.
    OwnOperand,
    /// The same, as a LEB128 number that is padded to four bytes.
    OwnEntryAsLeb,
    /// The same, for its offset in the section.
    OwnEntryInSection,
    /// The input position of an entry of another unit.
    ForeignEntry,
    /// The number of a shared entry, for its offset in the section.
    SharedEntry,
    /// The same in the shared unit that has it, for its offset there.
    SharedEntryInUnit,
    /// The index of a shared unit, for the offset of its first entry.
    SharedUnit,
    /// The number of a string in its batch.
    String,
    /// An offset from the start of this unit, or of what it adds to another section.
    IntoUnit,
    IntoLocations,
    IntoRanges,
    IntoLineTable,
    IntoAbbreviations,
}

/// A link and its offset, in four bytes: there are millions.
#[derive(Clone, Copy)]
pub(super) struct LinkAt(u32);

impl LinkAt {
    const OFFSET_BITS: u32 = 28;
    /// A buffer that has links must not be longer.
    const MAX_LEN: usize = 1 << Self::OFFSET_BITS;

    #[inline(always)]
    pub(super) fn new(offset: u32, link: Link) -> Self {
        Self((link as u32) << Self::OFFSET_BITS | offset & (Self::MAX_LEN as u32 - 1))
    }

    #[inline(always)]
    pub(super) fn offset(self) -> u32 {
        self.0 & (Self::MAX_LEN as u32 - 1)
    }

    #[inline(always)]
    pub(super) fn link(self) -> Link {
        use Link::*;
        const IN_ORDER: [Link; 14] = [
            OwnEntry,
            OwnOperand,
            OwnEntryAsLeb,
            OwnEntryInSection,
            ForeignEntry,
            SharedEntry,
            SharedEntryInUnit,
            SharedUnit,
            String,
            IntoUnit,
            IntoLocations,
            IntoRanges,
            IntoLineTable,
            IntoAbbreviations,
        ];
        const {
            let mut index = 0;
            while index < IN_ORDER.len() {
                assert!(IN_ORDER[index] as usize == index);
                index += 1;
            }
        }
        IN_ORDER[(self.0 >> Self::OFFSET_BITS) as usize]
    }

    #[inline(always)]
    pub(super) fn moved_by(self, distance: u32) -> Self {
        Self::new(self.offset() + distance, self.link())
    }
}

#[derive(Clone, Default)]
pub(super) struct Buffer {
    pub(super) bytes: Vec<u8>,
    pub(super) links: Vec<LinkAt>,
    pub(super) is_big_endian: bool,
}

impl Buffer {
    pub(super) fn new(is_big_endian: bool) -> Self {
        Self { is_big_endian, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.links.clear();
    }

    #[inline(always)]
    pub(super) fn u8(&mut self, value: u8) {
        self.bytes.push(value);
    }

    #[inline(always)]
    pub(super) fn u16(&mut self, value: u16) {
        self.raw(&if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() });
    }

    #[inline(always)]
    pub(super) fn u32(&mut self, value: u32) {
        self.raw(&if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() });
    }

    #[inline(always)]
    pub(super) fn u64(&mut self, value: u64) {
        self.raw(&if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() });
    }

    /// A number of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    pub(super) fn number(&mut self, size: u8, value: u64) {
        match size {
            1 => self.u8(value as u8),
            2 => self.u16(value as u16),
            4 => self.u32(value as u32),
            _ => self.u64(value),
        }
    }

    #[inline(always)]
    pub(super) fn uleb(&mut self, value: u64) {
        push_uleb(&mut self.bytes, value);
    }

    pub(super) fn sleb(&mut self, value: i64) {
        push_sleb(&mut self.bytes, value);
    }

    #[inline(always)]
    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub(super) fn string(&mut self, text: &[u8]) {
        self.raw(text);
        self.u8(0);
    }

    #[inline(always)]
    pub(super) fn link(&mut self, link: Link, value: u32) {
        self.links.push(LinkAt::new(self.len(), link));
        self.u32(value);
    }

    /// A link in a field of four or eight bytes.
    #[inline(always)]
    pub(super) fn sized_link(&mut self, size: u8, link: Link, value: u32) {
        if size == 8 && self.is_big_endian {
            self.u32(0);
        }
        self.link(link, value);
        if size == 8 && !self.is_big_endian {
            self.u32(0);
        }
    }

    pub(super) fn append(&mut self, other: &Self) {
        let base = self.len();
        self.links.extend(other.links.iter().map(|link| link.moved_by(base)));
        self.raw(&other.bytes);
    }

    /// Must be called before the links are used.
    pub(super) fn check_size(&self) -> Result<()> {
        match self.bytes.len() < LinkAt::MAX_LEN {
            true => Ok(()),
            false => Err(Obstacle::past_limit("a unit, its lists or the macros taking 256 MiB")),
        }
    }

    /// Fills in the length field at `start`, for all that follows it.
    pub(super) fn close_contribution(&mut self, start: u32) {
        let length = self.len() - start - 4;
        set_u32(&mut self.bytes, start, length, self.is_big_endian);
    }
}

#[inline(always)]
pub(super) fn push_uleb(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

pub(super) fn push_sleb(bytes: &mut Vec<u8>, value: i64) {
    leb128::write::signed(bytes, value).expect("a vector takes any bytes");
}

#[inline(always)]
pub(super) fn get_u32(bytes: &[u8], offset: u32, is_big_endian: bool) -> u32 {
    let field = *bytes[offset as usize..].first_chunk().expect("the field has been written");
    if is_big_endian { u32::from_be_bytes(field) } else { u32::from_le_bytes(field) }
}

#[inline(always)]
pub(super) fn set_u32(bytes: &mut [u8], offset: u32, value: u32, is_big_endian: bool) {
    let field = if is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
    bytes[offset as usize..][..4].copy_from_slice(&field);
}

/// A size or an offset in a section of 32-bit DWARF.
pub(super) fn section_offset(offset: usize) -> Result<u32> {
    u32::try_from(offset).map_err(|_| Obstacle::past_limit("a section of more than 4 GiB"))
}
