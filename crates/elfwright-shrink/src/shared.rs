//! A supplementary file, in dwz's format: partial units that other files import.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::{ByteOrder, Elf, Platform, Section, abi};

use crate::graph::Catalogue;
use crate::obstacle::Result;
use crate::read::{Dwarf, Position, Sections};
use crate::write::{LinkStyle, NewSections};

/// That of SHA-1, which tools expect.
const ID_SIZE: usize = 20;

/// Where a file says that its supplementary file is.
#[derive(Clone, Copy, Debug)]
pub struct Link<'p> {
    /// Absolute, or from the folder of the file that has the link.
    pub path: &'p Path,
    /// It should be the one that the supplementary file was made for.
    pub style: LinkStyle,
}

/// What several files have in common. [`Pool`](crate::Pool) makes it.
pub struct Shared {
    elf: Elf,
    id: Vec<u8>,
    catalogue: Catalogue,
}

impl Shared {
    /// `rivalled` has the offsets of the definitions whose names have others too, in some file.
    pub(crate) fn new(mut elf: Elf, rivalled: &[Position], style: LinkStyle) -> Result<Self> {
        let catalogue = Catalogue::read(&Dwarf::read(&Sections::load(&elf)?, &[])?, rivalled)?;
        let mut hasher = blake3::Hasher::new();
        hasher.update(&[style as u8]).update(&elf.header().machine.0.to_le_bytes());
        for (_, section) in elf.sections() {
            hasher.update(&section.content.size().to_le_bytes()).update(&section.read()?);
        }
        let id = hasher.finalize().as_bytes()[..ID_SIZE].to_vec();
        elf.add_build_id(&id);
        if style == LinkStyle::Dwarf5 {
            elf.add_section(debug_sup(&elf, None, &id));
        }
        Ok(Self { elf, id, catalogue })
    }

    /// The file to write.
    pub fn elf(&self) -> &Elf {
        &self.elf
    }

    /// Its build ID, which follows from its content.
    pub fn id(&self) -> &[u8] {
        &self.id
    }

    pub(crate) fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The section by which a file refers to this one.
    pub(crate) fn link_section(&self, link: Link) -> Section {
        let path = link.path.as_os_str().as_bytes();
        match link.style {
            LinkStyle::Gnu => Section::new(".gnu_debugaltlink", [path, &[0], &self.id].concat()),
            LinkStyle::Dwarf5 => debug_sup(&self.elf, Some(path), &self.id),
        }
    }
}

/// A file that has nothing but these sections.
pub(crate) fn file_of(platform: Platform, sections: NewSections) -> Elf {
    let mut elf = Elf::empty_object(platform);
    for (name, bytes) in sections {
        let mut section = Section::new(name, bytes);
        if name == ".debug_str" {
            (section.flags, section.entry_size) = (abi::SHF_MERGE | abi::SHF_STRINGS, 1);
        }
        elf.add_section(section);
    }
    elf
}

/// The supplementary file's own has no path.
fn debug_sup(elf: &Elf, path: Option<&[u8]>, id: &[u8]) -> Section {
    const VERSION: u16 = 5;
    let version = match elf.header().encoding.byte_order {
        ByteOrder::Little => VERSION.to_le_bytes(),
        ByteOrder::Big => VERSION.to_be_bytes(),
    };
    let (is_supplementary, path) = (u8::from(path.is_none()), path.unwrap_or_default());
    Section::new(
        ".debug_sup",
        [&version[..], &[is_supplementary], path, &[0, id.len() as u8], id].concat(),
    )
}
