//! Turns the addresses of a file, a process or a profile into functions, files and lines.

mod answer;
mod dwarf;
mod go;
mod mapping;
pub mod mini_debug_info;
mod name_tables;
mod process;
#[cfg(feature = "pprof")]
mod profile;
mod reason;
mod symbolizer;
mod symbols;

// The addresses of one file.
pub use answer::{Answer, Frame, Variable};
pub use elfwright_demangle::demangle;
pub use reason::Reason;
pub use symbolizer::Symbolizer;
pub use symbols::Named;

// The addresses of a running process.
pub use process::{Module, Process, ProcessAnswer};

// The addresses in a pprof profile.
#[cfg(feature = "pprof")]
pub use profile::{ProfileError, ProfileSummary, symbolize_profile};

// The tables that name functions where there is no DWARF.
pub use go::carry_over_go_table;
pub use name_tables::name_tables;
