//! The names and members of types.

use std::iter::successors;

use elfwright_dwarf::gimli;

use super::{EntryId, FrameInfo, Variable};
use crate::c_type::{Layer, spell};

/// No real type nests deeper, and a damaged one may loop.
const MAX_NESTING: usize = 64;

impl FrameInfo<'_> {
    /// A type, then the type that it qualifies, renames, points to or holds, and so on.
    fn layers(&self, id: EntryId) -> impl Iterator<Item = (EntryId, gimli::DwTag)> {
        let layers = successors(Some(id), |&id| self.follow(id, gimli::DW_AT_type));
        layers.map_while(|id| Some((id, self.entry(id).read().ok()?.tag()))).take(MAX_NESTING)
    }

    pub(super) fn children(&self, id: EntryId) -> Vec<EntryId> {
        let mut children = Vec::new();
        if let Ok(mut tree) = self.units[id.unit].gimli().unit.entries_tree(Some(id.offset))
            && let Ok(root) = tree.root()
        {
            let mut nodes = root.children();
            while let Ok(Some(node)) = nodes.next() {
                children.push(EntryId { offset: node.entry().offset(), ..id });
            }
        }
        children
    }

    /// A length that is not a constant is spelled as zero.
    fn dimensions(&self, array: EntryId) -> Vec<u64> {
        let lengths = self.entry(array).dimensions().unwrap_or_default();
        lengths.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// As C spells it, without qualifiers.
    pub(super) fn type_name(&self, id: EntryId) -> String {
        spell(self.layers(id).map(|(layer, tag)| match tag {
            gimli::DW_TAG_pointer_type => Layer::Pointer,
            gimli::DW_TAG_array_type => Layer::Array(self.dimensions(layer)),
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
        // A member with no name is a struct or a union, whose own members have the names.
        for _ in 0..MAX_NESTING {
            let record = self.struct_or_union(self.follow(holder, gimli::DW_AT_type)?)?;
            let with_start = |member| Some((member, self.start_of(member)?));
            let mut members = self.children(record).into_iter().filter_map(with_start);
            let (member, start) = members.rfind(|&(_, start)| start <= offset)?;
            if let Some(name) = self.name(member) {
                return Some(name);
            }
            (holder, offset) = (member, offset - start);
        }
        None
    }

    /// What a type is behind its typedefs and qualifiers, if that has members.
    fn struct_or_union(&self, id: EntryId) -> Option<EntryId> {
        for (layer, tag) in self.layers(id) {
            match tag {
                gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type => return Some(layer),
                gimli::DW_TAG_array_type | gimli::DW_TAG_pointer_type => return None,
                _ => {}
            }
        }
        None
    }

    /// The byte at which a member starts, be it a bit field.
    fn start_of(&self, member: EntryId) -> Option<u64> {
        let of_bit_field = || Some(self.number(member, gimli::DW_AT_data_bit_offset)? / 8);
        self.number(member, gimli::DW_AT_data_member_location).or_else(of_bit_field)
    }
}
