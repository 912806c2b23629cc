//! Go's own table of functions, inlined calls and lines, which even a stripped Go program has.
//!
//! `pclntab` decodes the table. The table does not say where Go's code starts, nor where the trees of
//! inlined calls are, so `find` follows the runtime's pointers through the program's `image`. A debug
//! file has no such data, so `carry_over` stores both in a `supplement`.

mod carry_over;
mod find;
mod image;
mod pclntab;
mod supplement;
mod table;

pub use carry_over::carry_over_go_table;
pub(crate) use find::find;
pub(crate) use table::GoTable;
