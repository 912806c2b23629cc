//! Reads DWARF lazily: only the units that are asked about, and of those only the parts asked for.
//!
//! A [`DwarfFile`] owns the bytes, and a [`Dwarf`] reads them. Large sections are mapped, so call
//! [`DwarfFile::check_intact`] before you trust what you have read. This crate opens no file. When DWARF
//! refers to a dwz, `.dwp` or `.dwo` file, it asks the [`SideFiles`] that it was given;
//! `elfwright-locate` has one that searches the disk.
//!
//! ```
//! use elfwright_dwarf::{DwarfFile, NoSideFiles};
//! # let elf = elfwright_elf::Elf::open(std::env::current_exe()?)?;
//!
//! let file = DwarfFile::new(elf, NoSideFiles);
//! let dwarf = file.dwarf()?;
//! let (offsets, _damage) = dwarf.unit_offsets();
//! let unit = dwarf.unit(offsets[0])?;
//! assert!(unit.source_files().next().is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An address leads to a [`Unit`]. On first use, a unit is scanned for its [`Functions`] and its
//! [`Lines`] are decoded; a function's inlined calls are read when an address falls in it. Each table
//! is built once, under its own lock, so any number of threads can share a [`Dwarf`].
//!
//! Nothing is out of reach: [`Dwarf::section`] gives any section inflated and relocated, and
//! [`Dwarf::gimli`] and [`Dwarf::type_units`] the rest of what gimli can read. Names and paths keep their
//! bytes, as [`Text`].
//!
//! Every address in this crate is as the file's section headers and symbols have it.

mod code;
mod declaration;
mod discarded;
mod entry;
mod error;
mod extent;
mod file;
mod functions;
mod impostors;
mod index;
mod line_program;
mod line_table;
mod lines;
mod locations;
mod names;
mod owner_of_zero;
mod range_map;
mod reader;
mod root;
mod scopes;
mod sections;
mod side_files;
mod skim;
mod source_path;
mod split;
mod text;
mod type_size;
mod unit;
mod unit_list;
mod variables;
mod walk;
mod whole;

/// The version of `gimli` whose types appear here.
pub use gimli;

// Opening DWARF.
pub use error::{Error, Result};
pub use file::DwarfFile;
pub use reader::Dwarf;
pub use sections::{Slice, endian};

// Supplying the files that it refers to.
pub use side_files::{NoSideFiles, Rejection, SideFiles, Skeleton, SplitFile, may_have_skeletons};

// Units, and the code that they describe.
pub use functions::{Function, Functions};
pub use line_program::Position;
pub use lines::{LineCursor, Lines};
pub use range_map::RangeMap;
pub use scopes::{MAX_INLINE_DEPTH, Scope, ScopeTree, Scopes};
pub use unit::{SourceFile, Unit};

// Entries: their names, types and variables.
pub use declaration::Declaration;
pub use entry::Entry;
pub use text::Text;
pub use variables::{DeclaredVariable, LocalVariable};
