//! Changes the binding, type and visibility of symbols.

use foldhash::HashSet;
use object::elf::{self, SymbolBind};

use super::mode::Dialect;
use super::symbols::SymbolRules;
use crate::tables::group::Group;
use crate::{Definition, Elf, Info, Result, SectionId, Symbol, SymbolId, SymbolTable};

/// Returns whether any symbol has changed.
pub(super) fn apply(
    elf: &mut Elf,
    table: &mut SymbolTable,
    rules: &SymbolRules,
    dialect: Dialect,
) -> Result<bool> {
    if !rules.rebinds() {
        return Ok(false);
    }
    let were_global: Vec<_> =
        table.iter().filter(|(_, symbol)| !symbol.is_local()).map(|(id, _)| id).collect();
    let changed = table.update(|name, mut symbol| {
        if rules.skip.matches(name) || matches!(symbol.kind, elf::STT_FILE | elf::STT_SECTION) {
            return symbol;
        }
        symbol.binding = match dialect {
            Dialect::Gnu => gnu_binding(rules, name, &symbol),
            Dialect::Llvm => llvm_binding(rules, name, &symbol),
        };
        if is_common(&symbol) && symbol.kind != elf::STT_TLS {
            symbol.kind = rules.common_type.unwrap_or(symbol.kind);
        }
        if let Some(visibility) = rules.visibility.of_symbol(name) {
            symbol.other = symbol.other.with_visibility(visibility);
        }
        symbol
    });
    if changed && elf.is_relocatable() {
        stop_merging_localized_groups(elf, table, &were_global)?;
    }
    Ok(changed)
}

fn gnu_binding(rules: &SymbolRules, name: &[u8], symbol: &Symbol) -> SymbolBind {
    let is_globalized = rules.globalize.matches(name);
    let is_localized =
        is_named_local(rules, name, symbol) || (is_left_out(rules, name) && !is_globalized);
    let stays_local = symbol.is_local() && !is_globalized;
    let becomes_local =
        is_localized && may_be_localized(symbol) && symbol.binding != elf::STB_GNU_UNIQUE;
    if stays_local || becomes_local {
        elf::STB_LOCAL
    } else if (rules.weaken_all || rules.weaken.matches(name)) && !is_common(symbol) {
        elf::STB_WEAK
    } else if symbol.is_local() {
        elf::STB_GLOBAL
    } else {
        symbol.binding
    }
}

fn llvm_binding(rules: &SymbolRules, name: &[u8], symbol: &Symbol) -> SymbolBind {
    let mut binding = symbol.binding;
    if may_be_localized(symbol) && (is_named_local(rules, name, symbol) || is_left_out(rules, name))
    {
        binding = elf::STB_LOCAL;
    }
    if rules.globalize.matches(name) && !symbol.is_undefined() {
        binding = elf::STB_GLOBAL;
    }
    let is_weakened = rules.weaken.matches(name) || (rules.weaken_all && !symbol.is_undefined());
    if is_weakened && binding != elf::STB_LOCAL && !is_common(symbol) {
        binding = elf::STB_WEAK;
    }
    binding
}

fn is_named_local(rules: &SymbolRules, name: &[u8], symbol: &Symbol) -> bool {
    let is_hidden = matches!(symbol.other.visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
    rules.localize.matches(name) || (rules.localize_hidden && is_hidden)
}

fn is_left_out(rules: &SymbolRules, name: &[u8]) -> bool {
    !rules.keep_global.is_empty() && !rules.keep_global.matches(name)
}

/// A local symbol that is undefined or common has no meaning.
fn may_be_localized(symbol: &Symbol) -> bool {
    !symbol.is_local() && !symbol.is_undefined() && !is_common(symbol)
}

fn is_common(symbol: &Symbol) -> bool {
    symbol.definition == Definition::Special(elf::SHN_COMMON)
}

/// A linker keeps one of all COMDAT groups with the same name, whatever its symbols' binding. Once
/// a symbol is local, no other object's copy can stand in for it, so its group must stay.
fn stop_merging_localized_groups(
    elf: &mut Elf,
    table: &SymbolTable,
    were_global: &[SymbolId],
) -> Result<()> {
    let mut localized = HashSet::default();
    let (mut with_localized, mut with_strong) = (HashSet::default(), HashSet::default());
    for &id in were_global {
        let Some(symbol) = table.at(id.index()) else { continue };
        let Definition::Section(section) = symbol.definition else { continue };
        if symbol.is_local() {
            localized.insert(id.index());
            with_localized.insert(section);
        } else if symbol.binding != elf::STB_WEAK {
            with_strong.insert(section);
        }
    }
    if localized.is_empty() {
        return Ok(());
    }
    for id in elf.sections_of_kind(elf::SHT_GROUP) {
        let mut group = Group::read(elf, &elf[id])?;
        let has =
            |sections: &HashSet<SectionId>| group.members.iter().any(|it| sections.contains(it));
        let signature_is_localized =
            matches!(elf[id].info, Info::Value(index) if localized.contains(&(index as usize)));
        // The signature of a C++ constructor's group is local from the start, so the members count
        // too. But two copies of a symbol that is still strong would not link.
        if signature_is_localized || (has(&with_localized) && !has(&with_strong)) {
            group.flags &= !COMDAT;
            elf[id].content = group.encode(elf.header.encoding, |member| Some(member.0)).into();
        }
    }
    Ok(())
}

/// `GRP_COMDAT`.
const COMDAT: u32 = 1;
