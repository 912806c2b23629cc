//! Rewrites optimised IR so that the verifier accepts it.
//!
//! By this stage macros and inlining are gone, and clang has yet to allocate registers and write
//! BTF. The module is analysed once; each pass then only lists edits, so that the rewrite can be
//! done again with more locals moved. A function that needs no edit keeps its text.

mod architecture;
mod arguments;
mod bounds;
mod call_graph;
mod change;
mod co_re;
mod counters;
mod followed;
mod global_functions;
mod helper_arguments;
mod lengths;
mod locals;
mod loops;
mod map_definition;
mod memory_calls;
mod memory_operation;
mod origin;
mod pass;
mod passes;
mod pieces;
mod probes;
mod quotients;
mod reads;
mod restated;
mod running_size;
mod scratch;
mod sleep;
mod strings;
mod unsupported;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use architecture::Architecture;
use call_graph::CallGraph;
pub(crate) use change::Change;
use locals::Locals;
use origin::{Declared, Local, Origins};
use pass::Pass;
pub(crate) use scratch::Shortfall;
use sleep::Sleep;

use crate::ir::{Additions, ControlFlow, Edits, Module};
use crate::{Diagnostic, Kernel, Location, Result};

/// What [`rewrite_ir`] made of a module.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// The new module, unless nothing needs to change or something cannot.
    pub ir: Option<String>,
    /// A note for each change, and an error for each that cannot be made.
    pub diagnostics: Vec<Diagnostic>,
}

/// Rewrites the text that `clang -target bpf -O2 -g -S -emit-llvm` prints, for this machine's
/// architecture. Without a compiled object to measure, it moves only the locals that are too large
/// by themselves; [`Build`](crate::Build) does the whole job.
pub fn rewrite_ir(ir: &str) -> Result<Rewritten> {
    let rewriter = Rewriter::new(ir, Architecture::host(), Kernel::default())?;
    let mut plan = Plan::lowering_all();
    let refusals = rewriter.move_oversized(&mut plan.moved);
    let Rewrite { ir, changes, mut diagnostics } = rewriter.rewrite(&plan);
    diagnostics
        .extend(changes.iter().map(Change::as_note).chain(refusals).chain(rewriter.unsupported()));
    Ok(Rewritten { ir: ir.filter(|_| !diagnostics.iter().any(Diagnostic::is_error)), diagnostics })
}

/// The choices that depend on how clang fared with the module.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Plan {
    /// Whether to lower each `llvm.mem*` that looks too long to inline.
    pub(crate) lower_intrinsics: bool,
    /// Whether to lower calls to the C library's `mem*`.
    pub(crate) lower_calls: bool,
    /// Whether the module is printed even if no function changes.
    pub(crate) must_recompile: bool,
    /// The functions in which a long copy becomes a loop even though clang could inline it.
    pub(crate) looped: BTreeSet<usize>,
    pub(crate) moved: BTreeSet<Local>,
}

impl Plan {
    fn lowering_all() -> Self {
        Self { lower_intrinsics: true, lower_calls: true, ..Self::default() }
    }
}

pub(crate) struct Rewrite {
    /// Absent if nothing changed.
    pub(crate) ir: Option<String>,
    pub(crate) changes: Vec<Change>,
    /// What could not be changed.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// A module whose programs load their arguments, and all that is known about it.
pub(crate) struct Rewriter<'a> {
    module: Module<'a>,
    architecture: Architecture,
    kernel: Kernel,
    flows: Vec<ControlFlow>,
    origins: Origins,
    calls: CallGraph,
    sleep: Sleep,
    locals: Locals,
    /// What the passes over the arguments of programs and of helpers left.
    start: Produced,
}

/// What the passes have produced so far.
#[derive(Clone, Default)]
struct Produced {
    functions: BTreeMap<usize, String>,
    additions: Additions,
    changes: Vec<Change>,
    diagnostics: Vec<Diagnostic>,
    /// Where a helper that needs the GPL was first added.
    first_probe: Option<Option<Location>>,
    /// The functions with a read that may be of user memory.
    user_readers: BTreeSet<usize>,
}

impl<'a> Rewriter<'a> {
    pub(crate) fn new(text: &'a str, architecture: Architecture, kernel: Kernel) -> Result<Self> {
        let mut module = Module::parse(text)?;
        let start = arguments::load_all(&mut module, architecture)?;
        let first = Self::analyse(module, architecture, kernel, start);
        let copies: Vec<_> =
            (0..first.module.functions.len()).map(|id| first.copies_for_helpers(id)).collect();
        first.edited(&copies)?.with_copies_that_sleep()
    }

    /// Makes the edits for each function in the module itself, and analyses that.
    fn edited(self, edits: &[Edits]) -> Result<Self> {
        if edits.iter().all(Edits::is_empty) {
            return Ok(self);
        }
        let Self { mut module, mut start, architecture, kernel, .. } = self;
        for (id, edits) in edits.iter().enumerate().filter(|(_, edits)| !edits.is_empty()) {
            start.functions.insert(id, module.edit_function(id, edits)?);
        }
        Ok(Self::analyse(module, architecture, kernel, start))
    }

    /// Gives callers that may sleep their own copy of each shared function that reads user memory.
    fn with_copies_that_sleep(mut self) -> Result<Self> {
        let (plan, mut trial) = (Plan::lowering_all(), Produced::default());
        let scratch = scratch::ScratchLayout::new(&self, &plan.moved);
        for id in (0..self.module.functions.len()).filter(|&id| self.sleep.is_shared(id)) {
            passes::edits_for(&self, &plan, &scratch, id, &mut trial);
        }
        let edits = self.sleep.separate(&mut self.module, &self.calls.leads_to(trial.user_readers));
        self.edited(&edits)
    }

    fn analyse(
        module: Module<'a>,
        architecture: Architecture,
        kernel: Kernel,
        start: Produced,
    ) -> Self {
        let flows: Vec<_> = module.functions.iter().map(ControlFlow::of).collect();
        let declared = Declared::read(&module, architecture);
        let calls = CallGraph::of(&module);
        let sleep = Sleep::of(&module, &calls);
        let origins = Origins::find(&module, &flows, &calls, &declared);
        let locals = Locals::of(&module, &declared, &origins);
        Self { module, architecture, kernel, flows, origins, calls, sleep, locals, start }
    }

    pub(crate) fn rewrite(&self, plan: &Plan) -> Rewrite {
        let mut output = self.start.clone();
        let scratch = scratch::ScratchLayout::new(self, &plan.moved);
        let edit = |id| passes::edits_for(self, plan, &scratch, id, &mut output);
        let edits: Vec<_> = (0..self.module.functions.len()).map(edit).collect();
        let is_printed = plan.must_recompile
            || !output.functions.is_empty()
            || !edits.iter().all(Edits::is_empty);
        if is_printed {
            for (id, (function, mut edits)) in self.module.functions.iter().zip(edits).enumerate() {
                co_re::repair_loads(function, &mut edits);
                if !edits.is_empty() {
                    output.functions.insert(id, function.print(&edits));
                }
            }
            self.module.keep_constants_in_place(&mut output.additions);
        }
        scratch.define_maps(&self.module, &mut output.additions);
        let Produced { functions, additions, changes, mut diagnostics, first_probe, .. } = output;
        if let Some(location) = first_probe {
            diagnostics.extend(probes::check_licence(&self.module, location));
        }
        let ir = is_printed.then(|| self.module.print(functions, additions));
        Rewrite { ir, changes, diagnostics }
    }

    /// The line of an instruction, or of the nearest one before it that has a line.
    fn location(&self, function: usize, index: usize) -> Option<Location> {
        const SEARCHED: usize = 64;
        let function = &self.module.functions[function];
        let mut earlier = function.instructions[..=index].iter().rev().take(SEARCHED);
        let of_function = || self.module.metadata.get(function.subprogram()?)?.location();
        earlier.find_map(|it| self.module.location(it)).or_else(of_function)
    }
}
