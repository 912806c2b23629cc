//! Which symbols stay, and how they are named and bound.

use std::borrow::Cow;
use std::collections::HashMap;

use object::elf::{self, SymbolType, SymbolVisibility};

use super::{Assignments, Mode, NewSymbol, Patterns, Selection, Strip};
use crate::{Definition, Elf, Error, Printable, Result, Section, Symbol, SymbolTable};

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
    /// Make these global.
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

    fn renames(&self) -> bool {
        !(self.rename.is_empty() && self.prefix.is_empty() && self.remove_prefix.is_empty())
    }

    fn rebinds(&self) -> bool {
        let sets = [&self.localize, &self.keep_global, &self.globalize, &self.weaken];
        let flags = [
            self.localize_hidden,
            self.weaken_all,
            self.common_type.is_some(),
            !self.visibility.is_empty(),
        ];
        flags.contains(&true) || sets.iter().any(|set| !set.is_empty())
    }

    pub(super) fn filter(&self, elf: &mut Elf, mode: Mode, selection: &Selection) -> Result<()> {
        let Some(section) = elf.symbol_table_section().and_then(|id| elf.section(id)) else {
            return Ok(());
        };
        let level = match mode {
            Mode::Strip(level) if !selection.keep.matches_section(section) => Some(level),
            _ => None,
        };
        let removes = level.is_some()
            || self.discard != Discard::Nothing
            || !(self.remove.is_empty() && self.remove_if_unneeded.is_empty());
        if !removes && !self.renames() && !self.rebinds() {
            return Ok(());
        }

        let was_decoded = elf.symbols.is_some();
        let mut table = elf.take_symbols()?;
        let mut changed = self.renames() && self.rename_all(&mut table)?;
        changed |= removes && self.remove_all(elf, level, &mut table)? > 0;
        if self.rebinds() {
            changed |= table.update(|name, symbol| {
                if self.skip.matches(name) { symbol } else { self.rebound(name, symbol) }
            });
        }
        let is_empty = table.iter().next().is_none();
        if level == Some(Strip::All) {
            elf.drop_references(&table)?;
        }
        if changed || was_decoded {
            elf.symbols = Some(table);
            elf.mark_edited();
        }
        let needs_table = |id| elf.section(id).is_some_and(Section::is_relocations);
        if removes && is_empty && !elf.symbol_users().into_iter().any(needs_table) {
            elf.remove_sections(|_, section| section.kind == elf::SHT_SYMTAB)?;
        }
        Ok(())
    }

    fn rename_all(&self, table: &mut SymbolTable) -> Result<bool> {
        let mut renamed = Vec::new();
        for (id, symbol) in table.iter().filter(|(_, symbol)| symbol.kind != elf::STT_SECTION) {
            let old = table.name(symbol);
            if old == b"__gnu_lto_slim" {
                return Err(Error::refused(
                    "it holds only LTO code, whose symbols cannot be renamed",
                ));
            }
            let name = self.rename.get(old).map_or(old, Vec::as_slice);
            let name = name.strip_prefix(&self.remove_prefix[..]).unwrap_or(name);
            let name = if self.prefix.is_empty() {
                Cow::Borrowed(name)
            } else {
                [&self.prefix, name].concat().into()
            };
            if name != old && !self.skip.matches(old) {
                renamed.push((id, name.into_owned()));
            }
        }
        renamed.iter().try_for_each(|(id, name)| table.rename(*id, name))?;
        Ok(!renamed.is_empty())
    }

    fn remove_all(
        &self,
        elf: &Elf,
        level: Option<Strip>,
        table: &mut SymbolTable,
    ) -> Result<usize> {
        let count = table.id_count();
        let needed =
            if level == Some(Strip::All) { vec![false; count] } else { elf.needed_symbols(count)? };
        let by_name =
            [&self.keep, &self.remove, &self.remove_if_unneeded].iter().any(|set| !set.is_empty());
        let mut conflict = None;
        let removed = table.retain(|table, id, symbol| {
            let is_needed = needed[id.index()];
            let is_orphan =
                matches!(symbol.definition, Definition::Section(id) if elf.section(id).is_none());
            let mut stays = is_needed || self.survives(elf, level, table, symbol);
            if by_name {
                let name = elf.display_name(table, symbol);
                let is_kept = self.keep.matches(name);
                let is_unwanted = self.remove.matches(name);
                if is_needed && is_unwanted && !is_kept {
                    conflict.get_or_insert_with(|| Printable(name).to_string());
                }
                let is_spare =
                    self.remove_if_unneeded.matches(name) && !is_mapping_symbol(elf, name);
                stays = is_kept || is_needed || (stays && !is_unwanted && !is_spare);
            }
            // A needed orphan is reported on writing, with the section that needs it.
            stays && (is_needed || !is_orphan)
        });
        match conflict {
            Some(name) => Err(Error::refused(format!(
                "cannot strip symbol {name}: a relocation or a group names it"
            ))),
            None => Ok(removed),
        }
    }

    fn survives(
        &self,
        elf: &Elf,
        level: Option<Strip>,
        table: &SymbolTable,
        symbol: &Symbol,
    ) -> bool {
        match symbol.kind {
            elf::STT_FILE => return self.keep_files || level.is_none(),
            elf::STT_SECTION => return self.keep_sections || level.is_none(),
            _ if level == Some(Strip::All) => return false,
            _ => {}
        }
        let is_exported =
            !symbol.is_local() && (!symbol.is_undefined() || symbol.binding == elf::STB_WEAK);
        if elf.is_relocatable() && (is_exported || is_mapping_symbol(elf, table.name(symbol))) {
            return true;
        }
        let is_discarded = symbol.is_local()
            && match self.discard {
                Discard::Nothing => false,
                Discard::Labels => matches!(
                    table.name(symbol),
                    [b'.', b'L' | b'.', ..] | [b'_', b'.', b'L', b'_', ..]
                ),
                Discard::AllLocals => true,
            };
        level != Some(Strip::Unneeded) && !is_discarded
    }

    fn rebound(&self, name: &[u8], mut symbol: Symbol) -> Symbol {
        if matches!(symbol.kind, elf::STT_FILE | elf::STT_SECTION) {
            return symbol;
        }
        let is_common = symbol.definition == Definition::Special(elf::SHN_COMMON);
        let was_local = symbol.is_local();
        if was_local && self.globalize.matches(name) {
            symbol.binding = elf::STB_GLOBAL;
        }
        if !symbol.is_local() && (self.weaken_all || self.weaken.matches(name)) && !is_common {
            symbol.binding = elf::STB_WEAK;
        }
        let is_hidden = matches!(symbol.other.visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
        let is_localized = self.localize.matches(name)
            || (self.localize_hidden && is_hidden)
            || (!self.keep_global.is_empty() && !self.keep_global.matches(name));
        // A local symbol that is undefined or common has no meaning.
        if is_localized
            && !was_local
            && !symbol.is_undefined()
            && !is_common
            && symbol.binding != elf::STB_GNU_UNIQUE
        {
            symbol.binding = elf::STB_LOCAL;
        }
        if let Some(kind) = self.common_type.filter(|_| is_common && symbol.kind != elf::STT_TLS) {
            symbol.kind = kind;
        }
        self.with_visibility(name, symbol)
    }

    fn with_visibility(&self, name: &[u8], mut symbol: Symbol) -> Symbol {
        if let Some(visibility) = self.visibility.of_symbol(name) {
            symbol.other = symbol.other.with_visibility(visibility);
        }
        symbol
    }
}

/// These mark code and data, and linkers read them to swap bytes and to fix errata.
fn is_mapping_symbol(elf: &Elf, name: &[u8]) -> bool {
    elf.is_relocatable()
        && matches!(elf.header.machine, elf::EM_ARM | elf::EM_AARCH64)
        && matches!(
            name,
            [b'$', b'a' | b'd' | b't' | b'x'] | [b'$', b'a' | b'd' | b't' | b'x', b'.', ..]
        )
}
