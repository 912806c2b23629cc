//! Finding debug info, symbolizing, and `--keep lines`.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod alone;
mod callers;
mod damaged;
mod finding;
mod fixtures;
mod go_table;
mod process;
mod protocols;
