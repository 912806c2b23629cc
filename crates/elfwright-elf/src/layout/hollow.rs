//! The image of a debug file.
//!
//! Every program header stays, with its addresses and its size in memory, because symbolizers need
//! them for the load bias. Its size in the file shrinks to the sections that still have bytes.

use std::ops::Range;

use object::elf;

use super::image::{Image, MAX_FILE_ALIGN};
use crate::model::{Storage, file_range, segment_range};
use crate::{Content, Elf, Section, SectionId};

/// A gap up to this size between kept sections stays, so that offsets still follow addresses.
const MAX_GAP: u64 = 4096;
/// A segment that would need more padding than this holds nothing; its sections stand alone.
const MAX_PADDED_ALIGN: u64 = 64 << 10;
/// Less than this after the last section of a segment is padding.
const MAX_NOTE_ALIGN: u64 = 8;

struct KeptSection<'a> {
    id: SectionId,
    section: &'a Section,
    was: Range<u64>,
    /// The end of this section or, where notes overlap, of an earlier one that reaches further.
    reached: u64,
}

pub(super) fn image(elf: &Elf) -> Image {
    let mut image = Image::new(elf, elf.segments().to_vec());
    if image.segments.is_empty() {
        return image;
    }
    let kept = kept_sections(elf);
    let within = |range: Range<u64>| {
        let rest = &kept[kept.partition_point(|kept| kept.was.start < range.start)..];
        &rest[..rest.partition_point(|kept| kept.reached <= range.end)]
    };
    let headers_end = image.end;

    // Loadable segments go first, since the others point into them.
    let mut order: Vec<_> = elf.segments().iter().enumerate().collect();
    order.sort_by_key(|(_, segment)| (segment.p_type != elf::PT_LOAD, segment.p_offset));
    for (index, segment) in order {
        let sections = within(segment_range(segment));
        let range = match segment.p_type {
            elf::PT_PHDR => Some(image.program_headers_at..headers_end),
            elf::PT_LOAD
                if segment.p_offset == 0 && segment.p_filesz > 0 && image.end == headers_end =>
            {
                Some(0..place_run(&mut image, sections, 0, headers_end))
            }
            elf::PT_LOAD if sections.is_empty() || segment.p_align > MAX_PADDED_ALIGN => None,
            elf::PT_LOAD if image.place_of(sections[0].id).is_some() => None,
            elf::PT_LOAD => {
                let start = image.next_congruent(segment.p_vaddr, segment.p_align);
                Some(start..place_run(&mut image, sections, segment.p_offset, start))
            }
            _ => place_whole(&mut image, sections, segment_range(segment)),
        };
        let empty = segment.p_offset % segment.p_align.max(1);
        let range = range.unwrap_or(empty..empty);
        let segment = &mut image.segments[index];
        (segment.p_offset, segment.p_filesz) =
            (range.start, (range.end - range.start).min(segment.p_filesz));
    }
    place_placeholders(elf, &mut image);
    image
}

fn kept_sections(elf: &Elf) -> Vec<KeptSection<'_>> {
    let is_plain = |section: &Section| {
        matches!(section.content, Content::Plain(_)) && section.storage == Storage::AsItIs
    };
    let mut kept: Vec<_> = (elf.sections())
        .filter(|(_, section)| {
            is_plain(section) && (section.is_allocated() || section.kind != elf::SHT_STRTAB)
        })
        .filter_map(|(id, section)| {
            let was = file_range(elf.origin.sections.get(id.index())?)?;
            Some(KeptSection { id, section, reached: was.end, was })
        })
        .filter(|kept| !kept.was.is_empty())
        .collect();
    kept.sort_by_key(|kept| kept.was.start);
    for index in 1..kept.len() {
        kept[index].reached = kept[index].reached.max(kept[index - 1].reached);
    }
    kept
}

/// Places the sections of a segment that began at `input_start`, from `from` on; returns their end.
fn place_run(image: &mut Image, sections: &[KeptSection], input_start: u64, from: u64) -> u64 {
    // The first segment starts with the headers, which are in place already.
    let mut input_end = if input_start == 0 { from } else { input_start };
    let (mut end, mut follows_section) = (from, false);
    for kept in sections {
        let offset = match kept.was.start.checked_sub(input_end) {
            Some(gap) if gap <= MAX_GAP => end + gap,
            // Notes that overlap go on doing so, or their segment would no longer parse.
            None if follows_section => end.saturating_sub(input_end - kept.was.start).max(from),
            _ => end.next_multiple_of(kept.section.align.clamp(1, MAX_FILE_ALIGN)),
        };
        image.pin(kept.id, offset);
        image.write(offset, kept.section.content.clone());
        input_end = kept.reached;
        end = end.max(offset + kept.section.content.size());
        follows_section = true;
    }
    end
}

/// Where a segment such as `PT_NOTE` now is, if it starts and ends with sections that are kept.
fn place_whole(image: &mut Image, sections: &[KeptSection], was: Range<u64>) -> Option<Range<u64>> {
    let (first, last) = (sections.first()?, sections.last()?);
    if first.was.start != was.start || was.end - last.reached >= MAX_NOTE_ALIGN {
        return None;
    }
    if image.place_of(first.id).is_none() {
        let start = image.end.next_multiple_of(first.section.align.clamp(1, MAX_FILE_ALIGN));
        place_run(image, sections, was.start, start);
    }
    let start = image.place_of(first.id)?;
    let overhang = last.reached - last.was.end;
    let end = image.place_of(last.id)? + last.section.content.size() + overhang;
    (start <= end).then_some(start..end)
}

/// BFD matches a placeholder to its segment by address alone, so any offset in the file will do.
fn place_placeholders(elf: &Elf, image: &mut Image) {
    for (id, section) in elf.sections() {
        if section.is_allocated() && !section.has_bytes() {
            image.pin(id, image.end);
        }
    }
}
