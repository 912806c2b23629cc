//! Finding and decoding a file's symbol tables.

use std::borrow::Cow;

use object::elf;
use object::read::elf::FileHeader;
use object::write::elf::Sym;

use crate::encoding::{for_class, records};
use crate::{
    ByteOrder, Context, Definition, Elf, Encoding, Error, Result, Section, SectionId, Symbol,
    SymbolTable,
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

    pub(super) fn strings_of(&self, table: &Section) -> Result<&Section> {
        let strings = table.link.and_then(|link| self.section(link));
        let strings = strings.filter(|strings| strings.kind == elf::SHT_STRTAB);
        strings.ok_or_else(|| Error::malformed("it does not link to a string table"))
    }

    /// The content of the table's `.symtab_shndx`, if it has one.
    pub(super) fn extended_indices(&self, table: SectionId) -> Result<Cow<'_, [u8]>> {
        let extended = (self.sections().map(|(_, other)| other))
            .find(|other| other.kind == elf::SHT_SYMTAB_SHNDX && other.link == Some(table));
        Ok(extended.map(Section::read).transpose()?.unwrap_or_default())
    }

    fn decode_table(&self, id: Option<SectionId>) -> Result<SymbolTable> {
        let Some((id, section)) = id.and_then(|id| Some((id, self.section(id)?))) else {
            return Ok(SymbolTable::default());
        };
        let decode_section = || {
            let mut strings = self.strings_of(section)?.read()?.into_owned();
            if strings.is_empty() {
                strings.push(0);
            }
            if strings[0] != 0 || strings.last() != Some(&0) {
                return Err(Error::malformed("its string table does not start and end with a NUL"));
            }
            let encoding = self.origin.header.encoding;
            let extended = &self.extended_indices(id)?;
            let limits = Limits {
                encoding,
                extended,
                strings_len: strings.len(),
                section_count: self.sections.len(),
            };
            let entry_size = self.origin.header.encoder().sym_size();
            // A compressed table may claim a size that it does not have.
            const MOST_TO_RESERVE: u64 = 1 << 24;
            let count = section.content.size() / entry_size;
            let mut symbols = Vec::with_capacity(count.min(MOST_TO_RESERVE) as usize);
            section.content.for_each_batch(entry_size as usize, |batch| {
                for_class!(encoding.class, decode(batch, &limits, &mut symbols))
            })?;
            symbols.resize(symbols.len().max(1), None);
            Ok(SymbolTable::new(symbols, strings))
        };
        decode_section().in_section(&section.name).in_file(self.path())
    }
}

fn decode<H: FileHeader<Endian = ByteOrder>>(
    bytes: &[u8],
    limits: &Limits,
    symbols: &mut Vec<Option<Symbol>>,
) -> Result<()> {
    for (index, raw) in (symbols.len()..).zip(records::<H::Sym>(bytes)?) {
        symbols.push(if index == 0 { None } else { Some(limits.decode::<H>(index, raw)?) });
    }
    Ok(())
}

/// What the symbols of one table may refer to.
pub(super) struct Limits<'a> {
    pub(super) encoding: Encoding,
    /// The content of `.symtab_shndx`.
    pub(super) extended: &'a [u8],
    pub(super) strings_len: usize,
    pub(super) section_count: usize,
}

#[cold]
fn damaged(index: usize, why: &str) -> Error {
    Error::malformed(format!("symbol {index} {why}"))
}

impl Limits<'_> {
    #[inline(always)]
    pub(super) fn decode<H: FileHeader<Endian = ByteOrder>>(
        &self,
        index: usize,
        raw: &H::Sym,
    ) -> Result<Symbol> {
        let raw = Sym::from_raw(self.encoding.byte_order, raw, None);
        let definition = match raw.st_shndx {
            elf::SHN_XINDEX => {
                let entry = self.extended.get(index * 4..index * 4 + 4);
                let entry = entry.ok_or_else(|| damaged(index, "has no extended section index"))?;
                Definition::Section(SectionId(self.encoding.u32_at(entry)))
            }
            special if special == elf::SHN_UNDEF || special.is_reserved() => {
                Definition::Special(special)
            }
            ordinary => Definition::Section(SectionId(ordinary.0.into())),
        };
        if matches!(definition, Definition::Section(id) if id.index() >= self.section_count) {
            return Err(damaged(index, "is in a section that does not exist"));
        }
        if raw.st_name as usize >= self.strings_len {
            return Err(damaged(index, "has a name outside the string table"));
        }
        Ok(Symbol {
            name: raw.st_name,
            value: raw.st_value,
            size: raw.st_size,
            binding: raw.st_info.st_bind(),
            kind: raw.st_info.st_type(),
            other: raw.st_other,
            definition,
        })
    }
}
