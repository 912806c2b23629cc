//! The entries for functions and symbols. That of a path is just its bytes.

use super::bytes::{Cursor, Put, Result};

pub(super) struct FunctionEntry<'a> {
    pub(super) name: Option<&'a [u8]>,
    pub(super) linkage_name: Option<&'a [u8]>,
    /// The number of a path.
    pub(super) file: Option<u32>,
    pub(super) line: u32,
    /// Whether the DWARF names it without its namespace and class.
    pub(super) has_bare_name: bool,
}

const HAS_NAME: u8 = 1;
const HAS_LINKAGE_NAME: u8 = 2;
const HAS_BARE_NAME: u8 = 4;

impl<'a> FunctionEntry<'a> {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        out.put(self.line);
        out.put_optional(self.file);
        out.push(
            flag(self.name.is_some(), HAS_NAME)
                | flag(self.linkage_name.is_some(), HAS_LINKAGE_NAME)
                | flag(self.has_bare_name, HAS_BARE_NAME),
        );
        [self.name, self.linkage_name].into_iter().flatten().for_each(|name| out.put_bytes(name));
    }

    pub(super) fn read(mut entry: Cursor<'a>) -> Result<Self> {
        let (line, file, flags) = (entry.small()?, entry.optional()?, entry.byte()?);
        let mut text_if = |flag: u8| (flags & flag != 0).then(|| entry.bytes()).transpose();
        let (name, linkage_name) = (text_if(HAS_NAME)?, text_if(HAS_LINKAGE_NAME)?);
        Ok(Self { name, linkage_name, file, line, has_bare_name: flags & HAS_BARE_NAME != 0 })
    }
}

pub(super) struct SymbolEntry<'a> {
    pub(super) name: &'a [u8],
    /// From the base that the head gives.
    pub(super) offset: u64,
    pub(super) size: u64,
    /// The number of a path.
    pub(super) file: Option<u32>,
}

impl<'a> SymbolEntry<'a> {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.put(self.size);
        out.put(self.offset);
        out.put_optional(self.file);
        out.extend_from_slice(self.name);
    }

    pub(super) fn read(mut entry: Cursor<'a>) -> Result<Self> {
        let (size, offset, file) = (entry.number()?, entry.number()?, entry.optional()?);
        Ok(Self { name: entry.0, offset, size, file })
    }
}
