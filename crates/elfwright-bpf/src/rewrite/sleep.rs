//! Where code may sleep, and so can wait for a user page that is not resident.
//!
//! A sleepable program may, except while it holds a lock. The verifier refuses a helper that waits
//! anywhere else, so a function that reads user memory and is called in both states gets a copy.

use std::collections::BTreeSet;

use super::call_graph::{CallGraph, callees_of, defers};
use crate::graph;
use crate::ir::{Edits, Function, Module, Op, with_value_replaced};
use crate::program_type::is_sleepable;

/// The kfuncs between which a sleepable program may not sleep.
const LOCKS: [&str; 3] = ["bpf_rcu_read_lock", "bpf_preempt_disable", "bpf_local_irq_save"];
const UNLOCKS: [&str; 3] = ["bpf_rcu_read_unlock", "bpf_preempt_enable", "bpf_local_irq_restore"];
/// Counting stops here, as a loop may seem to take a lock in every round.
const MAX_LOCKS: i8 = 8;

const COPY_SUFFIX: &str = "_sleepable";

pub(super) struct Sleep {
    /// For each function, whether it is ever entered where sleep is allowed, and where it is not.
    is_entered_freely: Vec<bool>,
    is_entered_atomically: Vec<bool>,
    /// The instructions at which a function may hold a lock that it has taken.
    locked: BTreeSet<(usize, usize)>,
}

/// A call, or the handing over of a callback.
struct Edge {
    at: usize,
    callee: usize,
    allows_sleep: bool,
}

impl Sleep {
    pub(super) fn of(module: &Module, calls: &CallGraph) -> Self {
        let (functions, count) = (&module.functions, module.functions.len());
        let locked = find_locked(module, calls);
        let edges: Vec<_> = (0..count).map(|id| edges(module, &locked, id)).collect();
        let callees = |id: usize, allows_sleep: bool| {
            edges[id].iter().filter(move |it| it.allows_sleep == allows_sleep).map(|it| it.callee)
        };
        // A function that nothing here calls may have any caller in another file.
        let (sleepable, others): (Vec<_>, Vec<_>) = (0..count)
            .filter(|&id| calls.callers[id].is_empty())
            .partition(|&id| functions[id].section().is_some_and(is_sleepable));
        let atomic = others.into_iter().chain((0..count).flat_map(|id| callees(id, false)));
        Self {
            is_entered_freely: graph::reached(count, sleepable, |id| callees(id, true)),
            is_entered_atomically: graph::reached(count, atomic, |id| callees(id, true)),
            locked,
        }
    }

    pub(super) fn is_allowed_at(&self, id: usize, index: usize) -> bool {
        self.is_entered_freely[id] && !self.is_shared(id) && !self.locked.contains(&(id, index))
    }

    /// Whether some callers of the function may sleep, and some may not.
    pub(super) fn is_shared(&self, id: usize) -> bool {
        self.is_entered_freely[id] && self.is_entered_atomically[id]
    }

    /// Copies each shared function that `is_wanted` picks, and returns the edits that make the calls
    /// which may sleep go to the copies.
    pub(super) fn separate(&self, module: &mut Module, is_wanted: &[bool]) -> Vec<Edits> {
        let count = module.functions.len();
        let copy = |id: usize| {
            (self.is_shared(id) && is_wanted[id]).then(|| module.copy_function(id, COPY_SUFFIX))
        };
        let copies: Vec<_> = (0..count).map(copy).collect();
        let mut edits: Vec<_> = module.functions.iter().map(|_| Edits::default()).collect();
        for id in (0..count).filter(|&id| self.is_entered_freely[id]) {
            let lines = &mut edits[copies[id].unwrap_or(id)].replacements;
            for Edge { at, callee, allows_sleep } in edges(module, &self.locked, id) {
                let Some(copy) = copies[callee].filter(|_| allows_sleep) else { continue };
                let [old, new] = [callee, copy].map(|it| &module.functions[it].symbol);
                let call = &module.functions[id].instructions[at].text;
                let line = &mut lines.entry(at).or_insert_with(|| vec![call.clone()])[0];
                *line = with_value_replaced(line, old, new);
            }
        }
        edits
    }
}

fn edges(module: &Module, locked: &BTreeSet<(usize, usize)>, id: usize) -> Vec<Edge> {
    let of_call = |(at, call)| {
        let allows_sleep = !defers(call) && !locked.contains(&(id, at));
        callees_of(module, call).map(move |callee| Edge { at, callee, allows_sleep })
    };
    module.functions[id].calls().flat_map(of_call).collect()
}

fn find_locked(module: &Module, calls: &CallGraph) -> BTreeSet<(usize, usize)> {
    let (functions, count) = (&module.functions, module.functions.len());
    let locks = |&id: &usize| functions[id].calls().any(|(_, it)| LOCKS.contains(&it.name()));
    let mut locked = BTreeSet::new();
    if !(0..count).any(|id| locks(&id)) {
        return locked;
    }
    // A function may return with more locks held than it was entered with, or with fewer.
    let mut balances = vec![0; count];
    for id in graph::postorder(0..count, |id| calls.callees[id].iter().copied()) {
        let held = locks_held(module, &functions[id], &balances);
        let returns = |&at: &usize| matches!(functions[id].instructions[at].op, Op::Return(_));
        balances[id] = (0..held.len()).filter(returns).filter_map(|at| held[at]).max().unwrap_or(0);
        locked.extend((0..held.len()).filter(|&at| held[at] > Some(0)).map(|at| (id, at)));
    }
    locked
}

/// For each instruction that can be reached, the most locks that have been taken since the entry.
fn locks_held(module: &Module, function: &Function, balances: &[i8]) -> Vec<Option<i8>> {
    let mut held = vec![None; function.instructions.len()];
    let mut pending = vec![(0, 0)];
    while let Some((at, count)) = pending.pop() {
        let Some(known) = held.get_mut(at).filter(|known| **known < Some(count)) else { continue };
        *known = Some(count);
        let taken = match &function.instructions[at].op {
            Op::Return(_) => continue,
            Op::Branch { labels, .. } => {
                pending.extend(labels.iter().map(|&label| (label, count)));
                continue;
            }
            Op::Call(call) if LOCKS.contains(&call.name()) => 1,
            Op::Call(call) if UNLOCKS.contains(&call.name()) => -1,
            Op::Call(call) => module.callee(call).map_or(0, |callee| balances[callee]),
            _ => 0,
        };
        pending.push((at + 1, (count + taken).clamp(-MAX_LOCKS, MAX_LOCKS)));
    }
    held
}
