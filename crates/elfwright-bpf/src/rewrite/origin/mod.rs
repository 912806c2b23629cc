//! Finds where each value comes from, and so how the verifier will see it.
//!
//! The verifier lets a program load through the pointers that it has typed, and sees any other
//! address as a plain number. The same distinction is drawn here, over the whole module at once:
//! through arithmetic, calls, callbacks and the stack, until nothing changes. Whatever is not
//! understood counts as a pointer, and so is left alone.

mod agenda;
mod calls;
mod declared;
mod records;
mod transfer;
mod typed;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub(super) use declared::Declared;

use super::call_graph::CallGraph;
use crate::ir::{ControlFlow, Module, Operand};

bitflags::bitflags! {
    /// What a value may be.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Kinds: u16 {
        /// A constant, an index or null, which does not change what it is combined with.
        const PLAIN = 1;
        /// A number that may be a kernel or a user address.
        const ADDRESS = 1 << 1;
        const KERNEL = 1 << 2;
        const USER = 1 << 3;
        /// A pointer to a struct that was read from kernel memory.
        const LIKELY_KERNEL = 1 << 4;

        const STACK = 1 << 5;
        /// A global, a map value or a ring buffer's record.
        const MEMORY = 1 << 6;
        /// A kernel pointer that the verifier has a BTF type for.
        const TYPED = 1 << 7;
        /// A context of numbers, of user addresses, or of typed pointers.
        const CONTEXT = 1 << 8;
        const USER_CONTEXT = 1 << 9;
        const TYPED_CONTEXT = 1 << 10;
        /// Even its `void *` fields are pointers for the verifier.
        const ITERATOR_CONTEXT = 1 << 11;
        /// A packet, an arena or another context, and all that is loaded from one.
        const OPAQUE = 1 << 12;

        /// A pointer that has become a number by being kept in a local that leaves the stack.
        const MOVED = 1 << 13;
    }
}

impl Kinds {
    const FOREIGN: Self = Self::ADDRESS
        .union(Self::KERNEL)
        .union(Self::USER)
        .union(Self::LIKELY_KERNEL)
        .union(Self::MOVED);
    /// The pointers that a probe read may be given just as well.
    pub(super) const READABLE: Self = Self::STACK.union(Self::MEMORY).union(Self::TYPED);
    pub(super) const POINTER: Self = Self::FOREIGN.union(Self::PLAIN).complement();

    /// The contexts that a probe read in `function` may be given.
    pub(super) fn readable_contexts(calls: &CallGraph, function: usize) -> Self {
        match calls.program_without_real_context[function] {
            None => Self::CONTEXT | Self::USER_CONTEXT,
            Some(_) => Self::empty(),
        }
    }

    pub(super) fn is_pointer(self) -> bool {
        self.intersects(Self::POINTER)
    }

    /// Whether the verifier sees nothing but a number.
    pub(super) fn is_number(self) -> bool {
        !self.is_empty() && !self.is_pointer()
    }

    pub(super) fn may_be_number(self) -> bool {
        self.is_number() || self.intersects(Self::FOREIGN)
    }

    /// Whether it is one of `these` whenever it is not null.
    pub(super) fn is_only(self, these: Self) -> bool {
        self.intersects(these) && these.union(Self::PLAIN).contains(self)
    }

    pub(super) fn can_be_probed(self) -> bool {
        Self::READABLE.contains(self & Self::POINTER)
    }
}

/// A stack slot: its function, and the index of its `alloca`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Local {
    pub(super) function: usize,
    pub(super) index: usize,
}

impl Local {
    pub(super) fn all_in(function: usize) -> RangeInclusive<Self> {
        Self { function, index: 0 }..=Self { function, index: usize::MAX }
    }
}

/// A fact that holds for all the values that have been seen, if there have been any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Agreed<T> {
    #[default]
    Unseen,
    On(T),
    No,
}

impl<T: Copy + PartialEq> Agreed<T> {
    pub(super) fn get(self) -> Option<T> {
        if let Self::On(fact) = self { Some(fact) } else { None }
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, only) | (only, Self::Unseen) => only,
            _ if self == other => self,
            _ => Self::No,
        }
    }
}

/// What a typed pointer leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pointee {
    /// A kernel struct, by the number of its node.
    Record(usize),
    /// Something in the kernel or in a process, which no variable gives the type of.
    Unnamed,
    /// A map, a socket, a kfunc's result or the like. The verifier has other rules for these.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Origin {
    pub(super) kinds: Kinds,
    /// The stack slots that it may point into.
    pub(super) locals: BTreeSet<Local>,
    /// For a pointer, the size of the variable that it points into, and how far in.
    pub(super) size: Agreed<u64>,
    pub(super) offset: Agreed<i64>,
    pointee: Agreed<Pointee>,
}

impl Origin {
    fn of(kinds: Kinds) -> Self {
        let (size, offset) =
            if kinds.is_pointer() { (Agreed::No, Agreed::On(0)) } else { Default::default() };
        let is_typed = kinds.contains(Kinds::TYPED);
        let pointee = if is_typed { Agreed::On(Pointee::Unknown) } else { Agreed::Unseen };
        Self { kinds, locals: BTreeSet::new(), size, offset, pointee }
    }

    /// Returns whether that added anything.
    fn join(&mut self, other: &Self) -> bool {
        let before = (self.kinds, self.locals.len(), self.size, self.offset, self.pointee);
        self.kinds |= other.kinds;
        self.locals.extend(&other.locals);
        (self.size, self.offset) = (self.size.join(other.size), self.offset.join(other.offset));
        self.pointee = self.pointee.join(other.pointee);
        before != (self.kinds, self.locals.len(), self.size, self.offset, self.pointee)
    }

    fn moved(self, by: Option<i64>) -> Self {
        let offset = match self.offset {
            Agreed::On(offset) => {
                by.and_then(|by| offset.checked_add(by)).map_or(Agreed::No, Agreed::On)
            }
            other => other,
        };
        Self { offset, ..self }
    }

    /// The one stack slot that it points into, and the offset.
    pub(super) fn place(&self) -> Option<(Local, i64)> {
        let is_single = self.locals.len() == 1 && self.kinds.is_only(Kinds::STACK);
        self.locals.first().copied().filter(|_| is_single).zip(self.offset.get())
    }

    /// The most bytes that there can be from here to the end of the variable.
    pub(super) fn room(&self) -> Option<u64> {
        let size = self.size.get().filter(|_| !self.kinds.may_be_number())?;
        size.checked_sub(self.offset.get().unwrap_or(0).try_into().ok()?)
    }
}

pub(super) struct Origins {
    /// By function, then by instruction.
    values: Vec<Vec<Origin>>,
    results: Vec<Origin>,
    /// What has been stored in each stack slot, by offset if that is known.
    stored: BTreeMap<Local, BTreeMap<Option<i64>, Origin>>,
}

impl Origins {
    pub(super) fn find(
        module: &Module,
        flows: &[ControlFlow],
        calls: &CallGraph,
        declared: &Declared,
    ) -> Self {
        let values =
            module.functions.iter().map(|it| vec![Origin::default(); it.instructions.len()]);
        let results = vec![Origin::default(); module.functions.len()];
        let mut origins = Self { values: values.collect(), results, stored: BTreeMap::new() };
        let mut solver = transfer::Solver::new(module, flows, calls, declared, &mut origins);
        solver.solve();
        // A value passes for a number until it turns out to be a pointer, and others may have been
        // judged by it meanwhile. So numbers are worked out again once the pointers are known.
        solver.origins.forget_numbers();
        solver.solve();
        origins
    }

    fn forget_numbers(&mut self) {
        let stored = self.stored.values_mut().flat_map(BTreeMap::values_mut);
        for origin in self.values.iter_mut().flatten().chain(&mut self.results).chain(stored) {
            origin.kinds &= Kinds::POINTER;
        }
    }

    pub(super) fn of(&self, module: &Module, function: usize, operand: &Operand) -> Origin {
        transfer::operand(module, self, function, operand)
    }

    pub(super) fn of_parameter(&self, function: usize, index: usize) -> Kinds {
        self.values[function][index].kinds
    }

    pub(super) fn has_known_offset(&self, function: usize, index: usize) -> bool {
        self.values[function][index].offset.get().is_some()
    }

    pub(super) fn holds_pointer(&self, local: Local) -> bool {
        self.stored
            .get(&local)
            .into_iter()
            .flat_map(BTreeMap::values)
            .any(|it| it.kinds.is_pointer())
    }
}
