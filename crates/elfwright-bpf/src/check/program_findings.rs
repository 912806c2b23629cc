//! The rules that apply to a whole call chain.

use super::chains::{Bounds, Summary, Worst};
use super::{ChainStart, Checker, GUARDED, Verdict};
use crate::kernel::TAIL_CALL_LIMIT;
use crate::program_type::ProgramType;
use crate::wording::typed;
use crate::{Code, Diagnostic, Location, STACK_LIMIT, Thousands};

pub(super) const UNCALLED: &str = "no program in this object calls it";
const PRIVATE_STACKS: &str =
    "it loads only where the JIT gives tracing programs private stacks, as x86-64's does";

impl Bounds {
    fn verdict(self, limit: u64) -> Verdict {
        match (self.least > limit, self.most > limit) {
            (true, _) => Verdict::Reject,
            (false, true) => Verdict::Depends,
            (false, false) => Verdict::Accept,
        }
    }
}

impl Checker<'_> {
    /// Judges the chains that start at `id`, and adds the reasons to `findings`.
    pub(super) fn judge(
        &self,
        id: usize,
        role: ChainStart,
        findings: &mut Vec<Diagnostic>,
    ) -> Verdict {
        let summary = &self.graph.summaries[id];
        let mut verdict =
            if summary.is_unloadable { Verdict::Reject } else { summary.fault.verdict(0) };
        let mut apply = |outcome, doubt, explain: &dyn Fn() -> Diagnostic| {
            verdict = verdict.max(outcome);
            findings.extend(match (outcome, role) {
                (Verdict::Accept | Verdict::Unjudged, _) => None,
                (_, ChainStart::Uncalled) => Some(explain().into_warning(UNCALLED)),
                (Verdict::Depends, _) => Some(explain().into_warning(doubt)),
                (Verdict::Reject, _) => Some(explain()),
            });
        };

        let size = summary.bytes.total.verdict(STACK_LIMIT);
        if role == ChainStart::Program
            && self.may_have_private_stack(id)
            && summary.largest_frame <= STACK_LIMIT
        {
            apply(size.min(Verdict::Depends), PRIVATE_STACKS, &|| self.chain_size(id));
        } else if summary.largest_frame <= STACK_LIMIT || summary.fault.verdict(0) < size {
            // A frame that is too large by itself has a finding of its own.
            apply(size, GUARDED, &|| self.chain_size(id));
        }
        for start in [id].into_iter().chain(summary.recount) {
            let frames = self.graph.summaries[start].frames.total;
            apply(frames.verdict(self.graph.rules.max_frames), GUARDED, &|| {
                self.frame_count(start)
            });
        }
        if let Some(callers) = summary.under_tail_call {
            apply(callers.total.verdict(TAIL_CALL_LIMIT - 1), GUARDED, &|| {
                self.tail_call(id, callers)
            });
        }
        let limit = self.limits.max_stack.filter(|&limit| summary.bytes.total.most > limit);
        findings.extend(limit.map(|limit| self.over_budget(id, limit)));
        verdict
    }

    fn may_have_private_stack(&self, id: usize) -> bool {
        let makes_tail_call = self.graph.facts[id].tail_call.is_some()
            || self.graph.summaries[id].under_tail_call.is_some();
        let section = &self.graph.object.functions[id].section_name;
        self.graph.rules.has_private_stacks
            && ProgramType::may_have_private_stack(section)
            && !makes_tail_call
    }

    fn chain_size(&self, id: usize) -> Diagnostic {
        let (name, total) = (self.name(id), self.graph.summaries[id].bytes.total.most);
        let message = format!(
            "a call chain from `{name}` takes {} bytes and the stack holds {STACK_LIMIT}",
            Thousands(total)
        );
        self.about_bytes(Diagnostic::error(Code::ChainSize, message), id, total - STACK_LIMIT)
    }

    fn over_budget(&self, id: usize, limit: u64) -> Diagnostic {
        let (name, total) = (self.name(id), self.graph.summaries[id].bytes.total.most);
        let message = format!(
            "`{name}` takes {} bytes of stack and --max-stack allows {limit}",
            Thousands(total)
        );
        self.about_bytes(Diagnostic::error(Code::MaxStack, message), id, total - limit)
    }

    fn about_bytes(&self, finding: Diagnostic, id: usize, excess: u64) -> Diagnostic {
        let measure = |summary: &Summary| Some(summary.bytes);
        let chain = self.graph.chain(id, measure);
        self.with_sum(finding, &chain, excess).at(self.last_call(&chain, measure))
    }

    fn frame_count(&self, id: usize) -> Diagnostic {
        let (name, count) = (self.name(id), self.graph.summaries[id].frames.total.most);
        let measure = |summary: &Summary| Some(summary.frames);
        let chain = self.graph.chain(id, measure);
        let allowed = self.graph.rules.max_frames;
        let names: Vec<_> = chain.iter().map(|&id| self.name(id)).collect();
        let message = format!(
            "a call chain from `{name}` has {count} frames and the kernel allows {allowed}"
        );
        Diagnostic::error(Code::FrameCount, message)
            .at(self.last_call(&chain[..=allowed as usize], measure))
            .note(names.join(" → "))
            .help(format!("make {} of these functions `__always_inline`", count - allowed))
    }

    fn tail_call(&self, id: usize, callers: Worst) -> Diagnostic {
        let mut chain = self.graph.chain(id, |summary| summary.under_tail_call);
        let last = chain.pop().expect("a chain has its start");
        let (name, total) = (self.name(last), callers.total.most);
        let message = format!(
            "`{name}` makes a tail call while its callers hold {} bytes, and they must hold less than {TAIL_CALL_LIMIT}",
            Thousands(total)
        );
        let finding = Diagnostic::error(Code::TailCall, message)
            .at(self.locate(last, self.graph.facts[last].tail_call.unwrap_or(0)));
        let excess = total - TAIL_CALL_LIMIT + self.graph.rules.granule();
        let help = format!(
            "make the tail call in `{}` itself, or {}",
            self.name(id),
            self.saving(&chain, excess)
        );
        self.with_sum(finding, &chain, excess).help(help)
    }

    fn with_sum(&self, finding: Diagnostic, chain: &[usize], excess: u64) -> Diagnostic {
        let term = |&id: &usize| {
            let (depth, charged) = (self.graph.summaries[id].depth.most, self.charged(id));
            let rounding =
                if depth == charged { String::new() } else { format!(" (from {depth})") };
            format!("{} {}{rounding}", self.name(id), Thousands(charged))
        };
        let (kernel, granule) = (self.limits.kernel, self.graph.rules.granule());
        finding
            .note(chain.iter().map(term).collect::<Vec<_>>().join(" + "))
            .note(format!("kernel {kernel} rounds each frame up to {granule} bytes"))
            .help(self.saving(chain, excess))
    }

    fn saving(&self, chain: &[usize], excess: u64) -> String {
        let advice = format!("save {} bytes", Thousands(excess));
        match self.largest_variable(chain) {
            Some((id, variable)) => format!(
                "{advice}: the largest variable is {} in `{}`, at {} bytes; shrink it, or keep it in a per-CPU map",
                typed(&variable.name, Some(&variable.type_name)),
                self.name(id),
                Thousands(variable.size),
            ),
            None => format!("{advice}: shrink a local, keep it in a per-CPU map, or inline a call"),
        }
    }

    fn last_call(
        &self,
        chain: &[usize],
        measure: fn(&Summary) -> Option<Worst>,
    ) -> Option<Location> {
        match *chain {
            [.., caller, _] => self.locate(caller, measure(&self.graph.summaries[caller])?.next?.0),
            _ => self.locate(*chain.first()?, 0),
        }
    }
}
