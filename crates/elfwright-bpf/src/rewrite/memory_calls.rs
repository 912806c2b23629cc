//! Lowers `memset`, `memcpy`, `memmove` and `memcmp` where clang cannot inline them, or where they
//! read kernel memory.

use super::Pass;
use super::lengths::Longest;
use super::loops::{self, Cursor, Direction, End, Length};
use super::memory_operation::{COPY_FOR_HELPER, MemoryOperation};
use super::probes::{Extent, Probe, Reading};
use crate::ir::{Call, Operand, Snippet};
use crate::{Code, Thousands};

/// LLVM inlines a call that takes no more 8-byte stores than this, however it is aligned.
const MAX_INLINE_STORES: u64 = 128;
/// An inlined copy loads everything before it stores, so with more accesses than this it spills.
const MAX_UNSPILLED: u64 = 8;
/// The verifier keeps a state for each way out of a loop, and allows 8,192 in all.
pub(super) const MAX_EXITS: u64 = 4096;
/// The verifier goes through every round of a loop, and through a million instructions in all.
const MAX_ACCESSES: u64 = 1 << 16;
/// The verifier's bound on a helper's size.
const MAX_PROBED: u64 = 1 << 29;

impl Pass<'_> {
    pub(super) fn memory_call(&mut self, index: usize, call: &Call) {
        let is_defined = self.rewriter.module.callee(call).is_some();
        let Some(operation) = MemoryOperation::of(call).filter(|_| !is_defined) else { return };
        let [first, second, length] = [0, 1, 2].map(|position| &call.arguments[position]);
        let (pointers, is_read) = match operation {
            MemoryOperation::Fill => (&[first][..], [false, false]),
            MemoryOperation::Copy | MemoryOperation::Move => (&[first, second][..], [false, true]),
            MemoryOperation::Compare => (&[first, second][..], [true, true]),
        };
        let is_inlined = self.is_inlined(call, length);
        let extent = match length.integer() {
            Some(bytes) if is_inlined => Extent::Inlined(bytes as u64),
            _ => Extent::Varying,
        };
        let mut probes = [None; 2];
        for (position, pointer) in pointers.iter().enumerate() {
            match is_read[position].then(|| self.reading(index, pointer, extent)) {
                None if self.may_store(index, pointer) => {}
                Some(Reading::Directly) => {}
                Some(Reading::Probed(probe)) => probes[position] = Some(probe),
                None | Some(Reading::Impossible) => return,
            }
        }
        let probe = probes[0].or(probes[1]);
        let is_grown = operation == MemoryOperation::Fill
            && self.whole_struct(first, length).is_some_and(|it| self.plan.moved.contains(&it));
        if probe.is_none() && !is_grown && is_inlined {
            return;
        }

        let mut code = self.code(index);
        let cursor = |(pointer, probe): (&&Operand, _)| {
            self.cursor(&mut code, index, pointer, length, probe)
        };
        let cursors: Vec<_> = pointers.iter().zip(probes).map(cursor).collect();
        // Each index is tested in each round too.
        let forks = 1 + cursors.iter().filter(|it| it.index.is_some()).count() as u64;
        let exits = MAX_EXITS / forks;
        let longest = match operation {
            MemoryOperation::Compare => Longest { constant: exits, variable: exits },
            _ if is_one_read(&cursors) => Longest { constant: MAX_PROBED, variable: MAX_PROBED },
            _ => Longest { constant: MAX_ACCESSES * self.width(pointers), variable: exits },
        };
        match self.length(&mut code, index, operation.name(), pointers, length, longest) {
            Err(refusal) => self.report(index, *refusal),
            Ok((count, most)) => {
                let up_to = if matches!(count, Length::Bounded(_)) { "up to " } else { "" };
                self.lower(&mut code, index, operation, &call.arguments, &cursors, count);
                code.into_replacement(index, &mut self.edits);
                self.record_lowering(
                    index,
                    call,
                    operation,
                    &format!("{up_to}{} bytes", Thousands(most)),
                    probe,
                );
            }
        }
    }

    fn lower(
        &mut self,
        code: &mut Snippet,
        index: usize,
        operation: MemoryOperation,
        arguments: &[Operand],
        cursors: &[Cursor],
        mut count: Length,
    ) {
        let (target, whole) = (&cursors[0], self.whole_struct(&arguments[0], &arguments[2]));
        match (operation, cursors.get(1)) {
            (MemoryOperation::Compare, Some(other)) => {
                let difference = loops::compare(code, [target, other], &count, End::Length);
                return code.define(self.instruction(index), &difference, "i64");
            }
            (_, Some(Cursor { base, probe: Some(probe), .. })) if is_one_read(cursors) => {
                let size = whole.and_then(|local| self.running_size(code, local));
                let size =
                    size.or_else(|| self.fixed_size(code, index, &arguments[0], &arguments[2]));
                probe.emit(code, &target.base, &size.unwrap_or(count.text()), base);
            }
            (MemoryOperation::Move, Some(source @ Cursor { probe: None, .. })) => {
                loops::copy_overlapping(code, target, source, &count)
            }
            (_, Some(source)) => loops::copy(code, target, source, &count, Direction::Up),
            (_, None) => {
                if let Some(local) = whole.filter(|local| self.plan.moved.contains(local)) {
                    count = Length::Constant { bytes: self.rewriter.room(local), width: 8 };
                }
                let byte = code.convert(&arguments[1].text, &arguments[1].ty, "i8");
                loops::fill(code, target, &byte, &count);
            }
        }
        code.define(self.instruction(index), &arguments[0].text, &arguments[0].ty);
    }

    fn record_lowering(
        &mut self,
        index: usize,
        call: &Call,
        operation: MemoryOperation,
        length: &str,
        probe: Option<Probe>,
    ) {
        let name = operation.name();
        if let Some(probe) = probe {
            let what = match call.name() {
                COPY_FOR_HELPER => format!("a helper's argument of {length}"),
                _ => format!("the source of a {name} of {length}"),
            };
            return self.record_read(index, &what, probe);
        }
        let problem = format!("clang cannot inline a {name} of {length} within BPF's limits");
        let by_hand =
            "write a bounded loop, with `barrier_var` on its counter so that it stays one";
        self.record(index, Code::MemoryCall, [problem, "it is now a loop".into(), by_hand.into()]);
    }

    fn is_inlined(&self, call: &Call, length: &Operand) -> bool {
        if !call.name().starts_with("llvm.") {
            return !self.plan.lower_calls && call.name() != COPY_FOR_HELPER;
        }
        let stores = |bytes: i64| bytes as u64 / 8 + u64::from((bytes & 7).count_ones());
        let is_short = length.integer().is_some_and(|bytes| stores(bytes) <= MAX_INLINE_STORES);
        let would_spill = self.plan.looped.contains(&self.id) && spills_when_inlined(call);
        (is_short || !self.plan.lower_intrinsics) && !would_spill
    }
}

pub(super) fn spills_when_inlined(call: &Call) -> bool {
    matches!(MemoryOperation::of(call), Some(MemoryOperation::Copy | MemoryOperation::Move))
        && call.arguments[2].integer().is_some_and(|bytes| {
            let width = call.arguments[..2].iter().map(|it| it.align).fold(8, u64::min);
            bytes as u64 / width > MAX_UNSPILLED
        })
}

/// Whether it is a copy that one call to a helper can do.
fn is_one_read(cursors: &[Cursor]) -> bool {
    matches!(cursors, [Cursor { index: None, .. }, Cursor { probe: Some(_), .. }])
}
