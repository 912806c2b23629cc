//! The entries of a note section.

use object::elf::NoteType;
use object::read::elf::{FileHeader, NoteIterator};

use crate::encoding::for_class;
use crate::{ByteOrder, Encoding, Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Note<'a> {
    /// With its NUL.
    pub(crate) name: &'a [u8],
    pub(crate) kind: NoteType,
    pub(crate) description: &'a [u8],
}

/// The notes up to the first that does not parse, and the error for that one.
pub(crate) fn parse(encoding: Encoding, bytes: &[u8], align: u64) -> (Vec<Note<'_>>, Result<()>) {
    let mut notes = Vec::new();
    let outcome = for_class!(
        encoding.class,
        parse_into(encoding.byte_order, bytes, entry_align(align), &mut notes)
    );
    (notes, outcome.map_err(Error::malformed))
}

fn parse_into<'a, H>(
    order: ByteOrder,
    bytes: &'a [u8],
    align: u32,
    notes: &mut Vec<Note<'a>>,
) -> object::Result<()>
where
    H: FileHeader<Endian = ByteOrder, Word: From<u32>>,
{
    for note in NoteIterator::<H>::new(order, align.into(), bytes)? {
        let note = note?;
        notes.push(Note {
            name: note.name_bytes(),
            kind: note.n_type(order),
            description: note.desc(),
        });
    }
    Ok(())
}

fn entry_align(section_align: u64) -> u32 {
    if section_align == 8 { 8 } else { 4 }
}

impl Note<'_> {
    pub(crate) fn has_owner(&self, owner: &[u8]) -> bool {
        self.name.split(|&byte| byte == 0).next() == Some(owner)
    }

    pub(crate) fn append_to(&self, bytes: &mut Vec<u8>, encoding: Encoding, align: u64) {
        let header = [self.name.len() as u32, self.description.len() as u32, self.kind.0];
        bytes.extend(header.into_iter().flat_map(|word| encoding.u32_bytes(word)));
        for part in [self.name, self.description] {
            bytes.extend(part);
            bytes.resize(bytes.len().next_multiple_of(entry_align(align) as usize), 0);
        }
    }
}
