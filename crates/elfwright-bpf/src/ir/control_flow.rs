//! The blocks of a function. A block's id is the index of its label.

use std::iter::successors;

use super::{Function, Op, Operand};
use crate::graph;

pub(crate) struct ControlFlow {
    /// The reachable instructions, each after those that it depends on but for loops.
    pub(crate) order: Vec<usize>,
    block_of: Vec<usize>,
    /// The last instruction of each block.
    ends: Vec<usize>,
    predecessors: Vec<Vec<usize>>,
    dominators: Vec<Option<usize>>,
}

impl ControlFlow {
    pub(crate) fn of(function: &Function) -> Self {
        let (count, entry) = (function.instructions.len(), function.parameter_count);
        let (mut block_of, mut ends, mut block) =
            (vec![entry; count], Vec::from_iter(0..count), entry);
        for (index, instruction) in function.instructions.iter().enumerate().skip(entry) {
            if matches!(instruction.op, Op::Label) {
                block = index;
            }
            (block_of[index], ends[block]) = (block, index);
        }
        let successors = |block: usize| match &function.instructions[ends[block]].op {
            Op::Branch { labels, .. } if block_of[block] == block => labels.iter().copied(),
            _ => [].iter().copied(),
        };
        let mut blocks = graph::postorder([entry], successors);
        blocks.reverse();
        let predecessors = graph::predecessors(count, successors);
        let dominators = graph::dominators(&blocks, &predecessors);
        let order =
            (0..entry).chain(blocks.iter().flat_map(|&block| block..=ends[block])).collect();
        Self { order, block_of, ends, predecessors, dominators }
    }

    /// The conditions that have been tested on every way from the instruction `since` to `at`,
    /// nearest first, each with how it came out.
    pub(crate) fn conditions<'a>(
        &'a self,
        function: &'a Function,
        since: usize,
        at: usize,
    ) -> impl Iterator<Item = (&'a Operand, bool)> {
        let blocks = successors(Some(self.block_of[at]), |&block| self.dominators[block])
            .take_while(move |&block| block != self.block_of[since]);
        blocks.filter_map(|block| match self.predecessors[block][..] {
            [only] => self.condition_of_edge(function, only, block),
            _ => None,
        })
    }

    /// Whether every way into the block of the instruction `later` has passed `earlier`.
    pub(crate) fn is_before_block_of(&self, earlier: usize, later: usize) -> bool {
        let own = self.block_of[later];
        let mut above = successors(self.dominators[own], |&block| {
            self.dominators[block].filter(|&it| it != block)
        });
        self.block_of[earlier] != own && above.any(|block| block == self.block_of[earlier])
    }

    /// What is tested to get from the block `from` to the block of the instruction `to`.
    pub(crate) fn condition_of_edge<'a>(
        &self,
        function: &'a Function,
        from: usize,
        to: usize,
    ) -> Option<(&'a Operand, bool)> {
        match &function.instructions[self.ends[from]].op {
            Op::Branch { condition, labels } => {
                Some((condition.as_ref()?, *labels.first()? == self.block_of[to]))
            }
            _ => None,
        }
    }
}
