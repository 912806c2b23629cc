//! The headers, which are made last: only then are the offsets and compressed sizes known.

use object::elf;
use object::write::elf::{FileHeader, FileHeaderLayout, SectionHeader};

use super::names::NameOffsets;
use super::renumber::Numbering;
use crate::plan::{Piece, Placed, Position};
use crate::{Class, Data, Error, Format, Header, Info, Result, Section, Segment};

/// Where a section's bytes go.
#[derive(Clone, Copy)]
pub(super) enum Whereabouts {
    InImage(u64),
    /// Compressed bytes that are copied: `piece` is their header, and `size` includes it.
    Copied {
        piece: usize,
        format: Format,
        size: u64,
    },
    /// Compressed to `format` if that shrinks it.
    Written {
        piece: usize,
        format: Option<Format>,
    },
}

/// A section header that lacks what depends on the placement.
pub(super) struct PendingHeader {
    header: SectionHeader,
    name: NameOffsets,
    place: Whereabouts,
    /// The index of the section that these relocations apply to.
    relocated: Option<u32>,
}

impl PendingHeader {
    pub(super) fn new(
        section: &Section,
        name: NameOffsets,
        numbering: &Numbering,
        place: Whereabouts,
    ) -> Self {
        let (sh_info, sh_flags) = match section.info {
            Info::Value(value) => (value, section.flags),
            Info::Section(id) => match numbering.index_of(id) {
                Some(index) => (index, section.flags),
                None => (0, section.flags.without(elf::SHF_INFO_LINK)),
            },
        };
        let header = SectionHeader {
            sh_name: name.plain,
            sh_type: section.kind,
            sh_flags,
            sh_addr: section.address,
            sh_offset: 0,
            sh_size: section.content.size(),
            sh_link: section.link.and_then(|id| numbering.index_of(id)).unwrap_or(0),
            sh_info,
            sh_addralign: section.align,
            sh_entsize: section.entry_size,
        };
        Self {
            header,
            name,
            place,
            relocated: section.relocated().and_then(|id| numbering.index_of(id)),
        }
    }

    /// The offset, and the format and stored size if it is compressed.
    fn outcome(&self, placed: &[Placed]) -> (u64, Option<(Format, u64)>) {
        match self.place {
            Whereabouts::InImage(offset) => (offset, None),
            Whereabouts::Copied { piece, format, size } => {
                (placed[piece].offset, Some((format, size)))
            }
            Whereabouts::Written { piece, format } => {
                let Placed { offset, size, is_compressed, .. } = placed[piece];
                (offset, format.filter(|_| is_compressed).map(|format| (format, size)))
            }
        }
    }
}

pub(super) struct Headers {
    pub(super) header: Header,
    pub(super) segments: Vec<Segment>,
    pub(super) program_headers_at: u64,
    pub(super) entries: Vec<PendingHeader>,
    pub(super) names_index: u32,
    pub(super) payload: Option<(u64, Data)>,
}

impl Headers {
    /// The three header tables and the payload, given that the sections end at `end`.
    pub(super) fn into_pieces(self, placed: &[Placed], end: u64) -> Result<Vec<Piece>> {
        let encoder = self.header.encoder();
        let section_num = if self.entries.is_empty() { 0 } else { self.entries.len() as u32 + 1 };
        let table_size = u64::from(section_num) * encoder.section_header_size();
        let table_at = self.section_table_offset(end, table_size)?;
        let is_too_large =
            |size: u64| self.header.encoding.class == Class::Elf32 && size > u32::MAX.into();
        if is_too_large(table_at + table_size)
            || self.entries.iter().any(|entry| is_too_large(entry.header.sh_size))
        {
            return Err(Error::unsupported("the output would pass ELF32's limit of 4 GiB"));
        }
        let layout = FileHeaderLayout {
            e_phoff: if self.segments.is_empty() { 0 } else { self.program_headers_at },
            segment_num: self.segments.len() as u32,
            e_shoff: if section_num == 0 { 0 } else { table_at },
            section_num,
            shstrtab_index: self.names_index,
        };

        let mut section_table = Vec::with_capacity(table_size as usize);
        if section_num > 0 {
            encoder.null_section_header(&mut section_table, &layout);
        }
        for entry in &self.entries {
            encoder.section_header(&mut section_table, &self.complete(entry, placed));
        }
        let Header {
            os_abi,
            abi_version,
            kind: e_type,
            machine: e_machine,
            entry: e_entry,
            flags: e_flags,
            ..
        } = self.header;
        let mut file_header = Vec::new();
        let fields = FileHeader { os_abi, abi_version, e_type, e_machine, e_entry, e_flags };
        encoder.file_header(&mut file_header, &fields, &layout).map_err(Error::unsupported)?;
        let mut program_table = Vec::new();
        for segment in &self.segments {
            encoder.program_header(&mut program_table, segment);
        }

        let mut parts = vec![(table_at, section_table.into())];
        parts.extend(self.payload);
        parts.extend([(0, file_header.into()), (self.program_headers_at, program_table.into())]);
        Ok(parts.into_iter().map(|(offset, data)| Piece::new(Position::At(offset), data)).collect())
    }

    fn section_table_offset(&self, end: u64, table_size: u64) -> Result<u64> {
        let align = if table_size == 0 { 1 } else { self.header.encoding.word_size() };
        let earliest = end.next_multiple_of(align);
        let Some((payload_at, payload)) = &self.payload else { return Ok(earliest) };
        // AppImage and others look for the payload right after the section headers.
        let round_down = |offset: u64| offset - offset % align;
        match payload_at.checked_sub(table_size).map(round_down) {
            Some(latest) if latest >= earliest => Ok(latest),
            _ => Err(Error::refused(format!(
                "{} bytes are appended at offset {payload_at:#x}, and the edit would have to move them; \
                 make it before appending them",
                payload.len()
            ))),
        }
    }

    fn complete(&self, entry: &PendingHeader, placed: &[Placed]) -> SectionHeader {
        let (sh_offset, compressed) = entry.outcome(placed);
        let mut header = SectionHeader { sh_offset, ..entry.header.clone() };
        if let Some((format, size)) = compressed {
            header.sh_size = size;
            if format != Format::ZlibGnu {
                header.sh_flags.insert(elf::SHF_COMPRESSED);
                header.sh_addralign = self.header.encoding.word_size();
            }
        }
        // The relocations of `.zdebug_info` are `.rela.zdebug_info`.
        let named_after = entry.relocated.map_or(entry, |index| &self.entries[index as usize - 1]);
        if let (_, Some((Format::ZlibGnu, _))) = named_after.outcome(placed) {
            header.sh_name = entry.name.gnu_compressed;
        }
        header
    }
}
