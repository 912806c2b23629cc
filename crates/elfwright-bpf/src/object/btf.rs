//! The parts of `.BTF` and `.BTF.ext` that the checks use: externs, lines and CO-RE relocations.
//! The format is in the kernel's `Documentation/bpf/btf.rst`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use elfwright_elf::{ByteOrder, Elf};
use object::Endian;

use super::Address;
use crate::wording::printable;
use crate::{Error, Location, Result};

const MAGIC: u16 = 0xeb9f;
const KIND_FUNC: u32 = 12;
const KIND_DATASEC: u32 = 15;
const LINKAGE_EXTERN: u32 = 2;
/// The kernel allows no longer name, and a longer source line is not worth quoting.
const MAX_STRING: usize = 4096;

#[derive(Default)]
pub(crate) struct Btf {
    strings: Vec<u8>,
    /// Functions that are declared but not defined.
    pub(crate) externs: HashSet<String>,
    /// Those that are declared `__ksym`.
    pub(crate) kfuncs: HashSet<String>,
    /// The string offsets of the file and the text, and the packed line and column.
    lines: BTreeMap<Address, [u32; 3]>,
    pub(super) relocations: Vec<Address>,
}

#[derive(Clone, Copy)]
struct Words<'a> {
    bytes: &'a [u8],
    order: ByteOrder,
}

impl<'a> Words<'a> {
    fn get(self, index: usize) -> Option<u32> {
        Some(self.order.read_u32(*self.bytes.as_chunks().0.get(index)?))
    }

    fn take(&mut self, len: usize) -> Option<Self> {
        Some(Self { bytes: self.bytes.split_off(..len)?, ..*self })
    }

    fn word(&mut self) -> Option<u32> {
        self.take(4)?.get(0)
    }

    /// The part whose offset and length are in the header at word `index`. A header that ends
    /// before that word has no such part.
    fn part(mut self, index: usize) -> Option<Self> {
        let magic = self.order.read_u16(*self.bytes.first_chunk()?);
        let header = self.take(self.get(1).filter(|_| magic == MAGIC)? as usize)?;
        self.take(header.get(index).unwrap_or(0) as usize)?;
        self.take(header.get(index + 1).unwrap_or(0) as usize)
    }

    /// Visits each record of a part of `.BTF.ext`, with the string offset of its section's name.
    fn for_each_record(mut self, mut visit: impl FnMut(u32, Self) -> Option<()>) -> Option<()> {
        let Some(size) = self.word() else { return Some(()) };
        while !self.bytes.is_empty() {
            let (section, count) = (self.word()?, self.word()?);
            (0..count).try_for_each(|_| visit(section, self.take(size as usize)?))?;
        }
        Some(())
    }
}

impl Btf {
    pub(super) fn read(elf: &Elf) -> Result<Option<Self>> {
        let Some((_, types)) = elf.section_by_name(".BTF") else { return Ok(None) };
        let (mut btf, order) = (Self::default(), elf.header().encoding.byte_order);
        let damaged = |name| Error::malformed(name, "it is truncated, or is not BTF");
        btf.read_types(Words { bytes: &types.read()?, order }).ok_or(damaged("section .BTF"))?;
        if let Some((_, extension)) = elf.section_by_name(".BTF.ext") {
            let words = Words { bytes: &extension.read()?, order };
            btf.read_extension(words, elf).ok_or(damaged("section .BTF.ext"))?;
        }
        Ok(Some(btf))
    }

    fn read_types(&mut self, section: Words) -> Option<()> {
        self.strings = section.part(4)?.bytes.to_vec();
        let mut types = section.part(2)?;
        let (mut externs, mut in_ksyms) = (HashMap::new(), Vec::new());
        for id in 1.. {
            if types.bytes.is_empty() {
                break;
            }
            let (name, info, _size) = (types.word()?, types.word()?, types.word()?);
            let (kind, count) = (info >> 24 & 0x1f, info & 0xffff);
            // The rest cannot be walked past a kind that is newer than this table.
            let Some(words) = trailing_words(kind, count) else { break };
            let trailing = types.take(words as usize * 4)?;
            if kind == KIND_FUNC && count == LINKAGE_EXTERN {
                externs.insert(id, printable(self.string(name)?));
            } else if kind == KIND_DATASEC && self.string(name)? == b".ksyms" {
                in_ksyms.extend((0..count as usize).filter_map(|entry| trailing.get(entry * 3)));
            }
        }
        self.kfuncs = in_ksyms.iter().filter_map(|id| externs.get(id).cloned()).collect();
        self.externs = externs.into_values().collect();
        Some(())
    }

    fn read_extension(&mut self, section: Words, elf: &Elf) -> Option<()> {
        let ids: HashMap<_, _> = elf.sections().map(|(id, it)| (&it.name[..], id)).collect();
        // Records may outlive a section that was removed.
        let address = |name, offset: u32| {
            Some(Address { section: *ids.get(self.string(name)?)?, offset: offset.into() })
        };
        let (mut lines, mut relocations) = (Vec::new(), Vec::new());
        section.part(4)?.for_each_record(|name, record| {
            let line = [record.get(1)?, record.get(2)?, record.get(3)?];
            lines.extend(address(name, record.get(0)?).map(|address| (address, line)));
            Some(())
        })?;
        section.part(6)?.for_each_record(|name, record| {
            relocations.extend(address(name, record.get(0)?));
            Some(())
        })?;
        self.lines = lines.into_iter().filter(|(_, [.., position])| position >> 10 > 0).collect();
        self.relocations = relocations;
        Some(())
    }

    fn string(&self, offset: u32) -> Option<&[u8]> {
        let rest = self.strings.get(offset as usize..)?;
        let rest = &rest[..rest.len().min(MAX_STRING)];
        Some(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
    }

    /// The line of the instruction at `address`, in the function that begins at `start`.
    pub(crate) fn location(&self, start: Address, address: Address) -> Option<Location> {
        let (_, &[file, text, position]) = self.lines.range(start..=address).next_back()?;
        let text = self.string(text).filter(|text| !text.is_empty());
        Some(Location {
            file: OsStr::from_bytes(self.string(file)?).into(),
            line: position >> 10,
            column: position & 0x3ff,
            text: text.map(|text| String::from_utf8_lossy(text).trim_end().to_owned()),
        })
    }
}

/// How many words follow the common part of a type.
fn trailing_words(kind: u32, count: u32) -> Option<u32> {
    Some(match kind {
        2 | 7..=12 | 16 | 18 => 0,
        1 | 14 | 17 => 1,
        3 => 3,
        6 | 13 => 2 * count,
        4 | 5 | 15 | 19 => 3 * count,
        _ => return None,
    })
}
