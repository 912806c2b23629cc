//! `objcopy`, `strip` and `eu-strip`, beside the tools that they stand in for.

#[path = "../common/mod.rs"]
mod common;

mod archives;
mod arguments;
mod differential;
mod eu_strip;
mod harm;
mod images;
mod in_place;
mod long_lists;
mod pipelines;
mod sections;
mod summary;
