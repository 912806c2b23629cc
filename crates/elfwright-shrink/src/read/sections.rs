//! The DWARF sections of one file, in memory.

use elfwright_elf::{ByteOrder, Context, Elf, Printable, Section, View};

use super::cursor::Cursor;
use crate::obstacle::{Obstacle, Result, try_each};

pub(crate) const REWRITTEN: [&str; 13] = [
    ".debug_info",
    ".debug_types",
    ".debug_abbrev",
    ".debug_str",
    ".debug_line",
    ".debug_loc",
    ".debug_loclists",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_macro",
    ".debug_macinfo",
    ".debug_aranges",
    ".gdb_index",
];

/// What is read besides the sections that are rewritten.
const ONLY_READ: [&str; 6] = [
    ".debug_str_offsets",
    ".debug_line_str",
    ".debug_addr",
    ".debug_cu_index",
    ".debug_tu_index",
    ".debug_sup",
];

/// The sections that a unit's entries point into. A package has a slice of each for each unit.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a> {
    pub(crate) is_big_endian: bool,
    pub(crate) info_size: u64,
    pub(crate) abbrev: &'a [u8],
    pub(crate) str: &'a [u8],
    pub(crate) str_offsets: &'a [u8],
    pub(crate) line: &'a [u8],
    pub(crate) line_str: &'a [u8],
    pub(crate) addr: &'a [u8],
    pub(crate) loc: &'a [u8],
    pub(crate) loclists: &'a [u8],
    pub(crate) ranges: &'a [u8],
    pub(crate) rnglists: &'a [u8],
    pub(crate) macros: &'a [u8],
    pub(crate) macinfo: &'a [u8],
}

impl<'a> Tables<'a> {
    #[inline(always)]
    pub(crate) fn cursor(&self, bytes: &'a [u8]) -> Cursor<'a> {
        Cursor::new(bytes, self.is_big_endian)
    }
}

pub(crate) struct Sections {
    loaded: Vec<(&'static str, View)>,
    is_big_endian: bool,
}

impl Sections {
    /// Reads and inflates them, on all threads.
    pub(crate) fn load(elf: &Elf) -> Result<Self> {
        let known_as = |section: &Section| {
            let name = section.plain_name();
            // Split files have the same, with `.dwo` after the name.
            let name = name.strip_suffix(b".dwo").unwrap_or(&name);
            REWRITTEN.into_iter().chain(ONLY_READ).find(|known| known.as_bytes() == name)
        };
        let sections = elf.sections().map(|(_, section)| section).filter(|it| it.has_bytes());
        let wanted: Vec<_> = sections.filter_map(|it| Some((known_as(it)?, it))).collect();
        let loaded = try_each(wanted, |(name, section)| {
            Ok((name, View::load(&section.content).in_section(&section.name)?))
        })?;
        Ok(Self { loaded, is_big_endian: elf.header().encoding.byte_order == ByteOrder::Big })
    }

    pub(crate) fn size(&self) -> u64 {
        self.loaded.iter().map(|(_, view)| view.size() as u64).sum()
    }

    /// Each section of this name. A `.dwo` file has one for each type unit.
    pub(super) fn each(&self, name: &'static str) -> impl Iterator<Item = &[u8]> {
        let found = self.loaded.iter().filter(move |(other, _)| *other == name);
        found.map(|(_, view)| view.all().expect("it is loaded"))
    }

    /// The section of this name, which is empty if there is none.
    pub(crate) fn only(&self, name: &'static str) -> Result<&[u8]> {
        let mut found = self.each(name);
        match (found.next(), found.next()) {
            (first, None) => Ok(first.unwrap_or_default()),
            _ => Err(Obstacle::unknown(format_args!("a second {}", Printable(name.as_bytes())))),
        }
    }

    /// The section that `bytes` are part of, and their offset in it.
    pub(crate) fn place_of(&self, bytes: &[u8]) -> (&'static str, usize) {
        let place = |(name, view): &(&'static str, View)| {
            let offset = bytes.as_ptr().addr().checked_sub(view.all().ok()?.as_ptr().addr())?;
            (offset < view.size()).then_some((*name, offset))
        };
        self.loaded.iter().find_map(place).expect("they were read from here")
    }

    pub(crate) fn tables(&self) -> Result<Tables<'_>> {
        Ok(Tables {
            is_big_endian: self.is_big_endian,
            info_size: self.each(".debug_info").map(|info| info.len() as u64).sum(),
            abbrev: self.only(".debug_abbrev")?,
            str: self.only(".debug_str")?,
            str_offsets: self.only(".debug_str_offsets")?,
            line: self.only(".debug_line")?,
            line_str: self.only(".debug_line_str")?,
            addr: self.only(".debug_addr")?,
            loc: self.only(".debug_loc")?,
            loclists: self.only(".debug_loclists")?,
            ranges: self.only(".debug_ranges")?,
            rnglists: self.only(".debug_rnglists")?,
            macros: self.only(".debug_macro")?,
            macinfo: self.only(".debug_macinfo")?,
        })
    }
}
