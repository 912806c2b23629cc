//! Turns addresses into functions, files and lines, with the calls that were inlined.
//!
//! | To name the addresses of | Use |
//! |---|---|
//! | a file | [`Symbolizer`], with [`FileAddress`]es |
//! | a running process | [`Process`], with [`RuntimeAddress`]es |
//! | mappings that you have recorded | [`LoadSegments`], and then a [`Symbolizer`] |
//! | a pprof profile | `symbolize_profile`, with the feature `pprof` |
//!
//! ```
//! use elfwright_locate::Locator;
//! use elfwright_symbolize::{Process, RuntimeAddress};
//!
//! fn here() {}
//!
//! let process = Process::open(std::process::id(), &Locator::default())?;
//! let found = process.symbolize_all(&[RuntimeAddress(here as fn() as usize as u64)]);
//! assert!(found[0].answer.frames[0].function.as_ref().unwrap().contains("here"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Symbolizing never fails: an [`Answer`] that is not whole has a [`Reason`]. Where debug files are
//! looked for, and whether they are at all, is chosen with [`elfwright_locate`].
//!
//! # Features
//!
//! Both are on by default.
//!
//! | Feature | Gives | Needs |
//! |---|---|---|
//! | `pprof` | `symbolize_profile` | `prost` |
//! | `xz` | Names from MiniDebugInfo. Without it, an address that needs those gets a reason | `liblzma`, which Cargo cannot link beside `xz2` |

mod address;
mod answer;
mod demangler;
mod dwarf;
mod go;
mod json;
pub mod mini_debug_info;
mod name_tables;
mod placement;
mod process;
#[cfg(feature = "pprof")]
mod profile;
mod reason;
mod symbolizer;
mod symbols;

// The addresses of one file.
pub use address::FileAddress;
pub use answer::{Answer, Frame, Variable};
pub use reason::Reason;
pub use symbolizer::Symbolizer;
pub use symbols::NamedSymbol;

// Run-time addresses: of a process, or in mappings that were recorded.
pub use address::{FileOffset, RuntimeAddress};
pub use placement::{LoadSegments, Placement};
pub use process::{Module, Process, ProcessAnswer};

// The addresses in a pprof profile.
#[cfg(feature = "pprof")]
pub use profile::{ProfileError, ProfileSummary, UnnamedLocations, symbolize_profile};

// Showing answers.
pub use demangler::Demangler;
pub use elfwright_demangle::demangle;
pub use json::JsonAnswer;

// The tables that name functions where there is no DWARF.
pub use go::carry_over_go_table;
pub use name_tables::name_tables;
