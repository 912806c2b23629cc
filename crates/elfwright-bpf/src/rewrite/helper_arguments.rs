//! Pointers that a helper will not take. A key, a value or a buffer that it only reads is copied to a
//! new local first. That is done before all other edits, which then treat the copy like any `memcpy`,
//! and move the local if it is large.

use super::bounds::upper_bound;
use super::map_definition::MapDefinition;
use super::memory_operation::{COPY_FOR_HELPER, STRING_FOR_HELPER};
use super::origin::Kinds;
use super::probes::{Extent, lost_in_move};
use super::{Pass, Rewriter};
use crate::helpers::{Access, Helper, OwnMemory, Size};
use crate::ir::{Call, Callee, Edits, Snippet};
use crate::{Code, Diagnostic};

/// No local can be larger, even once it is moved.
const MAX_COPY: u64 = 32_760;

impl Rewriter<'_> {
    /// The edits that make the copies for the function `id`.
    pub(super) fn copies_for_helpers(&self, id: usize) -> Edits {
        let (function, mut edits) = (&self.module.functions[id], Edits::default());
        for (index, call) in function.calls() {
            let Callee::Helper(helper) = call.callee else { continue };
            let instruction = &function.instructions[index];
            let mut code = Snippet::on_line_of(&self.module, &format!("copy{index}"), instruction);
            let mut arguments = call.arguments.clone();
            let mut is_changed = false;
            for memory in helper.own_memory().filter(|it| it.access == Access::Read) {
                if self.is_foreign(id, call, memory)
                    && let Some(copy) = self.copy_argument(&mut code, (id, index), call, memory)
                {
                    arguments[memory.argument].text = copy;
                    is_changed = true;
                }
            }
            if is_changed {
                let arguments: Vec<_> = arguments.iter().map(|it| (&*it.ty, &*it.text)).collect();
                let result = code.call(helper, &instruction.ty, &arguments);
                code.define(instruction, &result, &instruction.ty);
                code.into_replacement(index, &mut edits);
            }
        }
        edits
    }

    /// Whether the argument may point into kernel or user memory, or into a probe's context.
    fn is_foreign(&self, id: usize, call: &Call, memory: OwnMemory) -> bool {
        call.arguments.get(memory.argument).is_some_and(|pointer| {
            let kinds = self.kinds_for_read(id, pointer, Extent::Varying);
            kinds.may_be_number() && kinds != Kinds::PLAIN && self.can_be_probed(id, kinds)
        })
    }

    /// Returns the address of the copy, unless its size is not known.
    fn copy_argument(
        &self,
        code: &mut Snippet,
        (id, index): (usize, usize),
        call: &Call,
        memory: OwnMemory,
    ) -> Option<String> {
        let of_map = |part| {
            let map = MapDefinition::of(&self.module, &call.arguments[0])?;
            Some((map.type_size(part).or_else(|| map.number(&format!("{part}_size")))?, None))
        };
        let (most, length) = match memory.size {
            Size::OfKey => of_map("key")?,
            Size::OfValue => of_map("value")?,
            Size::InArgument(position) => {
                let length = call.arguments.get(position)?;
                let most = upper_bound(&self.module.functions[id], &self.flows[id], length, index)?;
                (most, Some(length).filter(|it| it.integer().is_none()))
            }
        };
        if most > MAX_COPY {
            return None;
        }
        let (pointer, ty) = (&call.arguments[memory.argument], code.address_type());
        let copy = code.slot(&format!("argument{}", memory.argument), most.max(1));
        let length = length.map_or(most.to_string(), |it| code.number(it));
        // A short string may end just before a page that is not mapped.
        let is_string = call.callee == Callee::Helper(Helper::STRNCMP);
        let (name, source) =
            (if is_string { STRING_FOR_HELPER } else { COPY_FOR_HELPER }, code.address(pointer));
        code.emit(format_args!("call void @{name}({ty} {copy}, {ty} {source}, i64 {length})"));
        Some(code.convert(&copy, &ty, &pointer.ty))
    }
}

impl Pass<'_> {
    /// Reports the pointers that a helper or a kfunc is sure to refuse, and that no copy has replaced.
    pub(super) fn check_pointer_arguments(&mut self, index: usize, call: &Call) {
        let is_kfunc =
            call.name().starts_with("bpf_") && self.rewriter.module.callee(call).is_none();
        for (position, argument) in call.arguments.iter().enumerate() {
            let kinds = self.origin(argument).kinds;
            if !kinds.is_number() || kinds == Kinds::PLAIN {
                continue;
            }
            let refusal = match call.callee {
                Callee::Helper(helper) => refusal(helper, position),
                _ => None,
            };
            if kinds.contains(Kinds::MOVED) && (is_kfunc || refusal.is_some()) {
                self.report(index, lost_in_move("the kernel is passed"));
            } else if let Some(refusal) = refusal {
                self.report(index, refusal);
            }
        }
    }
}

/// Why `helper` does not take a number as this argument, if it does not.
fn refusal(helper: Helper, position: usize) -> Option<Diagnostic> {
    let argument = format!("argument {} of {}", position + 1, helper.name());
    let memory = helper.own_memory().find(|it| it.argument == position);
    let (problem, help) = match memory.map(|it| it.access) {
        Some(Access::Write) => (
            "points into kernel or user memory, which it cannot write to",
            "use a local, and pass the address of that",
        ),
        Some(_) => (
            "points into kernel or user memory, and its size is not known",
            "copy it to a local and pass the address of that, or test the size against a constant first",
        ),
        None if helper.typed_argument() == Some(position) => (
            "must be a pointer whose type the verifier knows, and this one is a number to it",
            "get it from `bpf_get_current_task_btf`, or from the arguments of an fentry, LSM or tp_btf program",
        ),
        None => return None,
    };
    Some(Diagnostic::error(Code::AddressSpace, format!("{argument} {problem}")).help(help))
}
