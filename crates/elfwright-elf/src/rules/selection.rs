//! Which sections stay.

use std::ops::Range;

use object::elf;

use super::mode::{Dialect, Mode};
use super::pattern::Patterns;
use super::symbols::{Discard, SymbolRules};
use crate::model::segment_range;
use crate::{Context, DebugLink, Elf, Error, Printable, Result, Section, SectionId, Strip};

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
    /// Fail if a section that stays links to one that goes. Otherwise its link is cleared.
    pub refuse_broken_links: bool,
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
    /// Those that LLVM's `--strip-all` removes: all that are in no segment, except warnings, the
    /// debug link and Arm's attributes. It applies with [`Strip::All`] only.
    RemoveAsLlvm,
    /// All.
    Remove,
}

impl Selection {
    pub(super) fn apply(
        &self,
        elf: &mut Elf,
        mode: Mode,
        dialect: Dialect,
        symbols: &SymbolRules,
    ) -> Result<()> {
        let keeps_lto = (elf.sections())
            .any(|(_, section)| section.is_gcc_lto() && !self.is_named_for_removal(section));
        let judge = Judge { rules: self, symbols, elf, mode, dialect, keeps_lto };
        let mut doomed = vec![false; elf.sections.len()];
        for (id, section) in elf.sections() {
            doomed[id.index()] = judge.removes(id, section)?;
        }
        let symbol_table = elf.symbol_table_section();
        let removed = elf.remove_sections(|id, _| doomed[id.index()])?;
        if removed > 0 && self.refuse_broken_links && !self.omit_section_headers {
            check_links(elf, symbol_table)?;
        }
        Ok(())
    }

    fn is_named_for_removal(&self, section: &Section) -> bool {
        self.remove.matches_section(section) || self.is_left_out(section)
    }

    fn is_left_out(&self, section: &Section) -> bool {
        !self.only.is_empty() && !self.only.matches_section(section)
    }
}

/// Decides about the sections of one file.
struct Judge<'a> {
    rules: &'a Selection,
    symbols: &'a SymbolRules,
    elf: &'a Elf,
    mode: Mode,
    dialect: Dialect,
    keeps_lto: bool,
}

impl Judge<'_> {
    fn removes(&self, id: SectionId, section: &Section) -> Result<bool> {
        let rules = self.rules;
        let is_llvm = self.dialect == Dialect::Llvm;
        if rules.keep.matches_section(section) || (is_llvm && rules.only.matches_section(section)) {
            return Ok(false);
        }
        if section.kind == elf::SHT_SYMTAB {
            return self.removes_symbol_table(section);
        }
        if let Some(target) = follows(self.elf, section) {
            return Ok(self.removes_table(section, target));
        }
        let strips_debug =
            matches!(self.mode, Mode::Strip(_)) || self.symbols.discard == Discard::AllLocals;
        let is_dwo = section.name.ends_with(b".dwo");
        Ok(rules.is_named_for_removal(section)
            || self.removes_unloaded(id, section)
            || (strips_debug && section.is_stripped_as_debug_info(self.keeps_lto))
            || (self.mode == Mode::WithoutDwo && is_dwo)
            || (self.mode == Mode::OnlyDwo && !is_dwo))
    }

    /// Whether a table goes even if `target`, the section that it is for, stays.
    fn removes_table(&self, table: &Section, target: SectionId) -> bool {
        let rules = self.rules;
        let target = self.elf.section(target);
        let is_named = rules.remove.spells_out(&table.name)
            || target.is_some_and(|target| rules.remove_relocations.matches_section(target));
        // No linker ever sees a `.dwo`, and its readers apply no relocations.
        let is_unwanted = self.mode == Mode::OnlyDwo
            || (self.dialect == Dialect::Llvm && rules.is_named_for_removal(table))
            || self.strips_all_as_llvm();
        is_named || (table.is_relocations() && is_unwanted)
    }

    fn strips_all_as_llvm(&self) -> bool {
        self.rules.unloaded == Unloaded::RemoveAsLlvm && self.mode == Mode::Strip(Strip::All)
    }

    fn removes_unloaded(&self, id: SectionId, section: &Section) -> bool {
        const SPARED_BY_ELFUTILS: [&[u8]; 6] =
            [b".comment", b".gnu.warning", b".note", b".BTF", b".gnu.lto_", b".gnu.debuglto_"];
        const SPARED_BY_LLVM: [&[u8]; 2] = [b".gnu.warning", DebugLink::SECTION];
        let starts_with_any =
            |prefixes: &[&[u8]]| prefixes.iter().any(|prefix| section.name.starts_with(prefix));
        match self.rules.unloaded {
            _ if section.is_allocated() => false,
            _ if self.rules.omit_section_headers => true,
            Unloaded::Keep => false,
            Unloaded::RemoveData => {
                section.kind == elf::SHT_PROGBITS && !starts_with_any(&SPARED_BY_ELFUTILS)
            }
            Unloaded::RemoveAsLlvm => {
                // RISC-V's attributes have this type too.
                let is_spared = section.kind == elf::SHT_ARM_ATTRIBUTES
                    || starts_with_any(&SPARED_BY_LLVM)
                    || self.elf.is_in_a_segment(id);
                self.strips_all_as_llvm() && !is_spared
            }
            Unloaded::Remove => self.dialect == Dialect::Gnu || !self.elf.is_in_a_segment(id),
        }
    }

    fn removes_symbol_table(&self, table: &Section) -> Result<bool> {
        let (rules, elf) = (self.rules, self.elf);
        let is_named = match self.dialect {
            // To GNU the symbol table is not a section, so no wildcard reaches it.
            Dialect::Gnu => rules.remove.spells_out(&table.name),
            Dialect::Llvm => rules.remove.matches_section(table),
        };
        let is_needed_by =
            |section: &Section| section.is_relocations() && !rules.remove.matches_section(section);
        if is_named && elf.is_relocatable() && elf.sections().any(|(_, it)| is_needed_by(it)) {
            return Err(Error::refused(
                "the relocations need the symbol table; --strip-all removes both",
            ));
        }
        Ok(is_named
            || rules.omit_section_headers
            || rules.unloaded == Unloaded::Remove
            || (self.mode == Mode::Strip(Strip::All) && !self.symbols.may_keep_any()))
    }
}

/// A link to the symbol table is no reason to fail: a static program's relocations have one, and
/// name no symbol.
fn check_links(elf: &Elf, symbol_table: Option<SectionId>) -> Result<()> {
    for (_, section) in elf.sections().filter(|(_, section)| section.link != symbol_table) {
        if let Some(gone) = section.link.filter(|&link| elf.section(link).is_none()) {
            let original = Elf::parse(elf.original().clone())?;
            let name = original.section(gone).map_or(&[][..], |gone| &gone.name);
            let why = format!(
                "it links to {}, which would be removed; --allow-broken-links clears the link",
                Printable(name)
            );
            return Err(Error::refused(why).in_section(&section.name));
        }
    }
    Ok(())
}

impl Elf {
    /// Whether a section's bytes were within those of a segment.
    fn is_in_a_segment(&self, id: SectionId) -> bool {
        let Some(range) = self.file_range(id).filter(|range| !range.is_empty()) else {
            return false;
        };
        let holds = |segment: Range<u64>| segment.start <= range.start && range.end <= segment.end;
        self.segments().iter().map(segment_range).any(holds)
    }
}

/// The section that this one stays or goes with, if it is only a table for that one.
fn follows(elf: &Elf, section: &Section) -> Option<SectionId> {
    match section.kind {
        elf::SHT_SYMTAB_SHNDX => section.link,
        _ => section.relocated().filter(|_| elf.is_relocatable() || !section.is_allocated()),
    }
}
