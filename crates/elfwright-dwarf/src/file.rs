//! The owner of the bytes that a [`Dwarf`](crate::Dwarf) borrows.

use elfwright_elf::Elf;
use elsa::sync::FrozenVec;
use gimli::SectionId;

use crate::error::Result;
use crate::sections::{self, Sections};
use crate::side_files::SideFiles;

/// An ELF file whose DWARF is to be read, and the way to its side files.
pub struct DwarfFile {
    elf: Elf,
    /// Whether the relocations of the core sections could be applied.
    relocated: Result<()>,
    pub(crate) side_files: Box<dyn SideFiles>,
    /// All that has been opened, of this file and of its side files. It only grows, so it can be
    /// added to while it is borrowed.
    opened: FrozenVec<Box<Sections>>,
}

impl DwarfFile {
    /// For a linked file this reads nothing yet. An object is relocated in memory: see
    /// [`elf`](Self::elf).
    pub fn new(mut elf: Elf, side_files: impl SideFiles + 'static) -> Self {
        let relocated = relocate(&mut elf, sections::CORE);
        Self { elf, relocated, side_files: Box::new(side_files), opened: FrozenVec::new() }
    }

    /// The file, with the addresses that the DWARF uses. In an object every section starts at zero,
    /// so here each allocated one has been given an address of its own, with `.text` at zero.
    pub fn elf(&self) -> &Elf {
        &self.elf
    }

    pub(crate) fn open_core(&self) -> Result<&Sections> {
        self.relocated.clone()?;
        Ok(self.keep(Sections::open(&self.elf, sections::CORE)?))
    }

    /// Sections that few callers need, and that are therefore relocated only now.
    pub(crate) fn open_more(&self, ids: &[SectionId]) -> Result<&Sections> {
        let mut elf = self.elf.clone();
        relocate(&mut elf, ids)?;
        Ok(self.keep(Sections::open(&elf, ids)?))
    }

    pub(crate) fn keep(&self, sections: Sections) -> &Sections {
        self.opened.push_get(Box::new(sections))
    }
}

fn relocate(elf: &mut Elf, ids: &[SectionId]) -> Result<()> {
    Ok(elf.link_debug_sections(|section| sections::is_one_of(section, ids))?)
}
