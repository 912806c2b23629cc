//! The size of a type.

use gimli::{DebuggingInformationEntry, DwAt};

use crate::entry::Entry;
use crate::error::Result;
use crate::sections::Slice;

/// Real chains of qualifiers, aliases and arrays are short. This also ends a cycle.
const MAX_LINKS: usize = 64;
/// The attributes that lead from an entry with no size of its own towards one that has.
const LINKS: [DwAt; 3] =
    [gimli::DW_AT_type, gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];

impl Entry<'_, '_> {
    /// The size in bytes of this type, or of this variable's or member's type. `None` if the DWARF
    /// does not say, as for an array of variable length.
    pub fn type_size(&self) -> Result<Option<u64>> {
        let pointer_size = u64::from(self.unit()?.raw.address_size());
        let mut entry = self.clone();
        // The product of the lengths of the arrays on the way.
        let mut elements = 1u64;
        for _ in 0..MAX_LINKS {
            let attributes = entry.read()?;
            let times_elements = |size: u64| size.checked_mul(elements);
            if attributes.has_attr(gimli::DW_AT_byte_size) {
                return Ok(number(&attributes, gimli::DW_AT_byte_size).and_then(times_elements));
            }
            match attributes.tag() {
                // A pointer to a method also holds what to add to `this`.
                gimli::DW_TAG_ptr_to_member_type if entry.points_to_function()? => {
                    return Ok(times_elements(2 * pointer_size));
                }
                gimli::DW_TAG_pointer_type
                | gimli::DW_TAG_ptr_to_member_type
                | gimli::DW_TAG_reference_type
                | gimli::DW_TAG_rvalue_reference_type => return Ok(times_elements(pointer_size)),
                gimli::DW_TAG_subroutine_type => return Ok(None),
                gimli::DW_TAG_array_type => {
                    let Some(all) = entry.element_count()?.and_then(times_elements) else { break };
                    elements = all;
                }
                _ => {}
            }
            let link = LINKS.into_iter().find_map(|name| attributes.attr_value(name));
            let Some(next) = entry.follow(link)? else { break };
            entry = next;
        }
        Ok(None)
    }

    /// The length of each dimension of this array type, the outermost first. It is `None` where
    /// that is not a constant.
    pub fn dimensions(&self) -> Result<Vec<Option<u64>>> {
        let mut tree = self.unit()?.raw.entries_tree(Some(self.offset()))?;
        let (mut children, mut lengths) = (tree.root()?.children(), Vec::new());
        while let Some(dimension) = children.next()? {
            let field = |name| number(dimension.entry(), name);
            let from_bounds = || {
                let lower = field(gimli::DW_AT_lower_bound).unwrap_or(0);
                field(gimli::DW_AT_upper_bound)?.checked_sub(lower)?.checked_add(1)
            };
            lengths.push(field(gimli::DW_AT_count).or_else(from_bounds));
        }
        Ok(lengths)
    }

    fn element_count(&self) -> Result<Option<u64>> {
        Ok(self
            .dimensions()?
            .into_iter()
            .try_fold(1u64, |count, length| count.checked_mul(length?)))
    }

    fn points_to_function(&self) -> Result<bool> {
        match self.follow(self.read()?.attr_value(gimli::DW_AT_type))? {
            Some(target) => Ok(target.read()?.tag() == gimli::DW_TAG_subroutine_type),
            None => Ok(false),
        }
    }
}

fn number(entry: &DebuggingInformationEntry<Slice>, name: DwAt) -> Option<u64> {
    entry.attr_value(name)?.udata_value()
}
