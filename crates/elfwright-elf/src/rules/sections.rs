//! New sections, and new names and attributes.

use std::collections::{HashMap, HashSet};

use object::elf::{self, SectionFlags, SectionType};

use super::assignments::Assignments;
use super::mode::Dialect;
use crate::{Context, Data, Elf, Error, Imaged, Printable, Result, Section, SectionId};

/// The properties that `--set-section-flags` gives a section. Those not set here are taken away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlagSet {
    /// Any of `SHF_WRITE`, `SHF_ALLOC`, `SHF_EXECINSTR`, `SHF_MERGE`, `SHF_STRINGS`, `SHF_EXCLUDE`
    /// and [`LARGE`](Self::LARGE).
    pub flags: SectionFlags,
    /// Give it bytes in the file, zeros, if it has none.
    pub contents: bool,
    /// Which memory images have it.
    pub imaged: Imaged,
}

/// Rules that add sections or change their headers.
#[derive(Clone, Debug, Default)]
pub struct SectionRules {
    /// Add these.
    pub add: Vec<(Vec<u8>, Data)>,
    /// Replace the content of these.
    pub update: Vec<(Vec<u8>, Data)>,
    /// Fail if one of those is a note section whose content does not parse.
    pub verify_notes: bool,
    /// From old name to new.
    pub rename: HashMap<Vec<u8>, Vec<u8>>,
    /// Put this in front of every name.
    pub prefix: Vec<u8>,
    /// The same for allocated sections, in place of `prefix`.
    pub allocated_prefix: Vec<u8>,
    /// Set the flags.
    pub flags: Assignments<FlagSet>,
    /// Set the type.
    pub kind: Assignments<SectionType>,
    /// Set the alignment.
    pub align: Assignments<u64>,
}

impl SectionRules {
    pub(super) fn add_and_update(&self, elf: &mut Elf) -> Result<()> {
        let encoding = elf.header.encoding;
        let verify = |section: &Section| match section.kind {
            elf::SHT_NOTE if self.verify_notes => super::notes::verify(encoding, section),
            _ => Ok(()),
        };
        let mut added = HashSet::new();
        for ((name, data), existing) in self.add.iter().zip(named_in(elf, &self.add)) {
            if existing.is_some() || !added.insert(name) {
                return Err(Error::refused(
                    "it exists already; --update-section replaces its content",
                )
                .in_section(name));
            }
            let mut section = Section::new(name.clone(), data.clone());
            if name.starts_with(b".note") && name != b".note.GNU-stack" {
                section.kind = elf::SHT_NOTE;
            }
            verify(&section).in_section(name)?;
            elf.add_section(section);
        }
        for ((name, data), found) in self.update.iter().zip(named_in(elf, &self.update)) {
            let found = found.filter(|&id| !is_table(elf, id));
            let section =
                found.and_then(|id| elf.section_mut(id)).filter(|section| section.has_bytes());
            let section = section.ok_or_else(|| {
                Error::refused("there is no such content to update").in_section(name)
            })?;
            section.name = section.plain_name().into_owned();
            section.content = data.clone().into();
            verify(section).in_section(name)?;
        }
        Ok(())
    }

    /// Code is not relocated, so an updated section can grow only into room that is free, both
    /// where it is loaded and where it runs.
    pub(super) fn check_growth(&self, elf: &Elf) -> Result<()> {
        if self.update.is_empty() || elf.is_relocatable() {
            return Ok(());
        }
        let is_placed =
            |(_, section): &(_, &Section)| section.is_allocated() && section.content.size() > 0;
        let running = elf.sections().filter(is_placed).map(|(id, section)| (id, section.address));
        let updated: HashSet<_> = named_in(elf, &self.update).into_iter().flatten().collect();
        for mut addresses in [elf.loaded_sections()?, running.collect()] {
            addresses.sort_by_key(|&(_, address)| address);
            for &(id, start) in addresses.iter().filter(|(id, _)| updated.contains(id)) {
                let old_size = elf.file_range(id).map_or(0, |range| range.end - range.start);
                let added =
                    start.saturating_add(old_size)..start.saturating_add(elf[id].content.size());
                let after = addresses.partition_point(|&(_, address)| address < added.start);
                let next = addresses[after..].iter().find(|&&(other, _)| other != id);
                if let Some(&(next, _)) = next.filter(|(_, address)| added.contains(address)) {
                    let why =
                        format!("it is loaded, and would grow into {}", Printable(&elf[next].name));
                    return Err(Error::refused(why).in_section(&elf[id].name));
                }
            }
        }
        Ok(())
    }

    pub(super) fn set_attributes(&self, elf: &mut Elf, dialect: Dialect) -> Result<()> {
        if self.flags.is_empty() && self.kind.is_empty() && self.align.is_empty() {
            return Ok(());
        }
        let machine = elf.header.machine;
        for id in ordinary_sections(elf) {
            let section = &elf[id];
            let flags = self.flags.of_section(section);
            let kind = self.kind.of_section(section);
            let align = self.align.of_section(section);
            if flags.is_none() && kind.is_none() && align.is_none() {
                continue;
            }
            let section = &mut elf[id];
            if let Some(flags) = flags {
                flags.apply(section, machine).in_section(&section.name)?;
                // To LLVM, a memory image has every allocated section.
                if dialect == Dialect::Llvm {
                    section.imaged = Imaged::Always;
                }
            }
            if let Some(kind) = kind {
                set_kind(section, kind);
            }
            section.align = align.unwrap_or(section.align);
        }
        Ok(())
    }

    pub(super) fn rename(&self, elf: &mut Elf) {
        if self.rename.is_empty() && self.prefix.is_empty() && self.allocated_prefix.is_empty() {
            return;
        }
        let mut new_names = HashMap::new();
        for id in ordinary_sections(elf) {
            let section = &elf[id];
            let has_own_prefix = section.is_allocated() && !self.allocated_prefix.is_empty();
            let prefix = if has_own_prefix { &self.allocated_prefix } else { &self.prefix };
            let name =
                [&prefix[..], self.rename.get(&section.name).unwrap_or(&section.name)].concat();
            if name != section.name {
                new_names.insert(id, name);
            }
        }
        let follow = |(id, section): (SectionId, &Section)| {
            let target = section.relocated().filter(|_| is_table(elf, id))?;
            let kind = section.name.strip_suffix(&elf.section(target)?.name[..])?;
            Some((id, [kind, new_names.get(&target)?].concat()))
        };
        let of_relocations: Vec<_> = elf.sections().filter_map(follow).collect();
        for (id, name) in new_names.into_iter().chain(of_relocations) {
            let section = &mut elf[id];
            // Only its name says that a `.zdebug` section is compressed.
            if section.content.format() == Some(crate::Format::ZlibGnu) {
                section.convert(None);
            }
            section.name = name;
        }
    }
}

impl FlagSet {
    /// `SHF_X86_64_LARGE`.
    pub const LARGE: SectionFlags = SectionFlags(0x1000_0000);

    fn apply(self, section: &mut Section, machine: elf::Machine) -> Result<()> {
        let mut settable = elf::SHF_WRITE
            | elf::SHF_ALLOC
            | elf::SHF_EXECINSTR
            | elf::SHF_MERGE
            | elf::SHF_STRINGS
            | elf::SHF_EXCLUDE;
        if machine == elf::EM_X86_64 {
            settable.insert(Self::LARGE);
        } else if self.flags.contains(Self::LARGE) {
            return Err(Error::refused("the flag 'large' is for x86-64 only"));
        }
        section.flags = section.flags.without(settable).with(self.flags);
        section.imaged = self.imaged;
        if !section.has_bytes() && (self.contents || !section.is_allocated()) {
            set_kind(section, elf::SHT_PROGBITS);
        }
        if section.is_allocated() {
            section.convert(None);
        }
        Ok(())
    }
}

fn named_in(elf: &Elf, contents: &[(Vec<u8>, Data)]) -> Vec<Option<SectionId>> {
    elf.sections_by_name(contents.iter().map(|(name, _)| &name[..]))
}

fn set_kind(section: &mut Section, kind: SectionType) {
    section.kind = kind;
    if kind == elf::SHT_NOBITS {
        section.make_placeholder();
    } else if !section.has_bytes() {
        section.content = Data::repeat(0, section.content.size()).into();
    }
}

/// Whether it is one of the tables that GNU does not count as a section, and so never matches.
fn is_table(elf: &Elf, id: SectionId) -> bool {
    elf.section(id).is_some_and(|section| {
        let is_for_linker = elf.is_relocatable() || !section.is_allocated();
        let is_strings = section.kind == elf::SHT_STRTAB
            && matches!(&section.name[..], b".strtab" | b".shstrtab");
        matches!(section.kind, elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX)
            || is_strings
            || elf.names == Some(id)
            || (section.relocated().is_some() && is_for_linker)
    })
}

pub(super) fn ordinary_sections(elf: &Elf) -> Vec<SectionId> {
    elf.sections().map(|(id, _)| id).filter(|&id| !is_table(elf, id)).collect()
}
