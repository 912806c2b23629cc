//! Questions about the ELF files in an input, be it one or an archive of them.

use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use elfwright_elf::{Data, Elf, FileKind, Input, abi};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadCache, pod};

use crate::paths::path_of;

/// The first answer that `ask` gives, for `input` itself or else for each member of it.
pub(super) fn find_in<T>(input: &Input, mut ask: impl FnMut(Data) -> Option<T>) -> Option<T> {
    let data = input.data();
    if FileKind::of(&data).ok()? != FileKind::Archive {
        return ask(data);
    }
    let file = ReadCache::new(File::open(input.path()).ok()?);
    let members = ArchiveFile::parse(&file).ok()?.members().map_while(Result::ok);
    members.map(|member| member.file_range()).find_map(|(start, len)| ask(data.slice(start, len)?))
}

/// Where `input` holds reproducers.
pub(crate) fn reproducers_in(input: &Input) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    find_in(input, |object| {
        let elf = Elf::parse(object).ok()?;
        let found =
            elf.sections().filter(|(_, section)| section.name == crate::format::SECTION.as_bytes());
        let unloaded = found.filter(|(_, section)| !section.is_allocated());
        ranges.extend(
            unloaded.filter_map(|(_, section)| section.content.stored()?.range_in(&input.data())),
        );
        None::<()>
    });
    ranges
}

/// The libraries that the objects in `input` ask for.
pub(super) fn requested_libraries(input: &Input) -> BTreeSet<PathBuf> {
    let mut names = BTreeSet::new();
    find_in(input, |object| {
        has_section_of(&object, abi::SHT_LLVM_DEPENDENT_LIBRARIES)?.then_some(())?;
        let elf = Elf::parse(object).ok().filter(Elf::is_relocatable)?;
        for (_, section) in
            elf.sections().filter(|(_, section)| section.kind == abi::SHT_LLVM_DEPENDENT_LIBRARIES)
        {
            let list = section.read().ok()?;
            names.extend(
                list.split(|&byte| byte == 0)
                    .filter(|name| !name.is_empty())
                    .map(|name| path_of(name).to_owned()),
            );
        }
        None::<()>
    });
    names
}

/// False only if it has none. For a large link this is many times quicker than building each model.
fn has_section_of(object: &Data, kind: abi::SectionType) -> Option<bool> {
    fn look<Header: FileHeader>(
        object: &Data,
        start: &[u8],
        kind: abi::SectionType,
    ) -> Option<bool> {
        let header = Header::parse(start).ok()?;
        let order = header.endian().ok()?;
        let size = u64::from(header.e_shnum(order)) * size_of::<Header::SectionHeader>() as u64;
        let table = object.slice(header.e_shoff(order).into(), size)?;
        let table = table.read().ok()?;
        let sections = pod::slice_from_all_bytes::<Header::SectionHeader>(&table).ok()?;
        // With very many sections, the count is elsewhere.
        Some(sections.is_empty() || sections.iter().any(|section| section.sh_type(order) == kind))
    }
    let start = object.prefix(size_of::<abi::FileHeader64<Endianness>>() as u64);
    let start = start.read().ok()?;
    look::<abi::FileHeader64<Endianness>>(object, &start, kind)
        .or_else(|| look::<abi::FileHeader32<Endianness>>(object, &start, kind))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lto {
    Gcc,
    Llvm,
}

impl Lto {
    pub(crate) const GCC_SECTIONS: &[u8] = b".gnu.lto_";

    /// Whose intermediate code `input` holds, if any.
    pub(crate) fn of(input: &Input) -> Option<Self> {
        find_in(input, |object| {
            if FileKind::of(&object).ok()? == FileKind::Bitcode {
                return Some(Self::Llvm);
            }
            let elf = Elf::parse(object).ok().filter(Elf::is_relocatable)?;
            elf.has_gcc_lto().then_some(Self::Gcc)
        })
    }
}
