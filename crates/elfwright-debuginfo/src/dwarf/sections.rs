//! The DWARF sections of one file. Those that naming an address does not need are never touched.

use elfwright_elf::{ByteOrder, Context, Elf, Section, View};
use gimli::{RunTimeEndian, SectionId};

use super::{Outcome, Slice};

const READ: [SectionId; 11] = [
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

/// A package's index has offsets into these, which gimli checks.
const INDEXED: [SectionId; 4] =
    [SectionId::DebugLoc, SectionId::DebugLocLists, SectionId::DebugMacro, SectionId::DebugMacinfo];

/// Whether symbolizing reads this section.
pub(crate) fn is_read(section: &Section) -> bool {
    READ.iter().any(|id| *section.plain_name() == *id.name().as_bytes())
}

pub(crate) fn endian(order: ByteOrder) -> RunTimeEndian {
    if order == ByteOrder::Little { RunTimeEndian::Little } else { RunTimeEndian::Big }
}

pub(super) struct Sections {
    views: Vec<(SectionId, View)>,
    pub(super) endian: RunTimeEndian,
}

impl Sections {
    pub(super) fn for_names(elf: &Elf) -> Outcome<Self> {
        Self::new(elf, READ.map(|id| (id, Some(id.name()))))
    }

    /// Those of a `.dwo` or `.dwp` file.
    pub(super) fn split(elf: &Elf) -> Outcome<Self> {
        Self::new(elf, READ.into_iter().chain(INDEXED).map(|id| (id, id.dwo_name())))
    }

    pub(super) fn locations(elf: &Elf) -> Outcome<Self> {
        Self::new(
            elf,
            [SectionId::DebugLoc, SectionId::DebugLocLists].map(|id| (id, Some(id.name()))),
        )
    }

    fn new(
        elf: &Elf,
        wanted: impl IntoIterator<Item = (SectionId, Option<&'static str>)>,
    ) -> Outcome<Self> {
        let mut views = Vec::new();
        for (id, name) in wanted {
            let has_name = |section: &&Section| {
                name.is_some_and(|name| *section.plain_name() == *name.as_bytes())
            };
            // In an object, each type unit has a section of its own, in a group.
            let is_ungrouped =
                |section: &&Section| !section.flags.contains(elfwright_elf::abi::SHF_GROUP);
            let mut candidates =
                elf.sections().map(|(_, section)| section).filter(has_name).filter(is_ungrouped);
            if let Some(section) = candidates.rfind(|section| section.has_bytes()) {
                views.push((
                    id,
                    View::new(&section.content).in_section(&section.name).in_file(elf.path())?,
                ));
            }
        }
        Ok(Self { views, endian: endian(elf.header().encoding.byte_order) })
    }

    fn view(&self, id: SectionId) -> Option<&View> {
        self.views.iter().find(|(other, _)| *other == id).map(|(_, view)| view)
    }

    pub(super) fn size(&self, id: SectionId) -> usize {
        self.view(id).map_or(0, View::size)
    }

    pub(super) fn is_pending(&self, id: SectionId) -> bool {
        self.view(id).is_some_and(View::is_pending)
    }

    /// Those that [`tables`](Self::tables) needs, the smallest first.
    pub(super) fn by_size(&self) -> impl DoubleEndedIterator<Item = &View> {
        let tables = self.views.iter().filter(|(id, _)| *id != SectionId::DebugInfo);
        let mut views: Vec<_> = tables.map(|(_, view)| view).collect();
        views.sort_by_key(|view| view.size());
        views.into_iter()
    }

    /// At least the first `len` bytes of a section.
    pub(super) fn prefix(&self, id: SectionId, len: usize) -> Outcome<Slice<'_>> {
        let bytes = self
            .view(id)
            .map_or(Ok(&[][..]), |view| view.prefix(len))
            .in_section(id.name().as_bytes())?;
        Ok(Slice::new(bytes, self.endian))
    }

    pub(super) fn whole(&self, id: SectionId) -> Outcome<Slice<'_>> {
        self.prefix(id, usize::MAX)
    }

    /// All but `.debug_info`, which is most of the bytes and is read unit by unit.
    pub(super) fn tables(&self) -> Outcome<gimli::Dwarf<Slice<'_>>> {
        gimli::Dwarf::load(|id| {
            self.prefix(id, if id == SectionId::DebugInfo { 0 } else { usize::MAX })
        })
    }
}
