//! Which parts of a function the verifier is sure to visit.
//!
//! It follows both sides of an ordinary branch, but only one side of a guard: a branch on values
//! that it knows. So a block is sure to lead somewhere if any successor is, and a guard only if all
//! are.

use std::cell::OnceCell;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use super::blocks::Blocks;
use super::value::Inputs;
use crate::graph;

pub(super) struct Certainty<'a> {
    blocks: &'a Blocks,
    known: Inputs,
    has_guards: bool,
    /// By block.
    is_sure: OnceCell<Vec<bool>>,
}

impl<'a> Certainty<'a> {
    /// Given that the verifier knows the values of `known`.
    pub(super) fn new(blocks: &'a Blocks, known: Inputs) -> Self {
        let has_guards = blocks.all.iter().filter_map(|it| it.guard).any(|it| it.is_within(known));
        Self { blocks, known, has_guards, is_sure: OnceCell::new() }
    }

    /// The greatest weight that is met whichever way the guards go, given those of some instructions.
    pub(super) fn heaviest(&self, weights: impl IntoIterator<Item = (usize, u64)>) -> u64 {
        let weights = weights.into_iter().filter(|&(_, weight)| weight > 0);
        if !self.has_guards {
            return weights.map(|(_, weight)| weight).max().unwrap_or(0);
        }
        let queue = weights.map(|(at, weight)| (weight, self.blocks.holding(at)));
        self.spread(queue.collect(), |id| id == 0)
    }

    /// Whether one of these instructions is met whichever way the guards go.
    pub(super) fn reaches(&self, instructions: impl IntoIterator<Item = usize>) -> bool {
        if !self.has_guards {
            return true;
        }
        let is_sure = self.is_sure.get_or_init(|| self.find_sure_blocks());
        let blocks: Vec<_> = instructions.into_iter().map(|at| self.blocks.holding(at)).collect();
        blocks.iter().any(|&id| is_sure[id])
            || (blocks.len() > 1 && self.follows_from(is_sure, &blocks))
    }

    /// A block can be sure only if its dominator is, so each search ends there at the latest.
    fn find_sure_blocks(&self) -> Vec<bool> {
        let dominators = graph::dominators(&self.blocks.order, &self.blocks.predecessors);
        let mut is_sure = vec![false; dominators.len()];
        for &id in &self.blocks.order {
            is_sure[id] = dominators[id]
                .is_none_or(|above| is_sure[above] && self.follows_from(&is_sure, &[id]));
        }
        is_sure
    }

    fn follows_from(&self, is_sure: &[bool], blocks: &[usize]) -> bool {
        self.spread(blocks.iter().map(|&id| (1, id)).collect(), |id| is_sure[id]) == 1
    }

    /// Spreads the weights of blocks backwards, heaviest first, which settles each block once.
    /// Returns the first to get to a start.
    fn spread(&self, mut queue: BinaryHeap<(u64, usize)>, is_start: impl Fn(usize) -> bool) -> u64 {
        let (mut settled, mut ways) = (HashSet::default(), HashMap::<_, usize>::default());
        while let Some((weight, id)) = queue.pop() {
            if is_start(id) {
                return weight;
            }
            if !settled.insert(id) {
                continue;
            }
            for &earlier in &self.blocks.predecessors[id] {
                let (block, ways) = (&self.blocks.all[earlier], ways.entry(earlier).or_default());
                *ways += 1;
                let is_guard = block.guard.is_some_and(|inputs| inputs.is_within(self.known));
                if !is_guard || *ways == block.successors.len() {
                    queue.push((weight, earlier));
                }
            }
        }
        0
    }
}
