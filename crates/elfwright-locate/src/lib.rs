//! The files that hold a build's debug info: its debug file, its dwz file, its `.dwp` and `.dwo` files.
//!
//! A [`Located`] is a file together with those. There are two ways to get one:
//!
//! - [`Locator::locate`] searches as gdb does. It follows the links and paths that the file names,
//!   verifies each candidate, and records each [`Attempt`].
//! - [`Located::alone`] searches for nothing and never opens a file, whatever the ELF file names. Use
//!   it for a file that you do not trust, and hand it any other parts yourself.
//!
//! ```
//! use elfwright_elf::Elf;
//! use elfwright_locate::Locator;
//!
//! let located = Locator::default().locate(Elf::open(std::env::current_exe()?)?);
//! for attempt in located.attempts() {
//!     println!("{attempt}");
//! }
//! let file = located.dwarf_file();
//! let (units, _damage) = file.dwarf()?.unit_offsets();
//! assert!(!units.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A tool that changes one of these files must not cut it off from the others. [`Ties`] tells which
//! programs link to a file that is about to be replaced. [`Parts::place`] tells where the side files
//! must be once the DWARF has moved.

mod attempt;
mod debug_file;
mod dwarf;
mod located;
mod locator;
mod neighbours;
mod parts;
mod paths;
mod place;
mod placement;
mod root;
mod shared_link;
mod side_files;
mod source;
mod ties;

// Searching.
pub use located::Located;
pub use locator::Locator;
pub use root::Root;
pub use source::{DebugSource, OpenIndex};

// The record of a search.
pub use attempt::{Attempt, Verdict, Wanted, summarize};

// What a file holds, and what it refers to.
pub use debug_file::has_dwarf;
pub use parts::{DwoFile, Parts, SharedFile, has_skeletons};
pub use shared_link::SharedLink;
pub use side_files::supplementary_id;

// Which files refer to it.
pub use neighbours::likely_partners;
pub use ties::{StrippedFile, Ties};

// Where to put a file so that a search finds it.
pub use paths::{DEBUG_FOLDER, Inode, build_id_tree_of, is_debug_folder, link_from, real_path};
pub use place::build_id_path;
pub use placement::{Destination, Disk, Probe, SideFilePlan, Step};
pub use side_files::gathered_dwo_path;
