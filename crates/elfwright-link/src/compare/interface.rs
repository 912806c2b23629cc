//! What an output offers to the files that use it. Linkers differ in much, but must agree on this.

use std::collections::{BTreeSet, HashMap};

use elfwright_elf::{Data, Definition, Elf, Info, Printable, Relocation, Symbol, SymbolTable, abi};

use crate::Result;
use crate::command::CommandLine;

const NAMES_IN_MESSAGE: usize = 3;

/// Some linkers define or export these, and others do not.
const MADE_BY_LINKERS: &[&str] = &[
    "_DYNAMIC",
    "_GLOBAL_OFFSET_TABLE_",
    "_PROCEDURE_LINKAGE_TABLE_",
    "_fini",
    "_init",
    "data_start",
    "edata",
    "end",
    "etext",
];

pub(crate) struct Interface {
    kind: &'static str,
    exports: BTreeSet<Vec<u8>>,
    /// How many symbol versions it defines.
    versions: u32,
}

impl Interface {
    /// `None` if `output` is not ELF.
    pub(crate) fn of(output: Data, line: &CommandLine) -> Result<Option<Self>> {
        let Ok(elf) = Elf::parse(output) else { return Ok(None) };
        // Which symbols a program exports unasked is for each linker to decide.
        let asks_to_export = line.arguments.iter().map(|argument| argument.text()).any(|option| {
            option == "-E" || option.contains("-export-dynamic") || option.contains("-dynamic-list")
        });
        let (kind, exports_count) = match elf.header().kind {
            abi::ET_REL => ("a relocatable object", true),
            abi::ET_DYN if elf.is_position_independent_executable()? => ("a PIE", asks_to_export),
            abi::ET_DYN => ("a shared library", true),
            _ => ("a program at a fixed address", asks_to_export),
        };
        let table = match elf.is_relocatable() {
            true => elf.symbols()?.into_owned(),
            false => elf.dynamic_symbols()?,
        };
        if !exports_count {
            return Ok(Some(Self { kind, exports: BTreeSet::new(), versions: 0 }));
        }
        let copies = copied_variables(&elf, &table)?;
        let exports = table
            .iter()
            .filter(|(_, symbol)| is_export(symbol, table.name(symbol)))
            .filter(|(_, symbol)| !copies.contains(&symbol.value))
            .map(|(_, symbol)| table.name(symbol).to_owned());
        // The first definition is the file's own name.
        let definitions = elf.sections().find(|(_, section)| section.kind == abi::SHT_GNU_VERDEF);
        let versions = match definitions.map(|(_, section)| section.info) {
            Some(Info::Value(count)) => count.saturating_sub(1),
            _ => 0,
        };
        Ok(Some(Self { kind, exports: exports.collect(), versions }))
    }

    /// Why `ours` cannot stand in for `baseline`, if it cannot.
    pub(crate) fn shortfall(ours: Option<&Self>, baseline: Option<&Self>) -> Option<String> {
        let [kind, wanted] = [ours, baseline].map(|of| of.map_or("not ELF", |it| it.kind));
        if kind != wanted {
            return Some(format!("it is {kind}, and the baseline's is {wanted}"));
        }
        let (ours, baseline) = (ours?, baseline?);
        if ours.versions < baseline.versions {
            let (has, wanted) = (ours.versions, baseline.versions);
            return Some(format!("it has {has} of the baseline's {wanted} symbol versions"));
        }
        let missing: Vec<_> = baseline.exports.difference(&ours.exports).collect();
        let first = missing.iter().take(NAMES_IN_MESSAGE).map(|name| Printable(name).to_string());
        let (first, count) = (Vec::from_iter(first).join(", "), missing.len());
        let more = if count > NAMES_IN_MESSAGE { ", ..." } else { "" };
        (count > 0).then(|| format!("it lacks {count} of the baseline's exports: {first}{more}"))
    }
}

/// The addresses at which a program has a copy of a library's variable. Linkers differ in which of
/// its aliases they define. On every machine, a copy relocation is at its own symbol's address.
fn copied_variables(elf: &Elf, table: &SymbolTable) -> Result<BTreeSet<u64>> {
    let mut addresses = BTreeSet::new();
    if elf.header().kind != abi::ET_EXEC && !elf.is_position_independent_executable()? {
        return Ok(addresses);
    }
    let values: HashMap<_, _> = table.iter().map(|(id, it)| (id.index(), it.value)).collect();
    for (_, section) in elf.sections().filter(|(_, it)| it.is_allocated() && it.is_relocations()) {
        let is_copy = |it: &&Relocation| values.get(&(it.r_sym as usize)) == Some(&it.r_offset);
        addresses.extend(elf.relocations(section)?.iter().filter(is_copy).map(|it| it.r_offset));
    }
    Ok(addresses)
}

fn is_export(symbol: &Symbol, name: &[u8]) -> bool {
    // `_end`, `__bss_start`, `__start_SECTION` and the like.
    let is_boundary = symbol.kind == abi::STT_NOTYPE && name.starts_with(b"_");
    let is_version_name = symbol.definition == Definition::Special(abi::SHN_ABS)
        && symbol.kind == abi::STT_OBJECT
        && symbol.value == 0;
    let is_linkers = MADE_BY_LINKERS.iter().any(|known| known.as_bytes() == name);
    !(symbol.is_local() || symbol.is_undefined() || is_boundary || is_version_name || is_linkers)
}
