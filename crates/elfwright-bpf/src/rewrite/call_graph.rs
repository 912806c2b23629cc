//! Which programs reach which functions.

use crate::graph;
use crate::helpers::{Helper, defers_callback};
use crate::ir::{Call, Callee, Function, Module};
use crate::program_type::ProgramType;

pub(super) struct CallGraph {
    /// The functions that are programs.
    pub(super) programs: Vec<(usize, ProgramType)>,
    /// For each function, those that it calls or hands over, and those that do so to it.
    pub(super) callees: Vec<Vec<usize>>,
    pub(super) callers: Vec<Vec<usize>>,
    /// For each function, the function and the instruction of each direct call to it.
    pub(super) call_sites: Vec<Vec<(usize, usize)>>,
    /// For each function, whether a timer or a work queue may run it.
    pub(super) runs_later: Vec<bool>,
    /// For each function, a program that reaches it and does more than observe.
    pub(super) deciding_program: Vec<Option<usize>>,
    /// For each function, a program that reaches it and whose context is not ordinary memory.
    pub(super) program_without_real_context: Vec<Option<usize>>,
    /// For each function, a program that reaches it and is attached to a tracepoint.
    pub(super) tracepoint_program: Vec<Option<usize>>,
}

/// The functions of the module that `call` calls or hands over.
pub(super) fn callees_of<'a>(module: &'a Module, call: &'a Call) -> impl Iterator<Item = usize> {
    module.callee(call).into_iter().chain(module.callbacks(call))
}

/// Whether `call` hands its callback to a timer or a work queue.
pub(super) fn defers(call: &Call) -> bool {
    call.callee == Callee::Helper(Helper::TIMER_SET_CALLBACK) || defers_callback(call.name())
}

impl CallGraph {
    pub(super) fn of(module: &Module) -> Self {
        let (functions, count) = (&module.functions, module.functions.len());
        let program = |(id, it): (usize, &Function)| Some((id, ProgramType::of(it.section()?)));
        let calls = |id: usize| functions[id].calls().map(|(_, call)| call);
        let edges: Vec<Vec<_>> = (0..count)
            .map(|id| calls(id).flat_map(|it| callees_of(module, it)).collect())
            .collect();
        let callees = |id: usize| edges[id].iter().copied();
        let deferred = (0..count).flat_map(calls).filter(|call| defers(call));
        let mut call_sites = vec![Vec::new(); count];
        for (caller, function) in functions.iter().enumerate() {
            for (index, call) in function.calls() {
                if let Some(callee) = module.callee(call) {
                    call_sites[callee].push((caller, index));
                }
            }
        }
        let mut graph = Self {
            programs: functions.iter().enumerate().filter_map(program).collect(),
            callers: graph::predecessors(count, callees),
            call_sites,
            runs_later: graph::reached(
                count,
                deferred.flat_map(|it| callees_of(module, it)),
                callees,
            ),
            callees: edges,
            deciding_program: Vec::new(),
            program_without_real_context: Vec::new(),
            tracepoint_program: Vec::new(),
        };
        graph.deciding_program = graph.first_program(|_, kind| !kind.only_observes());
        graph.program_without_real_context =
            graph.first_program(|_, kind| !kind.has_real_context());
        graph.tracepoint_program = graph.first_program(|_, kind| kind == ProgramType::Tracepoint);
        graph
    }

    /// For each function, the first program that reaches it among those that `is_wanted` picks.
    pub(super) fn first_program(
        &self,
        is_wanted: impl Fn(usize, ProgramType) -> bool,
    ) -> Vec<Option<usize>> {
        let mut first = vec![None; self.callees.len()];
        for &(program, _) in self.programs.iter().filter(|&&(id, kind)| is_wanted(id, kind)) {
            let unseen =
                |id: usize| self.callees[id].iter().copied().filter(|&it| first[it].is_none());
            for id in graph::postorder([program], unseen) {
                first[id].get_or_insert(program);
            }
        }
        first
    }

    /// For each function, whether it is or reaches one of `these`.
    pub(super) fn leads_to(&self, these: impl IntoIterator<Item = usize>) -> Vec<bool> {
        graph::reached(self.callers.len(), these, |id| self.callers[id].iter().copied())
    }
}
