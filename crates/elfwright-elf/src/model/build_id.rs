//! The build ID.

use object::elf;

use super::notes::{self, Note};
use crate::{Context, Elf, Result, Section};

/// The ID is among the first notes; SystemTap's probes and core dumps have megabytes of others.
const SEARCH_UP_TO: u64 = 1 << 20;

impl Elf {
    /// Gives a file that is not loaded, such as a supplementary file, a GNU build ID.
    pub fn add_build_id(&mut self, id: &[u8]) {
        const ALIGN: u64 = 4;
        let mut bytes = Vec::new();
        let note = Note { name: b"GNU\0", kind: elf::NT_GNU_BUILD_ID, description: id };
        note.append_to(&mut bytes, self.header.encoding, ALIGN);
        let section = Section::new(".note.gnu.build-id", bytes);
        self.add_section(Section { kind: elf::SHT_NOTE, align: ALIGN, ..section });
    }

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
            // Notes that do not parse are someone's private data under the wrong type.
            let (notes, _) = notes::parse(encoding, &notes, align);
            let is_id = |note: &Note| {
                note.kind == elf::NT_GNU_BUILD_ID && note.has_owner(elf::ELF_NOTE_GNU)
            };
            if let Some(note) =
                notes.into_iter().find(is_id).filter(|note| !note.description.is_empty())
            {
                return Ok(Some(note.description.to_owned()));
            }
        }
        Ok(None)
    }
}
