//! Sections for a file that has no section headers, from what the loader is told.

use object::elf::{self, SectionFlags, SymbolSection};
use object::read::elf::{FileHeader, GnuHashTable, HashTable};

use super::dynamic::Dynamic;
use super::raw_symbols;
use crate::encoding::for_class;
use crate::{ByteOrder, Content, Data, Elf, Info, Result, Section, SectionId, Segment};

/// The hash table does not give its own size. This is room for ten million symbols.
const MAX_HASH_TABLE: u64 = 128 << 20;
/// Each symbol is compared with each segment. Programs have a dozen.
const MAX_SEGMENTS: usize = 256;

impl Elf {
    /// For a file without section headers, a model in which each loaded segment is a section, as are
    /// the notes and the dynamic symbols and relocations.
    pub fn with_inferred_sections(&self) -> Result<Option<Self>> {
        if !self.sections.is_empty() || !(1..=MAX_SEGMENTS).contains(&self.segments().len()) {
            return Ok(None);
        }
        let mut model = self.clone();
        for (index, segment) in self.segments().iter().enumerate() {
            for section in self.sections_for(index, segment) {
                model.add_section(section);
            }
        }
        if let Some(dynamic) = self.dynamic()? {
            model.add_dynamic_tables(&dynamic)?;
        }
        Ok(Some(model))
    }

    fn inferred_section_at(&self, address: u64) -> Option<SectionId> {
        let holds = |section: &Section| {
            section.is_allocated() && address.wrapping_sub(section.address) < section.content.size()
        };
        self.sections().find(|(_, section)| holds(section)).map(|(id, _)| id)
    }

    fn sections_for(&self, index: usize, segment: &Segment) -> Vec<Section> {
        let bytes = self.original().window(segment.p_offset, segment.p_filesz);
        if segment.p_type == elf::PT_NOTE {
            let notes = Section::new(format!(".note.{index}"), bytes);
            return vec![Section { kind: elf::SHT_NOTE, align: segment.p_align, ..notes }];
        }
        if segment.p_type != elf::PT_LOAD {
            return Vec::new();
        }
        let if_it_has =
            |flag, then| if segment.p_flags.contains(flag) { then } else { SectionFlags(0) };
        let flags = elf::SHF_ALLOC
            | if_it_has(elf::PF_W, elf::SHF_WRITE)
            | if_it_has(elf::PF_X, elf::SHF_EXECINSTR);
        let zeros = Content::Absent { size: segment.p_memsz.saturating_sub(segment.p_filesz) };
        let mut parts = vec![
            Section {
                flags,
                address: segment.p_vaddr,
                ..Section::new(format!(".load.{index}"), bytes)
            },
            Section {
                kind: elf::SHT_NOBITS,
                flags,
                address: segment.p_vaddr.wrapping_add(segment.p_filesz),
                ..Section::new(format!(".bss.{index}"), zeros)
            },
        ];
        parts.retain(|part| part.content.size() > 0);
        parts
    }

    fn add_dynamic_tables(&mut self, dynamic: &Dynamic) -> Result<()> {
        let table =
            |start, size: Option<u64>| Some(self.loaded_from(dynamic.value(start)?)?.prefix(size?));
        let hash = |tag| table(tag, Some(MAX_HASH_TABLE));
        let (classic, gnu) = (hash(elf::DT_HASH), hash(elf::DT_GNU_HASH));
        let encoding = self.header.encoding;
        let count = for_class!(encoding.class, count_symbols(encoding.byte_order, classic, gnu))?;
        let entry_size = self.header.encoder().sym_size();
        let symbols = table(elf::DT_SYMTAB, count.map(|count| u64::from(count) * entry_size));
        let symbols = symbols.map(|symbols| self.with_our_indices(&symbols)).transpose()?;
        let strings = table(elf::DT_STRTAB, dynamic.value(elf::DT_STRSZ));
        let relocations = table(elf::DT_RELA, dynamic.value(elf::DT_RELASZ));

        let mut add = |kind, section| self.add_section(Section { kind, ..section });
        if let Some((symbols, strings)) = symbols.zip(strings) {
            let link = Some(add(elf::SHT_STRTAB, Section::new(".dynstr", strings)));
            let symbols = Section::new(".dynsym", symbols);
            add(elf::SHT_DYNSYM, Section { link, entry_size, info: Info::Value(1), ..symbols });
        }
        if let Some(relocations) = relocations {
            let entry_size = 3 * encoding.word_size();
            add(elf::SHT_RELA, Section { entry_size, ..Section::new(".rela.dyn", relocations) });
        }
        Ok(())
    }

    /// The symbols' section indices are those of the headers that are gone.
    fn with_our_indices(&self, symbols: &Data) -> Result<Vec<u8>> {
        let mut bytes = symbols.read()?.into_owned();
        raw_symbols::change_sections(&mut bytes, self.header.encoding, |_, address| {
            let section = self.inferred_section_at(address);
            Some(section.map_or(elf::SHN_ABS, |id| SymbolSection::new(id.0)))
        });
        Ok(bytes)
    }

    /// The bytes from `address` to the end of its segment.
    fn loaded_from(&self, address: u64) -> Option<Data> {
        let section = self.section(self.inferred_section_at(address)?)?;
        Some(section.content.stored()?.skip(address.wrapping_sub(section.address)))
    }
}

/// Only the hash tables tell the number of dynamic symbols.
fn count_symbols<H: FileHeader<Endian = ByteOrder>>(
    order: ByteOrder,
    classic: Option<Data>,
    gnu: Option<Data>,
) -> Result<Option<u32>> {
    Ok(match (gnu, classic) {
        (Some(table), _) => (GnuHashTable::<H>::parse(order, &table.read()?).ok())
            .and_then(|table| table.symbol_table_length(order)),
        (None, Some(table)) => HashTable::<H>::parse(order, &table.read()?)
            .ok()
            .map(|table| table.symbol_table_length()),
        (None, None) => None,
    })
}
