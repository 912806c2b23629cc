//! One function while it is being edited. Each kind of edit adds its methods in a file of its own.

use std::collections::BTreeSet;

use super::origin::{Local, Origin};
use super::{Change, Plan, Produced, Rewriter};
use crate::ir::{Edits, Function, Instruction, Op, Operand, Snippet};
use crate::{Code, Diagnostic};

pub(super) struct Pass<'a> {
    pub(super) rewriter: &'a Rewriter<'a>,
    pub(super) plan: &'a Plan,
    pub(super) id: usize,
    pub(super) function: &'a Function,
    pub(super) edits: Edits,
    /// The locals whose names now stand for other addresses.
    pub(super) displaced: BTreeSet<Local>,
    /// The loads that have become probe reads since the last label.
    pub(super) reads_in_block: usize,
    pub(super) output: &'a mut Produced,
}

impl<'a> Pass<'a> {
    /// Defines the name of a local's `alloca` as another address.
    pub(super) fn displace(&mut self, code: &mut Snippet, local: Local, address: &str) {
        let alloca = self.instruction(local.index);
        if let Op::Alloca { allocated, .. } = &alloca.op {
            let result = Instruction { ty: code.pointer_to(allocated), ..alloca.clone() };
            code.define(&result, address, &code.address_type());
            self.displaced.insert(local);
        }
    }

    /// LLVM allows the markers only on stack slots.
    pub(super) fn drop_lifetimes(&mut self) {
        for (index, call) in self.function.calls() {
            if call.name().starts_with("llvm.lifetime.")
                && let Some(slot) = call.arguments.last()
                && !self.origin(slot).locals.is_disjoint(&self.displaced)
            {
                self.edits.replacements.insert(index, Vec::new());
            }
        }
    }

    pub(super) fn instruction(&self, index: usize) -> &'a Instruction {
        &self.function.instructions[index]
    }

    pub(super) fn origin(&self, operand: &Operand) -> Origin {
        self.rewriter.origins.of(&self.rewriter.module, self.id, operand)
    }

    pub(super) fn code(&self, index: usize) -> Snippet {
        Snippet::replacing(&self.rewriter.module, index, self.instruction(index))
    }

    pub(super) fn report(&mut self, index: usize, diagnostic: Diagnostic) {
        self.output.diagnostics.push(diagnostic.at(self.rewriter.location(self.id, index)));
    }

    pub(super) fn record(
        &mut self,
        index: usize,
        code: Code,
        [problem, remedy, by_hand]: [String; 3],
    ) {
        let location = self.rewriter.location(self.id, index);
        self.output.changes.push(Change { code, location, problem, remedy, by_hand });
    }
}
