//! Finding and decoding a file's symbol tables.

use std::borrow::Cow;

use object::elf;
use object::read::elf::FileHeader;
use object::write::elf::Sym;

use crate::encoding::{for_class, records};
use crate::{
    ByteOrder, Context, Definition, Elf, Error, Result, Section, SectionId, Symbol, SymbolTable,
};

impl Elf {
    /// The `.symtab` section, whatever its name.
    pub fn symbol_table_section(&self) -> Option<SectionId> {
        self.sections().rfind(|(_, section)| section.kind == elf::SHT_SYMTAB).map(|(id, _)| id)
    }

    /// The symbols of `.symtab`; none if there is no such section.
    pub fn symbols(&self) -> Result<Cow<'_, SymbolTable>> {
        match &self.symbols {
            Some(table) => Ok(Cow::Borrowed(table)),
            None => self.decode_table(self.symbol_table_section()).map(Cow::Owned),
        }
    }

    /// The symbols of `.dynsym`; none if there is no such section.
    pub fn dynamic_symbols(&self) -> Result<SymbolTable> {
        let found = self.sections().find(|(_, section)| section.kind == elf::SHT_DYNSYM);
        self.decode_table(found.map(|(id, _)| id))
    }

    /// The symbols of `.symtab`, to edit. The section is created if it is missing.
    pub fn symbols_mut(&mut self) -> Result<&mut SymbolTable> {
        let table = self.take_symbols()?;
        if self.symbol_table_section().is_none() {
            let strings = self
                .add_section(Section { kind: elf::SHT_STRTAB, ..Section::new(".strtab", vec![0]) });
            let link = Some(strings);
            self.add_section(Section {
                kind: elf::SHT_SYMTAB,
                link,
                ..Section::new(".symtab", Vec::new())
            });
        }
        self.mark_edited();
        Ok(self.symbols.insert(table))
    }

    /// A symbol's name or, for a section symbol without one, its section's.
    pub(crate) fn display_name<'a>(&'a self, table: &'a SymbolTable, symbol: &Symbol) -> &'a [u8] {
        match (table.name(symbol), symbol.kind, symbol.definition) {
            ([], elf::STT_SECTION, Definition::Section(id)) => {
                self.section(id).map_or(&[], |section| &section.name)
            }
            (name, ..) => name,
        }
    }

    /// Takes the decoded table out of the model; the caller puts it back if it has changed.
    pub(crate) fn take_symbols(&mut self) -> Result<SymbolTable> {
        self.symbols.take().map_or_else(|| self.decode_table(self.symbol_table_section()), Ok)
    }

    /// Puts back the table that [`take_symbols`](Self::take_symbols) gave.
    pub(crate) fn put_symbols(&mut self, table: SymbolTable) {
        self.symbols = Some(table);
        self.mark_edited();
    }

    fn decode_table(&self, id: Option<SectionId>) -> Result<SymbolTable> {
        let Some(section) = id.and_then(|id| self.section(id)) else {
            return Ok(SymbolTable::default());
        };
        let decode_section = || {
            let strings = section.link.and_then(|link| self.section(link));
            let strings = strings.filter(|strings| strings.kind == elf::SHT_STRTAB);
            let strings =
                strings.ok_or_else(|| Error::malformed("it does not link to a string table"))?;
            let mut strings = strings.read()?.into_owned();
            if strings.is_empty() {
                strings.push(0);
            }
            if strings[0] != 0 || strings.last() != Some(&0) {
                return Err(Error::malformed("its string table does not start and end with a NUL"));
            }
            let extended = (self.sections().map(|(_, other)| other))
                .find(|other| other.kind == elf::SHT_SYMTAB_SHNDX && other.link == id);
            let extended = extended.map(Section::read).transpose()?.unwrap_or_default();
            let encoding = self.origin.header.encoding;
            let entry_size = self.origin.header.encoder().sym_size();
            // A compressed table may claim a size that it does not have.
            const MOST_TO_RESERVE: u64 = 1 << 24;
            let count = section.content.size() / entry_size;
            let mut symbols = Vec::with_capacity(count.min(MOST_TO_RESERVE) as usize);
            section.content.for_each_batch(entry_size as usize, |batch| {
                for_class!(
                    encoding.class,
                    decode(self, batch, &extended, strings.len(), &mut symbols)
                )
            })?;
            symbols.resize(symbols.len().max(1), None);
            Ok(SymbolTable::new(symbols, strings))
        };
        decode_section().in_section(&section.name).in_file(self.path())
    }
}

fn decode<H: FileHeader<Endian = ByteOrder>>(
    elf: &Elf,
    bytes: &[u8],
    extended: &[u8],
    strings_len: usize,
    symbols: &mut Vec<Option<Symbol>>,
) -> Result<()> {
    let encoding = elf.origin.header.encoding;
    for (index, raw) in (symbols.len()..).zip(records::<H::Sym>(bytes)?) {
        if index == 0 {
            symbols.push(None);
            continue;
        }
        let damaged = |why| Error::malformed(format!("symbol {index} {why}"));
        let raw = Sym::from_raw(encoding.byte_order, raw, None);
        let definition = match raw.st_shndx {
            elf::SHN_XINDEX => {
                let entry = extended.get(index * 4..index * 4 + 4);
                let entry = entry.ok_or_else(|| damaged("has no extended section index"))?;
                Definition::Section(SectionId(encoding.u32_at(entry)))
            }
            special if special == elf::SHN_UNDEF || special.is_reserved() => {
                Definition::Special(special)
            }
            ordinary => Definition::Section(SectionId(ordinary.0.into())),
        };
        if matches!(definition, Definition::Section(id) if id.index() >= elf.sections.len()) {
            return Err(damaged("is in a section that does not exist"));
        }
        if raw.st_name as usize >= strings_len {
            return Err(damaged("has a name outside the string table"));
        }
        symbols.push(Some(Symbol {
            name: raw.st_name,
            value: raw.st_value,
            size: raw.st_size,
            binding: raw.st_info.st_bind(),
            kind: raw.st_info.st_type(),
            other: raw.st_other,
            definition,
        }));
    }
    Ok(())
}
