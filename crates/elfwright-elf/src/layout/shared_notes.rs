//! Note sections that share bytes in the input. No other kind may.

use std::ops::Range;

use object::elf;

use crate::model::{Storage, file_range};
use crate::{Content, Context, Elf, Error, Result, SectionId};

/// The notes that overlap another, with their ranges in the input.
pub(super) fn overlapping(elf: &Elf) -> Vec<(SectionId, Range<u64>)> {
    let mut notes: Vec<_> = ((0..).map(SectionId).zip(&elf.origin.sections))
        .filter(|(_, header)| header.sh_type == elf::SHT_NOTE && header.sh_size > 0)
        .filter_map(|(id, header)| Some((id, file_range(header)?)))
        .collect();
    notes.sort_by_key(|(_, range)| range.start);
    let (mut overlapping, mut reached) = (Vec::new(), 0);
    for (index, (id, range)) in notes.iter().enumerate() {
        let reaches_next = notes.get(index + 1).is_some_and(|(_, next)| next.start < range.end);
        if range.start < reached || reaches_next {
            overlapping.push((*id, range.clone()));
        }
        reached = reached.max(range.end);
    }
    overlapping
}

/// Whether a section is still there, and is to be written with the bytes that it had.
pub(super) fn is_untouched(elf: &Elf, id: SectionId) -> bool {
    elf.section(id).is_some_and(|section| match &section.content {
        Content::Plain(data) if section.storage == Storage::AsItIs => {
            data.range_in(elf.original()) == elf.file_range(id)
        }
        _ => false,
    })
}

/// A loaded note keeps its place, so new bytes for it would be new bytes for its neighbour too.
pub(super) fn check_edits(elf: &Elf) -> Result<()> {
    if elf.segments().is_empty() {
        return Ok(());
    }
    for (id, _) in overlapping(elf) {
        let edited = elf.section(id).filter(|it| it.has_bytes() && !is_untouched(elf, id));
        if let Some(section) = edited.filter(|section| section.is_allocated()) {
            let why = "it shares bytes with another note, which would change too";
            return Err(Error::refused(why).in_section(&section.name));
        }
    }
    Ok(())
}
