//! Decides what a unit keeps of each of its nodes.

use foldhash::HashSet;

use super::targets::{Destination, SharedEntries, Target};
use crate::graph::{Marks, Node, NodeKind};
use crate::obstacle::Result;
use crate::plan::Plan;
use crate::read::{Position, Unit, UnitKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Residence {
    /// Nothing of it is written here: it is shared, or dead.
    Away,
    /// It is a shared function, and the unit has an entry that only points to it.
    ///
    /// gdb 13 finds the copies of a function by the units that have an entry for it in its scope.
    /// Without one, it would set a breakpoint on an inlined function in one unit only.
    Reminder,
    /// It is written, with no more than its name if it is an aggregate, once a child of it is.
    Shell,
    Here,
}

/// The residence of each node of one unit.
pub(super) struct Residents<'p, 'a> {
    plan: &'p Plan<'p, 'a>,
    unit: usize,
    pub(super) of_node: Vec<Residence>,
    shared: SharedEntries,
}

impl<'p, 'a> Residents<'p, 'a> {
    pub(super) fn decide(plan: &'p Plan<'p, 'a>, unit: usize, pinned: &HashSet<Position>) -> Self {
        let graph = &plan.graph.units[unit];
        let mut of_node: Vec<_> =
            (0..graph.nodes.len()).map(|node| by_itself(plan, unit, node)).collect();
        let aggregate_around = |node: usize| {
            graph.nodes[node]
                .parent()
                .filter(|&parent| graph.nodes[parent].kind == NodeKind::Aggregate)
        };
        // A class with a member that the shared copy lacks stays whole, and so do those around it.
        let mut stays_whole = vec![false; graph.nodes.len()];
        for node in (0..graph.nodes.len()).rev() {
            let is_special = || plan.class_of(unit, node).is_none_or(|class| class.is_outvoted());
            if let Some(parent) =
                aggregate_around(node).filter(|_| stays_whole[node] || is_special())
            {
                (of_node[parent], stays_whole[parent]) = (Residence::Here, true);
            }
        }
        for node in pinned.iter().filter_map(|&position| graph.node_holding(position)) {
            of_node[node] = Residence::Here;
        }
        for node in 0..graph.nodes.len() {
            if aggregate_around(node).is_some_and(|parent| of_node[parent] == Residence::Here) {
                of_node[node] = Residence::Here;
            }
        }
        for node in (0..graph.nodes.len()).rev() {
            if let Some(parent) = graph.nodes[node].parent()
                && of_node[node] != Residence::Away
                && of_node[parent] == Residence::Away
            {
                of_node[parent] = Residence::Shell;
            }
        }
        Self { plan, unit, of_node, shared: SharedEntries::default() }
    }

    /// The functions whose declarations stay here though they are shared too. Their abstract
    /// functions may be away, and a reminder inside a whole class would pass for another member.
    pub(super) fn declarations_to_remind_of(&self) -> Vec<Position> {
        let nodes = self.plan.graph.units[self.unit].nodes.iter().enumerate();
        let needs_reminder = |&(index, node): &(usize, &Node)| {
            self.of_node[index] == Residence::Here
                && node.kind == NodeKind::Function
                && node.marks.contains(Marks::DECLARATION | Marks::NAMES_CODE)
                && self.plan.class_of(self.unit, index).is_some_and(|class| class.home.is_some())
        };
        nodes.filter(needs_reminder).map(|(_, node)| node.start).collect()
    }
}

/// A node's residence, whatever its parent and children are.
#[inline]
fn by_itself(plan: &Plan, unit: usize, index: usize) -> Residence {
    let node = &plan.graph.units[unit].nodes[index];
    match node.kind {
        // An inline or anonymous namespace tells the unit to look into it.
        NodeKind::Namespace if node.has(Marks::PRIVATE | Marks::EXPORTS_NAMES) => Residence::Here,
        NodeKind::Namespace if node.has(Marks::USED_BY_LIVE_CODE) => Residence::Here,
        NodeKind::Namespace => Residence::Shell,
        _ if node.is_dead() => Residence::Away,
        _ if !plan.has_moved(unit, index) => Residence::Here,
        _ if !node.has(Marks::NAMES_CODE) => Residence::Away,
        NodeKind::Function if plan.dwarf.units[unit].kind == UnitKind::Compile => {
            Residence::Reminder
        }
        // A reminder would pass for a variable that is optimized out.
        NodeKind::Variable if plan.dwarf.units[unit].kind == UnitKind::Compile => Residence::Here,
        _ => Residence::Away,
    }
}

impl<'a> Destination<'a> for Residents<'_, 'a> {
    #[inline]
    fn target(&mut self, position: Position) -> Result<Target> {
        let plan = self.plan;
        let is_own = plan.dwarf.units[self.unit].contains(position);
        let unit = if is_own { self.unit } else { plan.dwarf.unit_at(position)? };
        if let Some(node) = plan.graph.units[unit].node_holding(position)
            && !(is_own && self.of_node[node] == Residence::Here)
            && let Some(class) = plan.class_of(unit, node).filter(|class| class.home.is_some())
        {
            return self.shared.target(plan, (unit, node), class, position);
        }
        Ok(if is_own { Target::Own(position) } else { Target::Foreign(position) })
    }

    #[inline]
    fn file(&mut self, _: &Unit<'a>, number: u64) -> Result<u64> {
        Ok(number)
    }
}
