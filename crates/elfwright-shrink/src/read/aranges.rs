//! The sets of `.debug_aranges`.

use super::cursor::Cursor;
use crate::obstacle::{Obstacle, Result};

/// The ranges of one unit.
pub(crate) struct RangeSet<'a> {
    pub(crate) unit_offset: u32,
    pub(crate) address_size: u8,
    /// What follows the header, so that the ranges are aligned.
    pub(crate) padding: &'a [u8],
    ranges: Cursor<'a>,
}

impl<'a> RangeSet<'a> {
    pub(crate) const VERSION: u16 = 2;

    pub(crate) fn read(section: &mut Cursor<'a>) -> Result<Self> {
        /// The length, the version, the unit's offset, and the sizes of an address and a segment.
        const HEADER_SIZE: u64 = 12;
        let mut set = section.contribution()?;
        if set.u16()? != Self::VERSION {
            return Err(Obstacle::unknown("the version"));
        }
        let unit_offset = set.u32()?;
        let (address_size @ (2 | 4 | 8), 0) = (set.u8()?, set.u8()?) else {
            return Err(Obstacle::unknown("the size of an address or a segment"));
        };
        let alignment = 2 * u64::from(address_size);
        let padding = set.bytes(HEADER_SIZE.next_multiple_of(alignment) - HEADER_SIZE)?;
        Ok(Self { unit_offset, address_size, padding, ranges: set })
    }

    /// The bytes of each address and length. Two zeros do not end a set: a linker also writes them
    /// for an empty section that it discards.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = &'a [u8]> {
        self.ranges.rest.chunks_exact(2 * usize::from(self.address_size))
    }
}
