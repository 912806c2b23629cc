//! The sections whose content refers to symbols, sections or strings by index.

mod arithmetic;
mod crel;
pub(crate) mod debug_relocation;
pub(crate) mod group;
pub(crate) mod new_indices;
pub(crate) mod relocations;
pub(crate) mod symbol_users;
pub(crate) mod symbol_view;
mod symbols;
