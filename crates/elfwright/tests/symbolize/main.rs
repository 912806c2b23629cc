//! Finding debug info, symbolizing, and `--keep lines`.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod alone;
mod cache;
mod callers;
mod damaged;
mod finding;
mod fixtures;
mod go_table;
mod index;
mod jit;
mod kernel;
mod layouts;
mod logs;
mod plt;
mod process;
mod profiles;
mod protocols;
