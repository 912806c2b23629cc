//! The part of the output whose offsets are tied to program headers.

use crate::{Content, Elf, SectionId, Segment};

/// No reader needs more alignment in the file than a page, and a damaged header can ask for any.
pub(super) const MAX_FILE_ALIGN: u64 = 4096;

pub(super) struct Image {
    /// What to write where. A later entry covers an earlier one.
    pub(super) background: Vec<(u64, Content)>,
    /// By section id: the offset of each section that is part of the image.
    offsets: Vec<Option<u64>>,
    pub(super) segments: Vec<Segment>,
    pub(super) program_headers_at: u64,
    pub(super) end: u64,
}

impl Image {
    /// An image of the file header and, after it, `segments`.
    pub(super) fn new(elf: &Elf, segments: Vec<Segment>) -> Self {
        let encoder = elf.header.encoder();
        let program_headers_at = encoder.file_header_size();
        let end = program_headers_at + segments.len() as u64 * encoder.program_header_size();
        Self {
            background: Vec::new(),
            offsets: vec![None; elf.sections.len()],
            segments,
            program_headers_at,
            end,
        }
    }

    pub(super) fn place_of(&self, id: SectionId) -> Option<u64> {
        self.offsets[id.index()]
    }

    /// Gives a section its offset, where the background has its bytes already or it has none.
    pub(super) fn pin(&mut self, id: SectionId, offset: u64) {
        self.offsets[id.index()] = Some(offset);
    }

    pub(super) fn write(&mut self, offset: u64, content: Content) {
        self.end = self.end.max(offset.saturating_add(content.size()));
        self.background.push((offset, content));
    }

    /// The first offset from the end that equals `phase` modulo `align`.
    pub(super) fn next_congruent(&self, phase: u64, align: u64) -> u64 {
        let align = align.max(1);
        let (have, want) = (self.end % align, phase % align);
        self.end.saturating_add(if want >= have { want - have } else { align - (have - want) })
    }
}
