//! Gives sections and symbols their output indices, and rewrites every table that holds one.

use object::elf::{self, SymbolSection};

use crate::model::{EncodedSymbols, raw_symbols};
use crate::tables::group::Group;
use crate::tables::new_indices::NewIndices;
use crate::tables::symbol_users;
use crate::{Context, Elf, Error, Info, Result, Section, SectionId, SymbolTable};

pub(super) struct Numbering {
    /// By section id.
    indices: Vec<Option<u32>>,
    pub(super) rewrote_symbols: bool,
}

impl Elf {
    /// Whether writing would change the bytes of `table`, a `.dynsym`, as sections that its symbols
    /// name have new indices.
    pub fn renumbers_dynamic_symbols(&self, table: &Section) -> Result<bool> {
        Ok(Numbering::of(self).renumbered_dynamic_symbols(self, table)?.is_some())
    }
}

impl Numbering {
    fn of(elf: &Elf) -> Self {
        let mut indices = vec![None; elf.sections.len()];
        for (index, (id, _)) in (1..).zip(elf.sections()) {
            indices[id.index()] = Some(index);
        }
        Self { indices, rewrote_symbols: false }
    }

    pub(super) fn apply(elf: &mut Elf) -> Result<Self> {
        let any_removed = |elf: &Elf| elf.sections.iter().skip(1).any(Option::is_none);
        if elf.names.is_none() && elf.sections().next().is_some() {
            let table = Section { kind: elf::SHT_STRTAB, ..Section::new(".shstrtab", Vec::new()) };
            elf.names = Some(elf.add_section(table));
        }
        let symbols_change = elf.symbols.is_some() || any_removed(elf);
        let symbols = match elf.symbol_table_section().filter(|_| symbols_change) {
            Some(id) => Some((id, elf.take_symbols()?, fit_extended_indices(elf, id))),
            None => None,
        };

        let numbering = Self { rewrote_symbols: symbols.is_some(), ..Self::of(elf) };
        if any_removed(elf) {
            numbering.rewrite_groups(elf)?;
            numbering.rewrite_dynamic_symbols(elf)?;
        }
        if let Some((id, table, extended_indices)) = symbols {
            numbering.rewrite_symbols(elf, id, table, extended_indices)?;
        }
        Ok(numbering)
    }

    pub(super) fn index_of(&self, id: SectionId) -> Option<u32> {
        self.indices.get(id.index()).copied().flatten()
    }

    fn rewrite_groups(&self, elf: &mut Elf) -> Result<()> {
        for id in elf.sections_of_kind(elf::SHT_GROUP) {
            let group = Group::read(elf, &elf[id])?;
            elf[id].content = group.encode(elf.header.encoding, |id| self.index_of(id)).into();
        }
        Ok(())
    }

    /// Linkers take a shared library's alignments from the sections that its symbols name. The
    /// table is loaded, so only the indices in it change.
    fn rewrite_dynamic_symbols(&self, elf: &mut Elf) -> Result<()> {
        for id in elf.sections_of_kind(elf::SHT_DYNSYM) {
            if let Some(bytes) = self.renumbered_dynamic_symbols(elf, &elf[id])? {
                elf[id].content = bytes.into();
            }
        }
        Ok(())
    }

    /// The new content of `table`, if it has to change.
    fn renumbered_dynamic_symbols(&self, elf: &Elf, table: &Section) -> Result<Option<Vec<u8>>> {
        let moved = |id: SectionId| {
            self.index_of(id).filter(|&new| new != id.0 && id.index() < elf.origin.sections.len())
        };
        // Stripping mostly moves just the tables at the end, which define nothing. But a section
        // need not be allocated to do so: Rust's `.rustc` is not.
        let may_matter = |(id, section): (SectionId, &Section)| {
            let is_table = matches!(section.kind, elf::SHT_SYMTAB | elf::SHT_STRTAB);
            moved(id).is_some() && !is_table
        };
        if !elf.sections().any(may_matter) {
            return Ok(None);
        }
        let mut bytes = table.read()?.into_owned();
        let changed = raw_symbols::change_sections(&mut bytes, elf.header.encoding, |old, _| {
            moved(SectionId(old.into())).map(SymbolSection::new)
        });
        Ok(changed.then_some(bytes))
    }

    fn rewrite_symbols(
        &self,
        elf: &mut Elf,
        id: SectionId,
        mut table: SymbolTable,
        extended: Option<SectionId>,
    ) -> Result<()> {
        // This drops the symbols of the sections that are gone.
        table.relocate_sections(|id| self.index_of(id).map(|_| id));
        let order = table.output_order();
        let mut new_indices = vec![None; table.id_count()];
        new_indices[0] = Some(0);
        for (index, id) in (1..).zip(&order) {
            new_indices[id.index()] = Some(index);
        }
        let (header, new_indices) = (elf.header, NewIndices::new(elf, new_indices));
        if !new_indices.changes_none() {
            for user in elf.symbol_users() {
                symbol_users::renumber(&header, &mut elf[user], &new_indices)
                    .in_section(&elf[user].name)?;
            }
        }

        let index_of = |id| self.index_of(id).expect("symbols in removed sections are gone");
        let EncodedSymbols { symbols, strings, extended_indices, first_global } =
            table.encode(&order, &elf.header, extended.is_some(), index_of);
        let encoder = elf.header.encoder();
        let section = &mut elf[id];
        section.content = symbols.into();
        section.info = Info::Value(first_global);
        (section.align, section.entry_size) = (encoder.address_size(), encoder.sym_size());
        let string_table = section.link.and_then(|link| elf.section_mut(link));
        string_table
            .ok_or_else(|| Error::refused("the symbol table has no string table"))?
            .content = strings.into();
        if let Some(extended) = extended {
            elf[extended].content = extended_indices.into();
        }
        Ok(())
    }
}

/// Makes `.symtab_shndx` exist exactly if the number of sections calls for it.
fn fit_extended_indices(elf: &mut Elf, table: SectionId) -> Option<SectionId> {
    for id in elf.sections_of_kind(elf::SHT_SYMTAB_SHNDX) {
        if elf[id].link == Some(table) {
            elf.sections[id.index()] = None;
        }
    }
    (elf.sections().count() >= elf::SHN_LORESERVE.into()).then(|| {
        elf.add_section(Section {
            kind: elf::SHT_SYMTAB_SHNDX,
            link: Some(table),
            align: 4,
            entry_size: 4,
            ..Section::new(".symtab_shndx", Vec::new())
        })
    })
}
