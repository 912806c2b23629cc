//! Turns addresses into functions, files and lines, with the calls that were inlined.
//!
//! | To name the addresses of | Use |
//! |---|---|
//! | a file | [`Symbolizer`], with [`FileAddress`]es |
//! | a running process | [`Process`], with [`RuntimeAddress`]es |
//! | a kernel | [`Kernel`] |
//! | mappings that you have recorded | [`AddressSpace`] |
//! | a build that is not at hand | [`ModuleCache::symbolize_build`] |
//! | a pprof profile | `Profile`, with the feature `pprof` |
//! | the crash reports in a log | [`LogReader`] |
//!
//! All but the first share their modules through a [`ModuleCache`].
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
//! | `pprof` | `Profile` and `symbolize_profile` | `leb128` |
//! | `xz` | Names from MiniDebugInfo. Without it, an address that needs those gets a reason | `liblzma`, which Cargo cannot link beside `xz2` |

mod address;
mod answer;
mod batches;
mod boot;
mod cache;
mod demangler;
mod dwarf;
mod exports;
mod go;
mod index;
mod json;
mod kernel;
mod log;
pub mod markup;
pub mod mini_debug_info;
mod name_tables;
mod perf_map;
mod place;
mod placement;
mod plt;
mod process;
#[cfg(feature = "pprof")]
mod profile;
mod reason;
mod recorded;
mod symbolizer;
mod symbols;

// The addresses of one file.
pub use address::{FileAddress, hex_address};
pub use answer::{Answer, Frame, Variable};
pub use reason::Reason;
pub use symbolizer::Symbolizer;
pub use symbols::NamedSymbol;

// The modules that are open.
pub use cache::{CacheStatistics, CachedModule, ModuleCache};

// The index of a build, from which a new process answers at once.
pub use index::{INDEX_VERSION, is_index, is_sound_index, make_index};

// Run-time addresses: of a process or a kernel, or in mappings that were recorded.
pub use address::{FileOffset, RuntimeAddress};
pub use kernel::{Kernel, function_of_size};
pub use perf_map::{JitFunction, PerfMap};
pub use place::{Place, PlacedAnswer, Position, symbolize_positions};
pub use placement::{LoadSegments, Placement, SEGMENTS_SECTION, carry_over_segments};
pub use process::{Module, Process, ProcessAnswer};
pub use recorded::{AddressSpace, RecordedMapping};

// The addresses in a log, and in a pprof profile.
pub use log::{LogReader, LoggedFrame, LoggedKernel};
#[cfg(feature = "pprof")]
pub use profile::{DecodeError, Profile, ProfileSummary, UnnamedLocations};
#[cfg(feature = "pprof")]
pub use profile::{ProfileError, symbolize_profile, symbolize_profile_in};

// Showing answers.
pub use demangler::Demangler;
pub use elfwright_demangle::demangle;
pub use json::JsonAnswer;

// The tables that name functions where there is no DWARF.
pub use go::carry_over_go_table;
pub use name_tables::name_tables;
