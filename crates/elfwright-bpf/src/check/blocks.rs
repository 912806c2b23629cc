//! A function's control flow, and which parts of it the verifier is sure to visit.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::value::Inputs;
use crate::object::{Function, Operation};
use crate::{Error, Result, graph};

pub(super) struct Blocks(pub(super) Vec<Block>);

pub(super) struct Block {
    pub(super) code: Range<usize>,
    /// For a branch, the one that is taken comes first.
    pub(super) successors: Vec<usize>,
    /// What the branch at its end tests, if the verifier may know which way it goes.
    pub(super) guard: Option<Inputs>,
}

impl Blocks {
    pub(super) fn of(function: &Function) -> Result<Self> {
        let len = function.code.len();
        let exits = |index: usize| {
            let target = |distance: i32| (index + 1).wrapping_add_signed(distance as isize);
            match function.code[index].operation() {
                Operation::Jump(distance) => Some([Some(target(distance)), None]),
                Operation::Branch { distance, .. } | Operation::MayGoto(distance) => {
                    Some([Some(target(distance)), Some(index + 1)])
                }
                Operation::Exit | Operation::IndirectJump => Some([None, None]),
                _ => None,
            }
        };
        let mut starts = vec![0, len];
        for (index, targets) in (0..len).filter_map(|index| Some((index, exits(index)?))) {
            // LLVM jumps to the very end for a path that it takes to be unreachable.
            if targets[0].is_some_and(|target| target > len) {
                let why = format!("instruction {index} jumps out of it");
                return Err(Error::malformed(format_args!("function {}", function.name), why));
            }
            starts.extend(targets[0].into_iter().chain([index + 1]));
        }
        starts.sort_unstable();
        starts.dedup();
        let block = |&[start, end]: &[usize; 2]| {
            let targets = exits(end - 1).unwrap_or([Some(end), None]).into_iter().flatten();
            let id = |target| starts.binary_search(&target).ok().filter(|_| target < len);
            Block { code: start..end, successors: targets.filter_map(id).collect(), guard: None }
        };
        let mut blocks = Self(starts.array_windows().map(block).collect());
        blocks.connect_jump_tables(function);
        Ok(blocks)
    }

    /// Takes the blocks that nothing else leads to as the targets of an indirect jump.
    fn connect_jump_tables(&mut self, function: &Function) {
        let is_indirect = |it: &Block| {
            matches!(function.code[it.code.end - 1].operation(), Operation::IndirectJump)
        };
        if let Some(first) = self.0.iter().position(is_indirect) {
            let predecessors = self.predecessors();
            self.0[first].successors =
                (1..self.0.len()).filter(|&id| predecessors[id].is_empty()).collect();
        }
    }

    fn predecessors(&self) -> Vec<Vec<usize>> {
        graph::predecessors(self.0.len(), |id| self.0[id].successors.iter().copied())
    }

    pub(super) fn reverse_postorder(&self) -> Vec<usize> {
        let entry = (!self.0.is_empty()).then_some(0);
        let mut order =
            graph::postorder(self.0.len(), entry, |id| self.0[id].successors.iter().copied());
        order.reverse();
        order
    }

    /// The greatest weight that the verifier meets whichever way the guards go, given the weights
    /// of some instructions, and that it knows the values of `known`.
    ///
    /// It follows both sides of an ordinary branch but only one side of a guard. So a block reaches
    /// a weight if any successor does, and a guard only if all do. Weights spread backwards,
    /// heaviest first, which settles each block once.
    pub(super) fn surely(
        &self,
        known: Inputs,
        weights: impl IntoIterator<Item = (usize, u64)>,
    ) -> u64 {
        let block_of = |index| self.0.partition_point(|block| block.code.end <= index);
        let weights = weights.into_iter().filter(|&(_, weight)| weight > 0);
        let mut queue: BinaryHeap<_> = weights.map(|(at, weight)| (weight, block_of(at))).collect();
        let is_guard = |block: &Block| block.guard.is_some_and(|inputs| inputs.is_within(known));
        if queue.is_empty() || !self.0.iter().any(is_guard) {
            return queue.peek().map_or(0, |&(weight, _)| weight);
        }
        let needed = |block: &Block| if is_guard(block) { block.successors.len() } else { 1 };
        let mut waiting_for: Vec<_> = self.0.iter().map(needed).collect();
        let (predecessors, mut is_settled) = (self.predecessors(), vec![false; self.0.len()]);
        while let Some((weight, id)) = queue.pop() {
            if id == 0 {
                return weight;
            }
            if !std::mem::replace(&mut is_settled[id], true) {
                for &earlier in &predecessors[id] {
                    waiting_for[earlier] = waiting_for[earlier].saturating_sub(1);
                    queue.extend((waiting_for[earlier] == 0).then_some((weight, earlier)));
                }
            }
        }
        0
    }

    pub(super) fn surely_reaches(&self, known: Inputs, instruction: usize) -> bool {
        self.surely(known, [(instruction, 1)]) == 1
    }
}
