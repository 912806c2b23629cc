//! Symbol tables.

use std::collections::HashMap;

use object::elf::{self, SymbolBind, SymbolInfo, SymbolOther, SymbolSection, SymbolType};
use object::write::elf::Sym;

use crate::strings::{self, string_at};
use crate::{Header, Result, SectionId};

/// Names a symbol for the life of its table, whatever is added or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub(crate) u32);

impl SymbolId {
    /// The symbol's index in the table that was read. Added symbols count on from the last.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// In a section.
    Section(SectionId),
    /// `SHN_UNDEF`, `SHN_ABS`, `SHN_COMMON` or another reserved index.
    Special(SymbolSection),
}

/// A symbol. Its name is in its [`SymbolTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// An offset in the strings of its table.
    pub(crate) name: u32,
    /// `st_value`.
    pub value: u64,
    /// `st_size`.
    pub size: u64,
    /// The binding.
    pub binding: SymbolBind,
    /// The type.
    pub kind: SymbolType,
    /// `st_other`, which holds the visibility.
    pub other: SymbolOther,
    /// Where it is defined.
    pub definition: Definition,
}

impl Symbol {
    /// A global symbol of no type and size, for [`SymbolTable::add`].
    pub fn new(definition: Definition, value: u64) -> Self {
        let (binding, kind, other) = (elf::STB_GLOBAL, elf::STT_NOTYPE, SymbolOther::default());
        Self { name: 0, value, size: 0, binding, kind, other, definition }
    }

    /// Whether it is a reference to another file.
    pub fn is_undefined(&self) -> bool {
        self.definition == Definition::Special(elf::SHN_UNDEF)
    }

    /// Its value, without the bits that say something else on this machine.
    #[inline]
    pub fn address(&self, machine: elf::Machine) -> u64 {
        const TAG_BITS: u32 = 8;
        match machine {
            // The low bit chooses the instruction set.
            elf::EM_ARM | elf::EM_MIPS if self.kind == elf::STT_FUNC => self.value & !1,
            // HWAddressSanitizer keeps a tag in the top byte. A true address repeats the bit below it.
            elf::EM_AARCH64 => ((self.value << TAG_BITS).cast_signed() >> TAG_BITS).cast_unsigned(),
            _ => self.value,
        }
    }

    /// Whether its binding is local.
    pub fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }
}

/// A decoded symbol table.
#[derive(Clone, Debug)]
pub struct SymbolTable {
    /// By id. The null symbol and removed ones are `None`.
    symbols: Vec<Option<Symbol>>,
    /// Starts and ends with a NUL, and every symbol's name starts within it.
    strings: Vec<u8>,
    /// Symbols that are written out of turn, each with the one that it goes in front of.
    moved: HashMap<SymbolId, SymbolId>,
}

/// A table that is ready to write.
pub(crate) struct EncodedSymbols {
    pub(crate) symbols: Vec<u8>,
    pub(crate) strings: Vec<u8>,
    /// The content of `.symtab_shndx`, if that was asked for.
    pub(crate) extended_indices: Vec<u8>,
    pub(crate) first_global: u32,
}

impl Default for SymbolTable {
    fn default() -> Self {
        Self::new(vec![None], vec![0])
    }
}

impl SymbolTable {
    /// `strings` must start and end with a NUL, and hold the start of every name.
    pub(crate) fn new(symbols: Vec<Option<Symbol>>, strings: Vec<u8>) -> Self {
        Self { symbols, strings, moved: HashMap::new() }
    }

    /// Whether it has no symbol but the null one.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// The symbols, in order, without the null symbol.
    pub fn iter(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> + Clone {
        (0..).zip(&self.symbols).filter_map(|(index, slot)| Some((SymbolId(index), slot.as_ref()?)))
    }

    /// The name of one of this table's symbols.
    pub fn name(&self, symbol: &Symbol) -> &[u8] {
        string_at(&self.strings, symbol.name).unwrap_or_default()
    }

    /// Adds a symbol with `name` and the other fields of `symbol`.
    pub fn add(&mut self, name: &[u8], symbol: Symbol) -> Result<SymbolId> {
        let name = if name.is_empty() { 0 } else { strings::append(&mut self.strings, name)? };
        self.symbols.push(Some(Symbol { name, ..symbol }));
        Ok(SymbolId(self.symbols.len() as u32 - 1))
    }

    /// The symbol that has or had this index in the input, unless it is removed.
    pub fn at(&self, index: usize) -> Option<&Symbol> {
        self.symbols.get(index)?.as_ref()
    }

    /// Gives a symbol a new name.
    pub fn rename(&mut self, id: SymbolId, name: &[u8]) -> Result<()> {
        if let Some(Some(symbol)) = self.symbols.get_mut(id.index()) {
            symbol.name = strings::append(&mut self.strings, name)?;
        }
        Ok(())
    }

    /// Replaces each symbol by what `change` makes of it and its name; returns whether any differs.
    pub fn update(&mut self, mut change: impl FnMut(&[u8], Symbol) -> Symbol) -> bool {
        let mut changed = false;
        for symbol in self.symbols.iter_mut().flatten() {
            let name = string_at(&self.strings, symbol.name).unwrap_or_default();
            let new = Symbol { name: symbol.name, ..change(name, *symbol) };
            changed |= std::mem::replace(symbol, new) != new;
        }
        changed
    }

    /// Has `id` written just before `next`, as far as their bindings allow.
    pub fn move_before(&mut self, id: SymbolId, next: SymbolId) {
        self.moved.insert(id, next);
    }

    /// Removes the symbols that `keep` rejects, and returns their number.
    pub fn retain(&mut self, mut keep: impl FnMut(&Self, SymbolId, &Symbol) -> bool) -> usize {
        let mut removed = 0;
        for index in 0..self.symbols.len() {
            if self.symbols[index]
                .is_some_and(|symbol| !keep(self, SymbolId(index as u32), &symbol))
            {
                self.symbols[index] = None;
                removed += 1;
            }
        }
        removed
    }

    /// Moves each symbol to the section that `new_section` gives, or removes it if there is none.
    pub(crate) fn relocate_sections(
        &mut self,
        new_section: impl Fn(SectionId) -> Option<SectionId>,
    ) {
        for slot in &mut self.symbols {
            if let Some(symbol @ Symbol { definition: Definition::Section(id), .. }) = *slot {
                *slot = new_section(id)
                    .map(|id| Symbol { definition: Definition::Section(id), ..symbol });
            }
        }
    }

    /// The number of ids that have been given out.
    pub(crate) fn id_count(&self) -> usize {
        self.symbols.len()
    }

    /// The symbols in the order that they are written: local ones first.
    pub(crate) fn output_order(&self) -> Vec<SymbolId> {
        let mut order = Vec::with_capacity(self.symbols.len());
        for is_local in [true, false] {
            let start = order.len();
            order.extend(
                self.iter().filter(|(_, symbol)| symbol.is_local() == is_local).map(|(id, _)| id),
            );
            if !self.moved.is_empty() {
                order[start..].sort_by_key(|id| {
                    self.moved.get(id).map_or((*id, true), |&next| (next, false))
                });
            }
        }
        order
    }

    /// Encodes the table with only the strings that it uses, so a removed name is really gone.
    pub(crate) fn encode(
        mut self,
        order: &[SymbolId],
        header: &Header,
        with_extended_indices: bool,
        index_of: impl Fn(SectionId) -> u32,
    ) -> EncodedSymbols {
        let symbols_in_order = order.iter().filter_map(|id| self.symbols[id.index()].as_ref());
        let mut names: Vec<_> = symbols_in_order.clone().map(|symbol| symbol.name).collect();
        strings::compact(&mut self.strings, &mut names);

        let encoder = header.encoder();
        let mut symbols = Vec::with_capacity((names.len() + 1) * encoder.sym_size() as usize);
        let mut extended_indices = if with_extended_indices { vec![0; 4] } else { Vec::new() };
        let mut first_global = 1;
        encoder.null_symbol(&mut symbols);
        for (symbol, st_name) in symbols_in_order.zip(names) {
            let (section, st_shndx) = match symbol.definition {
                Definition::Section(id) => (Some(index_of(id)), elf::SHN_UNDEF),
                Definition::Special(index) => (None, index),
            };
            let raw = Sym {
                section,
                st_name,
                st_info: SymbolInfo::new(symbol.binding, symbol.kind),
                st_other: symbol.other,
                st_shndx,
                st_value: symbol.value,
                st_size: symbol.size,
            };
            let extended = encoder.symbol(&mut symbols, &raw);
            if with_extended_indices {
                extended_indices.extend(header.encoding.u32_bytes(extended.unwrap_or(0)));
            }
            first_global += u32::from(symbol.is_local());
        }
        EncodedSymbols { symbols, strings: self.strings, extended_indices, first_global }
    }
}
