//! REL, RELA and CREL, as one list of entries.

use std::sync::Arc;

use object::elf;
use object::read::elf::{CrelIterator, FileHeader};
use object::write::elf::Rel;

use super::crel;
use super::new_indices::NewIndices;
use crate::encoding::{for_class, records};
use crate::{
    ByteOrder, Class, Content, Context, Data, Elf, Encoding, Error, Header, Result, Section,
    SectionId,
};

pub(crate) struct Relocations {
    is_compact: bool,
    pub(crate) has_addends: bool,
    pub(crate) entries: Vec<Rel>,
}

impl Elf {
    /// The entries of a REL, RELA or CREL section. Those of REL have an addend of zero.
    pub fn relocations(&self, section: &Section) -> Result<Vec<Rel>> {
        Ok(Relocations::read(self.header(), section).in_section(&section.name)?.entries)
    }

    /// Replaces the entries of such a section.
    pub fn set_relocations(&mut self, id: SectionId, entries: Vec<Rel>) -> Result<()> {
        let section = &self[id];
        let old = Relocations::read(self.header(), section).in_section(&section.name)?;
        self[id].content = Relocations { entries, ..old }.encode(&self.header).into();
        Ok(())
    }
}

impl Relocations {
    pub(crate) fn read(header: &Header, section: &Section) -> Result<Self> {
        let bytes = section.read()?;
        if section.kind != elf::SHT_CREL {
            let has_addends = section.kind == elf::SHT_RELA;
            let entries = for_class!(header.encoding.class, decode(header, &bytes, has_addends))?;
            return Ok(Self { is_compact: false, has_addends, entries });
        }
        let compact = CrelIterator::new(&bytes).map_err(Error::malformed)?;
        let has_addends = compact.is_rela();
        // The count in the header is not trusted with an allocation.
        let mut entries = Vec::new();
        for entry in compact {
            let entry = entry.map_err(Error::malformed)?;
            let r_offset = entry.r_offset & header.encoding.address_mask();
            entries.push(Rel {
                r_offset,
                r_sym: entry.r_sym,
                r_type: entry.r_type,
                r_addend: entry.r_addend,
            });
        }
        Ok(Self { is_compact: true, has_addends, entries })
    }

    pub(crate) fn encode(mut self, header: &Header) -> Vec<u8> {
        if self.is_compact {
            return crel::encode(&self.entries, self.has_addends, header.encoding.address_mask());
        }
        let encoder = header.encoder();
        let mut bytes =
            Vec::with_capacity(self.entries.len() * encoder.rel_size(self.has_addends) as usize);
        for entry in &mut self.entries {
            if encoder.is_mips64el() && !self.has_addends {
                swap_mips64el_rel(entry);
            }
            encoder.relocation(&mut bytes, self.has_addends, entry);
        }
        bytes
    }
}

/// Calls `visit` with the symbol index of each entry, in constant memory unless it is CREL.
pub(super) fn for_each_symbol(
    header: &Header,
    section: &Section,
    mut visit: impl FnMut(u32) -> Result<()>,
) -> Result<()> {
    let Some(field) = SymbolField::of(header, section) else {
        return Relocations::read(header, section)?
            .entries
            .iter()
            .try_for_each(|entry| visit(entry.r_sym));
    };
    section.content.for_each_batch(field.entry_size, |batch| {
        batch
            .chunks_exact(field.entry_size)
            .try_for_each(|entry| visit(field.read(entry) >> field.shift))
    })
}

/// The content of `section` with each symbol index replaced.
pub(super) fn with_symbols(
    header: &Header,
    section: &Section,
    new: &Arc<NewIndices>,
) -> Result<Data> {
    let Some(field) = SymbolField::of(header, section) else {
        let mut relocations = Relocations::read(header, section)?;
        for entry in &mut relocations.entries {
            entry.r_sym = new.require(entry.r_sym)?;
        }
        return Ok(relocations.encode(header).into());
    };
    let table = match &section.content {
        Content::Plain(table) => table,
        _ => &section.read()?.into_owned().into(),
    };
    let new = new.clone();
    table.patched(field.entry_size, move |entries| {
        for entry in entries.chunks_exact_mut(field.entry_size) {
            let old = field.read(entry);
            let type_bits = old & ((1 << field.shift) - 1);
            let word = (new.require(old >> field.shift)? << field.shift) | type_bits;
            entry[field.offset..][..4].copy_from_slice(&field.encoding.u32_bytes(word));
        }
        Ok(())
    })
}

/// Where an entry of REL or RELA has its symbol index. Most edits touch nothing else.
struct SymbolField {
    encoding: Encoding,
    entry_size: usize,
    /// Of the 32-bit word that holds the index.
    offset: usize,
    /// The number of bits below the index in that word. They hold the type.
    shift: u32,
}

impl SymbolField {
    fn of(header: &Header, section: &Section) -> Option<Self> {
        let (encoder, encoding) = (header.encoder(), header.encoding);
        let entry_size = encoder.rel_size(section.kind == elf::SHT_RELA);
        // `r_info` follows `r_offset`. In ELF64 the index is its upper half, except on MIPS, where
        // it always comes first.
        let (offset, shift) = match (encoding.class, encoding.byte_order) {
            (Class::Elf32, _) => (4, 8),
            (Class::Elf64, ByteOrder::Little) if !encoder.is_mips64el() => (12, 0),
            (Class::Elf64, _) => (8, 0),
        };
        let is_table =
            section.kind != elf::SHT_CREL && section.content.size().is_multiple_of(entry_size);
        is_table.then_some(Self { encoding, entry_size: entry_size as usize, offset, shift })
    }

    fn read(&self, entry: &[u8]) -> u32 {
        self.encoding.u32_at(&entry[self.offset..])
    }
}

fn decode<H: FileHeader<Endian = ByteOrder>>(
    header: &Header,
    bytes: &[u8],
    has_addends: bool,
) -> Result<Vec<Rel>> {
    let (order, is_mips64el) = (header.encoding.byte_order, header.encoder().is_mips64el());
    if has_addends {
        let raw = records::<H::Rela>(bytes)?;
        return Ok(raw.iter().map(|entry| Rel::from_rela(order, entry, is_mips64el)).collect());
    }
    let mut entries: Vec<_> =
        records::<H::Rel>(bytes)?.iter().map(|entry| Rel::from_rel(order, entry)).collect();
    if is_mips64el {
        entries.iter_mut().for_each(swap_mips64el_rel);
    }
    Ok(entries)
}

/// MIPS64 stores the symbol before the types in either byte order. `object` knows that for RELA only.
fn swap_mips64el_rel(entry: &mut Rel) {
    std::mem::swap(&mut entry.r_sym, &mut entry.r_type.0);
}
