//! The section headers of a file, without the model.

use std::ops::Range;

use object::elf::SectionType;
use object::write::elf::SectionHeader;

use super::file_range;
use super::read::{read_section_table, section_names};
use crate::strings::string_at;
use crate::{Data, DebugLink, Encoding, Result};

/// Answers a question or two about a file's sections, in a few reads. That is many times quicker
/// than building an [`Elf`](crate::Elf), and checks far less.
#[derive(Debug)]
pub struct Outline {
    data: Data,
    encoding: Encoding,
    headers: Vec<SectionHeader>,
    names_index: u32,
}

impl Outline {
    /// Reads the file header and the section headers.
    pub fn parse(data: Data) -> Result<Self> {
        let (encoding, table) = read_section_table(&data)?;
        Ok(Self { data, encoding, headers: table.headers, names_index: table.names_index })
    }

    /// Whether any section is of this type.
    pub fn has_section_of(&self, kind: SectionType) -> bool {
        self.headers.iter().any(|header| header.sh_type == kind)
    }

    /// The debug link, if there is one.
    pub fn debug_link(&self) -> Result<Option<DebugLink>> {
        /// The longest path, its padding and the CRC.
        const LONGEST: u64 = 4096 + 8;
        let Some(range) = self.file_range(DebugLink::SECTION)? else { return Ok(None) };
        DebugLink::parse(&self.data.range(range).prefix(LONGEST).read()?, self.encoding).map(Some)
    }

    /// Where the first section by this name is stored, if it has bytes and they are in the file.
    pub fn file_range(&self, name: &[u8]) -> Result<Option<Range<u64>>> {
        let Some(names) = section_names(&self.data, &self.headers, self.names_index)? else {
            return Ok(None);
        };
        let names = names.read()?;
        let header = self.headers.iter().find(|it| string_at(&names, it.sh_name) == Some(name));
        Ok(header.and_then(file_range).filter(|range| range.end <= self.data.len()))
    }
}
