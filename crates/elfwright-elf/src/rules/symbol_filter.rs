//! Renames and removes symbols.

use std::borrow::Cow;
use std::collections::HashSet;

use object::elf;

use super::binding;
use super::mode::{Dialect, Mode};
use super::selection::Selection;
use super::symbols::{Discard, SymbolRules};
use crate::tables::relocations::Relocations;
use crate::{Context, Elf, Error, Info, Printable, Result, Strip, Symbol, SymbolTable};

pub(super) fn apply(
    elf: &mut Elf,
    rules: &SymbolRules,
    selection: &Selection,
    mode: Mode,
    dialect: Dialect,
) -> Result<()> {
    let Some(section) = elf.symbol_table_section().and_then(|id| elf.section(id)) else {
        return Ok(());
    };
    let level = match mode {
        Mode::Strip(level) if !selection.keep.matches_section(section) => Some(level),
        _ => None,
    };
    let drops_undefined = dialect == Dialect::Llvm && !selection.only.is_empty();
    let remover = Remover { rules, level, dialect, drops_undefined };
    if !remover.has_work() && !rules.renames() && !rules.rebinds() {
        return Ok(());
    }

    let mut changed = elf.symbols.is_some();
    let mut table = elf.take_symbols()?;
    if dialect == Dialect::Llvm {
        changed |= binding::apply(elf, &mut table, rules, dialect)?;
    }
    changed |= rules.renames() && rename(&mut table, rules)?;
    changed |= remover.has_work() && remover.remove(elf, &mut table)? > 0;
    if dialect == Dialect::Gnu {
        changed |= binding::apply(elf, &mut table, rules, dialect)?;
    }
    let is_empty = table.is_empty();
    if level == Some(Strip::All) {
        elf.drop_references(&table)?;
    }
    if changed {
        elf.put_symbols(table);
    }
    if remover.has_work() && is_empty {
        elf.remove_empty_symbol_table()?;
    }
    Ok(())
}

/// Returns whether any name has changed.
fn rename(table: &mut SymbolTable, rules: &SymbolRules) -> Result<bool> {
    let mut renamed = Vec::new();
    for (id, symbol) in table.iter().filter(|(_, symbol)| symbol.kind != elf::STT_SECTION) {
        let old = table.name(symbol);
        if old == b"__gnu_lto_slim" {
            return Err(Error::refused("it holds only LTO code, whose symbols cannot be renamed"));
        }
        let name = rules.rename.get(old).map_or(old, Vec::as_slice);
        let name = name.strip_prefix(&rules.remove_prefix[..]).unwrap_or(name);
        let name = if rules.prefix.is_empty() {
            Cow::Borrowed(name)
        } else {
            [&rules.prefix, name].concat().into()
        };
        if name != old && !rules.skip.matches(old) {
            renamed.push((id, name.into_owned()));
        }
    }
    renamed.iter().try_for_each(|(id, name)| table.rename(*id, name))?;
    Ok(!renamed.is_empty())
}

struct Remover<'a> {
    rules: &'a SymbolRules,
    level: Option<Strip>,
    dialect: Dialect,
    /// Whether undefined symbols go once no relocation names them.
    drops_undefined: bool,
}

impl Remover<'_> {
    fn has_work(&self) -> bool {
        self.level.is_some()
            || self.drops_undefined
            || self.rules.discard != Discard::Nothing
            || !self.rules.remove.is_empty()
            || !self.rules.remove_if_unneeded.is_empty()
    }

    /// Returns the number of symbols that are removed.
    fn remove(&self, elf: &Elf, table: &mut SymbolTable) -> Result<usize> {
        let rules = self.rules;
        let count = table.id_count();
        // With all symbols, the relocations and groups that name them go too.
        let needed = match self.level {
            Some(Strip::All) => vec![false; count],
            _ => elf.needed_symbols(count)?,
        };
        // Finding a symbol's name is most of the work, and a plain strip needs none.
        let goes_by_name =
            [&rules.keep, &rules.remove, &rules.remove_if_unneeded].iter().any(|it| !it.is_empty());
        let mut conflict = None;
        let removed = table.retain(|table, id, symbol| {
            let name = goes_by_name.then(|| elf.display_name(table, symbol));
            let is_kept = name.is_some_and(|name| rules.keep.matches(name));
            let is_unwanted = name.is_some_and(|name| rules.remove.matches(name));
            // If its section is gone, that is reported on writing, with the section that needs it.
            if needed[id.index()] {
                if is_unwanted && !is_kept && conflict.is_none() {
                    conflict = name.map(|name| Printable(name).to_string());
                }
                return true;
            }
            let is_spare = name.is_some_and(|name| self.is_spare(elf, name, symbol));
            let stays = is_kept || (!is_unwanted && !is_spare && self.survives(elf, table, symbol));
            stays && !elf.is_orphan(symbol)
        });
        match conflict {
            Some(name) => Err(Error::refused(format!(
                "cannot strip symbol {name}: a relocation or a group names it"
            ))),
            None => Ok(removed),
        }
    }

    /// Whether `remove_if_unneeded` takes a symbol that no relocation names.
    fn is_spare(&self, elf: &Elf, name: &[u8], symbol: &Symbol) -> bool {
        self.rules.remove_if_unneeded.matches(name)
            && !elf.is_mapping_symbol(name)
            && (self.dialect == Dialect::Gnu || !llvm_deems_needed(elf, symbol))
    }

    /// Whether a symbol stays that neither a relocation nor a rule names.
    fn survives(&self, elf: &Elf, table: &SymbolTable, symbol: &Symbol) -> bool {
        let survives_level = match (self.level, self.dialect) {
            (None, _) => true,
            (Some(Strip::Debug), Dialect::Llvm) => symbol.kind != elf::STT_FILE,
            (Some(Strip::Unneeded), Dialect::Llvm) => {
                llvm_deems_needed(elf, symbol) || elf.is_mapping_symbol(table.name(symbol))
            }
            (Some(level), _) => level.keeps(elf, table, symbol),
        };
        match symbol.kind {
            elf::STT_FILE => survives_level || self.rules.keep_files,
            elf::STT_SECTION => survives_level || self.rules.keep_sections,
            _ if symbol.is_undefined() && self.drops_undefined => false,
            _ => survives_level && !self.is_discarded(elf, table, symbol),
        }
    }

    fn is_discarded(&self, elf: &Elf, table: &SymbolTable, symbol: &Symbol) -> bool {
        let label_prefixes: &[&[u8]] = match self.dialect {
            Dialect::Gnu => &[b".L", b"..", b"_.L_"],
            Dialect::Llvm => &[b".L"],
        };
        match self.rules.discard {
            Discard::Nothing => false,
            _ if !symbol.is_local() => false,
            Discard::Labels => label_prefixes.iter().any(|it| table.name(symbol).starts_with(it)),
            Discard::AllLocals => !elf.is_mapping_symbol(table.name(symbol)),
        }
    }
}

/// Unlike GNU, LLVM keeps an object's section symbols, and drops its weak references.
fn llvm_deems_needed(elf: &Elf, symbol: &Symbol) -> bool {
    let is_exported = !symbol.is_local() && !symbol.is_undefined();
    elf.is_relocatable() && (is_exported || symbol.kind == elf::STT_SECTION)
}

impl Elf {
    /// Removes the relocations and groups whose symbols are no longer in `table`.
    fn drop_references(&mut self, table: &SymbolTable) -> Result<()> {
        let header = self.header;
        let mut emptied = HashSet::new();
        for id in self.symbol_users() {
            let section = &mut self[id];
            let is_left = match section.info {
                Info::Value(signature) if section.kind == elf::SHT_GROUP => {
                    table.at(signature as usize).is_some()
                }
                _ if section.is_relocations() => {
                    let mut relocations =
                        Relocations::read(&header, section).in_section(&section.name)?;
                    relocations.entries.retain(|entry| table.at(entry.r_sym as usize).is_some());
                    let is_left = !relocations.entries.is_empty();
                    section.content = relocations.encode(&header).into();
                    is_left
                }
                _ => true,
            };
            emptied.extend((!is_left).then_some(id));
        }
        self.remove_sections(|id, _| emptied.contains(&id)).map(drop)
    }
}
