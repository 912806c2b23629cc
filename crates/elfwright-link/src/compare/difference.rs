//! The sections and symbols in which two outputs differ.

use std::collections::BTreeMap;

use elfwright_elf::{Data, Definition, Elf, Printable, Section, Symbol, abi};
use serde::Serialize;

use crate::Result;
use crate::objects::SECTION;

const CHUNK: u64 = 1 << 20;

/// How an output differs from an earlier one. Each list is in the order of the names.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Difference {
    /// Whether the file header or the program headers differ.
    pub headers: bool,
    /// The sections that differ.
    pub sections: Vec<Changed>,
    /// The symbols that differ: those of `.symtab`, or of `.dynsym` if either output has none.
    pub symbols: Vec<Changed>,
}

/// A section or a symbol that differs.
#[derive(Clone, Debug, Serialize)]
pub struct Changed {
    /// Escaped for printing.
    pub name: String,
    /// The first of the ways in which it differs.
    #[serde(flatten)]
    pub change: Change,
}

/// From the most telling to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    /// Only the earlier output has it.
    Removed,
    /// Only the new output has it.
    Added,
    /// Its size has changed.
    Resized {
        /// In the earlier output.
        from: u64,
        /// In the new one.
        to: u64,
    },
    /// Its type, flags, binding, visibility or alignment.
    Attributes,
    /// It is in the same place, with other bytes.
    Content,
    /// Its address has changed, and with that perhaps its bytes.
    Moved {
        /// In the earlier output.
        from: u64,
        /// In the new one.
        to: u64,
    },
}

/// What is compared, of a section or a symbol.
struct Item<Attributes> {
    size: u64,
    address: u64,
    attributes: Attributes,
    bytes: Option<Data>,
}

/// A name, and how many have had it before.
type Items<Attributes> = BTreeMap<(Vec<u8>, usize), Item<Attributes>>;

impl Difference {
    /// Both must be ELF. An embedded reproducer does not count.
    pub(crate) fn between(old: Data, new: Data) -> Result<Self> {
        let (old, new) = (Elf::parse(old)?, Elf::parse(new)?);
        let both_have_symbols = [&old, &new].iter().all(|it| it.symbol_table_section().is_some());
        let segments = |elf: &Elf| elf.original().range(elf.header_ranges()[1].clone());
        Ok(Self {
            headers: old.header() != new.header() || !is_same(&segments(&old), &segments(&new))?,
            sections: changes(sections(&old), sections(&new))?,
            symbols: changes(symbols(&old, both_have_symbols)?, symbols(&new, both_have_symbols)?)?,
        })
    }
}

fn by_name<'a, A>(items: impl Iterator<Item = (&'a [u8], Item<A>)>) -> Items<A> {
    let mut counts = BTreeMap::<&[u8], usize>::new();
    let numbered = items.map(|(name, item)| {
        let count = counts.entry(name).or_default();
        *count += 1;
        ((name.to_owned(), *count), item)
    });
    numbered.collect()
}

fn sections(elf: &Elf) -> Items<(abi::SectionType, abi::SectionFlags, u64)> {
    // The table of section names would only repeat what the list says.
    let compared = elf.sections().filter(|&(id, section)| {
        section.name != SECTION.as_bytes() && Some(id) != elf.section_names()
    });
    by_name(compared.map(|(id, section)| {
        let Section { kind, flags, align, address, .. } = *section;
        let bytes = elf.file_range(id).map(|range| elf.original().range(range));
        let size = section.content.size();
        (&section.name[..], Item { size, address, attributes: (kind, flags, align), bytes })
    }))
}

fn symbols(
    elf: &Elf,
    from_symtab: bool,
) -> Result<Items<(abi::SymbolType, abi::SymbolBind, abi::SymbolOther)>> {
    let table = if from_symtab { elf.symbols()?.into_owned() } else { elf.dynamic_symbols()? };
    let bytes_of = |symbol: &Symbol| {
        let Definition::Section(id) = symbol.definition else { return None };
        let section = elf.section(id).filter(|_| symbol.kind != abi::STT_TLS)?;
        section.content.stored()?.slice(symbol.value.checked_sub(section.address)?, symbol.size)
    };
    let named = table.iter().map(|(_, symbol)| (table.name(symbol), symbol));
    Ok(by_name(named.filter(|(name, _)| !name.is_empty()).map(|(name, symbol)| {
        let Symbol { size, value: address, kind, binding, other, .. } = *symbol;
        (name, Item { size, address, attributes: (kind, binding, other), bytes: bytes_of(symbol) })
    })))
}

fn changes<A: PartialEq>(old: Items<A>, mut new: Items<A>) -> Result<Vec<Changed>> {
    let mut changes = BTreeMap::new();
    for (key, old) in old {
        let change = match new.remove(&key) {
            Some(new) => change(&old, &new)?,
            None => Some(Change::Removed),
        };
        changes.extend(change.map(|change| (key, change)));
    }
    changes.extend(new.into_keys().map(|key| (key, Change::Added)));
    let name = |((name, _), change): ((Vec<u8>, usize), Change)| Changed {
        name: Printable(&name).to_string(),
        change,
    };
    Ok(changes.into_iter().map(name).collect())
}

fn change<A: PartialEq>(old: &Item<A>, new: &Item<A>) -> Result<Option<Change>> {
    Ok(match (&old.bytes, &new.bytes) {
        _ if old.size != new.size => Some(Change::Resized { from: old.size, to: new.size }),
        _ if old.attributes != new.attributes => Some(Change::Attributes),
        _ if old.address != new.address => {
            Some(Change::Moved { from: old.address, to: new.address })
        }
        (Some(old), Some(new)) if !is_same(old, new)? => Some(Change::Content),
        _ => None,
    })
}

fn is_same(one: &Data, other: &Data) -> Result<bool> {
    if one.len() != other.len() {
        return Ok(false);
    }
    for (one, other) in one.chunks(CHUNK).zip(other.chunks(CHUNK)) {
        if one.read()? != other.read()? {
            return Ok(false);
        }
    }
    Ok(true)
}
