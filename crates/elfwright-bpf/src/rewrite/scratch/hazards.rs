//! The reasons why a local must stay on the stack.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::helpers::{Buffer, Helper};
use crate::ir::{Callee, Op, Operand, is_pointer};
use crate::program_type::WithoutStorage;
use crate::rewrite::bounds::upper_bound;
use crate::rewrite::counters::counter;
use crate::rewrite::{Local, Rewriter};

#[derive(Default)]
pub(super) struct Hazards {
    /// Locals that the kernel wants on the stack, with the line that passes each.
    pinned: BTreeMap<Local, (usize, usize)>,
    /// Locals that a size or an index is loaded from and then used untested, with the line of that.
    carry_bounds: BTreeMap<Local, (usize, usize)>,
    /// For each function, a program that reaches it.
    any_program: Vec<Option<usize>>,
    /// One that has no honest result to give if there is no storage.
    deciding_program: Vec<Option<usize>>,
    /// One that is a security hook.
    guarding_program: Vec<Option<usize>>,
    /// One that may end without returning.
    leaving_program: Vec<Option<usize>>,
    /// One that may replace the result of the probed function.
    overruling_program: Vec<Option<usize>>,
}

impl Hazards {
    pub(super) fn find(rewriter: &Rewriter) -> Self {
        let mut hazards = Self::default();
        let (mut searched, mut leave, mut overrule) = (HashSet::new(), Vec::new(), Vec::new());
        for (id, function) in rewriter.module.functions.iter().enumerate() {
            for (index, instruction) in function.instructions.iter().enumerate() {
                for value in must_be_bounded(rewriter, id, &instruction.op) {
                    let sources = loaded_from(rewriter, (id, index), value, &mut searched);
                    hazards
                        .carry_bounds
                        .extend(sources.into_iter().map(|local| (local, (id, index))));
                }
            }
            for (index, call) in function.calls() {
                if call.callee == Callee::Helper(Helper::TAIL_CALL)
                    || call.name() == "bpf_throw"
                    || is_tail_call_in_assembly(&function.instructions[index].text)
                {
                    leave.push(id);
                }
                if call.callee == Callee::Helper(Helper::OVERRIDE_RETURN) {
                    overrule.push(id);
                }
                let keeps_state = call.name().starts_with("bpf_")
                    && ["iter_", "dynptr", "irq"].iter().any(|it| call.name().contains(it));
                for (position, argument) in call.arguments.iter().enumerate() {
                    if keeps_state
                        || matches!(call.callee, Callee::Helper(it) if it.needs_stack(position))
                    {
                        let locals = rewriter.origins.of(&rewriter.module, id, argument).locals;
                        hazards.pinned.extend(locals.into_iter().map(|local| (local, (id, index))));
                    }
                }
            }
        }
        let calls = &rewriter.calls;
        let [leaving_program, overruling_program] = [leave, overrule].map(|functions| {
            let leads_there = calls.leads_to(functions);
            calls.first_program(|id, _| leads_there[id])
        });
        let any_program = calls.first_program(|_, _| true);
        let [deciding_program, guarding_program] = [None, Some(WithoutStorage::Fail)]
            .map(|wanted| calls.first_program(|id, _| rewriter.without_storage(id) == wanted));
        Self {
            any_program,
            deciding_program,
            guarding_program,
            leaving_program,
            overruling_program,
            ..hazards
        }
    }

    /// Why it must stay, and what the user can do.
    pub(super) fn against(
        &self,
        rewriter: &Rewriter,
        local: Local,
    ) -> Option<(String, &'static str)> {
        let by_hand = |why| (why, "shrink it, or keep it in a map of your own");
        (self.against_claiming(rewriter, local.function).map(by_hand))
            .or_else(|| self.against_content(rewriter, local))
            .or_else(|| self.against_guarding(rewriter, local.function))
    }

    /// A security hook must be able to allocate when the slots are taken, as any number of tasks may
    /// be in it. Only a program's own locals can be allocated for.
    fn against_guarding(&self, rewriter: &Rewriter, id: usize) -> Option<(String, &'static str)> {
        let program = self.guarding_program[id]?;
        let verdict =
            format!("what `{}` returns is a verdict", rewriter.module.functions[program].name);
        if !rewriter.kernel.can_allocate() {
            let why =
                format!("{verdict}, and on kernel {} its storage could be busy", rewriter.kernel);
            return Some((why, "shrink it, or build for kernel 6.1 or newer"));
        }
        let why = format!("{verdict}, and the storage of a function that it calls could be busy");
        (program != id).then_some((
            why,
            "declare it in the program itself, or make its function `__always_inline`",
        ))
    }

    /// Why no storage can be claimed for the function `id`.
    fn against_claiming(&self, rewriter: &Rewriter, id: usize) -> Option<String> {
        let name = |id: usize| &rewriter.module.functions[id].name;
        let owner = name(id);
        Some(if let Some(program) = self.deciding_program[id].map(name) {
            format!(
                "what `{program}` returns is a verdict, so it cannot return early when the storage is busy"
            )
        } else if let Some(program) = self.overruling_program[id].map(name) {
            format!(
                "`{program}` gives a verdict with bpf_override_return, so it cannot be skipped when the storage is busy"
            )
        } else if rewriter.calls.runs_later[id] {
            format!(
                "`{owner}` may run from a timer or a work queue, where no program has claimed the storage"
            )
        } else if self.any_program[id].is_none() {
            format!("no program in this file calls `{owner}`, so none can claim the storage")
        } else {
            let program = self.leaving_program[id].map(name)?;
            format!(
                "`{program}` may leave by a tail call or an exception, and would never release the storage"
            )
        })
    }

    fn against_content(&self, rewriter: &Rewriter, local: Local) -> Option<(String, &'static str)> {
        let owner = &rewriter.module.functions[local.function];
        let line = |&(function, index): &(usize, usize)| {
            let location = rewriter.location(function, index);
            location.map_or("one place".into(), |it| format!("line {}", it.line))
        };
        Some(if let Some(line) = self.pinned.get(&local).map(line) {
            let why = format!(
                "{line} passes it as a callback's context, a dynptr or an iterator, which must be on the stack"
            );
            (why, "make its large members variables of their own")
        } else if rewriter.origins.holds_pointer(local) {
            let why = "it holds a pointer, which the verifier would take for a number once it is loaded from a map";
            (why.into(), "keep the pointer in a variable of its own")
        } else if let Some(line) = self.carry_bounds.get(&local).map(line) {
            let why = format!(
                "{line} uses a size or an index from it, whose bounds the verifier would lose in a map"
            );
            (why, "copy that number to a variable of its own, and test the copy")
        } else if is_pointer(&owner.return_type) {
            let name = &owner.name;
            let why = format!(
                "`{name}` returns a pointer, and would have none to return if the storage were missing"
            );
            (why, "make the function `__always_inline`")
        } else if rewriter.module.metadata.compile_unit().is_none() {
            ("a map needs BTF, and there is no debug info".into(), "compile without -g0")
        } else {
            return None;
        })
    }
}

/// As libbpf's `bpf_tail_call_static` has it.
fn is_tail_call_in_assembly(line: &str) -> bool {
    line.split("call 12").skip(1).any(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
}

/// The operands that the verifier must know the range of.
pub(in crate::rewrite) fn must_be_bounded<'a>(
    rewriter: &'a Rewriter,
    id: usize,
    op: &'a Op,
) -> Vec<&'a Operand> {
    let function = &rewriter.module.functions[id];
    match op {
        Op::Offset { base, indices, .. }
            if !rewriter.origins.of(&rewriter.module, id, base).kinds.is_number() =>
        {
            indices.iter().collect()
        }
        Op::Call(call) if let Callee::Helper(helper) = call.callee => helper
            .buffers()
            .iter()
            .filter_map(|&Buffer(.., size)| call.arguments.get(size))
            .collect(),
        Op::Compare { left, right, .. } if counter(function, left).is_some() => vec![right],
        Op::Compare { left, right, .. } if counter(function, right).is_some() => vec![left],
        _ => Vec::new(),
    }
}

/// The locals that `value` is loaded from, with nothing on the way to bound it.
fn loaded_from<'a>(
    rewriter: &'a Rewriter,
    (id, at): (usize, usize),
    value: &'a Operand,
    searched: &mut HashSet<(usize, usize)>,
) -> BTreeSet<Local> {
    let module = &rewriter.module;
    let (mut locals, mut pending) = (BTreeSet::new(), vec![(id, at, value)]);
    while let Some((id, at, value)) = pending.pop() {
        let function = &module.functions[id];
        let Some(index) = value.local() else { continue };
        if upper_bound(function, &rewriter.flows[id], value, at).is_some()
            || !searched.insert((id, index))
        {
            continue;
        }
        let mut follow =
            |values: Vec<&'a Operand>| pending.extend(values.into_iter().map(|it| (id, at, it)));
        match &function.instructions[index].op {
            Op::Load { address } => locals.extend(rewriter.origins.of(module, id, address).locals),
            Op::Cast { value, .. } => follow(vec![value]),
            Op::Binary { left, right, .. } => follow(vec![left, right]),
            Op::Select { values, .. } => follow(values.iter().collect()),
            Op::Phi(incoming) => follow(incoming.iter().map(|(value, _)| value).collect()),
            Op::Parameter => {
                for &(caller, at) in &rewriter.calls.call_sites[id] {
                    if let Op::Call(call) = &module.functions[caller].instructions[at].op {
                        pending.extend(call.arguments.get(index).map(|it| (caller, at, it)));
                    }
                }
            }
            _ => {}
        }
    }
    locals
}
