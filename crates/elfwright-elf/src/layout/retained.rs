//! The image of a file whose segments keep their content.
//!
//! Segments are copied verbatim, with the padding between them, in *blocks*. A block ends where a
//! loose section lay between two segments, as after patchelf or with RISC-V's attributes segment.
//! Later blocks then move down by a multiple of their alignment, and nothing moves within one.

use std::collections::HashMap;
use std::ops::Range;

use object::elf;
use object::write::elf::SectionHeader;

use super::image::Image;
use super::shared_notes;
use crate::model::{Origin, Storage, file_range, segment_range};
use crate::{Content, Data, Elf, SectionId, Segment};

struct CopiedBlock {
    input: Range<u64>,
    align: u64,
    /// How far it moves down.
    shift: u64,
}

pub(super) fn image(elf: &Elf) -> Image {
    let origin = &*elf.origin;
    let mut image = Image::new(elf, origin.segments.clone());
    if origin.segments.is_empty() {
        return image;
    }
    let is_real = real_segments(origin);
    let mut blocks = blocks(elf, &is_real);
    let program_headers = origin.program_header_range();
    image.program_headers_at = program_headers.start;
    image.end = 0;
    for block in &mut blocks {
        // Before Linux 5.18, a program finds its headers at its load address plus their offset.
        if !block.input.contains(&program_headers.start) {
            block.shift = block.input.start - image.next_congruent(block.input.start, block.align);
        }
        let bytes = origin.data.range(block.input.clone());
        image.write(block.input.start - block.shift, bytes.into());
    }

    let block_before =
        |offset| &blocks[blocks.partition_point(|block| block.input.start <= offset) - 1];
    for (segment, _) in image.segments.iter_mut().zip(is_real).filter(|(_, is_real)| *is_real) {
        segment.p_offset -= block_before(segment.p_offset).shift;
    }
    for (id, header) in (0..).map(SectionId).zip(&origin.sections).skip(1) {
        let block = block_before(header.sh_offset);
        let offset = header.sh_offset - block.shift;
        match file_range(header).filter(|range| !range.is_empty()) {
            Some(range) if range.end <= block.input.end => {
                overlay(elf, id, range, offset, &mut image)
            }
            None if is_allocated(header)
                && elf.section(id).is_some_and(|section| {
                    section.content.stored().is_none_or(|stored| stored.is_empty())
                }) =>
            {
                // Go gives `.bss` an offset beyond its segment, which must not be beyond the file.
                // A debug file's placeholders match program headers that describe no bytes.
                let is_placeholder = origin.is_debug_file && header.sh_type == elf::SHT_NOBITS;
                image.pin(id, if is_placeholder { header.sh_offset } else { offset.min(image.end) })
            }
            _ => {}
        }
    }
    // Clearing a removed note may have cleared part of one that stays.
    for (id, was) in shared_notes::overlapping(elf) {
        if let Some(offset) = image.place_of(id).filter(|_| shared_notes::is_untouched(elf, id)) {
            image.write(offset, origin.data.range(was).into());
        }
    }
    if origin.is_debug_file {
        repoint_note_segments(elf, &mut image);
    }
    image
}

/// eu-strip moves the notes of a debug file, but leaves the program's headers. Once the DWARF is
/// gone, those would point at other bytes that are not notes, or past the end.
fn repoint_note_segments(elf: &Elf, image: &mut Image) {
    let notes = elf.sections().filter(|(_, it)| it.kind == elf::SHT_NOTE && it.is_allocated());
    let offset_by_address: HashMap<_, _> =
        notes.filter_map(|(id, note)| Some((note.address, image.place_of(id)?))).collect();
    for segment in &mut image.segments {
        if matches!(segment.p_type, elf::PT_NOTE | elf::PT_GNU_PROPERTY)
            && let Some(&offset) = offset_by_address.get(&segment.p_vaddr)
            && offset.saturating_add(segment.p_filesz) <= image.end
        {
            segment.p_offset = offset;
        }
    }
}

/// Deals with a section that lay within a block.
fn overlay(elf: &Elf, id: SectionId, was: Range<u64>, offset: u64, image: &mut Image) {
    let size = was.end - was.start;
    let Some(section) = elf.section(id) else {
        image.write(offset, Data::repeat(0, size).into());
        return;
    };
    match (&section.content, section.storage) {
        (Content::Plain(data), Storage::AsItIs) if data.len() == size => {
            image.pin(id, offset);
            if data.range_in(&elf.origin.data) != Some(was) {
                image.write(offset, section.content.clone());
            }
        }
        // Go puts the section names inside a segment. Nothing reads them there, so they can move.
        _ => {}
    }
}

fn is_allocated(header: &SectionHeader) -> bool {
    header.sh_flags.contains(elf::SHF_ALLOC)
}

/// Which program headers describe bytes of this file. The others are written back untouched.
fn real_segments(origin: &Origin) -> Vec<bool> {
    let unloaded = sorted(
        origin.sections.iter().filter(|header| !is_allocated(header)).filter_map(file_range),
    );
    let unloaded_bytes = joined(&unloaded);
    let is_real = |segment: &Segment| {
        let range = segment_range(segment);
        if segment.p_type == elf::PT_NULL || range.end > origin.data.len() {
            return false;
        }
        // Unless it covers exactly one section, as RISC-V's attributes segment does, a debug file's
        // header that reaches into the DWARF is a leftover from the program.
        let is_one_section = || {
            unloaded
                .binary_search_by_key(&(range.start, range.end), |at| (at.start, at.end))
                .is_ok()
        };
        !origin.is_debug_file
            || (!range.is_empty() && (!any_overlaps(&unloaded_bytes, &range) || is_one_section()))
    };
    origin.segments.iter().map(is_real).collect()
}

fn blocks(elf: &Elf, is_real: &[bool]) -> Vec<CopiedBlock> {
    let origin = &*elf.origin;
    let segments = (origin.segments.iter().zip(is_real))
        .filter(|&(segment, &is_real)| {
            is_real && (segment.p_filesz > 0 || segment.p_type == elf::PT_LOAD)
        })
        .map(|(segment, _)| (segment_range(segment), segment.p_align));
    let mut spans: Vec<_> =
        elf.header_ranges().into_iter().map(|range| (range, 1)).chain(segments).collect();
    // The notes of a debug file keep their place even if its program headers have lost track of them.
    if origin.is_debug_file {
        let notes =
            origin.sections.iter().filter(|it| it.sh_type == elf::SHT_NOTE && is_allocated(it));
        let aligned = |note: &SectionHeader| Some((file_range(note)?, note.sh_addralign));
        spans.extend(notes.filter_map(aligned).filter(|(range, _)| !range.is_empty()));
    }
    spans.sort_by_key(|(range, _)| range.start);

    let occupied = joined(&sorted(origin.sections.iter().filter_map(file_range)));
    let section_headers = [origin.section_header_range()];
    let is_padding = |gap| !any_overlaps(&occupied, &gap) && !any_overlaps(&section_headers, &gap);
    let mut blocks: Vec<CopiedBlock> = Vec::new();
    for (range, align) in spans {
        match blocks.last_mut() {
            Some(last)
                if range.start <= last.input.end || is_padding(last.input.end..range.start) =>
            {
                last.input.end = last.input.end.max(range.end);
                last.align = last.align.max(align);
            }
            _ => blocks.push(CopiedBlock { input: range, align, shift: 0 }),
        }
    }
    blocks
}

fn sorted(ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut ranges: Vec<_> = ranges.filter(|range| !range.is_empty()).collect();
    ranges.sort_by_key(|range| (range.start, range.end));
    ranges
}

/// Sorted ranges, with those that overlap made one.
fn joined(sorted: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut joined: Vec<Range<u64>> = Vec::with_capacity(sorted.len());
    for range in sorted {
        match joined.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => joined.push(range.clone()),
        }
    }
    joined
}

/// `ranges` are sorted and disjoint.
fn any_overlaps(ranges: &[Range<u64>], with: &Range<u64>) -> bool {
    let first = ranges.partition_point(|range| range.end <= with.start);
    ranges.get(first).is_some_and(|range| range.start < with.end)
}
