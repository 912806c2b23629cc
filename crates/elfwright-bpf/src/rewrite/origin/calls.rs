//! How origins pass into and out of functions, helpers and callbacks.

use super::transfer::Solver;
use super::{Agreed, Kinds, Origin, Pointee};
use crate::helpers::{Access, Helper, OwnMemory, Size};
use crate::ir::{Call, Callee, Operand, is_pointer};
use crate::program_type::ProgramType;
use crate::rewrite::co_re::is_passthrough;
use crate::rewrite::map_definition::MapDefinition;
use crate::rewrite::memory_operation::{MemoryOperation, StringOperation};

impl Solver<'_> {
    /// Gives programs their contexts. Nothing is known of what an uncalled function is passed.
    pub(super) fn enter_from_outside(&mut self) {
        for (id, function) in self.module.functions.iter().enumerate() {
            let kinds = match function.section().map(ProgramType::of) {
                None if !self.calls.callers[id].is_empty() => continue,
                None | Some(ProgramType::Extension | ProgramType::Other) => Kinds::OPAQUE,
                Some(ProgramType::Uprobe | ProgramType::Registers { in_user_space: true }) => {
                    Kinds::USER_CONTEXT
                }
                Some(ProgramType::Iterator) => Kinds::ITERATOR_CONTEXT,
                Some(ProgramType::Trampoline | ProgramType::TypedHook) => Kinds::TYPED_CONTEXT,
                Some(_) => Kinds::CONTEXT,
            };
            (0..function.parameter_count).for_each(|index| self.add(id, index, Origin::of(kinds)));
        }
    }

    pub(super) fn call(&mut self, function: usize, index: usize, call: &Call) -> Origin {
        let result_type = &self.module.functions[function].instructions[index].ty;
        let arguments: Vec<_> =
            call.arguments.iter().map(|it| self.operand(function, it)).collect();
        let argument = |index: usize| arguments.get(index).cloned().unwrap_or_default();
        for callback in self.module.callbacks(call) {
            self.pass(callback, callback_arguments(&call.callee, argument));
        }
        if let Callee::Helper(helper) = call.callee {
            for memory in helper.own_memory() {
                self.lend_to_helper(&argument(memory.argument), memory, call);
            }
        }
        let any_argument =
            || arguments.iter().fold(Origin::default(), |mut all, it| (all.join(it), all).1);
        match &call.callee {
            _ if let Some(callee) = self.module.callee(call) => {
                self.pass(callee, arguments);
                self.origins.results[callee].clone()
            }
            _ if let Some(operation) = MemoryOperation::of(call) => {
                if matches!(operation, MemoryOperation::Copy | MemoryOperation::Move) {
                    self.copy(&argument(0), &argument(1), call.arguments[2].integer());
                }
                if operation == MemoryOperation::Compare {
                    Origin::of(Kinds::PLAIN)
                } else {
                    argument(0)
                }
            }
            _ if StringOperation::of(call).is_some() => {
                if is_pointer(result_type) {
                    argument(0)
                } else {
                    Origin::of(Kinds::PLAIN)
                }
            }
            _ if is_passthrough(call.name()) => argument(1),
            _ if call.name().starts_with("llvm.") && is_pointer(result_type) => {
                argument(0).moved(None)
            }
            Callee::Assembly { is_empty: true } => any_argument(),
            Callee::Assembly { .. } => {
                let mut result = any_argument().moved(None);
                // It may turn a number into a pointer, as the cast into an arena does.
                result.kinds = result.kinds & Kinds::POINTER | Kinds::OPAQUE;
                result
            }
            Callee::Helper(Helper::GET_CURRENT_TASK) => Origin::of(Kinds::KERNEL),
            Callee::Helper(Helper::GET_CURRENT_TASK_BTF) => self.current_task(function, index),
            Callee::Helper(Helper::TASK_PT_REGS) => Origin::of(Kinds::TYPED),
            Callee::Helper(helper) if helper.returns_own_memory() => self.own_memory(*helper, call),
            Callee::Indirect => Origin::of(Kinds::OPAQUE),
            _ if !is_pointer(result_type) => Origin::of(Kinds::ADDRESS),
            Callee::Named(_) | Callee::Helper(_) => Origin::of(Kinds::TYPED),
        }
    }

    fn pass(&mut self, callee: usize, arguments: Vec<Origin>) {
        let arguments = arguments.into_iter().chain(std::iter::repeat(Origin::of(Kinds::OPAQUE)));
        for (index, argument) in
            arguments.take(self.module.functions[callee].parameter_count).enumerate()
        {
            self.add(callee, index, argument);
        }
    }

    /// A record or a map value. A value that has no type may be given another size when it is loaded.
    fn own_memory(&self, helper: Helper, call: &Call) -> Origin {
        let size = match (helper, &call.arguments[..]) {
            (Helper::RINGBUF_RESERVE, [_, size, ..]) => size.integer().map(|size| size as u64),
            (_, [map, ..]) => {
                MapDefinition::of(self.module, map).and_then(|it| it.type_size("value"))
            }
            _ => None,
        };
        let size = size.filter(|&size| size > 0).map_or(Agreed::No, Agreed::On);
        Origin { size, ..Origin::of(Kinds::MEMORY) }
    }

    /// The variable that holds it may have been given another type by a cast.
    fn current_task(&self, function: usize, index: usize) -> Origin {
        let variable = self.declared.variable_holding(self.module, function, index);
        let record = variable.and_then(|it| it.child("type")?.pointee());
        match record.filter(|it| it.name().is_some_and(|name| name == "task_struct")) {
            Some(record) => self.typed(Pointee::Record(record.number)),
            None if self.has_debug_info() => self.typed(Pointee::Unnamed),
            None => Origin::of(Kinds::TYPED),
        }
    }

    /// A typed pointer in a variable is a number once a helper has been given that variable, even if
    /// only to read it.
    fn lend_to_helper(&mut self, variable: &Origin, memory: OwnMemory, call: &Call) {
        self.agenda.note_reads(&variable.locals);
        let Some((local, start)) = variable.place() else { return };
        let size = match memory.size {
            Size::InArgument(size) => call.arguments.get(size).and_then(Operand::integer),
            Size::OfKey | Size::OfValue => None,
        };
        let lent = start..size.map_or(i64::MAX, |size| start.saturating_add(size));
        let cells = self.origins.stored.get(&local).into_iter().flatten();
        let typed: Vec<_> = cells
            .filter(|(_, cell)| cell.kinds.contains(Kinds::TYPED))
            .filter_map(|(at, _)| at.filter(|at| lent.contains(at)))
            .collect();
        let kinds = if memory.access == Access::Write { Kinds::ADDRESS } else { Kinds::KERNEL };
        for at in typed {
            self.store(&variable.clone().moved(at.checked_sub(start)), &Origin::of(kinds));
        }
    }

    /// The verifier follows a pointer that is copied from one stack slot to another.
    fn copy(&mut self, to: &Origin, from: &Origin, length: Option<i64>) {
        self.agenda.note_reads(&from.locals);
        let cells = from.locals.iter().filter_map(|local| self.origins.stored.get(local)).flatten();
        let distance = |at: Option<i64>| at?.checked_sub(from.offset.get()?);
        let is_copied =
            |at: &Option<i64>| at.is_none_or(|at| (0..length.unwrap_or(i64::MAX)).contains(&at));
        let mut copied: Vec<_> = cells
            .map(|(&at, cell)| (distance(at), cell.clone()))
            .filter(|(at, _)| is_copied(at))
            .collect();
        // A copy of the pointers in a kernel struct is a probe read, and so gives numbers.
        let followed =
            Kinds::TYPED | Kinds::TYPED_CONTEXT | Kinds::ITERATOR_CONTEXT | Kinds::OPAQUE;
        let is_packet_data = from.kinds.contains(Kinds::OPAQUE) && self.must_move(to);
        if from.kinds.intersects(followed) && !from.is_kernel_struct() && !is_packet_data {
            copied.push((
                None,
                Origin::of(if from.kinds.contains(Kinds::OPAQUE) {
                    Kinds::OPAQUE
                } else {
                    Kinds::TYPED
                }),
            ));
        }
        // A copy within one slot, in a loop, would find new offsets for ever.
        let is_within_slot = !to.locals.is_disjoint(&from.locals);
        for (distance, cell) in copied {
            let mut target = to.clone().moved(distance.filter(|_| !is_within_slot));
            if target.offset.get().is_some_and(|offset| offset.unsigned_abs() > crate::STACK_LIMIT)
            {
                target = target.moved(None);
            }
            self.store(&target, &cell);
        }
    }
}

/// What a helper passes to its callback, given the origins of its own arguments.
fn callback_arguments(caller: &Callee, argument: impl Fn(usize) -> Origin) -> Vec<Origin> {
    let [typed, memory] = [Kinds::TYPED, Kinds::MEMORY].map(Origin::of);
    match *caller {
        Callee::Helper(Helper::LOOP) => vec![Origin::of(Kinds::PLAIN), argument(2)],
        Callee::Helper(Helper::FOR_EACH_MAP_ELEM) => {
            vec![typed, memory.clone(), memory, argument(2)]
        }
        Callee::Helper(Helper::TIMER_SET_CALLBACK) => vec![typed, memory.clone(), memory],
        Callee::Helper(Helper::FIND_VMA) => vec![typed.clone(), typed, argument(3)],
        Callee::Helper(Helper::USER_RINGBUF_DRAIN) => vec![Origin::of(Kinds::OPAQUE), argument(2)],
        _ => Vec::new(),
    }
}
