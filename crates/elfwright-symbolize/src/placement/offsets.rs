//! Where each loadable segment was in the program, when only its debug file is at hand.
//!
//! eu-strip leaves the program's headers as they were. Other tools do not, but linkers nearly always
//! pack segments in one way. For a program that is laid out otherwise, our debug files have the
//! section `.elfwright.segments`: a version byte, and then the offset and the size in the file of
//! each loadable segment, as 8 little-endian bytes each.

use std::ops::Range;

use elfwright_elf::{Elf, Section, Segment, abi};

/// The section of a debug file that records where the program's segments were.
pub const SEGMENTS_SECTION: &[u8] = b".elfwright.segments";
const VERSION: u8 = 1;

/// Has `debug` record the file offsets of `source`, unless those of its code can be inferred.
pub fn carry_over_segments(source: &Elf, debug: &mut Elf) {
    let Some(real) = real(source) else { return };
    let pairs = real.iter().zip(inferred(source));
    let mut code = loadable(source.segments()).zip(pairs).filter(|(segment, _)| is_code(segment));
    if code.any(|(_, (real, inferred))| inferred.is_empty() || real.start != inferred.start) {
        let numbers = real.iter().flat_map(|range| [range.start, range.end - range.start]);
        let bytes = [VERSION].into_iter().chain(numbers.flat_map(u64::to_le_bytes));
        debug.set_section(Section::new(SEGMENTS_SECTION, bytes.collect::<Vec<_>>()));
    }
}

pub(super) fn loadable(segments: &[Segment]) -> impl Iterator<Item = &Segment> + Clone {
    segments.iter().filter(|segment| segment.p_type == abi::PT_LOAD)
}

fn is_code(segment: &Segment) -> bool {
    segment.p_flags.contains(abi::PF_X)
}

/// The bytes of each loadable segment in the program, if `elf` knows them.
pub(super) fn real(elf: &Elf) -> Option<Vec<Range<u64>>> {
    let mut code = loadable(elf.segments()).filter(|segment| is_code(segment));
    // The code is gone, so headers that still count its bytes are the program's.
    if !elf.is_debug_file() || code.all(|segment| segment.p_filesz == segment.p_memsz) {
        return Some(as_written(elf.segments()));
    }
    recorded(elf)
}

pub(super) fn as_written(segments: &[Segment]) -> Vec<Range<u64>> {
    loadable(segments).map(|segment| range(segment.p_offset, segment.p_filesz)).collect()
}

fn recorded(elf: &Elf) -> Option<Vec<Range<u64>>> {
    let (_, section) = elf.section_by_name(SEGMENTS_SECTION)?;
    if section.content.size() != 1 + 16 * loadable(elf.segments()).count() as u64 {
        return None;
    }
    let bytes = section.read().ok()?;
    let (numbers, _) = bytes.strip_prefix(&[VERSION])?.as_chunks();
    let (pairs, _) = numbers.as_chunks();
    let to_range = |&[offset, size]: &[[u8; 8]; 2]| {
        range(u64::from_le_bytes(offset), u64::from_le_bytes(size))
    };
    Some(pairs.iter().map(to_range).collect())
}

pub(super) fn inferred(elf: &Elf) -> Vec<Range<u64>> {
    let [_, program_headers] = elf.header_ranges();
    packed(elf.segments(), program_headers.end)
}

/// From the first segment of writable data on, the ranges are empty: its size in the file is lost.
pub(super) fn packed(segments: &[Segment], end_of_headers: u64) -> Vec<Range<u64>> {
    let holds_headers = |first: &Segment| first.p_offset == 0 && first.p_filesz > 0;
    let is_first_at_zero = loadable(segments).next().is_some_and(holds_headers);
    let mut end = Some(if is_first_at_zero { 0 } else { end_of_headers });
    let next = |segment| {
        let offsets = end.and_then(|end| packed_after(end, segment));
        end = offsets.as_ref().map(|offsets| offsets.end);
        offsets.unwrap_or_default()
    };
    loadable(segments).map(next).collect()
}

/// The offsets that a linker gives `segment` after one that ends at `end`. The loader wants an offset
/// and its address to be equal modulo the alignment, so the linker pads until they are.
fn packed_after(end: u64, segment: &Segment) -> Option<Range<u64>> {
    if segment.p_flags.contains(abi::PF_W) && !is_code(segment) {
        return None;
    }
    let padding = segment.p_vaddr.wrapping_sub(end) % segment.p_align.max(1);
    Some(range(end.checked_add(padding)?, segment.p_memsz))
}

fn range(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}
