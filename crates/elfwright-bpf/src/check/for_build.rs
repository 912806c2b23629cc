//! What a build wants to know of an object, besides its report.

use std::iter::successors;

use elfwright_elf::Elf;

use super::chains::MAX_LISTED;
use super::walk::Walker;
use super::{Checker, Limits, Report, Verdict, with_checker};
use crate::{Result, STACK_LIMIT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CompiledFrom {
    Source,
    RewrittenIr,
}

pub(crate) struct Checked {
    pub(crate) report: Report,
    pub(crate) overfull_chains: Vec<OverfullChain>,
    /// Whether it is plain clang's object, has no error, and uses only pointers that the verifier is
    /// sure to follow.
    pub(crate) is_plain: bool,
}

pub(crate) struct OverfullChain {
    /// Indices into [`Report::frames`].
    pub(crate) frames: Vec<usize>,
    pub(crate) excess: u64,
}

pub(crate) fn check_for_build(elf: &Elf, limits: &Limits, from: CompiledFrom) -> Result<Checked> {
    with_checker(elf, limits, |checker| {
        let (report, graph) = (checker.report(), &checker.graph);
        let is_plain = from == CompiledFrom::Source
            && !report.has_errors()
            && Walker::new(graph.object, checker.dwarf.as_ref(), graph.rules)
                .has_only_plain_accesses();
        Checked { overfull_chains: checker.overfull_chains(&report), report, is_plain }
    })
}

impl Checker<'_> {
    /// The worst chain of each program that is too large, and then the worst through each call below
    /// those. With only the former, each further chain would cost a run of clang.
    fn overfull_chains(&self, report: &Report) -> Vec<OverfullChain> {
        let mut chains = Vec::new();
        // For each function, the most that its callers hold, and the last of them.
        let mut above: Vec<Option<(u64, Option<usize>)>> = vec![None; report.frames.len()];
        for program in &report.programs {
            if program.verdict == Verdict::Reject && program.headroom < 0 {
                above[program.chain[0]] = Some((0, None));
                let excess = program.headroom.unsigned_abs();
                chains.push(OverfullChain { frames: program.chain.clone(), excess });
            }
        }
        for &caller in self.graph.order.iter().rev() {
            let Some((held, _)) = above[caller] else { continue };
            let held = held + self.charged(caller);
            for (_, callee) in self.graph.nested_calls(caller) {
                above[callee] = above[callee].max(Some((held, Some(caller))));
                let total = held + self.graph.summaries[callee].bytes.total.most;
                if total > STACK_LIMIT {
                    let callers = successors(Some(caller), |&id| above[id]?.1).take(MAX_LISTED);
                    let callees = self.graph.chain(callee, |summary| Some(summary.bytes));
                    let frames = callers.chain(callees).collect();
                    chains.push(OverfullChain { frames, excess: total - STACK_LIMIT });
                }
            }
        }
        chains
    }
}
