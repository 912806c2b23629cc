//! Decides whether a build has worked, and what to say if it has not.

use std::collections::BTreeSet;

use elfwright_elf::Data;

use super::Built;
use super::attempt::Attempt;
use crate::rewrite::Rewriter;
use crate::{Code, Diagnostic, Severity};

pub(super) struct Outcome {
    pub(super) attempt: Attempt,
    pub(super) is_rewritten: bool,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Why locals could not be moved. They matter only if the attempt failed.
    pub(super) refusals: Vec<Diagnostic>,
}

impl Outcome {
    pub(super) fn of(attempt: Attempt) -> Self {
        Self { attempt, is_rewritten: false, diagnostics: Vec::new(), refusals: Vec::new() }
    }

    pub(super) fn conclude(self, rewriter: &Rewriter, built: &mut Built) -> Option<Data> {
        let Self { attempt, is_rewritten, mut diagnostics, refusals } = self;
        if attempt.has_succeeded() && !diagnostics.iter().any(Diagnostic::is_error) {
            built.diagnostics.extend(diagnostics.into_iter().chain(attempt.findings().cloned()));
            if !is_rewritten {
                built.compiler_output.clear();
            }
            built.compiler_output.extend(attempt.messages);
            built.report = attempt.report;
            return Some(attempt.object);
        }

        diagnostics.retain(|it| it.severity != Severity::Note);
        let is_lowering = |it: &Diagnostic| {
            matches!(
                it.code,
                Code::MemoryCall | Code::ProbeRead | Code::KernelStore | Code::Overrun
            )
        };
        let clang_errors =
            attempt.errors().filter(|line| !line.contains("built-in function 'mem")).count();
        if clang_errors > 0 || attempt.has_undefined_calls() {
            diagnostics.extend(rewriter.unsupported());
        }
        // A call that has been explained is not also reported as undefined.
        let line = |it: &Diagnostic| it.location.as_ref().map(|location| location.line);
        let explained: BTreeSet<_> = diagnostics
            .iter()
            .filter(|it| is_lowering(it) || it.code == Code::Unsupported)
            .map(line)
            .collect();
        let findings = attempt.findings().filter(|it| it.severity != Severity::Note);
        diagnostics.extend(
            findings
                .filter(|it| it.code != Code::Undefined || !explained.contains(&line(it)))
                .cloned(),
        );
        if !attempt.has_succeeded() {
            diagnostics.extend(refusals);
        }
        if !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.push(attempt.unexplained());
        }
        built.diagnostics = diagnostics;
        None
    }
}
