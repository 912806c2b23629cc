//! The size of a variable's type.

use gimli::{DebuggingInformationEntry, DwAt};

use super::entry::Entry;
use super::{Outcome, Slice};

/// Real chains of qualifiers, aliases and arrays are short. This also ends a cycle.
const MAX_LINKS: usize = 64;

/// `None` if the DWARF does not say, as for an array of variable length.
pub(super) fn size_of_type(variable: &Entry) -> Outcome<Option<u64>> {
    let word = u64::from(variable.unit()?.raw.address_size());
    let (mut entry, mut elements) = (variable.clone(), 1u64);
    for _ in 0..MAX_LINKS {
        let attributes = entry.read()?;
        let size = match attributes.tag() {
            _ if attributes.has_attr(gimli::DW_AT_byte_size) => {
                number(&attributes, gimli::DW_AT_byte_size)
            }
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => Some(word),
            gimli::DW_TAG_ptr_to_member_type => {
                let member = entry.follow(attributes.attr_value(gimli::DW_AT_type))?;
                let tag = member.map(|member| member.read()).transpose()?.map(|it| it.tag());
                Some(if tag == Some(gimli::DW_TAG_subroutine_type) { 2 * word } else { word })
            }
            gimli::DW_TAG_subroutine_type => None,
            tag => {
                if tag == gimli::DW_TAG_array_type {
                    let all = element_count(&entry)?.and_then(|count| count.checked_mul(elements));
                    let Some(all) = all else { break };
                    elements = all;
                }
                let links =
                    [gimli::DW_AT_type, gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
                let link = links.into_iter().find_map(|name| attributes.attr_value(name));
                let Some(next) = entry.follow(link)? else { break };
                entry = next;
                continue;
            }
        };
        return Ok(size.and_then(|size| size.checked_mul(elements)));
    }
    Ok(None)
}

fn element_count(array: &Entry) -> Outcome<Option<u64>> {
    let mut tree = array.unit()?.raw.entries_tree(Some(array.offset))?;
    let (mut dimensions, mut count) = (tree.root()?.children(), Some(1u64));
    while let Some(dimension) = dimensions.next()? {
        let field = |name| number(dimension.entry(), name);
        let length = field(gimli::DW_AT_count).or_else(|| {
            let lower = field(gimli::DW_AT_lower_bound).unwrap_or(0);
            field(gimli::DW_AT_upper_bound)?.checked_sub(lower)?.checked_add(1)
        });
        count = count.zip(length).and_then(|(count, length)| count.checked_mul(length));
    }
    Ok(count)
}

fn number(entry: &DebuggingInformationEntry<Slice>, name: DwAt) -> Option<u64> {
    entry.attr_value(name)?.udata_value()
}
