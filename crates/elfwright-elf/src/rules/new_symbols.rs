//! Adding symbols.

use foldhash::HashMap;
use object::elf::{self, SymbolBind, SymbolType, SymbolVisibility};

use crate::{Definition, Elf, Error, Printable, Result, SectionId, Symbol};

/// A symbol to add.
#[derive(Clone, Debug)]
pub struct NewSymbol {
    /// Its name.
    pub name: Vec<u8>,
    /// The section that `value` is an offset in. Without one, the symbol is absolute.
    pub section: Option<Vec<u8>>,
    /// Its value.
    pub value: u64,
    /// Its binding.
    pub binding: SymbolBind,
    /// Its type.
    pub kind: SymbolType,
    /// Its visibility.
    pub visibility: SymbolVisibility,
    /// The symbol that it is to stand in front of.
    pub before: Option<Vec<u8>>,
}

pub(super) fn add(elf: &mut Elf, symbols: &[NewSymbol]) -> Result<()> {
    if symbols.is_empty() {
        return Ok(());
    }
    let homes =
        elf.sections_by_name(symbols.iter().map(|new| new.section.as_deref().unwrap_or_default()));
    let entries = symbols.iter().zip(homes).map(|(new, home)| new.entry(elf, home));
    let entries: Vec<_> = entries.collect::<Result<_>>()?;

    let table = elf.symbols_mut()?;
    let mut moves = Vec::new();
    for (new, entry) in symbols.iter().zip(entries) {
        let id = table.add(&new.name, entry)?;
        moves.extend(new.before.as_deref().map(|next| (new, id, next)));
    }
    let mut first_named: HashMap<_, _> = moves.iter().map(|&(.., next)| (next, None)).collect();
    for (id, symbol) in table.iter().filter(|_| !moves.is_empty()) {
        if let Some(first) = first_named.get_mut(table.name(symbol)) {
            first.get_or_insert(id);
        }
    }
    for (new, id, next) in moves {
        table.move_before(id, first_named[next].ok_or_else(|| new.lacks("symbol", next))?);
    }
    Ok(())
}

impl NewSymbol {
    /// `home` is the section that it names, if there is such a one.
    fn entry(&self, elf: &Elf, home: Option<SectionId>) -> Result<Symbol> {
        let (definition, base) = match &self.section {
            None => (Definition::Special(elf::SHN_ABS), 0),
            Some(name) => {
                let id = home.ok_or_else(|| self.lacks("section", name))?;
                (Definition::Section(id), if elf.is_relocatable() { 0 } else { elf[id].address })
            }
        };
        let mut symbol = Symbol::new(definition, self.value.wrapping_add(base));
        (symbol.binding, symbol.kind) = (self.binding, self.kind);
        symbol.other = symbol.other.with_visibility(self.visibility);
        Ok(symbol)
    }

    fn lacks(&self, what: &str, name: &[u8]) -> Error {
        let (own, name) = (Printable(&self.name), Printable(name));
        Error::refused(format!("cannot add symbol {own}: there is no {what} {name}"))
    }
}
