//! Where a reference of the input leads in the output.

use foldhash::HashMap;

use super::buffer::Link;
use crate::graph::{Class, Home, NodeWalk, Step};
use crate::obstacle::{Obstacle, Result};
use crate::plan::Plan;
use crate::read::{Position, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    /// In the unit that is being written.
    Own(Position),
    /// In the unit where it was.
    Foreign(Position),
    /// The number of a shared entry.
    Shared(u32),
    /// The same, in the shared unit that is being written.
    SharedHere(u32),
    /// An offset in the supplementary file.
    Supplement(u32),
}

impl Target {
    /// The entry of a shared class that has `ordinal` others of the class before it.
    #[inline]
    pub(super) fn in_class(plan: &Plan, class: &Class, ordinal: u32) -> Self {
        let number = class.first_entry + ordinal;
        match (class.home, plan.catalogue()) {
            (Some(Home::Supplement(_)), Some(catalogue)) => {
                Self::Supplement(catalogue.entry(number))
            }
            _ => Self::Shared(number),
        }
    }

    /// The link that gives its offset in this file's section, if it is there.
    #[inline]
    pub(super) fn in_section(self) -> Option<(Link, u32)> {
        match self {
            Self::Own(position) => Some((Link::OwnEntryInSection, position)),
            Self::Foreign(position) => Some((Link::ForeignEntry, position)),
            Self::Shared(number) | Self::SharedHere(number) => Some((Link::SharedEntry, number)),
            Self::Supplement(_) => None,
        }
    }
}

/// What depends on the unit that an entry is written to.
pub(super) trait Destination<'a> {
    fn target(&mut self, position: Position) -> Result<Target>;

    /// The number that a file of `unit` has here.
    fn file(&mut self, unit: &Unit<'a>, number: u64) -> Result<u64>;
}

/// Finds the shared entry that stands for one of the input.
#[derive(Default)]
pub(super) struct SharedEntries {
    /// For each entry inside the nodes that have been walked, how many come before it.
    ordinals: HashMap<Position, u32>,
}

impl SharedEntries {
    pub(super) fn clear(&mut self) {
        self.ordinals.clear();
    }

    /// `position` is in that node of that unit, whose class is `class`.
    #[inline]
    pub(super) fn target(
        &mut self,
        plan: &Plan,
        (unit, node): (usize, usize),
        class: &Class,
        position: Position,
    ) -> Result<Target> {
        if plan.graph.units[unit].nodes[node].start == position {
            return Ok(Target::in_class(plan, class, 0));
        }
        if let Some(ordinal) = self.ordinals.get(&position) {
            return Ok(Target::in_class(plan, class, *ordinal));
        }
        self.list_entries(plan, unit, node)?;
        let ordinal = self.ordinals.get(&position).ok_or_else(|| no_entry_at(position))?;
        Ok(Target::in_class(plan, class, *ordinal))
    }

    fn list_entries(&mut self, plan: &Plan, unit: usize, node: usize) -> Result<()> {
        let graph = &plan.graph.units[unit];
        if graph.nodes[node].is_named_declaration() {
            return Err(Obstacle::unknown("a reference into the declaration of a type"));
        }
        let mut walk = NodeWalk::new(&plan.dwarf.units[unit], graph, node);
        while let Some(step) = walk.next()? {
            if let Step::Entry { position, abbreviation, ordinal } = step {
                walk.entries.skip(abbreviation)?;
                self.ordinals.insert(position, ordinal);
            }
        }
        Ok(())
    }
}

#[cold]
pub(super) fn no_entry_at(position: Position) -> Obstacle {
    Obstacle::damaged(format_args!("a reference leads to {position:#x}, where no entry starts"))
}
