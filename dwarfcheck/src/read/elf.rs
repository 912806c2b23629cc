//! The debug sections of an ELF file, inflated.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gimli::{EndianSlice, RunTimeEndian, SectionId};
use object::{
    CompressionFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind,
    elf,
};

use crate::model::Image;

pub(super) type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;

pub(crate) struct Elf {
    pub(super) path: PathBuf,
    pub(super) endian: RunTimeEndian,
    pub(super) is_relocatable: bool,
    pub(super) image: Image,
    pub(super) sections: BTreeMap<String, Vec<u8>>,
}

impl Elf {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| path.display().to_string())
    }

    fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let file = object::File::parse(&*bytes)?;
        let (mut image, mut sections) = (Image::default(), BTreeMap::<_, Vec<u8>>::new());
        for section in file.sections() {
            let name =
                String::from_utf8_lossy(section.name_bytes()?).replace(".zdebug_", ".debug_");
            let SectionFlags::Elf { sh_flags, .. } = section.flags() else { bail!("not ELF") };
            let addresses = section.address()..section.address().saturating_add(section.size());
            if sh_flags.contains(elf::SHF_EXECINSTR) {
                image.code.push(addresses);
            } else if sh_flags.contains(elf::SHF_ALLOC | elf::SHF_WRITE) {
                image.data.push(addresses);
            }
            if name.starts_with(".debug_") || name == ".gdb_index" || name == ".gnu_debugaltlink" {
                // A .dwo file has a section of the same name for each type unit.
                let content = sections.entry(name).or_default();
                let stored = section.compressed_data()?;
                match stored.format {
                    CompressionFormat::None => content.extend(stored.data),
                    CompressionFormat::Zlib => {
                        _ = flate2::read::ZlibDecoder::new(stored.data).read_to_end(content)?
                    }
                    _ => zstd::stream::copy_decode(stored.data, content)?,
                }
            }
        }
        for symbol in file.symbols() {
            // The lowest bit marks Thumb code.
            if symbol.kind() == SymbolKind::Text && symbol.is_definition() && symbol.address() <= 1
            {
                image.symbols_at_zero.push(symbol.name_bytes()?.to_vec());
            }
        }
        Ok(Self {
            path: path.to_owned(),
            endian: if file.is_little_endian() {
                RunTimeEndian::Little
            } else {
                RunTimeEndian::Big
            },
            is_relocatable: file.kind() == ObjectKind::Relocatable,
            image,
            sections,
        })
    }

    pub(crate) fn has_same_dwarf(&self, other: &Self) -> bool {
        self.sections == other.sections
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
