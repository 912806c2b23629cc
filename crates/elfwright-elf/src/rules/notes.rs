//! Removing and merging notes.

use std::collections::BTreeMap;

use object::elf::{self, NoteType};

use crate::model::notes::{Note, parse};
use crate::{Context, Elf, Encoding, Result, Section};

/// Notes to remove.
#[derive(Clone, Debug)]
pub struct NoteSelector {
    /// Their owner, such as `GNU`; or any.
    pub owner: Option<Vec<u8>>,
    /// Their type.
    pub kind: NoteType,
}

/// annobin's notes for a range of addresses, and for one function.
const ATTRIBUTE_KINDS: [NoteType; 2] = [NoteType(0x100), NoteType(0x101)];
/// Compilers align functions to this, so a smaller gap between two ranges holds no code.
const CODE_ALIGN: u64 = 16;
const VERSION_NOTE: &[u8] = b"GA$\x01";

pub(super) fn verify(encoding: Encoding, section: &Section) -> Result<()> {
    parse(encoding, &section.read()?, section.align).1
}

pub(super) fn remove(elf: &mut Elf, selectors: &[NoteSelector]) -> Result<()> {
    let is_selected = |note: &Note| {
        let selects = |selector: &NoteSelector| {
            selector.owner.as_ref().is_none_or(|owner| note.has_owner(owner))
        };
        selectors.iter().any(|selector| selector.kind == note.kind && selects(selector))
    };
    let encoding = elf.header.encoding;
    rewrite(elf, b"", |notes, align| {
        let mut bytes = Vec::new();
        notes
            .iter()
            .filter(|note| !is_selected(note))
            .for_each(|note| note.append_to(&mut bytes, encoding, align));
        Some(bytes)
    })
}

/// annobin writes the same notes for each function or unit. One note can cover adjoining ranges.
pub(super) fn merge_build_attributes(elf: &mut Elf) -> Result<()> {
    let encoding = elf.header.encoding;
    rewrite(elf, b".gnu.build.attributes", |notes, align| {
        let mut merged = Vec::new();
        for ((kind, name), mut ranges) in ranges_by_attribute(notes, encoding)? {
            ranges.sort_unstable();
            // Readers expect the version note to open a range, so it must sort first.
            let follows_version = !name.starts_with(VERSION_NOTE);
            merged.extend(
                joined(ranges).into_iter().map(|range| (kind, range, follows_version, name)),
            );
        }
        merged.sort_unstable();

        let (mut bytes, mut previous) = (Vec::new(), None);
        for (kind, range, _, name) in merged {
            let mut description = Vec::new();
            // A note with no range of its own has that of the one before.
            if previous.replace((kind, range)) != Some((kind, range)) {
                encoding.push_word(&mut description, range.0);
                encoding.push_word(&mut description, range.1);
            }
            Note { name, kind, description: &description }.append_to(&mut bytes, encoding, align);
        }
        Some(bytes)
    })
}

/// Sorted ranges, with each that adjoins the one before made part of it.
fn joined(ranges: Vec<(u64, u64)>) -> Vec<(u64, u64)> {
    let mut joined: Vec<(u64, u64)> = Vec::new();
    for (start, end) in ranges {
        let padded = |end: u64| end.checked_next_multiple_of(CODE_ALIGN).unwrap_or(u64::MAX);
        match joined.last_mut() {
            Some((_, last_end)) if start <= padded(*last_end) => *last_end = end.max(*last_end),
            _ => joined.push((start, end)),
        }
    }
    joined
}

type Ranges<'a> = BTreeMap<(NoteType, &'a [u8]), Vec<(u64, u64)>>;

/// `None` if any note is of another kind. A note with no range has that of the last of its kind.
fn ranges_by_attribute<'a>(notes: &[Note<'a>], encoding: Encoding) -> Option<Ranges<'a>> {
    let word = encoding.word_size() as usize;
    let mut current = [(0, 0); 2];
    let mut ranges = Ranges::new();
    for note in notes {
        let range = &mut current[ATTRIBUTE_KINDS.iter().position(|&kind| kind == note.kind)?];
        match note.description {
            [] => {}
            both if both.len() == 2 * word => {
                *range = (encoding.word_at(both), encoding.word_at(&both[word..]))
            }
            _ => return None,
        }
        if range.0 != range.1 {
            ranges.entry((note.kind, note.name)).or_default().push(*range);
        }
    }
    Some(ranges)
}

/// Replaces each note section whose name starts with `prefix` by what `edit` gives, if that is
/// shorter. Notes that are loaded or relocated are tied to their offsets, and stay.
fn rewrite(
    elf: &mut Elf,
    prefix: &[u8],
    edit: impl Fn(&[Note], u64) -> Option<Vec<u8>>,
) -> Result<()> {
    let relocated: std::collections::HashSet<_> =
        elf.sections().filter_map(|(_, section)| section.relocated()).collect();
    let mut shorter = Vec::new();
    for (id, section) in elf.sections().filter(|(_, section)| section.kind == elf::SHT_NOTE) {
        let is_loaded = section.is_allocated() && !elf.is_relocatable();
        if section.name.starts_with(prefix) && !is_loaded && !relocated.contains(&id) {
            let bytes = section.read()?;
            let (notes, outcome) = parse(elf.header.encoding, &bytes, section.align);
            outcome.in_section(&section.name)?;
            shorter.extend(
                edit(&notes, section.align)
                    .filter(|new| new.len() < bytes.len())
                    .map(|new| (id, new)),
            );
        }
    }
    for (id, bytes) in shorter {
        elf[id].content = bytes.into();
    }
    Ok(())
}
