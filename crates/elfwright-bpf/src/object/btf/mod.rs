//! The parts of `.BTF` and `.BTF.ext` that the checks use: externs, lines, maps and CO-RE relocations.
//! The format is in the kernel's `Documentation/bpf/btf.rst`.

mod kind;
mod types;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use elfwright_elf::{ByteOrder, Elf};
use object::Endian;
use types::Type;
pub(crate) use types::{Field, MapDefinition};

use super::Address;
use crate::wording::printable;
use crate::{Error, Location, Result};

const MAGIC: u16 = 0xeb9f;
const LINKAGE_EXTERN: u32 = 2;
/// The kernel allows no longer name, and a longer source line is not worth quoting.
const MAX_STRING: usize = 4096;

/// The words of each header that hold the offset of a part. Its length is in the next.
const HEADER_LEN_WORD: usize = 1;
const TYPES_WORD: usize = 2;
const STRINGS_WORD: usize = 4;
const LINES_WORD: usize = 4;
const CO_RE_WORD: usize = 6;

/// A line record packs its column into this many low bits, below its line.
const COLUMN_BITS: u32 = 10;
/// A variable in a `DATASEC` is a type ID, an offset and a size.
const WORDS_PER_VARIABLE: u32 = 3;

/// Where an instruction comes from. The file and the text are offsets of strings.
#[derive(Clone, Copy)]
struct LineRecord {
    file: u32,
    text: u32,
    line: u32,
    column: u32,
}

#[derive(Default)]
pub(crate) struct Btf {
    strings: Vec<u8>,
    /// Functions that are declared but not defined.
    pub(crate) externs: HashSet<String>,
    /// Those that are declared `__ksym`.
    pub(crate) kfuncs: HashSet<String>,
    /// The variables that it places in `.rodata`.
    pub(super) read_only: HashSet<String>,
    lines: BTreeMap<Address, LineRecord>,
    pub(super) relocations: BTreeMap<Address, Relocation>,
    /// From ID 1.
    types: Vec<Type>,
    /// The IDs of functions and variables, by name.
    declarations: HashMap<String, u32>,
}

/// A CO-RE relocation: the ID of a type, the offset of a string such as `0:2:1`, and what is asked.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Relocation {
    root: u32,
    path: u32,
    kind: u32,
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
        if magic != MAGIC {
            return None;
        }
        let header = self.take(self.get(HEADER_LEN_WORD)? as usize)?;
        let offset = header.get(index).unwrap_or(0);
        let len = header.get(index + 1).unwrap_or(0);
        self.take(offset as usize)?;
        self.take(len as usize)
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
        self.strings = section.part(STRINGS_WORD)?.bytes.to_vec();
        let mut types = section.part(TYPES_WORD)?;
        let (mut externs, mut in_ksyms, mut in_rodata) = (HashMap::new(), Vec::new(), Vec::new());
        for id in 1.. {
            if types.bytes.is_empty() {
                break;
            }
            let (name, info, size_or_type) = (types.word()?, types.word()?, types.word()?);
            // For a function, the count of members holds its linkage instead.
            let (kind, count) = ((info >> 24) & 0x1f, info & 0xffff);
            // The rest cannot be walked past a kind that is newer than this table.
            let Some(words) = trailing_words(kind, count) else { break };
            let trailing = types.take(words as usize * 4)?;
            let words = (0..words as usize).filter_map(|index| trailing.get(index)).collect();
            self.types.push(Type { kind, name, size_or_type, words });
            if matches!(kind, kind::FUNC | kind::VAR) {
                self.declarations.insert(printable(self.string(name)?), id);
            }
            if kind == kind::FUNC && count == LINKAGE_EXTERN {
                externs.insert(id, printable(self.string(name)?));
            } else if kind == kind::DATASEC {
                let type_of =
                    |variable: u32| trailing.get((variable * WORDS_PER_VARIABLE) as usize);
                match self.string(name)? {
                    b".ksyms" => in_ksyms.extend((0..count).filter_map(type_of)),
                    b".rodata" => in_rodata.extend((0..count).filter_map(type_of)),
                    _ => {}
                }
            }
        }
        self.kfuncs = in_ksyms.iter().filter_map(|id| externs.get(id).cloned()).collect();
        self.externs = externs.into_values().collect();
        let names = in_rodata.into_iter().filter_map(|id| self.name_of(id));
        self.read_only = names.map(|name| printable(name.as_bytes())).collect();
        Some(())
    }

    fn read_extension(&mut self, section: Words, elf: &Elf) -> Option<()> {
        let ids: HashMap<_, _> = elf.sections().map(|(id, it)| (&it.name[..], id)).collect();
        // Records may outlive a section that was removed.
        let address = |name, offset: u32| {
            Some(Address { section: *ids.get(self.string(name)?)?, offset: offset.into() })
        };
        let (mut lines, mut relocations) = (Vec::new(), Vec::new());
        section.part(LINES_WORD)?.for_each_record(|name, record| {
            let (offset, file, text, position) =
                (record.get(0)?, record.get(1)?, record.get(2)?, record.get(3)?);
            let (line, column) = (position >> COLUMN_BITS, position & ((1 << COLUMN_BITS) - 1));
            // Line 0 is code that the compiler made up.
            if line > 0
                && let Some(address) = address(name, offset)
            {
                lines.push((address, LineRecord { file, text, line, column }));
            }
            Some(())
        })?;
        section.part(CO_RE_WORD)?.for_each_record(|name, record| {
            let relocation =
                Relocation { root: record.get(1)?, path: record.get(2)?, kind: record.get(3)? };
            relocations.extend(address(name, record.get(0)?).map(|at| (at, relocation)));
            Some(())
        })?;
        self.lines = lines.into_iter().collect();
        self.relocations = relocations.into_iter().collect();
        Some(())
    }

    fn string(&self, offset: u32) -> Option<&[u8]> {
        let rest = self.strings.get(offset as usize..)?;
        let rest = &rest[..rest.len().min(MAX_STRING)];
        Some(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
    }

    /// The line of the instruction at `address`, in the function that begins at `start`.
    pub(crate) fn location(&self, start: Address, address: Address) -> Option<Location> {
        let (_, &LineRecord { file, text, line, column }) =
            self.lines.range(start..=address).next_back()?;
        let text = self.string(text).filter(|text| !text.is_empty());
        Some(Location {
            file: OsStr::from_bytes(self.string(file)?).into(),
            line,
            column,
            text: text.map(|text| String::from_utf8_lossy(text).trim_end().to_owned()),
        })
    }
}

/// How many words follow the common part of a type.
fn trailing_words(kind: u32, count: u32) -> Option<u32> {
    Some(match kind {
        kind::PTR | kind::FWD | kind::TYPEDEF | kind::FUNC | kind::FLOAT => 0,
        kind::VOLATILE | kind::CONST | kind::RESTRICT | kind::TYPE_TAG => 0,
        kind::INT | kind::VAR | kind::DECL_TAG => 1,
        kind::ARRAY => 3,
        kind::ENUM | kind::FUNC_PROTO => 2 * count,
        kind::STRUCT | kind::UNION | kind::ENUM64 => 3 * count,
        kind::DATASEC => WORDS_PER_VARIABLE * count,
        _ => return None,
    })
}
