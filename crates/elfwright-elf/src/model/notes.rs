//! The build ID.

use object::elf;
use object::read::elf::{FileHeader, NoteIterator};

use super::for_class;
use crate::{ByteOrder, Context, Elf, Result};

/// The ID is among the first notes; SystemTap's probes and core dumps have megabytes of others.
const SEARCH_UP_TO: u64 = 1 << 20;

impl Elf {
    /// The GNU build ID, from the note sections or, where there are no sections, the segments.
    pub fn build_id(&self) -> Result<Option<Vec<u8>>> {
        let in_sections = (self.sections())
            .filter(|(_, section)| section.kind == elf::SHT_NOTE)
            .filter_map(|(_, section)| Some((section.content.stored()?.clone(), section.align)));
        let in_segments = (self.segments().iter())
            .filter(|segment| segment.p_type == elf::PT_NOTE && self.origin.sections.is_empty())
            .map(|segment| {
                (self.original().window(segment.p_offset, segment.p_filesz), segment.p_align)
            });
        let encoding = self.header.encoding;
        for (notes, align) in in_sections.chain(in_segments) {
            let notes = notes.prefix(SEARCH_UP_TO);
            let notes = notes.read().in_file(self.path())?;
            if let Some(id) =
                for_class!(encoding.class, find_id(&notes, align, encoding.byte_order))
            {
                return Ok(Some(id.to_owned()));
            }
        }
        Ok(None)
    }
}

/// Notes that do not parse are someone's private data under the wrong type, and hold no ID.
fn find_id<H>(notes: &[u8], align: u64, order: ByteOrder) -> Option<&[u8]>
where
    H: FileHeader<Endian = ByteOrder, Word: From<u32>>,
{
    let align = if align == 8 { 8 } else { 4 };
    NoteIterator::<H>::new(order, align.into(), notes)
        .ok()?
        .map_while(Result::ok)
        .find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(order) == elf::NT_GNU_BUILD_ID)
        .map(|note| note.desc())
        .filter(|id| !id.is_empty())
}
