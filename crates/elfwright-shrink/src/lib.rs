//! Rewrites DWARF to take less room. Bytes go in and sections come out: it opens no file.
//!
//! [`shrink`] loses nothing. [`keep_lines`] keeps only what naming an address needs.
//!
//! # How `shrink` works
//!
//! Each compile unit describes every type and inline function that it uses, so most of
//! `.debug_info` is repeats. They are seldom equal as bytes. A struct that one unit defines,
//! another only declares, and then every type that can reach it differs too; in C++ each unit also
//! lists its own choice of a class's member functions. Merging only exact copies, as dwz does,
//! stalls on both. Merging by name alone would confuse the different types that C allows one name.
//! So a name is taken as a guess, and the guess is checked:
//!
//! 1. **Scan** (`graph/scan.rs`). One pass over each unit makes a *node* of each type, declaration
//!    and abstract function, with a hash of what it says and an *edge* for each reference. Member
//!    functions and nested types are nodes of their own, so they are no part of their class's hash.
//! 2. **Guess** (`graph/first_guess.rs`). Nodes that agree as far as the names of the structs that
//!    they refer to form a *class*. A declaration joins the class of its name's only definition.
//! 3. **Refine** (`graph/refine.rs`). Where the nodes of a class refer to different classes, it is
//!    split, and its users are looked at again. A name that turns out to have two definitions loses
//!    its declarations. What is left agrees all the way down, through any cycle.
//! 4. **Place** (`graph/placement.rs`). A class that several units have is written once, to a
//!    partial unit, and a C++ class gets the members of all its copies. A debugger reads all that a
//!    unit imports, so the partial units are cut by who uses them (`graph/audiences.rs`). A unit
//!    keeps its own copy of anything whose name has several meanings (`graph/names.rs`). Readers
//!    index each partial unit once, with one of its importers (`imports.rs`).
//! 5. **Write** (`write/`). The rest of each unit is copied, without the functions that the linker
//!    discarded (`dead/`). Only the strings and lists that something still uses are written.
//!
//! Files that share a supplementary file take two passes. A [`Pool`] puts them through the steps
//! above in batches, and writes the classes that several have. [`shrink_with`] then matches each
//! file against that result (`graph/matching.rs`), and refers only to what agrees all the way down
//! and leads to no other file's meaning of one of its names (`graph/exposure.rs`).
//!
//! In a kernel module, each relocated address is replaced by a tag that passes through the rewrite
//! like any address, and becomes a relocation again wherever it ends up (`relocations.rs`).
//!
//! # What it costs
//!
//! The input is read twice, the second time without what is shared. Both passes run on all
//! threads, a unit at a time. Refining visits only the users of nodes that have just moved, so it
//! costs nothing for C as it is usually written, and about a tenth of the time for C++.
//!
//! The inflated input stays in memory throughout, since a shared entry may come from anywhere in
//! it. The graph takes about 60 bytes a node, as much again as `.debug_info`. Half of that is freed
//! before writing, and the output, a third to a half of the input, takes its place. It is held and
//! not made on demand, which would take a third pass to learn the offsets.
//!
//! Two nodes are the same if their 96-bit hashes are. Like the checksums elsewhere, that guards
//! against accident and not against forgery.

mod dead;
mod file;
mod graph;
mod imports;
mod input;
mod lines;
mod module_ranges;
mod obstacle;
mod plan;
mod pool;
mod read;
mod relocations;
mod sections;
mod shared;
mod write;

// Losing nothing.
pub use file::{MARK, Savings, is_shrunk, shrink};
pub use obstacle::{Obstacle, ObstacleKind};

// Sharing between files.
pub use file::shrink_with;
pub use pool::{Contribution, Pool};
pub use shared::{Link, Shared};
pub use write::LinkStyle;

// Keeping only what symbolizing needs.
pub use lines::{LinesOnly, keep_lines};
