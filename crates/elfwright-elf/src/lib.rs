//! One model of an ELF file, and the one way to write it.
//!
//! ```text
//! Input ── read ──> Elf ── edits ──> Elf ── layout ──> Plan ── execute ──> Output ── commit
//! ```
//!
//! An [`Elf`] holds headers and references to byte ranges, for either class, either byte order and
//! any machine. Edits change the model only. Writing streams the untouched ranges and
//! compresses on all threads of the current [`rayon`] pool, in bounded memory. The bytes written
//! never depend on the number of threads, and a model with no edits is written back as it was read.
//!
//! Strip a program, replacing the target atomically:
//!
//! ```
//! use elfwright_elf::{Elf, Strip};
//! # let dir = tempfile::tempdir()?;
//! # let (program, stripped) = (std::env::current_exe()?, dir.path().join("stripped"));
//! let mut elf = Elf::open(&program)?;
//! elf.strip(Strip::All)?;
//! elf.save(&stripped)?;
//! assert!(Elf::open(&stripped)?.section_by_name(".symtab").is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Write its debug info, compressed, to any [`Write`](std::io::Write). `elfwright-debuginfo` does
//! the same with a fuller policy of what to keep.
//!
//! ```
//! use elfwright_elf::{Compression, Elf, Format};
//! # let program = std::env::current_exe()?;
//! let mut elf = Elf::open(&program)?;
//! elf.hollow_out(|_| false);
//! elf.convert_debug_sections(Some(Compression::new(Format::Zstd)));
//! let mut upload = Vec::new();
//! elf.write_to(&mut upload)?;
//! assert!(Elf::parse(upload.into())?.is_debug_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to start
//!
//! | To | Use |
//! |---|---|
//! | Read headers, sections and symbols | [`Elf::open`], [`Section`], [`SymbolTable`] |
//! | Read a large or compressed section piece by piece | [`Data`], [`View`] |
//! | Strip, compress or link to a debug file | [`Elf::strip`], [`Elf::convert_debug_sections`], [`Elf::set_debug_link`] |
//! | Write one file, or several as a set | [`Elf::save`]; [`Output`], [`Commit`] |
//! | Edit each member of a static library | [`Archive`] |
//! | Make or read a firmware image | [`Elf::into_raw_plan`], [`Elf::from_hex_records`] |
//!
//! # Features
//!
//! `rules`, which is on by default, adds the module of that name: objcopy's options as data, with
//! globs and regular expressions. Without it the crate needs neither `regex` nor `aho-corasick`.
//!
//! `xz` adds that format to those in which a kernel module can be [compressed](Wrapping). It links
//! liblzma.

mod archive;
mod checksum;
mod codec;
mod confirm;
mod data;
mod edit;
mod encoding;
mod error;
mod input;
mod kind;
mod layout;
mod lock;
mod mapping;
mod model;
mod output;
mod plan;
mod platform;
mod printable;
mod raw;
pub mod response_file;
#[cfg(feature = "rules")]
pub mod rules;
pub mod signals;
mod spool;
mod staged;
mod strings;
mod tables;
mod temp_name;
mod view;
mod watch;
mod wrapping;

/// The ELF constants and their types, from the `object` crate.
pub use object::elf as abi;

// Opening a file, and reading its bytes.
pub use checksum::Checksum;
pub use data::Data;
pub use input::Input;
pub use kind::FileKind;
pub use spool::Spool;
pub use view::View;
pub use watch::Watch;
pub use wrapping::Wrapping;

// Looking at an ELF file.
pub use encoding::{ByteOrder, Class, Encoding};
pub use model::{Content, Imaged, Info, Section, SectionId};
pub use model::{DebugLink, Dynamic, Elf, Header, Outline, Segment};
pub use model::{Definition, Symbol, SymbolId, SymbolTable};
pub use object::write::elf::Rel as Relocation;
pub use tables::debug_relocation::{DebugRelocation, RelocationKind, RelocationWidth};
pub use tables::symbol_view::SymbolView;

// Editing it.
pub use codec::{Compressed, Compression, Format};
pub use edit::Strip;
pub use platform::Platform;

// Writing it.
pub use confirm::confirm_written;
pub use output::{Commit, Output, Target};
pub use plan::Plan;
pub use staged::{Durability, StagedFile, folder_of};
pub use temp_name::TEMP_PREFIX;

// Archives and memory images.
pub use archive::{Archive, Stamps, ThinArchive};
pub use raw::{BinarySymbols, Padding, RawFormat};

// Reporting a failure.
pub use error::{Context, Error, ErrorKind, Result};
pub use printable::Printable;
