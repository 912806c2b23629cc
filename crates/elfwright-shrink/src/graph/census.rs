//! Counts who has each class, and chooses the node that stands for all.

use super::class::{Audience, Class};
use super::{ClassId, Classes, Dialects, Graph, Marks, NodeId, NodeKind};
use crate::read::{Dwarf, UnitKind};

/// What the nodes of one unit count for.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub(crate) audience: Audience,
    /// How many copies each stands for.
    pub(crate) copies: u32,
    /// A class counts once for all units in a row that have one number. clang repeats the pointer
    /// to each class within a unit, which is no reason to move the class out of it.
    pub(crate) number: u32,
}

impl Owner {
    /// Those of the units of one file.
    pub(crate) fn of_units(dwarf: &Dwarf) -> Vec<Self> {
        // The users of what is in a partial unit are not known, and there were at least two.
        let has_partial_units = dwarf.has_partial_units();
        let owner = |(index, kind)| Self {
            audience: if has_partial_units {
                Audience::MAX
            } else {
                seat(index, dwarf.units.len())
            },
            copies: if kind == UnitKind::Partial { 2 } else { 1 },
            number: index as u32,
        };
        dwarf.units.iter().map(|unit| unit.kind).enumerate().map(owner).collect()
    }
}

/// The bit for one of `count` units or files. Neighbours, which tend to be alike, may have the same.
pub(crate) fn seat(index: usize, count: usize) -> Audience {
    let seats = Audience::BITS as usize;
    1 << (index * seats / count.max(seats)).min(seats - 1)
}

/// One entry for each class.
pub(super) fn census(
    (graph, classes): (&Graph, &Classes),
    dialects: &Dialects,
    owners: &[Owner],
) -> Vec<Class> {
    let mut table = vec![Class::default(); classes.members.len()];
    let mut last_owners = vec![u32::MAX; table.len()];
    for (index, (unit, owner)) in graph.units.iter().zip(owners).enumerate() {
        let Some(dialect) = dialects.of_unit[index] else { continue };
        for (id, node) in unit.ids().zip(&unit.nodes) {
            let class_id = classes.of(id).index();
            let Some(class) = table.get_mut(class_id) else { continue };
            if !node.is_dead() && last_owners[class_id] != owner.number {
                last_owners[class_id] = owner.number;
                class.instances = class.instances.saturating_add(owner.copies);
                class.audience |= owner.audience;
            }
            let is_declaration = node.has(Marks::DECLARATION);
            if class.first.is_none() || (class.is_declaration && !is_declaration) {
                let parent_kind = node.parent().map(|parent| unit.nodes[parent].kind);
                class.first = Some(id);
                class.dialect = dialect;
                class.parent = unit.parent_of(node).map(|parent| classes.of(parent));
                class.is_member = parent_kind == Some(NodeKind::Aggregate);
                class.is_namespace = node.kind == NodeKind::Namespace;
                class.is_variable = node.kind == NodeKind::Variable;
                class.is_declaration = is_declaration;
            }
        }
    }
    table
}

/// The classes in each namespace and aggregate, in the order of the input.
pub(super) struct Children {
    /// For the top and then for each class, where its children start; and last, where they all end.
    starts: Vec<u32>,
    classes: Vec<ClassId>,
}

impl Children {
    pub(super) fn new(table: &[Class]) -> Self {
        use rayon::prelude::*;
        let place = |(class, id): (&Class, u32)| -> Option<(u32, NodeId, ClassId)> {
            Some((row(class.parent) as u32, class.first?, ClassId(id)))
        };
        let mut in_order: Vec<_> = table.iter().zip(0..).filter_map(place).collect();
        in_order.par_sort_unstable();
        let mut starts = vec![0; table.len() + 2];
        in_order.iter().for_each(|&(row, ..)| starts[row as usize + 1] += 1);
        for row in 1..starts.len() {
            starts[row] += starts[row - 1];
        }
        Self { starts, classes: in_order.into_iter().map(|(.., class)| class).collect() }
    }

    /// Those in `parent`, or at the top.
    #[inline]
    pub(super) fn of(&self, parent: Option<ClassId>) -> &[ClassId] {
        let row = row(parent);
        &self.classes[self.starts[row] as usize..self.starts[row + 1] as usize]
    }
}

fn row(parent: Option<ClassId>) -> usize {
    parent.map_or(0, |parent| parent.index() + 1)
}
