//! Decides whether a build has worked, and what to say if it has not.

use std::collections::BTreeSet;

use elfwright_elf::Data;

use super::Built;
use super::attempt::Attempt;
use crate::rewrite::Rewriter;
use crate::{Code, Diagnostic, Policy, Severity};

/// The last compile of a build, and what the rewrite that led to it had to say.
pub(super) struct FinalAttempt {
    pub(super) attempt: Attempt,
    pub(super) is_rewritten: bool,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Why locals could not be moved. They matter only if the attempt failed.
    pub(super) refusals: Vec<Diagnostic>,
}

impl FinalAttempt {
    pub(super) fn of(attempt: Attempt) -> Self {
        Self { attempt, is_rewritten: false, diagnostics: Vec::new(), refusals: Vec::new() }
    }

    /// Fills in `built`, and returns the object if it is good.
    pub(super) fn conclude(
        mut self,
        rewriter: Option<&Rewriter>,
        policy: &Policy,
        built: &mut Built,
    ) -> Option<Data> {
        self.attempt.apply(policy);
        policy.apply(&mut self.diagnostics);
        if !self.attempt.has_succeeded() || self.diagnostics.iter().any(Diagnostic::is_error) {
            built.diagnostics = self.reasons(rewriter);
            return None;
        }
        let Self { attempt, is_rewritten, diagnostics, .. } = self;
        built.diagnostics.extend(diagnostics.into_iter().chain(attempt.findings().cloned()));
        // A compile from source has repeated the front end's warnings.
        if !is_rewritten {
            built.compiler_output.clear();
        }
        built.compiler_output.extend(attempt.messages);
        built.report = attempt.report;
        Some(attempt.object)
    }

    /// There is always an error among them.
    fn reasons(self, rewriter: Option<&Rewriter>) -> Vec<Diagnostic> {
        let Self { attempt, diagnostics: mut reasons, refusals, .. } = self;
        if attempt.has_unsupported_code() {
            reasons.extend(rewriter.into_iter().flat_map(Rewriter::unsupported));
        }
        reasons.retain(|it| it.severity != Severity::Note);
        // What could not be rewritten is still in the object, and needs no second error.
        let line = |it: &Diagnostic| it.location.as_ref().map(|location| location.line);
        let explained: BTreeSet<_> = reasons.iter().filter(|it| it.is_error()).map(line).collect();
        let is_repeat = |it: &Diagnostic| {
            matches!(it.code, Code::Undefined | Code::ProbeRead) && explained.contains(&line(it))
        };
        let findings =
            attempt.findings().filter(|it| it.severity != Severity::Note && !is_repeat(it));
        reasons.extend(findings.cloned());
        if !attempt.has_succeeded() {
            reasons.extend(refusals);
        }
        if !reasons.iter().any(Diagnostic::is_error) {
            reasons.push(attempt.unexplained());
        }
        reasons
    }
}
