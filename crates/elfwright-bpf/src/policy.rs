//! Which findings stop a build or fail a check.

use crate::{Code, Diagnostic, Severity};

/// Changes to the usual severities.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The errors and warnings with these codes are dropped.
    pub allowed: Vec<Code>,
    /// Whether the other warnings become errors.
    pub denies_warnings: bool,
}

impl Policy {
    /// Applies it. Notes stay as they are.
    pub fn apply(&self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.retain(|it| it.severity == Severity::Note || !self.allowed.contains(&it.code));
        for diagnostic in diagnostics {
            if self.denies_warnings && diagnostic.severity == Severity::Warning {
                diagnostic.severity = Severity::Error;
                diagnostic.notes.push("--deny-warnings makes this warning an error".into());
            }
        }
    }
}
