//! Changes within sections.

use std::num::NonZeroUsize;

use object::elf;

use super::notes::{self, NoteSelector};
use super::sections::ordinary_sections;
use crate::{Content, Context, Data, Elf, Error, Result, Section};

/// Picks the bytes for one of several ROMs that share a bus.
#[derive(Clone, Copy, Debug)]
pub struct Interleave {
    /// The width of the bus.
    pub period: NonZeroUsize,
    /// The first byte of each period to keep.
    pub first: usize,
    /// How many to keep.
    pub width: usize,
}

/// Rules that change the bytes of sections.
#[derive(Clone, Debug, Default)]
pub struct ContentRules {
    /// Reverse the bytes in each group of this many.
    pub reverse: Option<NonZeroUsize>,
    /// Keep only some bytes of each loaded section, and scale its load address to match.
    pub interleave: Option<Interleave>,
    /// Empty every section, which leaves only the symbols.
    pub empty_all: bool,
    /// Merge the redundant notes of `.gnu.build.attributes`.
    pub merge_notes: bool,
    /// Remove these notes from sections that are not loaded.
    pub remove_notes: Vec<NoteSelector>,
}

impl ContentRules {
    pub(super) fn apply(&self, elf: &mut Elf) -> Result<()> {
        if let Some(group) = self.reverse {
            let is_data =
                |section: &Section| section.kind == elf::SHT_PROGBITS && section.is_allocated();
            let ids: Vec<_> =
                elf.sections().filter(|(_, it)| is_data(it)).map(|(id, _)| id).collect();
            for id in ids {
                reverse(&mut elf[id], group.get()).in_section(&elf[id].name)?;
            }
        }
        if let Some(interleave) = self.interleave {
            interleave.apply(elf)?;
        }
        if self.empty_all {
            empty_all(elf)?;
        }
        if self.merge_notes {
            notes::merge_build_attributes(elf)?;
        }
        if !self.remove_notes.is_empty() {
            notes::remove(elf, &self.remove_notes)?;
        }
        Ok(())
    }
}

fn reverse(section: &mut Section, group: usize) -> Result<()> {
    let mut bytes = section.read()?.into_owned();
    if bytes.len() % group != 0 {
        return Err(Error::refused(format!(
            "cannot reverse {} bytes in groups of {group}",
            bytes.len()
        )));
    }
    bytes.chunks_exact_mut(group).for_each(<[u8]>::reverse);
    section.content = bytes.into();
    Ok(())
}

impl Interleave {
    fn apply(self, elf: &mut Elf) -> Result<()> {
        let period = self.period.get();
        for (id, address) in elf.loaded_sections()? {
            let section = &mut elf[id];
            // The lanes follow addresses, not offsets in the section.
            let phase = (address % period as u64) as usize;
            let misses_first_period = self.first < phase;
            let start =
                if misses_first_period { period - phase + self.first } else { self.first - phase };
            let old = section.read()?;
            let lanes = old.get(start..).unwrap_or_default().chunks(period);
            let bytes: Vec<u8> =
                lanes.flat_map(|lane| lane.iter().take(self.width)).copied().collect();
            let new_address = address / period as u64 + u64::from(misses_first_period);
            section.content = bytes.into();
            section.load_shift = section.load_shift.wrapping_add(new_address.wrapping_sub(address));
        }
        Ok(())
    }
}

fn empty_all(elf: &mut Elf) -> Result<()> {
    let table = elf.symbol_table_section();
    elf.remove_sections(|_, section| {
        table.is_some() && section.link == table && section.kind != elf::SHT_SYMTAB_SHNDX
    })?;
    for id in ordinary_sections(elf) {
        let section = &mut elf[id];
        section.content = if section.has_bytes() {
            Data::repeat(0, 0).into()
        } else {
            Content::Absent { size: 0 }
        };
        section.convert(None);
    }
    elf.header.entry = 0;
    Ok(())
}
