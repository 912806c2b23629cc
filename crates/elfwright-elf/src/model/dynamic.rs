//! The dynamic segment.

use object::elf;

use crate::{Context, Elf, Result};

impl Elf {
    /// Whether an `ET_DYN` file is a program and not a library.
    pub fn is_position_independent_executable(&self) -> Result<bool> {
        let find = |kind| self.segments().iter().find(|segment| segment.p_type == kind);
        let Some(dynamic) = find(elf::PT_DYNAMIC) else { return Ok(false) };
        let entries = self.original().window(dynamic.p_offset, dynamic.p_filesz.min(1 << 20));
        let entries = entries.read().in_file(self.path())?;
        let encoding = self.origin.header.encoding;
        let word = encoding.word_size() as usize;
        let value_of = |tag: elf::DynamicTag| {
            let entry = entries
                .chunks_exact(2 * word)
                .find(|entry| encoding.word_at(entry) == tag.0 as u64)?;
            Some(encoding.word_at(&entry[word..]))
        };
        // Older linkers set no flag. libc has an interpreter too, but also a SONAME.
        Ok(value_of(elf::DT_FLAGS_1).is_some_and(|flags| flags & elf::DF_1_PIE.0 != 0)
            || (find(elf::PT_INTERP).is_some() && value_of(elf::DT_SONAME).is_none()))
    }
}
