//! Some of the DWARF sections of one file, mapped or inflated as far as they are read.

use elfwright_elf::{ByteOrder, Context, Elf, Section, View, Watch, abi};
use gimli::{RunTimeEndian, SectionId};

use crate::error::Result;

/// The bytes that gimli reads.
pub type Slice<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;

/// What it takes to read entries and lines. Other sections are not touched until they are asked for.
pub(crate) const CORE: &[SectionId] = &[
    SectionId::DebugInfo,
    SectionId::DebugAranges,
    SectionId::DebugAbbrev,
    SectionId::DebugLine,
    SectionId::DebugStr,
    SectionId::DebugLineStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugAddr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugCuIndex,
];

const LOCATIONS: &[SectionId] = &[SectionId::DebugLoc, SectionId::DebugLocLists];
const MACROS: &[SectionId] = &[SectionId::DebugMacro, SectionId::DebugMacinfo];

/// gimli's name for a byte order.
pub fn endian(order: ByteOrder) -> RunTimeEndian {
    if order == ByteOrder::Little { RunTimeEndian::Little } else { RunTimeEndian::Big }
}

pub(crate) fn is_one_of(section: &Section, ids: &[SectionId]) -> bool {
    let name = section.plain_name();
    ids.iter().any(|id| *name == *id.name().as_bytes())
}

fn sections_called<'e>(elf: &'e Elf, name: &str) -> impl DoubleEndedIterator<Item = &'e Section> {
    let sections = elf.sections().map(|(_, section)| section);
    sections.filter(move |section| *section.plain_name() == *name.as_bytes() && section.has_bytes())
}

fn is_grouped(section: &Section) -> bool {
    section.flags.contains(abi::SHF_GROUP)
}

fn view_of(elf: &Elf, section: &Section) -> Result<View> {
    Ok(View::new(&section.content).in_section(&section.name).in_file(elf.path())?)
}

pub(crate) struct Sections {
    views: Vec<(SectionId, View)>,
    pub(crate) endian: RunTimeEndian,
    /// For a side file that has not been read in full.
    pub(crate) watch: Option<Watch>,
}

impl Sections {
    fn new(elf: &Elf, views: Vec<(SectionId, View)>) -> Self {
        Self { views, endian: endian(elf.header().encoding.byte_order), watch: None }
    }

    /// For the sections of a side file, `elf`.
    pub(crate) fn watched(self, elf: &Elf) -> Self {
        let is_lazy = self.views.iter().any(|(_, view)| view.filled() != Some(view.size()));
        Self { watch: is_lazy.then(|| Watch::of(elf)).flatten(), ..self }
    }

    /// A mapped `.debug_info` is left out, as it is counted unit by unit.
    pub(crate) fn memory_use(&self) -> usize {
        /// The window and the tables of zlib.
        const DECODER: usize = 48 << 10;
        let of_view = |(id, view): &(SectionId, View)| match view.filled() {
            Some(filled) if view.is_pending() => filled + DECODER,
            Some(filled) => filled,
            None if *id == SectionId::DebugInfo => 0,
            None => view.size(),
        };
        self.views.iter().map(of_view).sum()
    }

    pub(crate) fn is_mapped(&self, id: SectionId) -> bool {
        self.view(id).is_some_and(|view| view.filled().is_none())
    }

    pub(crate) fn open(elf: &Elf, ids: &[SectionId]) -> Result<Self> {
        Self::open_by_name(elf, ids.iter().map(|&id| (id, id.name())))
    }

    /// Those of a `.dwo` or `.dwp` file. A package's index has offsets into the locations and the
    /// macros, which gimli checks, so these cannot wait.
    pub(crate) fn open_split(elf: &Elf) -> Result<Self> {
        let ids = [CORE, LOCATIONS, MACROS].into_iter().flatten();
        Ok(Self::open_by_name(elf, ids.filter_map(|&id| Some((id, id.dwo_name()?))))?.watched(elf))
    }

    fn open_by_name(
        elf: &Elf,
        wanted: impl Iterator<Item = (SectionId, &'static str)>,
    ) -> Result<Self> {
        let mut views = Vec::new();
        for (id, name) in wanted {
            // In an object, each type unit has a section of its own, in a group.
            if let Some(section) = sections_called(elf, name).rfind(|section| !is_grouped(section))
            {
                views.push((id, view_of(elf, section)?));
            }
        }
        Ok(Self::new(elf, views))
    }

    /// All that have this name and are in a group.
    pub(crate) fn open_grouped(elf: &Elf, id: SectionId) -> Result<Self> {
        let mut views = Vec::new();
        for section in sections_called(elf, id.name()).filter(|section| is_grouped(section)) {
            views.push((id, view_of(elf, section)?));
        }
        Ok(Self::new(elf, views))
    }

    /// The bytes of each, in order.
    pub(crate) fn each(&self) -> impl Iterator<Item = Result<Slice<'_>>> {
        self.views.iter().map(|(id, view)| {
            Ok(Slice::new(view.all().in_section(id.name().as_bytes())?, self.endian))
        })
    }

    pub(crate) fn view(&self, id: SectionId) -> Option<&View> {
        self.views.iter().find(|(other, _)| *other == id).map(|(_, view)| view)
    }

    pub(crate) fn size(&self, id: SectionId) -> usize {
        self.view(id).map_or(0, View::size)
    }

    /// Whether reading the section may still take inflating.
    pub(crate) fn is_pending(&self, id: SectionId) -> bool {
        self.view(id).is_some_and(View::is_pending)
    }

    /// How many bytes of the section have been inflated.
    pub(crate) fn inflated(&self, id: SectionId) -> usize {
        self.view(id).and_then(View::filled).unwrap_or(0)
    }

    /// Those that [`tables`](Self::tables) needs, the smallest first.
    pub(crate) fn tables_by_size(&self) -> Vec<&View> {
        let tables = self.views.iter().filter(|(id, _)| *id != SectionId::DebugInfo);
        let mut views: Vec<_> = tables.map(|(_, view)| view).collect();
        views.sort_by_key(|view| view.size());
        views
    }

    /// At least the first `len` bytes of a section. One that the file lacks is empty.
    pub(crate) fn prefix(&self, id: SectionId, len: usize) -> Result<Slice<'_>> {
        let bytes = match self.view(id) {
            Some(view) => view.prefix(len).in_section(id.name().as_bytes())?,
            None => &[],
        };
        Ok(Slice::new(bytes, self.endian))
    }

    pub(crate) fn whole(&self, id: SectionId) -> Result<Slice<'_>> {
        self.prefix(id, usize::MAX)
    }

    /// All but `.debug_info`, which is most of the bytes and is read unit by unit.
    pub(crate) fn tables(&self) -> Result<gimli::Dwarf<Slice<'_>>> {
        gimli::Dwarf::load(|id| match id {
            SectionId::DebugInfo => self.prefix(id, 0),
            _ => self.whole(id),
        })
    }
}
