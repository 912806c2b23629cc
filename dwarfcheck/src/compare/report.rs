//! The first few differences, each once.

use std::fmt::Display;

const LIMIT: usize = 10;

#[derive(Default)]
pub(super) struct Report {
    pub(super) lines: Vec<String>,
    /// Many entries lead to one fault, and each takes long to fail, so repeats count too.
    failures: usize,
}

impl Report {
    pub(super) fn add(&mut self, difference: impl Display) {
        self.failures += 1;
        let line = difference.to_string();
        let is_known = self.lines.iter().any(|known| known.lines().next() == line.lines().next());
        if self.lines.len() < LIMIT && !is_known {
            self.lines.push(line);
        }
    }

    pub(super) fn check(&mut self, outcome: Result<(), impl Display>) {
        if let Err(difference) = outcome {
            self.add(difference);
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.lines.len() == LIMIT || self.failures > 100 * LIMIT
    }
}
