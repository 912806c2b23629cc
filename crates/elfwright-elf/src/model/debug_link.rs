//! `.gnu_debuglink`.

use crate::{Context, Elf, Encoding, Error, Result, Section};

/// Names a stripped file's debug file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugLink {
    /// The debug file's name, without a folder.
    pub name: Vec<u8>,
    /// The CRC-32 of the whole debug file.
    pub crc: u32,
}

impl DebugLink {
    /// The section that holds the link.
    pub const SECTION: &[u8] = b".gnu_debuglink";

    pub(super) fn parse(bytes: &[u8], encoding: Encoding) -> Result<Self> {
        let parse = || {
            let name = &bytes[..memchr::memchr(0, bytes)?];
            let crc = bytes.get((name.len() + 1).next_multiple_of(4)..)?.get(..4)?;
            Some(Self { name: name.to_owned(), crc: encoding.u32_at(crc) })
        };
        let damaged = || Error::malformed("it does not hold a name and a CRC");
        parse().ok_or_else(damaged).in_section(Self::SECTION)
    }
}

impl Elf {
    /// The debug link, if there is one.
    pub fn debug_link(&self) -> Result<Option<DebugLink>> {
        let section = self.section_by_name(DebugLink::SECTION).map(|(_, section)| section);
        let Some(section) = section.filter(|section| section.has_bytes()) else { return Ok(None) };
        let bytes = section.read().in_file(self.path())?;
        DebugLink::parse(&bytes, self.header.encoding).map(Some).in_file(self.path())
    }

    /// Adds a debug link, or replaces the one that is there.
    pub fn set_debug_link(&mut self, link: &DebugLink) {
        let mut bytes = link.name.clone();
        bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
        bytes.extend(self.header.encoding.u32_bytes(link.crc));
        self.set_section(Section { align: 4, ..Section::new(DebugLink::SECTION, bytes) });
    }
}
