//! Predicts the verifier's verdict on an object, and explains it.

mod blocks;
mod certainty;
mod chains;
mod facts;
mod fastcall;
mod flow;
mod for_build;
mod function_findings;
mod layout;
mod mistakes;
mod overruns;
mod program_findings;
mod report;
mod state;
mod value;
mod walk;

use chains::Graph;
use elfwright_elf::Elf;
pub(crate) use for_build::{CompiledFrom, OverfullChain, check_for_build};
pub use report::{ChainStart, Frame, Program, Report, Slot, SlotKind, Verdict};

use crate::object::{FrameInfo, Function, MisplacedConstant, Object, Variable, dwarf_file};
use crate::tidy::tidy;
use crate::{Code, Diagnostic, Kernel, Location, Result, STACK_LIMIT, Severity};

const GUARDED: &str =
    "this path depends on .rodata, kconfig, a CO-RE test or a constant argument, so it may be dead";

/// What an object is held to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The kernel whose rules apply.
    pub kernel: Kernel,
    /// A lower limit of one's own, for each program's worst chain.
    pub max_stack: Option<u64>,
}

/// Checks a BPF object, in time that is about linear in its size.
pub fn check(elf: &Elf, limits: &Limits) -> Result<Report> {
    with_checker(elf, limits, |checker| checker.report())
}

fn with_checker<T>(elf: &Elf, limits: &Limits, run: impl FnOnce(&Checker) -> T) -> Result<T> {
    let object = Object::read(elf)?;
    let file = dwarf_file(elf);
    let dwarf = file.as_ref().map(FrameInfo::read).transpose()?;
    let graph = Graph::of(&object, limits.kernel.rules())?;
    let place = |(function, facts): (&Function, _)| {
        layout::place(dwarf.as_ref().map_or(&[], |it| it.variables(function.address)), facts)
    };
    let variables = object.functions.iter().zip(&graph.facts).map(place).collect();
    Ok(run(&Checker { graph, dwarf, variables, limits }))
}

struct Checker<'a> {
    graph: Graph<'a>,
    dwarf: Option<FrameInfo<'a>>,
    /// For each function, with offsets from r10.
    variables: Vec<Vec<Variable>>,
    limits: &'a Limits,
}

impl Checker<'_> {
    fn report(&self) -> Report {
        let roles = self.roles();
        let mut findings = self.function_findings(&roles);
        let mut programs = Vec::new();
        // Callees come before the programs that reach them, whose verdicts include theirs.
        let mut inherited = self.find_mistakes(&roles, &mut findings);
        if let Some(finding) = self.misplaced_constant() {
            let verdict = if finding.is_error() { Verdict::Reject } else { Verdict::Depends };
            inherited.iter_mut().for_each(|it| *it = verdict.max(*it));
            findings.push(finding);
        }
        let is_used = self.used(&roles);
        for &id in &self.graph.order {
            if let Some(finding) = self.loop_layout(id).filter(|_| is_used[id]) {
                findings.push(finding);
                inherited[id] = inherited[id].max(Verdict::Depends);
            }
            let callees = self.graph.object.functions[id].callees();
            inherited[id] = callees.map(|(_, it)| inherited[it]).fold(inherited[id], Ord::max);
            if let Some(role) = roles[id] {
                let verdict = self.judge(id, role, &mut findings).max(inherited[id]);
                programs.push(self.program(id, role, verdict));
                if role == ChainStart::Callback {
                    inherited[id] = verdict;
                }
            }
        }
        programs.sort_by_key(|program| (program.role != ChainStart::Program, program.chain[0]));

        let overruns_checked = self.dwarf.as_ref().is_some_and(FrameInfo::describes_variables);
        if !overruns_checked {
            let message = "there is no DWARF, so overruns of local variables were not looked for";
            let note = Diagnostic::new(Severity::Note, Code::NoDwarf, message);
            findings
                .push(note.help("check the object as `clang -g` wrote it, before it is stripped"));
        }
        tidy(&mut findings);
        let frames = (0..roles.len()).map(|id| self.frame(id)).collect();
        Report { programs, frames, overruns_checked, findings }
    }

    fn misplaced_constant(&self) -> Option<Diagnostic> {
        let MisplacedConstant { name, has_rodata } =
            self.graph.object.misplaced_constant.as_ref()?;
        let message =
            format!("clang has put `{name}` among the literals, while its BTF says `.rodata`");
        let finding = Diagnostic::error(Code::ConstantSection, message)
            .help("build it with `elfwright bpf build`, or with a newer clang");
        Some(match has_rodata {
            true => finding.into_warning(
                "a skeleton has it in the wrong place, and the kernel may refuse the BTF",
            ),
            false => finding.note("libbpf cannot open the object"),
        })
    }

    /// For each function, why a call chain starts at it, if one does.
    fn roles(&self) -> Vec<Option<ChainStart>> {
        let functions = &self.graph.object.functions;
        let mut roles = vec![Some(ChainStart::Uncalled); functions.len()];
        for (_, callee) in functions.iter().flat_map(Function::callees) {
            roles[callee] = None;
        }
        for &callback in self.graph.facts.iter().flat_map(|facts| facts.deferred.keys()) {
            roles[callback] = Some(ChainStart::Callback);
        }
        for (role, _) in roles.iter_mut().zip(functions).filter(|(_, it)| it.is_program()) {
            *role = Some(ChainStart::Program);
        }
        roles
    }

    fn program(&self, id: usize, role: ChainStart, verdict: Verdict) -> Program {
        let stack = self.graph.summaries[id].bytes.total.most;
        Program {
            name: self.name(id).to_owned(),
            section: self.graph.object.functions[id].section_name.clone(),
            role,
            verdict,
            stack,
            headroom: STACK_LIMIT as i64 - stack as i64,
            chain: self.graph.chain(id, |summary| Some(summary.bytes)),
        }
    }

    fn frame(&self, id: usize) -> Frame {
        Frame {
            function: self.name(id).to_owned(),
            depth: self.graph.summaries[id].depth.most,
            charged: self.charged(id),
            slots: layout::slots(&self.variables[id], &self.graph.facts[id]),
        }
    }

    fn name(&self, id: usize) -> &str {
        &self.graph.object.functions[id].name
    }

    fn charged(&self, id: usize) -> u64 {
        self.graph.rules.charge(self.graph.summaries[id].depth.most)
    }

    /// BTF comes first, because it quotes the line as it was when it was compiled.
    fn locate(&self, id: usize, instruction: usize) -> Option<Location> {
        let function = &self.graph.object.functions[id];
        let (start, address) = (function.address, function.address_of(instruction));
        let from_btf = self.graph.object.btf.as_ref().and_then(|btf| btf.location(start, address));
        from_btf.or_else(|| self.dwarf.as_ref()?.location(start, address))
    }

    fn largest_variable(&self, functions: &[usize]) -> Option<(usize, &Variable)> {
        let all =
            functions.iter().flat_map(|&id| self.variables[id].iter().map(move |it| (id, it)));
        all.rev().max_by_key(|(_, variable)| variable.size)
    }
}
