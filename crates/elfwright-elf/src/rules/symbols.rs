//! Which symbols stay, and how they are named and bound.

use std::collections::HashMap;

use object::elf::{SymbolType, SymbolVisibility};

use super::assignments::Assignments;
use super::new_symbols::NewSymbol;
use super::pattern::Patterns;

/// Which local symbols to discard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Discard {
    /// None.
    #[default]
    Nothing,
    /// The compiler's own labels, such as `.L1`.
    Labels,
    /// All, and the debug sections.
    AllLocals,
}

/// Rules for the symbols of `.symtab`.
#[derive(Clone, Debug, Default)]
pub struct SymbolRules {
    /// Keep these, whatever else says.
    pub keep: Patterns,
    /// Keep the names of source files.
    pub keep_files: bool,
    /// Keep the symbols that stand for sections.
    pub keep_sections: bool,
    /// Remove these. It is an error if a relocation needs one.
    pub remove: Patterns,
    /// Remove these, unless a relocation needs them.
    pub remove_if_unneeded: Patterns,
    /// Remove local symbols.
    pub discard: Discard,
    /// Make these local.
    pub localize: Patterns,
    /// Make hidden and internal symbols local.
    pub localize_hidden: bool,
    /// If any are given, make all others local.
    pub keep_global: Patterns,
    /// Make these global, even if `keep_global` lacks them.
    pub globalize: Patterns,
    /// Make these weak.
    pub weaken: Patterns,
    /// Make all global symbols weak.
    pub weaken_all: bool,
    /// Set the visibility of these.
    pub visibility: Assignments<SymbolVisibility>,
    /// Give common symbols this type: `STT_COMMON` or `STT_OBJECT`.
    pub common_type: Option<SymbolType>,
    /// From old name to new.
    pub rename: HashMap<Vec<u8>, Vec<u8>>,
    /// Take this off the front of every name that has it.
    pub remove_prefix: Vec<u8>,
    /// Put this in front of every name.
    pub prefix: Vec<u8>,
    /// Do not rename or rebind these.
    pub skip: Patterns,
    /// Add these.
    pub add: Vec<NewSymbol>,
}

impl SymbolRules {
    pub(super) fn may_keep_any(&self) -> bool {
        !self.keep.is_empty() || self.keep_files || self.keep_sections
    }

    pub(super) fn renames(&self) -> bool {
        !(self.rename.is_empty() && self.prefix.is_empty() && self.remove_prefix.is_empty())
    }

    pub(super) fn rebinds(&self) -> bool {
        let sets = [&self.localize, &self.keep_global, &self.globalize, &self.weaken];
        let flags = [
            self.localize_hidden,
            self.weaken_all,
            self.common_type.is_some(),
            !self.visibility.is_empty(),
        ];
        flags.contains(&true) || sets.iter().any(|set| !set.is_empty())
    }
}
