//! The verifier checks a global function apart from its callers, and wants its pointers to be valid
//! memory.

use super::Pass;
use super::origin::Kinds;
use crate::Code;
use crate::ir::{Node, is_pointer};

impl Pass<'_> {
    pub(super) fn hide_if_passed_kernel_pointers(&mut self) {
        let subprogram =
            self.function.subprogram().and_then(|it| self.rewriter.module.metadata.get(it));
        let parameter = |index: usize| {
            subprogram?.children("retainedNodes").find(|it| it.integer("arg") == index as u64 + 1)
        };
        // `__arg_arena` and its kin tell the verifier what to expect instead.
        let is_annotated =
            |index| parameter(index).is_some_and(|it| it.field("annotations").is_some());
        // A typed pointer passes as plain memory, but the pointers in it are then numbers.
        let leads_to_pointers = |index| {
            let record = parameter(index).and_then(|it| it.child("type")?.pointee()?.bare());
            let mut members = record.into_iter().flat_map(|it| it.children("elements"));
            members.any(|it| it.child("baseType").and_then(Node::as_pointer).is_some())
        };
        let is_kernel_pointer = |index: usize| {
            let kinds = self.rewriter.origins.of_parameter(self.id, index);
            is_pointer(&self.instruction(index).ty)
                && (kinds.may_be_number()
                    || (kinds.contains(Kinds::TYPED) && leads_to_pointers(index)))
                && kinds != Kinds::PLAIN
                && !is_annotated(index)
        };
        let is_subprogram = self.function.section().is_none() && self.function.is_global();
        if is_subprogram && (0..self.function.parameter_count).any(is_kernel_pointer) {
            self.edits.hide = true;
            let problem =
                format!("the global function `{}` is passed a kernel pointer", self.function.name);
            let remedy = "it is hidden, so that it is verified with its callers";
            self.record(
                0,
                Code::GlobalFunction,
                [problem, remedy.into(), "make it `static`".into()],
            );
        }
    }
}
