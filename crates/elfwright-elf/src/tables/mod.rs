//! The sections whose content refers to symbols, sections or strings by index.

pub(crate) mod arithmetic;
mod crel;
pub(crate) mod group;
pub(crate) mod notes;
pub(crate) mod relocations;
pub(crate) mod strings;
pub(crate) mod symbol_users;
mod symbols;

pub(crate) use symbols::EncodedSymbols;
pub use symbols::{Definition, Symbol, SymbolId, SymbolTable};
