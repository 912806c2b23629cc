//! What a shared library says about itself and those it needs.

use std::path::PathBuf;

use elfwright_elf::{Data, Elf, abi};

use crate::paths::path_of;

#[derive(Default)]
pub(super) struct Dynamic {
    pub(super) soname: Option<PathBuf>,
    pub(super) needed: Vec<PathBuf>,
    pub(super) run_paths: Vec<PathBuf>,
}

/// No file has a longer name, so no more of a string is read.
const PATH_MAX: u64 = 4096;

impl Dynamic {
    pub(super) fn of(input: &Data) -> Option<Self> {
        let elf = Elf::parse(input.clone()).ok()?;
        let (_, section) = elf.sections().find(|(_, section)| section.kind == abi::SHT_DYNAMIC)?;
        let strings = elf.section(section.link?)?.content.stored()?;
        let string_at = |offset| {
            let text = strings.window(offset, PATH_MAX);
            Some(path_of(text.read().ok()?.split(|&byte| byte == 0).next()?).to_owned())
        };
        let entries = elf.dynamic().ok()??;
        let texts = |tag| entries.values(tag).filter_map(string_at);
        let lists = texts(abi::DT_RPATH).chain(texts(abi::DT_RUNPATH));
        Some(Self {
            soname: texts(abi::DT_SONAME).last(),
            needed: texts(abi::DT_NEEDED).collect(),
            run_paths: lists
                .flat_map(|list| Vec::from_iter(std::env::split_paths(&list)))
                .collect(),
        })
    }
}
