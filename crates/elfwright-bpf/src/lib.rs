//! Stack analysis for BPF objects, and a clang driver that makes plain C load.
//!
//! ```text
//!                    ┌─ object ─────────────────────────────────┐
//! source ── clang ───┤                                          ├── check ──> Report
//!                    └─ IR ── rewrite ──> IR ── clang ── object ┘
//! ```
//!
//! [`check`] predicts what a kernel's verifier will say of an object, and finds overruns
//! that it would miss. [`Build`] drives clang, and rewrites the optimised IR where the verifier
//! would reject it. Neither needs a kernel.
//!
//! ```no_run
//! use elfwright_bpf::{Limits, check, find_objects};
//! for found in find_objects(&elfwright_elf::Elf::open("opensnoop")?)? {
//!     for program in check(&found.elf, &Limits::default())?.programs {
//!         println!("{}: {} bytes, {:?}", program.name, program.stack, program.verdict);
//!     }
//! }
//! # Ok::<(), elfwright_bpf::Error>(())
//! ```

mod build;
mod c_type;
mod check;
mod diagnostic;
mod error;
mod graph;
mod helpers;
mod ir;
mod kernel;
mod kernel_structs;
mod object;
mod overrun;
mod policy;
mod program_type;
mod rewrite;
mod tidy;
mod wording;

// Checking an object.
pub use check::{ChainStart, Frame, Limits, Program, Report, Slot, SlotKind, Verdict, check};
pub use kernel::{Kernel, STACK_LIMIT};
pub use object::{Found, find_objects};

// Building one from C, or rewriting IR.
pub use build::{Build, Built, CompileCommand, Compiler};
pub use rewrite::{Rewritten, rewrite_ir};

// Telling the user what is wrong.
pub use diagnostic::{Code, Diagnostic, Location, Severity};
pub use error::{Error, Result};
pub use policy::Policy;
pub use wording::Thousands;
