//! Removing sections, with all that cannot outlive them.

use object::elf;

use crate::tables::group::Group;
use crate::{Context, Elf, Result, Section, SectionId};

impl Elf {
    /// Removes the sections that `doomed` picks, and returns how many went in all.
    ///
    /// With them go their relocations, sections ordered by them, groups that are left empty and,
    /// on writing, the symbols that they define. The table of section names is never removed, nor
    /// the symbol table's strings without it.
    pub fn remove_sections(
        &mut self,
        mut doomed: impl FnMut(SectionId, &Section) -> bool,
    ) -> Result<usize> {
        let symbol_table = self.symbol_table_section();
        let symbol_names = symbol_table.and_then(|id| self.section(id)?.link);
        let is_structural = |id| [self.names, symbol_names].contains(&Some(id));
        let mut pending: Vec<_> = (self.sections())
            .filter(|&(id, section)| doomed(id, section) && !is_structural(id))
            .map(|(id, _)| id)
            .collect();
        if pending.is_empty() {
            return Ok(0);
        }
        let groups: Vec<_> = (self.sections())
            .filter(|(_, section)| section.kind == elf::SHT_GROUP)
            .map(|(id, section)| Ok((id, Group::read(self, section)?.members)))
            .collect::<Result<_>>()
            .in_file(self.path())?;

        let mut dependents = self.dependencies(symbol_table);
        dependents
            .extend(symbol_table.zip(symbol_names).filter(|&(_, names)| Some(names) != self.names));
        dependents.retain(|&(_, dependent)| Some(dependent) != self.names);
        dependents.sort_unstable();
        let mut removed = 0;
        while let Some(id) = pending.pop() {
            if self.sections[id.index()].take().is_some() {
                removed += 1;
                let first = dependents.partition_point(|&(owner, _)| owner < id);
                let of_this = dependents[first..].iter().take_while(|&&(owner, _)| owner == id);
                pending.extend(of_this.map(|&(_, dependent)| dependent));
            }
        }

        for (group, members) in groups {
            if self.section(group).is_none() {
                for member in members {
                    if let Some(member) = self.section_mut(member) {
                        member.flags.remove(elf::SHF_GROUP);
                    }
                }
            } else if !members.is_empty()
                && members.iter().all(|&member| self.section(member).is_none())
            {
                self.sections[group.index()] = None;
                removed += 1;
            }
        }
        if symbol_table.is_some_and(|id| self.section(id).is_none()) {
            self.symbols = None;
        }
        self.mark_edited();
        Ok(removed)
    }

    /// Pairs of a section and one that means nothing without it.
    fn dependencies(&self, symbol_table: Option<SectionId>) -> Vec<(SectionId, SectionId)> {
        let mut pairs = Vec::new();
        for (id, section) in self.sections() {
            // What the loader reads stays, whatever it claims to depend on. No loader reads a debug
            // file, where a static program's `.rela.plt` is invalid without the symbol table.
            if section.is_allocated() && !self.is_relocatable() {
                if self.is_debug_file() && section.is_relocations() && section.link == symbol_table
                {
                    pairs.extend(symbol_table.map(|table| (table, id)));
                }
                continue;
            }
            pairs.extend(section.relocated().map(|target| (target, id)));
            let needs_link =
                section.flags.contains(elf::SHF_LINK_ORDER) || section.link == symbol_table;
            pairs.extend(section.link.filter(|_| needs_link).map(|link| (link, id)));
        }
        pairs
    }
}
