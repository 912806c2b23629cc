//! Which programs reach which functions.

use crate::graph;
use crate::helpers::{Helper, defers_callback};
use crate::ir::{Call, Callee, Function, Module};
use crate::program_type::{ProgramType, is_sleepable};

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
    /// For each function, a sleepable program that reaches it.
    pub(super) sleepable_program: Vec<Option<usize>>,
    /// For each function, a program that reaches it and is not sure to be allowed to sleep there.
    pub(super) sleepless_program: Vec<Option<usize>>,
}

/// The kfuncs after which a sleepable program may not sleep.
const FORBID_SLEEP: [&str; 3] = ["bpf_rcu_read_lock", "bpf_preempt_disable", "bpf_local_irq_save"];

/// The functions of the module that `function` calls or hands over, each with the call that does.
fn callees<'a>(
    module: &'a Module,
    function: &'a Function,
) -> impl Iterator<Item = (&'a Call, usize)> {
    function.calls().flat_map(move |(_, call)| {
        let direct = if let Callee::Named(name) = &call.callee { Some(&**name) } else { None };
        let names = direct.into_iter().chain(call.arguments.iter().filter_map(|it| it.global()));
        names.filter_map(move |name| Some((call, *module.function_ids.get(name)?)))
    })
}

impl CallGraph {
    pub(super) fn of(module: &Module) -> Self {
        let (functions, count) = (&module.functions, module.functions.len());
        let program = |(id, it): (usize, &Function)| Some((id, ProgramType::of(it.section()?)));
        let defers = |call: &Call| {
            call.callee == Callee::Helper(Helper::TIMER_SET_CALLBACK)
                || defers_callback(call.name())
        };
        let edges: Vec<Vec<_>> = functions.iter().map(|it| callees(module, it).collect()).collect();
        let callees = |id: usize| edges[id].iter().map(|&(_, callee)| callee);
        let deferred = edges.iter().flatten().filter(|(call, _)| defers(call));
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
            callees: (0..count).map(|id| callees(id).collect()).collect(),
            callers: graph::predecessors(count, callees),
            call_sites,
            runs_later: graph::reached(count, deferred.map(|&(_, id)| id), callees),
            deciding_program: Vec::new(),
            program_without_real_context: Vec::new(),
            sleepable_program: Vec::new(),
            sleepless_program: Vec::new(),
        };
        graph.deciding_program = graph.first_program(|_, kind| !kind.only_observes());
        graph.program_without_real_context =
            graph.first_program(|_, kind| !kind.has_real_context());
        let is_sleepable = |id: usize| functions[id].section().is_some_and(is_sleepable);
        let forbids_sleep =
            |&id: &usize| functions[id].calls().any(|(_, it)| FORBID_SLEEP.contains(&it.name()));
        let is_restricted = graph.leads_to((0..count).filter(forbids_sleep));
        graph.sleepable_program = graph.first_program(|id, _| is_sleepable(id));
        graph.sleepless_program =
            graph.first_program(|id, _| !is_sleepable(id) || is_restricted[id]);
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
