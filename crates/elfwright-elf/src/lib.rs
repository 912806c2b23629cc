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

mod archive;
mod checksum;
mod codec;
mod data;
mod edit;
mod error;
mod input;
mod kind;
mod layout;
mod lock;
mod model;
mod output;
mod plan;
mod printable;
mod raw;
pub mod rules;
pub mod signals;
mod staged;
mod tables;
mod temp_name;
mod view;

/// The ELF constants and their types, from the `object` crate.
pub use object::elf as abi;

pub use archive::{Archive, Stamps};
pub use checksum::Checksum;
pub use codec::{Compressed, Compression, Format};
pub use data::Data;
pub use edit::Platform;
pub use error::{Context, Error, ErrorKind, Result};
pub use input::Input;
pub use kind::FileKind;
pub use model::{
    ByteOrder, Class, Content, DebugLink, Dynamic, Elf, Encoding, Header, Imaged, Info, Section,
    SectionId, Segment,
};
pub use output::{Commit, Output, Target};
pub use plan::{Plan, confirm_written};
pub use printable::Printable;
pub use raw::{BinarySymbols, Padding, RawFormat};
pub use rules::Strip;
pub use staged::{Durability, StagedFile};
pub use tables::{Definition, Symbol, SymbolId, SymbolTable};
pub use temp_name::TEMP_PREFIX;
pub use view::View;
