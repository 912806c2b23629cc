//! A section: its header fields, and where its bytes are.

use std::borrow::Cow;

use object::elf::{self, SectionFlags, SectionType};

use crate::{Compressed, Compression, Context, Data, Error, Format, Result};

/// Names a section for the life of a model, whatever is added or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub(crate) u32);

impl SectionId {
    /// The section's index in the file that was read. Added sections count on from the last.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The `sh_info` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Info {
    /// The section that this one applies to.
    Section(SectionId),
    /// Any other meaning. For a group, the index of its signature symbol.
    Value(u32),
}

/// The bytes of a section.
#[derive(Clone, Debug)]
pub enum Content {
    /// None in the file, as with `.bss` and the placeholders in a debug file.
    Absent {
        /// The size in memory.
        size: u64,
    },
    /// As they are.
    Plain(Data),
    /// Compressed.
    Compressed(Compressed),
}

impl Content {
    /// The size once inflated or loaded.
    pub fn size(&self) -> u64 {
        match self {
            Self::Absent { size } => *size,
            Self::Plain(data) => data.len(),
            Self::Compressed(compressed) => compressed.size(),
        }
    }

    /// The bytes as they are stored, less any compression header.
    pub fn stored(&self) -> Option<&Data> {
        match self {
            Self::Absent { .. } => None,
            Self::Plain(data) => Some(data),
            Self::Compressed(compressed) => Some(compressed.stream()),
        }
    }

    /// The bytes once inflated, in memory. Empty if they are absent.
    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Absent { .. } => Ok(Cow::Borrowed(&[])),
            Self::Plain(data) => data.read(),
            Self::Compressed(compressed) => {
                let mut bytes = Vec::new();
                compressed.for_each_chunk(|chunk| {
                    bytes.try_reserve(chunk.len()).map_err(|cause| Error::io("inflate", cause))?;
                    bytes.extend_from_slice(chunk);
                    Ok(())
                })?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Visits a table in batches of whole entries, through one small buffer.
    pub(crate) fn for_each_batch(
        &self,
        entry_size: usize,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        const ENTRIES_PER_BATCH: u64 = 4096;
        let Self::Plain(data) = self else { return visit(&self.read()?) };
        let mut buffer = Vec::new();
        data.chunks(ENTRIES_PER_BATCH * entry_size as u64)
            .try_for_each(|batch| visit(batch.read_with(&mut buffer)?))
    }

    /// How the bytes are compressed, if they are.
    pub fn format(&self) -> Option<Format> {
        match self {
            Self::Compressed(compressed) => Some(compressed.format()),
            _ => None,
        }
    }
}

impl From<Data> for Content {
    fn from(data: Data) -> Self {
        Self::Plain(data)
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Plain(bytes.into())
    }
}

/// Which memory images have an allocated section. ELF has no flag for this; objcopy has two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Imaged {
    /// Raw binary only, as for a section that is `alloc` but not `load`.
    InBinary,
    /// All.
    Always,
    /// None: it is `noload`.
    Never,
}

/// How a section is to be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    AsItIs,
    Inflated,
    Compressed(Compression),
}

/// A section, as it is once inflated.
#[derive(Clone, Debug)]
pub struct Section {
    /// The name, as it is in the file.
    pub name: Vec<u8>,
    /// `sh_type`. An unknown type is opaque bytes.
    pub kind: SectionType,
    /// `sh_flags`, without `SHF_COMPRESSED`, which follows from the content.
    pub flags: SectionFlags,
    /// `sh_addr`.
    pub address: u64,
    /// `sh_link`.
    pub link: Option<SectionId>,
    /// `sh_info`.
    pub info: Info,
    /// The alignment of the inflated content.
    pub align: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
    /// The bytes.
    pub content: Content,
    pub(crate) storage: Storage,
    /// How far edits have moved its load address; this wraps.
    pub(crate) load_shift: u64,
    pub(crate) imaged: Imaged,
}

impl Section {
    /// A section of type `SHT_PROGBITS`, with no flags.
    pub fn new(name: impl Into<Vec<u8>>, content: impl Into<Content>) -> Self {
        Self {
            name: name.into(),
            kind: elf::SHT_PROGBITS,
            flags: SectionFlags(0),
            address: 0,
            link: None,
            info: Info::Value(0),
            align: 1,
            entry_size: 0,
            content: content.into(),
            storage: Storage::AsItIs,
            load_shift: 0,
            imaged: Imaged::Always,
        }
    }

    /// Whether it occupies memory at run time.
    pub fn is_allocated(&self) -> bool {
        self.flags.contains(elf::SHF_ALLOC)
    }

    /// Whether it has content in the file, be that empty.
    pub fn has_bytes(&self) -> bool {
        !matches!(self.content, Content::Absent { .. })
    }

    /// Whether it is REL, RELA or CREL: relocations that name symbols.
    pub fn is_relocations(&self) -> bool {
        matches!(self.kind, elf::SHT_REL | elf::SHT_RELA | elf::SHT_CREL)
    }

    /// The section that these relocations apply to.
    pub fn relocated(&self) -> Option<SectionId> {
        match self.info {
            Info::Section(target) if self.is_relocations() => Some(target),
            _ => None,
        }
    }

    /// Whether it is DWARF, compressed or not.
    pub fn is_dwarf(&self) -> bool {
        !self.is_allocated()
            && (self.name.starts_with(b".debug") || self.name.starts_with(b".zdebug"))
    }

    /// Whether it is there for debuggers only: DWARF, stabs or an index of them.
    pub fn is_debug_info(&self) -> bool {
        const PREFIXES: [&[u8]; 2] = [b".stab", b".gnu.linkonce.wi."];
        let is_other = PREFIXES.iter().any(|prefix| self.name.starts_with(prefix))
            || matches!(&self.name[..], b".line" | b".gdb_index");
        self.is_dwarf() || (is_other && !self.is_allocated())
    }

    /// Whether it is one of the tables that Go's runtime and tools name functions by.
    pub fn is_go_table(&self) -> bool {
        matches!(
            &self.name[..],
            b".gopclntab" | b".data.rel.ro.gopclntab" | b".go.buildinfo" | b".go.module"
        )
    }

    /// Whether every debug file keeps its bytes, even if it is allocated.
    pub(crate) fn is_always_kept(&self) -> bool {
        self.kind == elf::SHT_NOTE || self.name == b".debug_gdb_scripts"
    }

    /// Whether it is the PLT, or one of the tables that name its entries.
    pub fn is_plt_table(&self) -> bool {
        const NAMES: [&[u8]; 6] =
            [b".plt", b".plt.sec", b".rela.plt", b".rel.plt", b".dynsym", b".dynstr"];
        NAMES.contains(&&self.name[..])
    }

    /// The name, with `.zdebug` spelled `.debug`; in the names of its relocations too.
    pub fn plain_name(&self) -> Cow<'_, [u8]> {
        self.respelled(b".zdebug", b".debug")
    }

    pub(crate) fn gnu_compressed_name(&self) -> Cow<'_, [u8]> {
        self.respelled(b".debug", b".zdebug")
    }

    fn respelled(&self, from: &[u8], to: &[u8]) -> Cow<'_, [u8]> {
        let prefix: &[u8] = match self.name[..] {
            [b'.', b'r', b'e', b'l', b'a', ..] => b".rela",
            [b'.', b'r', b'e', b'l', ..] => b".rel",
            [b'.', b'c', b'r', b'e', b'l', ..] => b".crel",
            _ => b"",
        };
        match self.name[prefix.len()..].strip_prefix(from) {
            Some(rest) => Cow::Owned([prefix, to, rest].concat()),
            None => Cow::Borrowed(&self.name),
        }
    }

    /// Drops the bytes, and keeps the address and size.
    pub(crate) fn make_placeholder(&mut self) {
        self.kind = elf::SHT_NOBITS;
        self.content = Content::Absent { size: self.content.size() };
    }

    /// Has the section written with `compression`, or inflated. It is written plain if compressing
    /// would not shrink it. Allocated sections are never compressed.
    pub fn convert(&mut self, compression: Option<Compression>) {
        self.storage = self.storage_for(compression);
    }

    pub(crate) fn storage_for(&self, compression: Option<Compression>) -> Storage {
        let stored = self.content.format();
        let can_have = |wanted: &Compression| {
            let has_name_for_it = wanted.format() != Format::ZlibGnu || self.is_dwarf();
            self.has_bytes() && self.content.size() > 0 && !self.is_allocated() && has_name_for_it
        };
        match (compression.filter(can_have), stored) {
            (Some(wanted), Some(stored)) if wanted.is_met_by(stored) => Storage::AsItIs,
            (Some(wanted), _) => Storage::Compressed(wanted),
            (None, Some(_)) => Storage::Inflated,
            (None, None) => Storage::AsItIs,
        }
    }

    /// The inflated content, in memory. Empty if it is absent.
    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        self.content.read().in_section(&self.name)
    }
}
