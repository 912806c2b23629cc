//! A program's memory as it is once loaded, for following Go's pointers.

use std::sync::OnceLock;

use elfwright_dwarf::{Slice, endian};
use elfwright_elf::{Data, Section, View, abi};
use elfwright_locate::Located;
use gimli::{Reader, RunTimeEndian};

pub(super) struct Image {
    /// The sections that are loaded, and the dynamic relocations.
    parts: Vec<Part>,
    pub(super) endian: RunTimeEndian,
    word_size: u8,
}

/// A section, which is read only if it is needed.
pub(super) struct Part {
    pub(super) section: Section,
    view: OnceLock<Option<View>>,
}

impl Part {
    /// They are empty if they cannot be read.
    pub(super) fn bytes(&self) -> &[u8] {
        let view = self.view.get_or_init(|| View::new(&self.section.content).ok());
        view.as_ref().and_then(|view| view.all().ok()).unwrap_or_default()
    }
}

impl Image {
    pub(super) fn new(located: &Located) -> Self {
        let is_part = |section: &Section| {
            let is_dynamic_relocations =
                section.kind == abi::SHT_RELA && section.relocated().is_none();
            section.is_allocated() || is_dynamic_relocations
        };
        let parts = (located.sections())
            .filter(|(_, section)| is_part(section))
            .map(|(_, section)| Part { section: section.clone(), view: OnceLock::new() });
        let encoding = located.program().header().encoding;
        Self {
            parts: parts.collect(),
            endian: endian(encoding.byte_order),
            word_size: encoding.word_size() as u8,
        }
    }

    pub(super) fn loaded(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.section.is_allocated())
    }

    /// The part that holds `address`, and how far into it that is.
    fn part_at(&self, address: u64) -> Option<(&Part, u64)> {
        self.loaded().find_map(|part| {
            let offset = address.wrapping_sub(part.section.address);
            (offset < part.section.content.size()).then_some((part, offset))
        })
    }

    /// The bytes from `address` to the end of its section.
    pub(super) fn at(&self, address: u64) -> Option<Slice<'_>> {
        let (part, offset) = self.part_at(address)?;
        Some(Slice::new(part.bytes().get(offset as usize..)?, self.endian))
    }

    /// The same, to keep.
    pub(super) fn data_at(&self, address: u64) -> Option<Data> {
        let (part, offset) = self.part_at(address)?;
        Some(part.section.content.stored()?.skip(offset))
    }

    /// The word `index` words after `base`, unless it is zero.
    pub(super) fn field(&self, base: u64, index: u64) -> Option<u64> {
        let address = base.checked_add(index * u64::from(self.word_size))?;
        let relocated = self.relocations().find(|&(at, _)| at == address).map(|(_, word)| word);
        let stored = || self.at(address)?.read_address(self.word_size).ok();
        relocated.or_else(stored).filter(|&word| word != 0)
    }

    /// The addresses of the writable words that hold `target`.
    pub(super) fn pointers_to(&self, target: u64) -> impl Iterator<Item = u64> {
        let writable = self.loaded().filter(|part| part.section.flags.contains(abi::SHF_WRITE));
        let stored = writable.flat_map(|part| {
            let addresses = (part.section.address..=u64::MAX).step_by(self.word_size.into());
            addresses.zip(self.words(part))
        });
        self.relocations().chain(stored).filter(move |&(_, word)| word == target).map(|(at, _)| at)
    }

    /// Each place and its addend. In a PIE the place itself may hold zero, or a stale value.
    fn relocations(&self) -> impl Iterator<Item = (u64, u64)> {
        let tables = self.parts.iter().filter(|part| part.section.kind == abi::SHT_RELA);
        tables.flat_map(|table| {
            let mut words = self.words(table);
            std::iter::from_fn(move || {
                let (place, _info, addend) = (words.next()?, words.next()?, words.next()?);
                Some((place, addend))
            })
        })
    }

    fn words<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = u64> {
        let mut rest = Slice::new(part.bytes(), self.endian);
        std::iter::from_fn(move || rest.read_address(self.word_size).ok())
    }
}
