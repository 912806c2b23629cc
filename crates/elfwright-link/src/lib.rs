//! Records the links of a build, replays them elsewhere, and times linkers on them.
//!
//! ```text
//! build ── Session ──> recording ─┐
//!                      .lld_repro ├─ Link ── extract ──> case folder ── Case ──> Staged ──> Replay
//!             tar from lld, mold ─┘        └─ pack ──> .tar.zst
//! ```
//!
//! The inputs of a link are worked out from its command line, by the same code when recording
//! (against `/`) and when replaying (against the case folder). So nothing is added to the
//! linker's arguments, a failed link is as complete as a good one, and a replay need not believe
//! what a case says about itself.
//!
//! ```no_run
//! use elfwright_link::{Case, Link, Trust};
//! # use std::path::Path;
//! let link = Link::all_in(Path::new("elfwright-links"))?.remove(0);
//! let case = Case::open(link, Path::new("/tmp"), Default::default())?;
//! let replay = case.stage(Trust::Nothing, Path::new("/tmp"))?.for_linker(&case.find_linker()?)?;
//! println!("{:?}", replay.run(Path::new("a.out"))?);
//! # Ok::<(), elfwright_link::Error>(())
//! ```

mod access;
pub mod bench;
mod command;
mod compare;
mod error;
mod format;
mod identity;
mod inputs;
mod linker;
mod objects;
mod paths;
mod record;
mod replay;
mod scratch;
mod shim_marks;
mod source;
mod target;
mod tools;

// Recording the links of a build.
pub use format::manifest::shell_status;
pub use record::{Missed, RecordOptions, Session, Shim, Shims, Tally, Wrapped};

// Finding links in a recording or a file, and unpacking them.
pub use source::{Extracted, Link, Selection, SizeLimit, Summary, extract, extract_as};

// Running one again. To time linkers, see `bench`.
pub use compare::{Change, Changed, Difference};
pub use identity::Identity;
pub use linker::Linker;
pub use replay::{Case, Cause, Replay, RunOptions, SideFiles, Staged, Trust, Verdict, check_free};

// What can go wrong.
pub use error::{Error, Result};
