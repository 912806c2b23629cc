//! Takes one function through every kind of edit, in order.

use std::collections::BTreeSet;

use super::pass::Pass;
use super::{Plan, Produced, Rewriter, scratch};
use crate::ir::{Edits, Op};

/// The edits for the function `id`.
pub(super) fn edits_for<'a>(
    rewriter: &'a Rewriter,
    plan: &'a Plan,
    scratch: &scratch::ScratchLayout,
    id: usize,
    output: &'a mut Produced,
) -> Edits {
    let function = &rewriter.module.functions[id];
    let mut pass = Pass {
        rewriter,
        plan,
        id,
        function,
        edits: Edits::default(),
        displaced: BTreeSet::new(),
        reads_in_block: 0,
        output,
    };
    pass.use_scratch(scratch);
    pass.hide_if_passed_kernel_pointers();
    for (index, instruction) in function.instructions.iter().enumerate() {
        pass.bound_quotients(index);
        match &instruction.op {
            Op::Label => pass.reads_in_block = 0,
            Op::Load { address } => pass.load(index, address),
            Op::Store { address, .. } | Op::Atomic { address } => {
                _ = pass.may_store(index, address)
            }
            Op::Call(call) => {
                pass.memory_call(index, call);
                pass.string_call(index, call);
                pass.check_pointer_arguments(index, call);
                pass.helper_on_moved_local(index, call);
            }
            _ => {}
        }
    }
    // Code that reads what it indexes with its own calls to helpers stays as it is.
    if !pass.edits.is_empty() {
        pass.untrack_indexed_pointers();
        pass.restate_bounds();
    }
    pass.drop_lifetimes();
    pass.edits
}
