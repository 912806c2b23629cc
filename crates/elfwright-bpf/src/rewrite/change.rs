//! Something that plain clang would get wrong, and what is done about it.

use crate::{Code, Diagnostic, Location, Severity};

#[derive(Clone)]
pub(crate) struct Change {
    pub(super) code: Code,
    pub(super) location: Option<Location>,
    /// What the code does, as a sentence.
    pub(super) problem: String,
    /// What was done about it.
    pub(super) remedy: String,
    /// What the user can do instead.
    pub(super) by_hand: String,
}

impl Change {
    pub(crate) fn as_note(&self) -> Diagnostic {
        let message = format!("{}; {}", self.problem, self.remedy);
        Diagnostic::new(Severity::Note, self.code, message).at(self.location.clone())
    }

    /// For when it was not made.
    pub(crate) fn as_error(&self) -> Diagnostic {
        let help = format!("{}, or build without --no-rewrite", self.by_hand);
        Diagnostic::error(self.code, &self.problem).at(self.location.clone()).help(help)
    }
}
