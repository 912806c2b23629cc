//! The index of a build: all that its debug file says about each address, in a form that is read
//! without parsing. GSYM would do, but that it has no columns.
//!
//! To answer for one address takes a binary search, one small *block*, and the entries that the
//! block refers to. Nothing else is read, and all that is read has a checksum. So damage never gives
//! a wrong answer, only an [`Unanswered`], and the caller then turns to the debug file.
//!
//! | Module | Holds |
//! |---|---|
//! | `container` | The file: its head, and tables of records with checksums |
//! | `block`, `extents` | A record of frames by address, and one of symbols by address |
//! | `groups`, `entries` | Functions, symbols and paths by number, compressed in groups |
//! | `collect`, `make` | From DWARF to runs of addresses, and from those to the file |
//! | `read` | From the file to answers |
//!
//! Raise [`INDEX_VERSION`] when the format changes, and also when the answers from DWARF do.

mod block;
mod bytes;
mod collect;
mod container;
mod entries;
mod extents;
mod groups;
mod make;
mod read;

pub(crate) use bytes::Unanswered;
pub(crate) use container::SymbolsIn;
pub use container::{INDEX_VERSION, is_index};
pub use make::make_index;
pub(crate) use read::Index;
pub use read::is_sound_index;
