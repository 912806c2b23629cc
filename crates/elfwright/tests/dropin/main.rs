//! `objcopy`, `strip`, `eu-strip` and `dwz`, beside the tools that they stand in for.

#[path = "../common/mod.rs"]
mod common;

mod archives;
mod arguments;
mod debug_files;
mod differential;
mod dwz;
mod eu_strip;
mod hand_over;
mod hardening;
mod harm;
mod images;
mod in_place;
mod llvm;
mod long_lists;
mod pipelines;
mod sections;
mod shared_notes;
mod summary;
mod toolchains;
