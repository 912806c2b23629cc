//! Which nodes are the same.

use super::first_guess::first_guess;
use super::joins::Joins;
use super::members::{self, Member};
use super::refine::refine;
use super::{Dialects, Graph, NodeId};
use crate::obstacle::Result;
use crate::read::Dwarf;

/// Nodes of one class agree all the way down, and any one can stand for the others.
///
/// The numbers depend on the timing of threads, so nothing that is written may depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClassId(pub(super) u32);

impl ClassId {
    /// Not a class, but the fate of each node that is private or leads to one that is.
    pub(crate) const PRIVATE: Self = Self(u32::MAX);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) struct Classes {
    pub(super) of_node: Vec<ClassId>,
    /// One for each class.
    pub(super) members: Vec<Option<Member>>,
}

/// Whether every definition in the build is in the graph. If some are in dwz's file, a name may
/// have more definitions than it seems to, and no declaration can be completed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Definitions {
    AllKnown,
    SomeElsewhere,
}

impl Classes {
    pub(crate) fn find(
        dwarf: &Dwarf,
        graph: &mut Graph,
        dialects: &Dialects,
        known: Definitions,
    ) -> Result<Self> {
        let (mut classes, founders) = first_guess(graph, dialects)?;
        graph.units.iter_mut().for_each(|unit| unit.shapes = Vec::new());
        let joins = match known {
            Definitions::AllKnown => Joins::make(graph, &mut classes, &founders),
            Definitions::SomeElsewhere => Joins::default(),
        };
        classes.members = members::describe(dwarf, graph, &founders)?;
        refine(graph, &mut classes, &founders, joins);
        Ok(classes)
    }

    #[inline]
    pub(crate) fn of(&self, node: NodeId) -> ClassId {
        self.of_node[node as usize]
    }
}
