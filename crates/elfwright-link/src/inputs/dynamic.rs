//! What a shared library says about itself and those it needs.

use std::path::PathBuf;

use elfwright_elf::{Elf, Input, abi};
use object::Endian;

use crate::paths::path_of;

#[derive(Default)]
pub(super) struct Dynamic {
    pub(super) soname: Option<PathBuf>,
    pub(super) needed: Vec<PathBuf>,
    pub(super) run_paths: Vec<PathBuf>,
}

impl Dynamic {
    pub(super) fn of(input: &Input) -> Option<Self> {
        let elf = Elf::read(input).ok()?;
        let (_, section) = elf.sections().find(|(_, section)| section.kind == abi::SHT_DYNAMIC)?;
        let strings = elf.section(section.link?)?.content.stored()?;
        let string_at = |offset| {
            let text = strings.window(offset, 4096);
            Some(path_of(text.read().ok()?.split(|&byte| byte == 0).next()?).to_owned())
        };
        let encoding = elf.header().encoding;
        let word = |bytes: &[u8]| match bytes.try_into() {
            Ok(bytes) => Some(encoding.byte_order.read_u64(bytes)),
            Err(_) => Some(encoding.byte_order.read_u32(bytes.try_into().ok()?).into()),
        };
        let mut dynamic = Self::default();
        for entry in section.read().ok()?.chunks_exact(2 * encoding.word_size() as usize) {
            let (tag, value) = entry.split_at(entry.len() / 2);
            let text = || string_at(word(value)?);
            match abi::DynamicTag(word(tag)? as _) {
                abi::DT_NULL => break,
                abi::DT_SONAME => dynamic.soname = text(),
                abi::DT_NEEDED => dynamic.needed.extend(text()),
                abi::DT_RPATH | abi::DT_RUNPATH => {
                    dynamic.run_paths.extend(std::env::split_paths(&text()?))
                }
                _ => {}
            }
        }
        Some(dynamic)
    }
}
