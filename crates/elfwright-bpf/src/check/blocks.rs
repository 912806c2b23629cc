//! A function's control flow.

use std::ops::Range;

use super::value::Inputs;
use crate::object::{Function, Operation};
use crate::{Error, Result, graph};

pub(super) struct Blocks {
    pub(super) all: Vec<Block>,
    pub(super) predecessors: Vec<Vec<usize>>,
    /// Those that can be reached, in reverse postorder.
    pub(super) order: Vec<usize>,
}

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
        let mut all: Vec<_> = starts.array_windows().map(block).collect();
        connect_jump_tables(&mut all, function);
        let entry = (!all.is_empty()).then_some(0);
        let mut order = graph::postorder(entry, |id| all[id].successors.iter().copied());
        order.reverse();
        Ok(Self { predecessors: predecessors(&all), all, order })
    }

    /// An instruction that is no jump, and runs on into the start of the loop that it ends.
    pub(super) fn falling_into_loop(&self, function: &Function) -> Option<usize> {
        let ranks = graph::ranks(self.all.len(), &self.order);
        self.order.iter().find_map(|&id| {
            let last = self.all[id].code.end - 1;
            let jumps = matches!(
                function.code[last].operation(),
                Operation::Jump(_) | Operation::Branch { .. } | Operation::MayGoto(_)
            );
            let goes_back = self.all[id].successors == [id + 1] && ranks[id + 1] < ranks[id];
            (goes_back && !jumps).then_some(last)
        })
    }

    pub(super) fn holding(&self, instruction: usize) -> usize {
        self.all.partition_point(|block| block.code.end <= instruction)
    }
}

fn predecessors(blocks: &[Block]) -> Vec<Vec<usize>> {
    graph::predecessors(blocks.len(), |id| blocks[id].successors.iter().copied())
}

/// Takes the blocks that nothing else leads to as the targets of an indirect jump.
fn connect_jump_tables(blocks: &mut [Block], function: &Function) {
    let is_indirect =
        |it: &Block| matches!(function.code[it.code.end - 1].operation(), Operation::IndirectJump);
    if let Some(first) = blocks.iter().position(is_indirect) {
        let predecessors = predecessors(blocks);
        blocks[first].successors =
            (1..blocks.len()).filter(|&id| predecessors[id].is_empty()).collect();
    }
}
