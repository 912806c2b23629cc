//! Which programs reach which functions.

use crate::graph;
use crate::helpers::{Helper, defers_callback};
use crate::ir::{Call, Callee, Function, Module};
use crate::program_type::ProgramType;

pub(super) struct CallGraph {
    pub(super) programs: Vec<Program>,
    /// For each function, the indices of the programs that reach it.
    reached_from: Vec<Vec<usize>>,
    /// For each function, whether a timer or a work queue may run it.
    pub(super) runs_later: Vec<bool>,
}

pub(super) struct Program {
    pub(super) function: usize,
    pub(super) kind: ProgramType,
    /// Itself included.
    pub(super) reaches: Vec<usize>,
}

/// The functions of the module that `function` calls or hands over, each with the call that does.
pub(super) fn callees<'a>(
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
        let edges: Vec<Vec<_>> =
            module.functions.iter().map(|it| callees(module, it).collect()).collect();
        let reach = |roots: Vec<usize>| {
            graph::postorder(edges.len(), roots, |id| edges[id].iter().map(|&(_, id)| id))
        };
        let program = |(function, it): (usize, &Function)| {
            Some(Program {
                function,
                kind: ProgramType::of(it.section()?),
                reaches: reach(vec![function]),
            })
        };
        let programs: Vec<_> = module.functions.iter().enumerate().filter_map(program).collect();
        let mut reached_from = vec![Vec::new(); edges.len()];
        for (index, program) in programs.iter().enumerate() {
            program.reaches.iter().for_each(|&id| reached_from[id].push(index));
        }
        let defers = |call: &Call| {
            call.callee == Callee::Helper(Helper::TIMER_SET_CALLBACK)
                || defers_callback(call.name())
        };
        let mut runs_later = vec![false; edges.len()];
        for id in reach(
            edges.iter().flatten().filter(|(call, _)| defers(call)).map(|&(_, id)| id).collect(),
        ) {
            runs_later[id] = true;
        }
        Self { programs, reached_from, runs_later }
    }

    pub(super) fn programs_reaching(&self, function: usize) -> impl Iterator<Item = &Program> {
        self.reached_from[function].iter().map(|&index| &self.programs[index])
    }
}
