//! Walks the entries of one node, and steps over the nodes that are its children.

use super::UnitGraph;
use crate::obstacle::Result;
use crate::read::{Abbreviation, Entries, Position, Unit};

pub(crate) enum Step<'u> {
    /// The caller reads or skips its attributes. The node's own entry has ordinal 0.
    Entry { position: Position, abbreviation: &'u Abbreviation, ordinal: u32 },
    /// The index of a child node.
    Child(usize),
    /// The end of the children of an entry inside the node.
    EndOfChildren,
}

pub(crate) struct NodeWalk<'u, 'a> {
    pub(crate) entries: Entries<'u, 'a>,
    unit: &'u Unit<'a>,
    graph: &'u UnitGraph,
    next_node: usize,
    depth: usize,
    entry_count: u32,
}

impl<'u, 'a> NodeWalk<'u, 'a> {
    pub(crate) fn new(unit: &'u Unit<'a>, graph: &'u UnitGraph, node: usize) -> Self {
        let entries = unit.entries_from(graph.nodes[node].start);
        Self { entries, unit, graph, next_node: node + 1, depth: 0, entry_count: 0 }
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<Step<'u>>> {
        if self.depth == 0 && self.entry_count > 0 {
            return Ok(None);
        }
        let position = self.entries.position();
        if let Some(child) = self.graph.nodes.get(self.next_node).filter(|it| it.start == position)
        {
            let index = self.next_node;
            self.next_node = self.graph.node_after(index);
            self.entries = self.unit.entries_from(child.end);
            return Ok(Some(Step::Child(index)));
        }
        let Some(abbreviation) = self.entries.next()? else {
            self.depth -= 1;
            return Ok((self.depth > 0).then_some(Step::EndOfChildren));
        };
        self.depth += usize::from(abbreviation.has_children());
        self.entry_count += 1;
        Ok(Some(Step::Entry { position, abbreviation, ordinal: self.entry_count - 1 }))
    }
}
