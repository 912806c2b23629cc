//! What goes in a debug file, and how it leaves and rejoins its program.
//!
//! [`extract`] gives a program's debug file as a model, to write to a path or to any
//! [`Write`](std::io::Write). The input's DWARF may be plain or compressed in any format.
//!
//! ```
//! use elfwright_debuginfo::{ExtractOptions, extract};
//! use elfwright_elf::Elf;
//! # let dir = tempfile::tempdir()?;
//! # let (program, debug_file) = (std::env::current_exe()?, dir.path().join("program.debug"));
//!
//! let debug = extract(&Elf::open(&program)?, &ExtractOptions::default())?;
//! debug.clone().save(&debug_file)?;
//!
//! let mut upload = Vec::new();
//! debug.write_to(&mut upload)?;
//! assert_eq!(upload, std::fs::read(&debug_file)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`split`], [`convert`] and [`shrink()`] work on whole trees, and [`merge`] undoes a split:
//!
//! ```
//! use elfwright_debuginfo::{Fidelity, SplitOptions, merge, split};
//! # let dir = tempfile::tempdir()?;
//! # let [program, debug_file, merged] = ["a", "a.debug", "b"].map(|name| dir.path().join(name));
//! # std::fs::copy(std::env::current_exe()?, &program)?;
//! let original = std::fs::read(&program)?;
//! for report in split(&[program.clone()], &SplitOptions::default(), &|_| ()) {
//!     report.result?;
//! }
//! assert_eq!(merge(&program, &debug_file, &merged)?, Fidelity::Exact);
//! assert_eq!(std::fs::read(&merged)?, original);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Give them all paths in one call, which reads each folder once. On a thread of a rayon pool they
//! do one file at a time, so to limit the threads, set the size of the global pool.

mod advice;
pub mod batch;
mod build;
mod carry;
mod compare;
mod contents;
mod convert;
mod debug_half;
mod describe;
mod dwz;
mod entry_count;
mod error;
mod existing;
mod extract;
mod gather;
mod guard;
mod merge;
mod record;
mod rewrite;
mod sharing;
mod shrink;
mod shrunk_dwarf;
mod split;

// Making a debug file, and leaving the program as it is.
pub use contents::{Compress, ExtractOptions, Keep, drop_link_reproducer, is_link_reproducer};
pub use debug_half::DebugFile;
pub use extract::{Extracted, extract, extract_and_report, extract_located, extract_to};
pub use gather::{Gathered, extract_process};

// Splitting programs, and joining the halves again.
pub use merge::{Fidelity, Merged, merge, merge_and_report};
pub use split::{DebugPlace, Split, SplitOptions, SplitPolicy, split};

// Changing how debug info is stored.
pub use convert::{ConvertOptions, convert};
pub use rewrite::Converted;

// Making the DWARF itself smaller.
pub use dwz::{DwzOptions, DwzRun, Multifile, dwz};
pub use elfwright_shrink::{LinkStyle, Savings};
pub use sharing::NotShared;
pub use shrink::{ShrinkOptions, Shrunk, shrink};
pub use shrunk_dwarf::{Shrinkage, Unshrunk, has_shrunk_dwarf};

// What a run reports.
pub use advice::BuildIdAdvice;
pub use batch::{Outcome, Progress, Report, Skip};
pub use carry::{Carried, SharedDwarf};
pub use error::{Error, Problem, Result};

// Keeping debug links working, for a tool that makes its own edits.
pub use guard::{
    crc_to_keep, has_better_debug_file, link_to_keep, serves_a_neighbour, stage_debug_file_of,
};

// Looking at a file.
pub use describe::{Description, Role, SectionSize, describe};
