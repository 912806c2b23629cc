//! Where the code of a function or of an inlined call is.

use std::ops::Range;

use gimli::{Abbreviation, AttributeValue, EntriesRaw, UnitOffset, UnitRef};

use crate::error::{Error, Result};
use crate::line_program::Position;
use crate::sections::Slice;

/// Entries can share a list of ranges, so the size of the file does not bound their number.
const MAX_RANGES: usize = 1 << 22;

/// Ranges of code, each with the index of the function or scope that it belongs to.
pub(crate) type OwnedRanges = Vec<(Range<u64>, u32)>;

/// The attributes that say where an entry's code is, and who calls it.
#[derive(Default)]
pub(crate) struct Extent<'a> {
    pub(crate) low_pc: Option<u64>,
    high_pc: Option<AttributeValue<Slice<'a>>>,
    range_list: Option<AttributeValue<Slice<'a>>>,
    pub(crate) call_site: Position,
    /// The function that is inlined, if it is in the same unit.
    pub(crate) origin: Option<UnitOffset>,
}

impl<'a> Extent<'a> {
    /// Reads the attributes of the entry that `entries` is at.
    pub(crate) fn read(
        unit: UnitRef<Slice<'a>>,
        entries: &mut EntriesRaw<'_, Slice<'a>>,
        abbreviation: &Abbreviation,
    ) -> Result<Self> {
        let mut extent = Self::default();
        for &specification in abbreviation.attributes() {
            let attribute = entries.read_attribute_inline(specification)?;
            let number = || attribute.udata_value().unwrap_or(0) as u32;
            match attribute.name() {
                gimli::DW_AT_low_pc => extent.low_pc = unit.attr_address(attribute.value())?,
                gimli::DW_AT_high_pc => extent.high_pc = Some(attribute.value()),
                gimli::DW_AT_ranges => extent.range_list = Some(attribute.value()),
                gimli::DW_AT_abstract_origin => {
                    if let AttributeValue::UnitRef(origin) = attribute.raw_value() {
                        extent.origin = Some(origin);
                    }
                }
                gimli::DW_AT_call_file => extent.call_site.file = number(),
                gimli::DW_AT_call_line => extent.call_site.line = number(),
                gimli::DW_AT_call_column => extent.call_site.column = number(),
                gimli::DW_AT_GNU_discriminator => extent.call_site.discriminator = number(),
                _ => {}
            }
        }
        Ok(extent)
    }

    /// Adds the code that the linker has kept to `ranges`, as that of `owner`.
    pub(crate) fn push_ranges(
        &self,
        unit: UnitRef<Slice<'a>>,
        mut is_kept: impl FnMut(&Range<u64>) -> bool,
        owner: u32,
        ranges: &mut OwnedRanges,
    ) -> Result<()> {
        let mut push = |start: u64, end: u64| {
            if start < end && !unit.is_tombstone_address(start) && is_kept(&(start..end)) {
                ranges.push((start..end, owner));
            }
            if ranges.len() > MAX_RANGES {
                return Err(Error::damaged("it has an absurd number of address ranges"));
            }
            Ok(())
        };
        match (self.low_pc, self.high_pc, self.range_list) {
            (Some(low), Some(AttributeValue::Udata(size)), _) => {
                push(low, low.saturating_add(size))?;
            }
            (Some(low), Some(high), _) => push(low, unit.attr_address(high)?.unwrap_or(0))?,
            (_, _, Some(list)) => {
                for range in unit.attr_ranges(list)?.into_iter().flatten() {
                    let range = range?;
                    push(range.begin, range.end)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
