//! The sizes, names and members of types.

use std::iter::successors;

use super::{Dwarf, EntryId, Variable};
use crate::c_type::{Layer, spell};

/// No real type nests deeper, and a damaged one may loop.
const MAX_NESTING: usize = 64;

impl Dwarf<'_> {
    /// A type, then the type that it qualifies, renames, points to or holds, and so on.
    fn layers(&self, id: EntryId) -> impl Iterator<Item = (EntryId, gimli::DwTag)> {
        let layers = successors(Some(id), |&id| self.follow(id, gimli::DW_AT_type));
        layers.map_while(|id| Some((id, self.entry(id)?.tag()))).take(MAX_NESTING)
    }

    fn children(&self, id: EntryId) -> Vec<EntryId> {
        let mut children = Vec::new();
        if let Ok(mut tree) = self.units[id.unit].entries_tree(Some(id.offset))
            && let Ok(root) = tree.root()
        {
            let mut nodes = root.children();
            while let Ok(Some(node)) = nodes.next() {
                children.push(EntryId { offset: node.entry().offset(), ..id });
            }
        }
        children
    }

    fn dimensions(&self, array: EntryId) -> impl Iterator<Item = u64> {
        self.children(array).into_iter().map(|range| {
            let from_bound = || self.number(range, gimli::DW_AT_upper_bound)?.checked_add(1);
            self.number(range, gimli::DW_AT_count).or_else(from_bound).unwrap_or(0)
        })
    }

    pub(super) fn size_of(&self, id: EntryId) -> Option<u64> {
        let mut count = 1;
        for (layer, tag) in self.layers(id) {
            match (tag, self.number(layer, gimli::DW_AT_byte_size)) {
                (_, Some(size)) => return size.checked_mul(count),
                (gimli::DW_TAG_pointer_type, _) => return count.checked_mul(8),
                (gimli::DW_TAG_array_type, _) => {
                    count = self.dimensions(layer).try_fold(count, u64::checked_mul)?;
                }
                _ => {}
            }
        }
        None
    }

    /// As C spells it, without qualifiers.
    pub(super) fn type_name(&self, id: EntryId) -> String {
        spell(self.layers(id).map(|(layer, tag)| match tag {
            gimli::DW_TAG_pointer_type => Layer::Pointer,
            gimli::DW_TAG_array_type => Layer::Array(self.dimensions(layer).collect()),
            gimli::DW_TAG_structure_type => Layer::Named("struct ", self.name(layer)),
            gimli::DW_TAG_union_type => Layer::Named("union ", self.name(layer)),
            gimli::DW_TAG_enumeration_type => Layer::Named("enum ", self.name(layer)),
            gimli::DW_TAG_subroutine_type => Layer::Function,
            gimli::DW_TAG_base_type | gimli::DW_TAG_typedef => Layer::Named("", self.name(layer)),
            _ => Layer::Qualifier,
        }))
    }

    /// The member of a struct variable that holds the byte at `offset`.
    pub(crate) fn member_at(&self, variable: &Variable, mut offset: u64) -> Option<String> {
        let mut holder = variable.declaration;
        for _ in 0..MAX_NESTING {
            let (record, _) = (self.layers(self.follow(holder, gimli::DW_AT_type)?))
                .take_while(|&(_, tag)| {
                    !matches!(tag, gimli::DW_TAG_array_type | gimli::DW_TAG_pointer_type)
                })
                .find(|&(_, tag)| {
                    matches!(tag, gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type)
                })?;
            let start = |member| {
                let bits = || Some(self.number(member, gimli::DW_AT_data_bit_offset)? / 8);
                self.number(member, gimli::DW_AT_data_member_location).or_else(bits)
            };
            let mut members =
                self.children(record).into_iter().filter_map(|it| Some((it, start(it)?)));
            let (member, start) = members.rfind(|&(_, start)| start <= offset)?;
            if let Some(name) = self.name(member) {
                return Some(name);
            }
            (holder, offset) = (member, offset - start);
        }
        None
    }
}
