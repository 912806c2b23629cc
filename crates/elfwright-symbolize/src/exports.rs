//! `.dynsym` by name. It spells names without their versions, so `.symtab` cannot stand in for it.

use std::collections::HashMap;

use elfwright_elf::abi;

use crate::address::FileAddress;
use crate::symbolizer::Symbolizer;

/// The start of each exported symbol. Versions of one function share a name.
pub(crate) struct Exports(HashMap<Vec<u8>, Vec<FileAddress>>);

impl Exports {
    pub(crate) fn of(symbolizer: &Symbolizer) -> Self {
        let holder = symbolizer.with_dynamic_tables().ok();
        let holder = holder.and_then(|it| it.section(|section| section.kind == abi::SHT_DYNSYM));
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        if let Some(Ok(table)) = holder.map(|(elf, _)| elf.dynamic_symbols()) {
            for (_, symbol) in table.iter().filter(|(_, symbol)| !symbol.is_undefined()) {
                let versions = by_name.entry(table.name(symbol).to_owned()).or_default();
                versions.push(FileAddress(symbol.value));
            }
        }
        Self(by_name)
    }

    pub(crate) fn called(&self, name: &[u8]) -> &[FileAddress] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}
