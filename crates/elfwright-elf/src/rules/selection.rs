//! Which sections stay.

use object::elf;

use super::{Discard, Mode, Patterns, Strip, SymbolRules};
use crate::{Elf, Error, Result, Section, SectionId};

/// Which sections stay. `keep` wins over every other rule.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Never remove these.
    pub keep: Patterns,
    /// Remove these.
    pub remove: Patterns,
    /// If any are given, remove all others but the tables that they need.
    pub only: Patterns,
    /// Remove the relocations that apply to these.
    pub remove_relocations: Patterns,
    /// Which of the sections that are not loaded to remove, whatever their names.
    pub unloaded: Unloaded,
    /// Write no section headers, and so nothing but the segments.
    pub omit_section_headers: bool,
}

/// A choice among the sections that are not loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unloaded {
    /// None.
    #[default]
    Keep,
    /// Those that eu-strip removes: plain data, except comments, warnings and what a loader or
    /// linker reads.
    RemoveData,
    /// All.
    Remove,
}

impl Selection {
    pub(super) fn apply(&self, elf: &mut Elf, mode: Mode, symbols: &SymbolRules) -> Result<()> {
        let strips_debug = matches!(mode, Mode::Strip(_)) || symbols.discard == Discard::AllLocals;
        // GCC's LTO code refers to its early debug info, and does not link without it.
        let is_lto_kept = |(_, section): (_, &Section)| {
            section.name.starts_with(b".gnu.lto_") && !self.is_named_for_removal(section)
        };
        let keeps_lto = elf.sections().any(is_lto_kept);
        let is_debug = |section: &Section| {
            let is_early = section.name.starts_with(b".gnu.debuglto_") && !section.is_allocated();
            section.is_debug_info() || (is_early && !keeps_lto)
        };

        let mut doomed = vec![false; elf.sections.len()];
        for (id, section) in
            elf.sections().filter(|(_, section)| !self.keep.matches_section(section))
        {
            let is_dwo = section.name.ends_with(b".dwo");
            doomed[id.index()] = if section.kind == elf::SHT_SYMTAB {
                self.removes_symbol_table(elf, section)?
                    || (mode == Mode::Strip(Strip::All) && !symbols.may_keep_any())
            } else if let Some(target) = follows(elf, section) {
                let target = elf.section(target);
                self.remove.spells_out(&section.name)
                    || target.is_some_and(|target| self.remove_relocations.matches_section(target))
            } else {
                self.is_named_for_removal(section)
                    || self.removes_unloaded(section)
                    || (strips_debug && is_debug(section))
                    || (mode == Mode::WithoutDwo && is_dwo)
                    || (mode == Mode::OnlyDwo && !is_dwo)
            };
        }
        elf.remove_sections(|id, _| doomed[id.index()]).map(drop)
    }

    fn is_named_for_removal(&self, section: &Section) -> bool {
        self.remove.matches_section(section)
            || (!self.only.is_empty() && !self.only.matches_section(section))
    }

    fn removes_unloaded(&self, section: &Section) -> bool {
        const SPARED: [&[u8]; 6] =
            [b".comment", b".gnu.warning", b".note", b".BTF", b".gnu.lto_", b".gnu.debuglto_"];
        match self.unloaded {
            _ if section.is_allocated() => false,
            Unloaded::Keep => self.omit_section_headers,
            Unloaded::RemoveData if !self.omit_section_headers => {
                section.kind == elf::SHT_PROGBITS
                    && !SPARED.iter().any(|prefix| section.name.starts_with(prefix))
            }
            _ => true,
        }
    }

    /// To GNU the symbol table is not a section, so no wildcard reaches it.
    fn removes_symbol_table(&self, elf: &Elf, table: &Section) -> Result<bool> {
        let is_named = self.remove.spells_out(&table.name);
        if is_named
            && elf.is_relocatable()
            && elf.sections().any(|(_, section)| section.is_relocations())
        {
            return Err(Error::refused(
                "the relocations need the symbol table; --strip-all removes both",
            ));
        }
        Ok(is_named || self.omit_section_headers || self.unloaded == Unloaded::Remove)
    }
}

/// The section that this one stays or goes with, if it is only a table for that one.
fn follows(elf: &Elf, section: &Section) -> Option<SectionId> {
    match section.kind {
        elf::SHT_SYMTAB_SHNDX => section.link,
        _ => section.relocated().filter(|_| elf.is_relocatable() || !section.is_allocated()),
    }
}
