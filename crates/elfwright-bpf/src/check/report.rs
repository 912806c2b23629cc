//! The result of a check. Names in it are already escaped.

use serde::Serialize;

use crate::Diagnostic;

/// What [`check`](crate::check) found in one object.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Each place where a call chain starts.
    pub programs: Vec<Program>,
    /// Every function's frame, in the object's order.
    pub frames: Vec<Frame>,
    /// Whether there was DWARF to find overruns of locals with.
    pub overruns_checked: bool,
    /// The reasons for each verdict, and faults that the verifier lets through.
    pub findings: Vec<Diagnostic>,
}

/// The start of a call chain.
#[derive(Clone, Debug, Serialize)]
pub struct Program {
    /// Its function.
    pub name: String,
    /// Its section.
    pub section: String,
    /// Why a chain starts here.
    pub role: ChainStart,
    /// What the kernel will say of its stack, its calls and its accesses to memory.
    pub verdict: Verdict,
    /// The total of its worst chain, rounded as the verifier rounds.
    pub stack: u64,
    /// The bytes left under the limit; negative if it is over.
    pub headroom: i64,
    /// The worst chain, or its first 32 frames, as indices into [`Report::frames`].
    pub chain: Vec<usize>,
}

/// Why a call chain starts at a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChainStart {
    /// It is a program.
    Program,
    /// A timer or a work queue runs it.
    Callback,
    /// Nothing in this object calls it.
    Uncalled,
}

/// The predicted answer of the verifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every path was followed, and breaks none of the rules that are checked.
    Accept,
    /// No rule was found broken, but some paths or accesses could not be judged.
    Unjudged,
    /// A rule is broken on a path that may be dead, or unless the JIT has private stacks.
    Depends,
    /// It will not load.
    Reject,
}

/// One function's use of the stack.
#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    /// The function.
    pub function: String,
    /// Its deepest access, rounded up to 8: the verifier's `stack depth`.
    pub depth: u64,
    /// What it adds to a chain on the chosen kernel.
    pub charged: u64,
    /// What fills it, deepest first. Variables that are never alive together may overlap.
    pub slots: Vec<Slot>,
}

/// A part of a frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Slot {
    /// What is there.
    pub kind: SlotKind,
    /// A variable's name.
    pub name: Option<String>,
    /// A variable's type.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// Its start, from r10.
    pub offset: i64,
    /// In bytes.
    pub size: u64,
}

/// What a part of a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SlotKind {
    /// A variable that DWARF names.
    Variable,
    /// Something without a name that a helper is given, with its size.
    Buffer,
    /// Registers that the compiler ran out of.
    Spill,
    /// Padding, temporaries, and variables that nothing names.
    Other,
}

impl Report {
    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Diagnostic::is_error)
    }
}
