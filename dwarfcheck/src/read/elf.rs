//! The debug sections of an ELF file, inflated and relocated.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gimli::{EndianSlice, RunTimeEndian, SectionId};
use object::{
    CompressionFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol, Section,
    SectionFlags, SymbolKind, elf,
};

use super::relocations::{self, Allocator, Layout, Unapplied};
use crate::model::{Addresses, Image};

pub(super) type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;

pub(crate) struct Elf {
    pub(super) path: PathBuf,
    /// The file that it is compared with, if both name the same supplementary file. One of them is
    /// then often a copy, in a folder from which that name leads nowhere.
    pub(super) twin: Option<PathBuf>,
    pub(super) endian: RunTimeEndian,
    pub(super) build_id: Vec<u8>,
    pub(super) image: Image,
    pub(super) sections: BTreeMap<String, Vec<u8>>,
    pub(super) unapplied: Vec<Unapplied>,
    /// It is an object with its code: no kernel module, and no debug file.
    pub(crate) can_be_linked: bool,
}

impl Elf {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, Layout::Alone)
    }

    pub(super) fn open_with(path: &Path, layout: Layout) -> Result<Self> {
        Self::read(path, layout).with_context(|| path.display().to_string())
    }

    fn read(path: &Path, layout: Layout) -> Result<Self> {
        let bytes = fs::read(path)?;
        let file = File::parse(&*bytes)?;
        let mut this = Self {
            path: path.to_owned(),
            twin: None,
            endian: relocations::endian(&file),
            build_id: file.build_id().ok().flatten().unwrap_or_default().to_vec(),
            image: Image::default(),
            sections: BTreeMap::new(),
            unapplied: Vec::new(),
            can_be_linked: can_be_linked(&file),
        };
        let starts = this.add_sections(&file, layout)?;
        if file.kind() == ObjectKind::Relocatable {
            this.relocate(&file, &starts)?;
        } else if this.image.is_code(0) {
            this.add_lowest_symbols(&file)?;
        }
        Ok(this)
    }

    /// Returns where each section starts, by its index: in memory, or in the debug section of its name.
    fn add_sections(&mut self, file: &File, layout: Layout) -> Result<Vec<u64>> {
        let (mut starts, mut allocator) = (vec![0], Allocator::new(file));
        for section in file.sections() {
            let flags = flags(&section)?;
            let mut start = relocations::address_elsewhere(section.name_bytes()?);
            if let Some(name) = debug_name(&section)? {
                // An object or a .dwo file has a section of the same name for each type unit.
                let content = (self.sections.entry(name))
                    .or_insert_with_key(|name| layout.filler(name, self.endian));
                start = content.len() as u64;
                inflate(&section, content)?;
            } else if flags.contains(elf::SHF_ALLOC) {
                start = match file.kind() {
                    ObjectKind::Relocatable => allocator.place(section.size()),
                    _ => section.address(),
                };
                self.add_to_image(flags, start..start.saturating_add(section.size()));
            }
            starts.push(start);
        }
        Ok(starts)
    }

    fn add_to_image(&mut self, flags: elf::SectionFlags, addresses: Addresses) {
        self.image.has_thread_data |= flags.contains(elf::SHF_TLS);
        self.image.loaded.push(addresses.clone());
        if flags.contains(elf::SHF_EXECINSTR) {
            self.image.code.push(addresses);
        } else if flags.contains(elf::SHF_WRITE) {
            self.image.data.push(addresses);
        }
    }

    fn relocate(&mut self, file: &File, starts: &[u64]) -> Result<()> {
        for section in file.sections() {
            let Some(name) = debug_name(&section)? else { continue };
            let content = self.sections.get_mut(&name).expect("it has been added");
            let content = &mut content[starts[section.index().0] as usize..];
            for relocation in section.relocations() {
                let unapplied = relocations::apply(file, starts, relocation, content);
                self.unapplied.extend(unapplied.with_context(|| name.clone())?);
            }
        }
        Ok(())
    }

    fn add_lowest_symbols(&mut self, file: &File) -> Result<()> {
        let lowest = &mut self.image.lowest_symbols;
        for symbol in file.symbols() {
            let Some(section) = symbol.section_index() else { continue };
            if !flags(&file.section_by_index(section)?)?.contains(elf::SHF_EXECINSTR) {
                continue;
            }
            // The lowest bit marks Thumb code.
            match (symbol.address(), symbol.kind() == SymbolKind::Text) {
                (0 | 1, true) => {
                    lowest.functions.push((symbol.name_bytes()?.to_vec(), symbol.size()))
                }
                (0 | 1, false) => lowest.has_table |= symbol.size() > 0,
                (start, true) => {
                    lowest.next_function = Some(start.min(lowest.next_function.unwrap_or(start)))
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn has_same_dwarf(&self, other: &Self) -> bool {
        self.sections == other.sections && self.unapplied == other.unapplied
    }

    /// Empty if the file lacks it.
    pub(super) fn section(&self, name: &str) -> Bytes<'_> {
        Bytes::new(self.sections.get(name).map_or(&[], Vec::as_slice), self.endian)
    }

    pub(super) fn split_section(&self, id: SectionId) -> Bytes<'_> {
        self.section(id.dwo_name().unwrap_or_default())
    }

    /// A path that this file names, taken from its own folder.
    pub(super) fn beside(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(name)
    }
}

fn flags(section: &Section) -> Result<elf::SectionFlags> {
    let SectionFlags::Elf { sh_flags, .. } = section.flags() else { bail!("not ELF") };
    Ok(sh_flags)
}

/// The name that a debug section has when it is not compressed.
fn debug_name(section: &Section) -> Result<Option<String>> {
    let name = String::from_utf8_lossy(section.name_bytes()?).replace(".zdebug_", ".debug_");
    let is_debug =
        name.starts_with(".debug_") || name == ".gdb_index" || name == ".gnu_debugaltlink";
    Ok(is_debug.then_some(name))
}

fn inflate(section: &Section, content: &mut Vec<u8>) -> Result<()> {
    let stored = section.compressed_data()?;
    match stored.format {
        CompressionFormat::None => content.extend(stored.data),
        CompressionFormat::Zlib => {
            _ = flate2::read::ZlibDecoder::new(stored.data).read_to_end(content)?
        }
        _ => zstd::stream::copy_decode(stored.data, content)?,
    }
    Ok(())
}

fn can_be_linked(file: &File) -> bool {
    let marks_module = |name| file.section_by_name(name).is_some();
    file.kind() == ObjectKind::Relocatable
        && ![".modinfo", ".gnu.linkonce.this_module"].into_iter().any(marks_module)
        && file.section_by_name(".text").is_none_or(|code| code.file_range().is_some())
}
