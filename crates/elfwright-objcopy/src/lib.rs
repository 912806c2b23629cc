//! objcopy, strip and eu-strip as a library: their command lines, and what each tool does by default.
//!
//! ```text
//! arguments ── flags/ ──> Options ── validate ──> Request ── tools/ ──> files
//! ```
//!
//! The edits themselves are [`elfwright_elf::rules`]. Nothing here prints.
//!
//! ```
//! use elfwright_objcopy::{Invocation, Parsed, Tool};
//! # let dir = tempfile::tempdir()?;
//! # let (program, stripped) = (std::env::current_exe()?, dir.path().join("stripped"));
//! let arguments = ["--strip-debug".into(), program.into(), "-o".into(), stripped.clone().into()];
//! if let Parsed::Request(request) = Invocation::new(Tool::Strip).parse(&arguments)? {
//!     let failures = request.run(&|notice| eprintln!("{notice}"));
//!     assert!(failures.is_empty());
//! }
//! assert!(elfwright_elf::Elf::open(stripped)?.section_by_name(".debug_line").is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod error;
mod file_format;
mod flags;
mod foreign;
mod invocation;
mod notice;
mod options;
mod request;
mod rewrite;
mod source;
mod tools;
mod values;

// Reading a command line.
pub use arguments::{Parsed, expand_response_files};
pub use invocation::{Invocation, Tool};
pub use values::number as parse_number;

// Telling what is left to the tool that is replaced.
pub use foreign::{Foreign, is_foreign_file};

// Carrying it out.
pub use error::{Error, Result};
pub use notice::Notice;
pub use request::Request;

// Describing it, for help, completions and man pages.
pub use file_format::format_names;
pub use flags::{Flag, Takes, supported_flags};
