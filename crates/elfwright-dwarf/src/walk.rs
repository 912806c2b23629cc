//! Steps through a unit's entries without decoding the attributes that nobody wants.

use gimli::{Abbreviation, AttributeValue, DwAt, EntriesRaw};

use crate::error::{Error, Result};
use crate::sections::Slice;

/// Real entries have a dozen. Attributes can take no bytes, so this bounds the work for each byte.
const MAX_ATTRIBUTES: usize = 256;

/// `None` for the null entry that ends a list of children.
pub(crate) fn next_abbreviation<'u>(
    entries: &mut EntriesRaw<'u, Slice>,
) -> Result<Option<&'u Abbreviation>> {
    match entries.read_abbreviation()? {
        Some(abbreviation) if abbreviation.attributes().len() > MAX_ATTRIBUTES => {
            Err(Error::damaged("an entry has an absurd number of attributes"))
        }
        other => Ok(other),
    }
}

pub(crate) fn has_attribute(abbreviation: &Abbreviation, name: DwAt) -> bool {
    abbreviation.attributes().iter().any(|attribute| attribute.name() == name)
}

/// Passes an entry's attributes and, if it says where they end, its children.
pub(crate) fn skip_to_sibling<'u, 'a>(
    unit: &'u gimli::Unit<Slice<'a>>,
    entries: &mut EntriesRaw<'u, Slice<'a>>,
    abbreviation: &Abbreviation,
) -> Result<()> {
    let attributes = abbreviation.attributes();
    let Some(at) =
        attributes.iter().rposition(|attribute| attribute.name() == gimli::DW_AT_sibling)
    else {
        return Ok(entries.skip_attributes(attributes)?);
    };
    entries.skip_attributes(&attributes[..at])?;
    match entries.read_attribute(attributes[at])?.raw_value() {
        // A damaged one that leads backwards would make the walk endless.
        AttributeValue::UnitRef(sibling)
            if sibling >= entries.next_offset() && sibling.is_in_bounds(unit) =>
        {
            *entries = unit.entries_raw(Some(sibling))?;
        }
        _ => entries.skip_attributes(&attributes[at + 1..])?,
    }
    Ok(())
}
