//! Which instructions are still to be evaluated. The module is swept in order, over and over, but
//! only those whose inputs have changed are visited.

use std::collections::{BTreeMap, BTreeSet};

use super::Local;
use crate::graph;
use crate::ir::{ControlFlow, Module};

/// A function, and an instruction in it.
type Place = (usize, usize);

pub(super) struct Agenda<'a> {
    flows: &'a [ControlFlow],
    /// By function and instruction: its position in the function's order, and what uses its value.
    ranks: Vec<Vec<usize>>,
    users: Vec<Vec<Vec<usize>>>,
    /// What has looked into each stack slot since it last changed.
    readers: BTreeMap<Local, BTreeSet<Place>>,
    /// Each is a function and a rank.
    pending: BTreeSet<(usize, usize)>,
    current: (usize, usize),
}

impl<'a> Agenda<'a> {
    pub(super) fn new(module: &Module, flows: &'a [ControlFlow]) -> Self {
        let (ranks, users) = (module.functions.iter().zip(flows))
            .map(|(function, flow)| {
                let code = &function.instructions;
                let used = |index: usize| code[index].op.operands().filter_map(|it| it.local());
                (graph::ranks(code.len(), &flow.order), graph::predecessors(code.len(), used))
            })
            .unzip();
        let (readers, pending, current) = Default::default();
        Self { flows, ranks, users, readers, pending, current }
    }

    pub(super) fn add_all(&mut self) {
        let all = |(id, flow): (_, &ControlFlow)| (0..flow.order.len()).map(move |rank| (id, rank));
        self.pending = self.flows.iter().enumerate().flat_map(all).collect();
        self.current = (usize::MAX, 0);
    }

    pub(super) fn take(&mut self) -> Option<Place> {
        let (function, rank) = self.current;
        self.current =
            *self.pending.range((function, rank + 1)..).next().or(self.pending.first())?;
        self.pending.remove(&self.current);
        Some(self.place())
    }

    /// The instruction that was taken last.
    pub(super) fn place(&self) -> Place {
        let (function, rank) = self.current;
        (function, self.flows[function].order[rank])
    }

    /// Unreachable code is never evaluated.
    pub(super) fn add(&mut self, (function, index): Place) {
        let rank = Some(self.ranks[function][index]).filter(|&rank| rank != usize::MAX);
        self.pending.extend(rank.map(|rank| (function, rank)));
    }

    pub(super) fn add_users(&mut self, (function, index): Place) {
        for position in 0..self.users[function][index].len() {
            self.add((function, self.users[function][index][position]));
        }
    }

    /// Notes that the instruction which was taken last depends on what these slots hold.
    pub(super) fn note_reads(&mut self, locals: &BTreeSet<Local>) {
        let place = self.place();
        locals.iter().for_each(|&local| _ = self.readers.entry(local).or_default().insert(place));
    }

    pub(super) fn add_readers(&mut self, local: Local) {
        self.readers.remove(&local).into_iter().flatten().for_each(|place| self.add(place));
    }
}
