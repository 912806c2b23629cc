//! What units could share, as a graph, and which of it is the same.
//!
//! A *node* is a type, a namespace, a declaration, an abstract function or a variable with no
//! address, together with the entries that are *inside* it: members, parameters, enumerators. What
//! one unit may mention and another leave out (member functions, nested types, all that is in a
//! namespace) is not inside its parent, but a node of its own. An *edge* is a reference.

mod arrange;
mod audiences;
mod catalogue;
mod census;
mod class;
mod classes;
mod classify;
mod dialect;
mod exposure;
mod first_guess;
mod joins;
mod matching;
mod members;
mod names;
mod node_walk;
mod nodes;
mod placement;
mod refine;
mod scan;
mod shape;
mod sight;
mod users;

use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use arrange::{Sharers, arrange};
pub(crate) use catalogue::Catalogue;
pub(crate) use census::{Owner, seat};
pub(crate) use class::{Class, Home};
pub(crate) use classes::{ClassId, Classes};
pub(crate) use classify::{Definitions, classify};
pub(crate) use dialect::{DialectId, Dialects};
pub(crate) use joins::FullName;
pub(crate) use node_walk::{NodeWalk, Step};
pub(crate) use placement::{Group, Placement, Worth};
pub(crate) use scan::{Findings, scan};
pub(crate) use sight::Sight;

use crate::read::Position;

/// Numbers the nodes of all units, in the order of the input.
pub(crate) type NodeId = u32;

/// How far apart the nodes are that will be compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    WithinFile,
    /// Then an address, an offset of a string or a type's signature does not say which one is meant.
    AcrossFiles,
}

/// Enough work for a thread to be worth handing out.
const CLASSES_PER_JOB: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeKind {
    Namespace,
    /// A struct, class, union or enumeration.
    Aggregate,
    /// Any other type, or a `using` declaration in a class.
    Derived,
    Function,
    Variable,
    /// Of a class whose name spells it out. gcc leaves these out in some units.
    TemplateArgument,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Marks: u8 {
        /// It means something in its own unit only, and merges with nothing.
        const PRIVATE = 1;
        const DECLARATION = 1 << 1;
        /// An aggregate whose name says which type it is. Its summary is that name.
        const NAMED = 1 << 2;
        const HOLDS_TYPES = 1 << 3;
        const USED_BY_LIVE_CODE = 1 << 4;
        const USED_BY_DEAD_CODE = 1 << 5;
        /// It gives its name and scope to code or data of this unit.
        const NAMES_CODE = 1 << 6;
        /// An inline namespace.
        const EXPORTS_NAMES = 1 << 7;
    }
}

/// A hash that is trusted to tell things apart. For any two of a billion to collide, the odds are
/// one in 10^11. It has the alignment of a `u32`, since there is one for every node.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub(crate) struct Hash96 {
    low: u64,
    high: u32,
}

impl Hash96 {
    fn of(bytes: &[u8]) -> Self {
        let hash = twox_hash::XxHash3_128::oneshot(bytes);
        Self { low: hash as u64, high: (hash >> 64) as u32 }
    }

    /// Adds what another hash says.
    fn and(self, other: u64) -> Self {
        Self { low: self.low ^ other, ..self }
    }
}

const STRETCH: u32 = 128;
const NO_PARENT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) start: Position,
    /// After its last child.
    pub(crate) end: Position,
    /// An index among the nodes of its unit.
    parent: u32,
    /// Its edges end where those of the next node start.
    first_edge: u32,
    /// Itself and those inside it.
    pub(crate) entry_count: u32,
    pub(crate) kind: NodeKind,
    pub(crate) marks: Marks,
}

impl Node {
    pub(crate) fn parent(&self) -> Option<usize> {
        (self.parent != NO_PARENT).then_some(self.parent as usize)
    }

    pub(crate) fn has(&self, marks: Marks) -> bool {
        self.marks.intersects(marks)
    }

    pub(crate) fn is_abstract_function(&self) -> bool {
        self.kind == NodeKind::Function && !self.has(Marks::DECLARATION)
    }

    /// Whether it is an abstract function that only discarded code was made from.
    pub(crate) fn is_dead(&self) -> bool {
        self.is_abstract_function()
            && self.has(Marks::USED_BY_DEAD_CODE)
            && !self.has(Marks::USED_BY_LIVE_CODE | Marks::HOLDS_TYPES)
    }

    /// Whether it may have joined a definition.
    pub(crate) fn is_named_declaration(&self) -> bool {
        self.marks.contains(Marks::NAMED | Marks::DECLARATION)
    }

    pub(crate) fn is_named_definition(&self) -> bool {
        self.has(Marks::NAMED) && !self.has(Marks::DECLARATION)
    }
}

#[derive(Default)]
pub(crate) struct UnitGraph {
    /// The id of the first node.
    pub(crate) base: NodeId,
    /// In the order of the input, so a parent comes before its children.
    pub(crate) nodes: Vec<Node>,
    /// For every [`STRETCH`] bytes from the first node to the last, the last node that has started.
    stretches: Vec<u32>,
    edges: Vec<NodeId>,
    /// For each node, a hash of all that it says but where its references lead.
    shapes: Vec<Hash96>,
    /// For each node, what a first guess takes a reference to it for. Zero until it is worked out.
    summaries: Vec<AtomicU64>,
}

impl UnitGraph {
    fn index_stretches(&mut self) {
        let Some((first, last)) = self.nodes.first().zip(self.nodes.last()) else { return };
        let mut index = 0;
        let last_started = |position| {
            index +=
                self.nodes[index + 1..].iter().take_while(|next| next.start <= position).count();
            index as u32
        };
        self.stretches =
            (first.start..=last.start).step_by(STRETCH as usize).map(last_started).collect();
    }

    #[inline]
    fn edges_of(&self, index: usize) -> &[NodeId] {
        let end =
            self.nodes.get(index + 1).map_or(self.edges.len(), |next| next.first_edge as usize);
        &self.edges[self.nodes[index].first_edge as usize..end]
    }

    pub(crate) fn parent_of(&self, node: &Node) -> Option<NodeId> {
        node.parent().map(|parent| self.base + parent as u32)
    }

    /// All that a node's meaning depends on: its scope, and what it refers to.
    #[inline]
    fn targets_of(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let index = (id - self.base) as usize;
        self.parent_of(&self.nodes[index]).into_iter().chain(self.edges_of(index).iter().copied())
    }

    /// Zero if it has not been worked out.
    #[inline]
    fn summary(&self, id: NodeId) -> u64 {
        self.summaries[(id - self.base) as usize].load(Ordering::Relaxed)
    }

    fn ids(&self) -> std::ops::Range<NodeId> {
        self.base..self.base + self.nodes.len() as u32
    }

    /// How many template arguments of its aggregate come before this one.
    pub(crate) fn place_of_argument(&self, index: usize) -> usize {
        let parent = self.nodes[index].parent();
        let before = &self.nodes[parent.map_or(0, |parent| parent + 1)..index];
        before
            .iter()
            .filter(|it| it.kind == NodeKind::TemplateArgument && it.parent() == parent)
            .count()
    }

    /// The index of the first node after this one and its children.
    #[inline]
    pub(crate) fn node_after(&self, index: usize) -> usize {
        let end = self.nodes[index].end;
        index + 1 + self.nodes[index + 1..].iter().take_while(|node| node.start < end).count()
    }

    /// The index of the node that the entry at `position` is, or is inside of.
    #[inline]
    pub(crate) fn node_holding(&self, position: Position) -> Option<usize> {
        let stretch = position.checked_sub(self.nodes.first()?.start)? / STRETCH;
        let mut index = *self.stretches.get(stretch as usize).or(self.stretches.last())? as usize;
        while self.nodes.get(index + 1).is_some_and(|next| next.start <= position) {
            index += 1;
        }
        while self.nodes[index].end <= position {
            index = self.nodes[index].parent()?;
        }
        let node = &self.nodes[index];
        (node.kind != NodeKind::Namespace || node.start == position).then_some(index)
    }
}

pub(crate) struct Graph {
    /// One for each unit of the input.
    pub(crate) units: Vec<UnitGraph>,
    /// The edges between units, as the target and the node that refers to it, in order.
    foreign_edges: Vec<(NodeId, NodeId)>,
    comparison: Comparison,
}

impl Graph {
    /// The index of a node's unit.
    pub(crate) fn unit_of(&self, id: NodeId) -> usize {
        self.units.partition_point(|unit| unit.base <= id) - 1
    }

    pub(crate) fn node(&self, id: NodeId) -> (&UnitGraph, &Node) {
        let unit = &self.units[self.unit_of(id)];
        (unit, &unit.nodes[(id - unit.base) as usize])
    }

    /// For a named aggregate, this is its [`FullName`].
    pub(crate) fn summary(&self, id: NodeId) -> u64 {
        self.units[self.unit_of(id)].summary(id)
    }

    fn node_count(&self) -> usize {
        self.units.last().map_or(0, |unit| unit.ids().end) as usize
    }

    /// Frees all that only deciding needs.
    pub(crate) fn forget_edges(&mut self) {
        for unit in &mut self.units {
            (unit.edges, unit.summaries) = Default::default();
        }
    }
}

/// Folds `value` into `hash`. It is for telling a handful of candidates apart.
#[inline]
fn mix(hash: u64, value: u64) -> u64 {
    const ODD_CONSTANTS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xd6e8_feb8_6659_fd93];
    let product =
        u128::from(hash.rotate_left(23) ^ value ^ ODD_CONSTANTS[0]) * u128::from(ODD_CONSTANTS[1]);
    (product >> 64) as u64 ^ product as u64
}
