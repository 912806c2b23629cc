//! What `link replay` prints.

use std::fmt;

use anstyle::{AnsiColor, Style};
use elfwright_elf::Printable;
use elfwright_link::{Change, Changed, Difference, Identity, Verdict};
use serde::Serialize;

use crate::terminal::{self, count};

/// Of sections, and of symbols. `--json` has them all.
const MAX_LISTED: usize = 40;

#[derive(Serialize)]
pub(super) struct Replayed {
    pub(super) output: String,
    pub(super) linker: Identity,
    pub(super) recorded_linker: Identity,
    #[serde(flatten)]
    pub(super) verdict: Verdict,
    pub(super) side_files: Vec<String>,
    pub(super) kept: Option<String>,
    pub(super) difference: Option<Comparison>,
    /// Those that were held back.
    #[serde(skip)]
    pub(super) messages: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Comparison {
    pub(super) against: String,
    #[serde(flatten)]
    pub(super) difference: Difference,
}

#[derive(Serialize)]
pub(super) struct Suite(pub(super) Vec<SuiteRow>);

#[derive(Serialize)]
pub(super) struct SuiteRow {
    case: String,
    passed: bool,
    /// Why there is no verdict.
    error: Option<String>,
    #[serde(flatten)]
    replayed: Option<Replayed>,
}

impl SuiteRow {
    pub(super) fn new(
        case: String,
        outcome: anyhow::Result<Replayed>,
        accepts: impl Fn(Verdict) -> bool,
    ) -> Self {
        let passed = outcome.as_ref().is_ok_and(|replayed| accepts(replayed.verdict));
        let error = outcome.as_ref().err().map(|cause| format!("{cause:#}"));
        Self { case, passed, error, replayed: outcome.ok() }
    }
}

impl Suite {
    pub(super) fn has_passed(&self) -> bool {
        self.0.iter().all(|row| row.passed)
    }

    pub(super) fn report_messages(&self) {
        for SuiteRow { case, error, replayed, .. } in &self.0 {
            for message in replayed.iter().flat_map(|replayed| &replayed.messages) {
                terminal::warning(format_args!("{case}: {message}"));
            }
            error.iter().for_each(|cause| terminal::error(format_args!("{case}: {cause}")));
        }
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for SuiteRow { case, passed, replayed, .. } in &self.0 {
            let style = if *passed { Style::new() } else { AnsiColor::Red.on_default() };
            let verdict = replayed.as_ref().map_or("not replayed".into(), |it| words(it.verdict));
            writeln!(f, "{case}: {style}{verdict}{style:#}")?;
            replayed.iter().try_for_each(|replayed| replayed.write_details(f))?;
        }
        let failed = self.0.iter().filter(|row| !row.passed).count();
        writeln!(
            f,
            "{}: {} passed, {failed} failed",
            count(self.0.len(), "case"),
            self.0.len() - failed
        )
    }
}

fn words(verdict: Verdict) -> String {
    match verdict {
        Verdict::Identical => "identical: the original, byte for byte".into(),
        Verdict::Different { cause } => format!("different: {cause}"),
        Verdict::Unknown => "linked; the case does not record the original bytes".into(),
        Verdict::NoLongerFails => "linked, though the recorded link failed".into(),
        Verdict::TimedOut => "not written: the linker timed out".into(),
        Verdict::Failed { status, as_recorded } => {
            let note = if as_recorded { ", as the recorded link did" } else { "" };
            format!("not written: the linker failed with {status}{note}")
        }
    }
}

impl fmt::Display for Replayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.output, words(self.verdict))?;
        if !self.linker.is_same_version(&self.recorded_linker) {
            writeln!(f, "  recorded with  {}", self.recorded_linker.version)?;
            writeln!(f, "  replayed with  {}", Printable(self.linker.version.as_bytes()))?;
        }
        self.write_details(f)
    }
}

impl Replayed {
    fn write_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.side_files.iter().try_for_each(|path| writeln!(f, "  also wrote     {path}"))?;
        self.kept.iter().try_for_each(|folder| writeln!(f, "  to link again  {folder}/link.sh"))?;
        self.difference.iter().try_for_each(|comparison| write!(f, "{comparison}"))
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Difference { headers, sections, symbols } = &self.difference;
        writeln!(f, "  compared with  {}", self.against)?;
        if *headers {
            writeln!(f, "  the file header or the program headers differ")?;
        } else if sections.is_empty() && symbols.is_empty() {
            writeln!(f, "  no section or symbol differs")?;
        }
        list(f, "section", sections)?;
        list(f, "symbol", symbols)
    }
}

fn list(f: &mut fmt::Formatter<'_>, noun: &str, changes: &[Changed]) -> fmt::Result {
    // One change moves all that follows it, so those come last.
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|changed| changed.change);
    for Changed { name, change } in changes.iter().take(MAX_LISTED) {
        write!(f, "  {noun} {name}: ")?;
        match change {
            Change::Removed => writeln!(f, "removed"),
            Change::Added => writeln!(f, "added"),
            Change::Resized { from, to } => writeln!(f, "{from} -> {to} bytes"),
            Change::Attributes => writeln!(f, "other attributes"),
            Change::Content => writeln!(f, "other bytes"),
            Change::Moved { from, to } => writeln!(f, "moved, {from:#x} -> {to:#x}"),
        }?;
    }
    match changes.len().saturating_sub(MAX_LISTED) {
        0 => Ok(()),
        more => writeln!(f, "  and {}; see --json", count(more, &format!("more {noun}"))),
    }
}
