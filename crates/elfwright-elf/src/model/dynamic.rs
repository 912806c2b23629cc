//! The dynamic segment.

use object::elf::{self, DynamicTag};

use crate::{Context, Elf, Result};

/// Real ones have a few dozen entries.
const READ_UP_TO: u64 = 1 << 20;

/// The entries of the dynamic segment.
pub struct Dynamic(Vec<(u64, u64)>);

impl Dynamic {
    /// The value of each entry with this tag.
    pub fn values(&self, wanted: DynamicTag) -> impl Iterator<Item = u64> {
        self.0.iter().filter(move |&&(tag, _)| tag == wanted.0 as u64).map(|&(_, value)| value)
    }

    pub(super) fn value(&self, wanted: DynamicTag) -> Option<u64> {
        self.values(wanted).next()
    }
}

impl Elf {
    /// The dynamic segment, as it was read.
    pub fn dynamic(&self) -> Result<Option<Dynamic>> {
        let segment = self.segments().iter().find(|segment| segment.p_type == elf::PT_DYNAMIC);
        let Some(segment) = segment else { return Ok(None) };
        let bytes = self.original().window(segment.p_offset, segment.p_filesz.min(READ_UP_TO));
        let bytes = bytes.read().in_file(self.path())?;
        let encoding = self.origin.header.encoding;
        let word = encoding.word_size() as usize;
        let entries = (bytes.chunks_exact(2 * word))
            .map(|entry| (encoding.word_at(entry), encoding.word_at(&entry[word..])));
        Ok(Some(Dynamic(entries.take_while(|&(tag, _)| tag != 0).collect())))
    }

    /// Whether an `ET_DYN` file is a program and not a library.
    pub fn is_position_independent_executable(&self) -> Result<bool> {
        let Some(dynamic) = self.dynamic()? else { return Ok(false) };
        let has_interpreter =
            self.segments().iter().any(|segment| segment.p_type == elf::PT_INTERP);
        // Older linkers set no flag. libc has an interpreter too, but also a SONAME.
        Ok(dynamic.value(elf::DT_FLAGS_1).is_some_and(|flags| flags & elf::DF_1_PIE.0 != 0)
            || (has_interpreter && dynamic.value(elf::DT_SONAME).is_none()))
    }
}
