//! Questions about the ELF files in an input, be it one or an archive of them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use elfwright_elf::{Archive, Data, Elf, FileKind, Outline, abi};

use crate::paths::path_of;

/// The section that holds a reproducer. The name is LLVM's.
pub(crate) const SECTION: &str = ".lld_repro";

/// The first answer that `ask` gives, for `input` itself or else for each member of it.
pub(crate) fn find_in<T>(input: &Data, mut ask: impl FnMut(Data) -> Option<T>) -> Option<T> {
    match FileKind::of(input).ok()? {
        FileKind::Archive => Archive::find_in_members(input, ask),
        _ => ask(input.clone()),
    }
}

fn for_each_object(input: &Data, mut visit: impl FnMut(Data)) {
    find_in(input, |object| -> Option<()> {
        visit(object);
        None
    });
}

/// Where `input` holds reproducers.
pub(crate) fn reproducers_in(input: &Data) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    for_each_object(input, |object| {
        let Ok(elf) = Elf::parse(object) else { return };
        for (_, section) in elf.sections() {
            if section.name == SECTION.as_bytes() && !section.is_allocated() {
                ranges.extend(section.content.stored().and_then(|it| it.range_in(input)));
            }
        }
    });
    ranges
}

/// The libraries that the objects in `input` ask for.
pub(crate) fn requested_libraries(input: &Data) -> BTreeSet<PathBuf> {
    const KIND: abi::SectionType = abi::SHT_LLVM_DEPENDENT_LIBRARIES;
    let mut names = BTreeSet::new();
    for_each_object(input, |object| {
        // Few objects ask for any, and a large link has too many to build a model of each.
        if !Outline::parse(object.clone()).is_ok_and(|outline| outline.has_section_of(KIND)) {
            return;
        }
        let Some(elf) = Elf::parse(object).ok().filter(Elf::is_relocatable) else { return };
        for (_, section) in elf.sections().filter(|(_, section)| section.kind == KIND) {
            let Ok(list) = section.read() else { return };
            let listed = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
            names.extend(listed.map(|name| path_of(name).to_owned()));
        }
    });
    names
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lto {
    Gcc,
    Llvm,
}

impl Lto {
    pub(crate) const GCC_SECTIONS: &[u8] = b".gnu.lto_";

    /// Whose intermediate code `input` holds, if any.
    pub(crate) fn of(input: &Data) -> Option<Self> {
        find_in(input, |object| {
            if FileKind::of(&object).ok()? == FileKind::Bitcode {
                return Some(Self::Llvm);
            }
            let elf = Elf::parse(object).ok().filter(Elf::is_relocatable)?;
            elf.has_gcc_lto().then_some(Self::Gcc)
        })
    }
}
