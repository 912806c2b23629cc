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
//! [`split`] and [`convert`] work on whole trees, and [`merge`] undoes a split:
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

pub mod batch;
mod convert;
mod describe;
mod error;
mod existing;
mod extract;
mod gather;
mod merge;
mod split;

pub use batch::{Outcome, Progress, Report, Skip};
pub use convert::{ConvertOptions, Converted, Partners, convert};
pub use describe::{Description, Role, SectionSize, describe};
pub use error::{Error, Problem, Result};
pub use existing::Existing;
pub use extract::{Compress, ExtractOptions, Keep, extract, extract_located, extract_to};
pub use extract::{drop_link_reproducer, is_link_reproducer};
pub use gather::{Gathered, extract_process};
pub use merge::{Fidelity, merge};
pub use split::{DebugPlace, Split, SplitOptions, split};
