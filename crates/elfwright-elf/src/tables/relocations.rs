//! REL, RELA and CREL, as one list of entries.

use object::elf;
use object::read::elf::{CrelIterator, FileHeader};
use object::write::elf::Rel;

use super::crel;
use crate::model::{for_class, records};
use crate::{ByteOrder, Error, Header, Result, Section};

pub(crate) struct Relocations {
    is_compact: bool,
    pub(crate) has_addends: bool,
    pub(crate) entries: Vec<Rel>,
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
