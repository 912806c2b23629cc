//! The owner of the bytes that a [`Dwarf`](crate::Dwarf) borrows.

use std::sync::atomic::{AtomicUsize, Ordering};

use elfwright_elf::{Elf, Watch};
use elsa::sync::FrozenVec;
use gimli::SectionId;

use crate::code::Code;
use crate::error::Result;
use crate::sections::{self, Sections};
use crate::side_files::SideFiles;

/// An ELF file whose DWARF is to be read, and the way to its side files.
pub struct DwarfFile {
    pub(crate) code: Code,
    watch: Option<Watch>,
    /// Whether the relocations of the core sections could be applied.
    relocated: Result<()>,
    pub(crate) side_files: Box<dyn SideFiles>,
    /// All that has been opened, of this file and of its side files. It only grows, so it can be
    /// added to while it is borrowed.
    opened: FrozenVec<Box<Sections>>,
    /// The memory that the units take which its readers keep.
    pub(crate) kept_bytes: AtomicUsize,
}

impl DwarfFile {
    /// For a linked file this reads nothing yet. An object is relocated in memory: see
    /// [`elf`](Self::elf).
    pub fn new(mut elf: Elf, side_files: impl SideFiles + 'static) -> Self {
        let relocated = relocate(&mut elf, sections::CORE);
        Self {
            watch: Watch::of(&elf),
            code: Code::new(elf),
            relocated,
            side_files: Box::new(side_files),
            opened: FrozenVec::new(),
            kept_bytes: AtomicUsize::new(0),
        }
    }

    /// The file, with the addresses that the DWARF uses. In an object every section starts at zero,
    /// so here each allocated one has been given an address of its own, with `.text` at zero.
    pub fn elf(&self) -> &Elf {
        &self.code.elf
    }

    /// Fails if the file or one of its side files has been overwritten, so that what has been read
    /// may be a mix of old and new.
    pub fn check_intact(&self) -> elfwright_elf::Result<()> {
        let of_side_files = self.opened.iter().filter_map(|sections| sections.watch.as_ref());
        self.watch.iter().chain(of_side_files).try_for_each(Watch::check)
    }

    /// About how many bytes of memory it and its readers take.
    pub fn memory_use(&self) -> usize {
        let sections: usize = self.opened.iter().map(Sections::memory_use).sum();
        sections + self.kept_bytes.load(Ordering::Relaxed)
    }

    pub(crate) fn open_core(&self) -> Result<&Sections> {
        self.relocated.clone()?;
        Ok(self.keep(Sections::open(self.elf(), sections::CORE)?))
    }

    /// A section that few callers need, and that is therefore relocated only now.
    pub(crate) fn open_other(&self, id: SectionId) -> Result<&Sections> {
        self.keep_section(&self.with_relocated(id)?, id)
    }

    pub(crate) fn open_grouped(&self, id: SectionId) -> Result<&Sections> {
        Ok(self.keep(Sections::open_grouped(&self.with_relocated(id)?, id)?))
    }

    fn with_relocated(&self, id: SectionId) -> Result<Elf> {
        let mut elf = self.elf().clone();
        if !sections::CORE.contains(&id) {
            relocate(&mut elf, &[id])?;
        }
        Ok(elf)
    }

    pub(crate) fn keep_section(&self, elf: &Elf, id: SectionId) -> Result<&Sections> {
        Ok(self.keep(Sections::open(elf, &[id])?))
    }

    pub(crate) fn keep(&self, sections: Sections) -> &Sections {
        self.opened.push_get(Box::new(sections))
    }
}

fn relocate(elf: &mut Elf, ids: &[SectionId]) -> Result<()> {
    Ok(elf.link_debug_sections(|section| sections::is_one_of(section, ids))?)
}
