//! The model of an ELF file.

mod build_id;
mod copy_on_write;
mod debug_link;
mod dynamic;
mod inferred;
mod loading;
pub(crate) mod notes;
mod outline;
pub(crate) mod raw_symbols;
mod read;
mod section;
mod symbols;
mod trailer;

use std::ops::{Index, IndexMut, Range};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use object::elf::{self, FileFlags, FileType, Machine, OsAbi};
use object::write::elf::{Encoder, FileHeaderLayout, SectionHeader};

use copy_on_write::CopyOnWrite;
pub use debug_link::DebugLink;
pub use dynamic::Dynamic;
pub use outline::Outline;
pub(crate) use section::Storage;
pub use section::{Content, Imaged, Info, Section, SectionId};
pub(crate) use symbols::EncodedSymbols;
pub use symbols::{Definition, Symbol, SymbolId, SymbolTable};
pub(crate) use trailer::Trailer;

use crate::{ByteOrder, Class, Context, Data, Encoding, Error, Input, Platform, Result};

/// A program header.
pub type Segment = object::write::elf::ProgramHeader;

/// The fields of the file header that do not depend on the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Class and byte order.
    pub encoding: Encoding,
    /// `e_type`.
    pub kind: FileType,
    /// `e_machine`.
    pub machine: Machine,
    /// `EI_OSABI`.
    pub os_abi: OsAbi,
    /// `EI_ABIVERSION`.
    pub abi_version: u8,
    /// `e_entry`.
    pub entry: u64,
    /// `e_flags`.
    pub flags: FileFlags,
}

impl Header {
    pub(crate) fn encoder(&self) -> Encoder<ByteOrder> {
        Encoder::new(self.encoding.byte_order, self.encoding.class == Class::Elf64, self.machine)
    }
}

/// An ELF file's headers, with references to its bytes. Edits change only this model.
#[derive(Clone, Debug)]
pub struct Elf {
    pub(crate) header: Header,
    /// By id. The null section and removed ones are `None`.
    pub(crate) sections: CopyOnWrite<Vec<Option<Section>>>,
    /// The table of section names.
    pub(crate) names: Option<SectionId>,
    /// Decoded once an edit needs it, and from then on the truth.
    pub(crate) symbols: Option<SymbolTable>,
    pub(crate) trailer: Trailer,
    pub(crate) origin: Arc<Origin>,
    pub(crate) state: State,
    pub(crate) has_section_headers: bool,
}

/// The file as it was read.
#[derive(Debug)]
pub(crate) struct Origin {
    pub(crate) data: Data,
    pub(crate) input: Option<Input>,
    pub(crate) header: Header,
    pub(crate) layout: FileHeaderLayout,
    pub(crate) segments: Vec<Segment>,
    pub(crate) sections: Vec<SectionHeader>,
    pub(crate) is_debug_file: bool,
    section_order: OnceLock<loading::SectionOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    AsRead,
    Edited,
    /// Code and data have given way to placeholders, so the segments no longer load anything.
    Hollowed,
}

impl Elf {
    /// Opens a file and reads its headers.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&Input::open(path)?)
    }

    /// Reads the headers of an open file. A [compressed module](crate::Wrapping) is inflated first.
    pub fn read(input: &Input) -> Result<Self> {
        read::read(input.unwrapped()?, Some(input.clone())).in_file(input.path())
    }

    /// Reads the headers of an ELF file that is in memory, or is part of another file.
    pub fn parse(data: Data) -> Result<Self> {
        read::read(data, None)
    }

    /// An object with no sections.
    pub fn empty_object(Platform { encoding, machine, os_abi, flags }: Platform) -> Self {
        let header = Header {
            encoding,
            kind: elf::ET_REL,
            machine,
            os_abi,
            abi_version: 0,
            entry: 0,
            flags,
        };
        let origin = Origin {
            data: Vec::new().into(),
            input: None,
            header,
            layout: FileHeaderLayout::default(),
            segments: Vec::new(),
            sections: Vec::new(),
            is_debug_file: false,
            section_order: OnceLock::new(),
        };
        Self { state: State::Edited, ..Self::new(origin, Vec::new(), None, Trailer::default()) }
    }

    fn new(
        origin: Origin,
        sections: Vec<Option<Section>>,
        names: Option<SectionId>,
        trailer: Trailer,
    ) -> Self {
        let (header, origin) = (origin.header, Arc::new(origin));
        Self {
            header,
            sections: sections.into(),
            names,
            symbols: None,
            trailer,
            origin,
            state: State::AsRead,
            has_section_headers: true,
        }
    }

    /// The path that it was opened by; empty after [`parse`](Self::parse).
    pub fn path(&self) -> &Path {
        self.origin.input.as_ref().map_or(Path::new(""), Input::path)
    }

    /// The file that it was read from; none after [`parse`](Self::parse).
    pub fn input(&self) -> Option<&Input> {
        self.origin.input.as_ref()
    }

    /// The whole file as it was read, without any edits.
    pub fn original(&self) -> &Data {
        &self.origin.data
    }

    /// The file header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Whether it is an object or a kernel module, as opposed to a linked file.
    pub fn is_relocatable(&self) -> bool {
        self.header.kind == elf::ET_REL
    }

    /// Whether it is a kernel module or the debug file of one. Though relocatable, it is not linked again.
    pub fn is_kernel_module(&self) -> bool {
        let is_for_linux = || self.section_by_name(".gnu.linkonce.this_module").is_some();
        let name = self.path().file_name().unwrap_or_default().as_encoded_bytes();
        let is_named_so = || name.split(|&byte| byte == b'.').skip(1).any(|part| part == b"ko");
        // Linux's build gets that section from `NAME.mod.o`, which it links into the module.
        self.is_relocatable() && !name.ends_with(b".o") && (is_for_linux() || is_named_so())
    }

    /// Whether it describes a program without holding it: a separate debug file, a `.dwo` or
    /// `.dwp`, or dwz's shared file.
    pub fn is_debug_file(&self) -> bool {
        self.origin.is_debug_file || self.state == State::Hollowed
    }

    /// Whether any edit has been made.
    pub fn is_edited(&self) -> bool {
        self.state != State::AsRead
    }

    /// The program headers as they were read.
    pub fn segments(&self) -> &[Segment] {
        &self.origin.segments
    }

    /// The sections, in order, without the null section.
    pub fn sections(&self) -> impl DoubleEndedIterator<Item = (SectionId, &Section)> + Clone {
        let slots = self.sections.iter().enumerate();
        slots.filter_map(|(index, slot)| Some((SectionId(index as u32), slot.as_ref()?)))
    }

    /// The ids of the sections of one type, for a loop that edits them.
    pub(crate) fn sections_of_kind(&self, kind: elf::SectionType) -> Vec<SectionId> {
        self.sections().filter(|(_, section)| section.kind == kind).map(|(id, _)| id).collect()
    }

    /// The section that has or had this index in the input, unless it is removed.
    pub fn section_at(&self, index: usize) -> Option<&Section> {
        self.sections.get(index)?.as_ref()
    }

    /// A section, unless it is removed.
    pub fn section(&self, id: SectionId) -> Option<&Section> {
        self.section_at(id.index())
    }

    /// A section to edit, unless it is removed.
    pub fn section_mut(&mut self, id: SectionId) -> Option<&mut Section> {
        self.mark_edited();
        self.sections.get_mut(id.index())?.as_mut()
    }

    /// The first section with this name.
    pub fn section_by_name(&self, name: impl AsRef<[u8]>) -> Option<(SectionId, &Section)> {
        self.sections().find(|(_, section)| section.name == name.as_ref())
    }

    /// The same for each of `names`, in one pass over the sections.
    pub fn sections_by_name<'a>(
        &self,
        names: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Vec<Option<SectionId>> {
        let mut found: HashMap<_, _> = names.clone().map(|name| (name, None)).collect();
        if !found.is_empty() {
            for (id, section) in self.sections() {
                if let Some(first) = found.get_mut(&section.name[..]) {
                    first.get_or_insert(id);
                }
            }
        }
        names.map(|name| found[name]).collect()
    }

    /// The section that holds the names of the sections.
    pub fn section_names(&self) -> Option<SectionId> {
        self.names
    }

    /// Where a section's bytes were in the input, compression header included.
    pub fn file_range(&self, id: SectionId) -> Option<Range<u64>> {
        self.origin.sections.get(id.index()).and_then(file_range)
    }

    /// Where the file header and the program headers were in the input.
    pub fn header_ranges(&self) -> [Range<u64>; 2] {
        [0..self.origin.header.encoder().file_header_size(), self.origin.program_header_range()]
    }

    /// Adds a section after all others.
    pub fn add_section(&mut self, section: Section) -> SectionId {
        self.mark_edited();
        if self.sections.is_empty() {
            self.sections.push(None);
        }
        self.sections.push(Some(section));
        SectionId(self.sections.len() as u32 - 1)
    }

    /// Adds `section`, or puts it in the place of the first one of that name.
    pub fn set_section(&mut self, section: Section) {
        match self.section_by_name(&section.name) {
            Some((id, _)) => self[id] = section,
            None => drop(self.add_section(section)),
        }
    }

    /// Has the file written without section headers. Only what the segments hold is then of use.
    pub fn omit_section_headers(&mut self) -> Result<()> {
        if self.segments().is_empty() {
            return Err(Error::refused(
                "it has no segments, so without section headers nothing would be left",
            ));
        }
        if !self.sections.is_empty() {
            self.has_section_headers = false;
            self.mark_edited();
        }
        Ok(())
    }

    pub(crate) fn mark_edited(&mut self) {
        self.state = self.state.max(State::Edited);
    }
}

/// Like [`Elf::section`], for a section that is known to be there.
impl Index<SectionId> for Elf {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        self.section(id).expect("the section has been removed")
    }
}

impl IndexMut<SectionId> for Elf {
    fn index_mut(&mut self, id: SectionId) -> &mut Section {
        self.section_mut(id).expect("the section has been removed")
    }
}

/// The bytes that a section header claims, if its type has any.
pub(crate) fn file_range(header: &SectionHeader) -> Option<Range<u64>> {
    let has_bytes = !matches!(header.sh_type, elf::SHT_NOBITS | elf::SHT_NULL);
    has_bytes.then(|| header.sh_offset..header.sh_offset.saturating_add(header.sh_size))
}

/// The bytes that a program header claims.
pub(crate) fn segment_range(segment: &Segment) -> Range<u64> {
    segment.p_offset..segment.p_offset.saturating_add(segment.p_filesz)
}

impl Origin {
    pub(crate) fn program_header_range(&self) -> Range<u64> {
        let size = self.segments.len() as u64 * self.header.encoder().program_header_size();
        if size == 0 { 0..0 } else { self.layout.e_phoff..self.layout.e_phoff + size }
    }

    pub(crate) fn section_header_range(&self) -> Range<u64> {
        let size = self.sections.len() as u64 * self.header.encoder().section_header_size();
        if size == 0 { 0..0 } else { self.layout.e_shoff..self.layout.e_shoff + size }
    }
}
