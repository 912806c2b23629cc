//! The section `.elfwright.go`: what a debug file needs besides Go's table.
//!
//! It holds a version byte, the address of Go's code as 8 little-endian bytes, and then the trees of
//! inlined calls, if there are any.

use elfwright_elf::Section;

use crate::reason::Reason;

pub(super) const SECTION: &[u8] = b".elfwright.go";
const VERSION: u8 = 1;

pub(super) struct Supplement<'a> {
    pub(super) text: u64,
    pub(super) trees: &'a [u8],
}

impl<'a> Supplement<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Reason> {
        if let [VERSION, rest @ ..] = bytes
            && let Some((text, trees)) = rest.split_first_chunk()
        {
            return Ok(Self { text: u64::from_le_bytes(*text), trees });
        }
        Err(Reason::damaged(".elfwright.go is cut short, or is from a newer elfwright"))
    }

    pub(super) fn to_section(&self) -> Section {
        Section::new(SECTION, [&[VERSION], &self.text.to_le_bytes()[..], self.trees].concat())
    }
}
