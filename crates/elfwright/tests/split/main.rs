//! `split`, `extract`, `compress`, `merge` and `inspect`, as users call them.

#[path = "../common/mod.rs"]
mod common;

mod command_line;
mod compress;
mod compressed_modules;
mod damaged;
mod existing;
mod extract;
mod files;
mod inspect;
mod knowledge;
mod links;
mod merge;
mod objects;
mod policy;
mod programs;
mod round_trip;
mod sequences;
mod shrink;
mod side_files;
mod trees;
