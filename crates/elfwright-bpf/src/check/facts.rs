//! What running through one function shows about it.

use std::collections::{BTreeMap, BTreeSet};

use super::blocks::Blocks;
use super::certainty::Certainty;
use super::value::{Base, Inputs, Value};
use crate::helpers::{Access, Helper};

pub(super) struct Facts {
    pub(super) blocks: Blocks,
    pub(super) touches: Vec<Touch>,
    /// The offsets from r10 that it computes, whether or not it goes on to use them.
    pub(super) addresses: BTreeSet<i64>,
    /// The offsets that only keep a register across a call to a `__bpf_fastcall` function.
    pub(super) fastcall_spills: BTreeSet<i64>,
    pub(super) calls: Vec<Call>,
    pub(super) buffers: Vec<BufferUse>,
    /// Those of `buffers` that are its caller's, and that it uses whatever its arguments are.
    pub(super) borrowed_buffers: Vec<BufferUse>,
    /// For each argument, the lowest offset from it that is accessed.
    pub(super) reach_below: [i64; 5],
    /// The callbacks that it hands over to be run later, and where.
    pub(super) deferred: BTreeMap<usize, usize>,
    pub(super) tail_call: Option<usize>,
    /// What its result is computed from.
    pub(super) result: Option<Inputs>,
}

/// A use of the frame.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) at: usize,
    /// From r10; the lowest, if it varies.
    pub(super) offset: i64,
    /// The fewest bytes that it covers.
    pub(super) size: i64,
    pub(super) kind: TouchKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TouchKind {
    Load,
    Store,
    /// A helper writes it.
    Fill,
    /// Its address is passed on or is indexed, so that any of it may be read.
    Escape,
}

pub(super) struct Call {
    pub(super) callee: usize,
    pub(super) arguments: [Option<Inputs>; 5],
}

/// A buffer that reaches a helper, in this function or in one that it calls.
#[derive(Clone, Copy)]
pub(super) struct BufferUse {
    pub(super) at: usize,
    pub(super) helper: Helper,
    pub(super) access: Access,
    pub(super) pointer: Value,
    pub(super) size: Value,
    /// The function that the buffer is passed to, if it does not go straight to the helper.
    pub(super) through: Option<usize>,
}

impl Touch {
    pub(super) fn depth(&self) -> u64 {
        self.offset.min(0).unsigned_abs().next_multiple_of(8)
    }

    /// How far it reaches past the top of the frame.
    pub(super) fn excess(&self) -> u64 {
        if self.size == 0 { 0 } else { self.offset.saturating_add(self.size).max(0) as u64 }
    }
}

impl Facts {
    pub(super) fn new(blocks: Blocks) -> Self {
        Self {
            blocks,
            touches: Vec::new(),
            addresses: BTreeSet::new(),
            fastcall_spills: BTreeSet::new(),
            calls: Vec::new(),
            buffers: Vec::new(),
            borrowed_buffers: Vec::new(),
            reach_below: [0; 5],
            deferred: BTreeMap::new(),
            tail_call: None,
            result: Some(Inputs::CONSTANTS),
        }
    }

    /// What a call's result is computed from.
    pub(super) fn result_given(&self, arguments: [Option<Inputs>; 5]) -> Option<Inputs> {
        self.result?.in_caller(arguments)
    }

    /// One for each pair of arguments, the one that reaches furthest, so that what a caller has to
    /// apply does not grow with the call graph.
    pub(super) fn find_borrowed_buffers(&self) -> Vec<BufferUse> {
        let mut furthest = BTreeMap::<_, BufferUse>::new();
        for buffer in self.buffers.iter().filter(|it| it.pointer.is_exact() && it.size.is_exact()) {
            let key = match (buffer.pointer.base, buffer.size.base) {
                (Base::Argument(pointer), Base::Argument(size)) => (pointer, Some(size)),
                (Base::Argument(pointer), Base::Zero) => (pointer, None),
                _ => continue,
            };
            let end = |it: &BufferUse| it.pointer.min.saturating_add(it.size.min);
            if furthest.get(&key).is_none_or(|known| end(known) < end(buffer)) {
                furthest.insert(key, *buffer);
            }
        }
        let certainty = Certainty::new(&self.blocks, Inputs::ARGUMENTS.with(Inputs::SETTINGS));
        furthest.into_values().filter(|it| certainty.reaches([it.at])).collect()
    }

    /// The frame's size as the verifier finds it, if no code is dead.
    pub(super) fn depth(&self) -> u64 {
        self.touches.iter().map(Touch::depth).max().unwrap_or(0)
    }
}
