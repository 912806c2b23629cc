//! Puts the sections and symbols of a debug file back into a stripped one.

use std::collections::VecDeque;

use foldhash::HashMap;
use object::elf;

use crate::tables::group::Group;
use crate::tables::new_indices::NewIndices;
use crate::tables::symbol_users;
use crate::{
    Context, Definition, Elf, Error, Info, Printable, Result, Section, SectionId, Symbol,
    SymbolTable,
};

impl Elf {
    /// Adds each section of `donor` that this file lacks, and takes its symbols in place of its
    /// own, keeping any that the donor lacks. Both must come from one original.
    pub fn graft(&mut self, donor: &Elf) -> Result<()> {
        let path = self.path().to_owned();
        if self.sections.is_empty() {
            return Err(
                Error::unsupported("it has no section headers to add debug info to").in_file(&path)
            );
        }
        let donor_table = donor.symbol_table_section();
        if donor_table.is_some() {
            self.symbols_mut()?;
        }
        let own_users = self.symbol_users();
        let mut ours = self.counterparts(donor).in_file(&path)?;

        let mut imported = Vec::new();
        for (id, section) in donor.sections() {
            let slot = &mut ours[id.index()];
            let is_placeholder = !section.has_bytes() && !section.is_allocated();
            // The donor's group has the members that stripping removed.
            if (slot.is_none() && !is_placeholder) || section.kind == elf::SHT_GROUP {
                let own = *slot.get_or_insert_with(|| self.add_section(section.clone()));
                imported.push((section, own));
            }
        }
        if donor_table.is_some() {
            self.adopt_symbols(&*donor.symbols()?, &ours, own_users).in_file(&path)?;
        }
        for (section, own) in imported {
            let translated = translate(donor, section, &ours).in_file(donor.path())?;
            self.sections[own.index()] = Some(translated);
        }
        Ok(())
    }

    /// For each of the donor's sections, the one here that stands for it.
    fn counterparts(&self, donor: &Elf) -> Result<Vec<Option<SectionId>>> {
        let mut by_name: HashMap<_, VecDeque<_>> = HashMap::default();
        let mut group_of = HashMap::default();
        for (id, section) in self.sections() {
            if section.kind == elf::SHT_GROUP {
                group_of.extend(
                    Group::read(self, section)?.members.into_iter().map(|member| (member, id)),
                );
            } else {
                by_name.entry(section.plain_name()).or_default().push_back(id);
            }
        }

        let mut ours = vec![None; donor.sections.len()];
        for (id, section) in donor.sections() {
            ours[id.index()] = by_name.get_mut(&section.plain_name()).and_then(VecDeque::pop_front);
            let own = ours[id.index()].and_then(|own| self.section(own));
            if section.is_allocated()
                && own.is_some_and(|own| own.content.size() != section.content.size())
            {
                let why = format!("it has another size in {}", Printable::path(donor.path()));
                return Err(Error::refused(why).in_section(&section.name));
            }
        }
        for (id, section) in donor.sections().filter(|(_, section)| section.kind == elf::SHT_GROUP)
        {
            let members = Group::read(donor, section).in_file(donor.path())?.members;
            ours[id.index()] =
                members.iter().find_map(|member| group_of.get(&ours[member.index()]?).copied());
        }

        // The writer makes these tables anew, so they are matched by role and never imported.
        let tables = |elf: &Elf| {
            let symbols = elf.symbol_table_section();
            [elf.names, symbols.and_then(|id| elf.section(id)?.link), symbols]
        };
        for (theirs, own) in tables(donor).into_iter().zip(tables(self)) {
            if let Some(theirs) = theirs {
                ours[theirs.index()] = own;
            }
        }
        Ok(ours)
    }

    /// The donor's symbols keep their ids, so that its large relocation sections stay as they are.
    fn adopt_symbols(
        &mut self,
        theirs: &SymbolTable,
        ours: &[Option<SectionId>],
        users: Vec<SectionId>,
    ) -> Result<()> {
        let mut merged = theirs.clone();
        merged.relocate_sections(|id| ours.get(id.index()).copied().flatten());
        let own = self.take_symbols()?;

        fn key<'a>(table: &'a SymbolTable, symbol: &Symbol) -> (&'a [u8], Definition, u64, bool) {
            let name = if symbol.kind == elf::STT_SECTION { &[] } else { table.name(symbol) };
            (name, symbol.definition, symbol.value, symbol.is_local())
        }
        let known: HashMap<_, _> =
            merged.iter().map(|(id, symbol)| (key(&merged, symbol), id)).collect();
        let found: Vec<_> =
            own.iter().map(|(_, symbol)| known.get(&key(&own, symbol)).copied()).collect();
        let mut new_ids = vec![None; own.id_count()];
        new_ids[0] = Some(0);
        for ((id, symbol), found) in own.iter().zip(found) {
            let new_id = match found {
                Some(known) => known,
                None => merged.add(own.name(symbol), *symbol)?,
            };
            new_ids[id.index()] = Some(new_id.0);
        }

        let (header, new_ids) = (self.header, NewIndices::new(self, new_ids));
        for id in users {
            symbol_users::renumber(&header, &mut self[id], &new_ids).in_section(&self[id].name)?;
        }
        self.symbols = Some(merged);
        Ok(())
    }
}

/// A copy of the donor's `section` that refers to our sections.
fn translate(donor: &Elf, section: &Section, ours: &[Option<SectionId>]) -> Result<Section> {
    let mut copy = section.clone();
    copy.link = section.link.and_then(|link| ours[link.index()]);
    if let Info::Section(target) = section.info {
        copy.info = ours[target.index()].map_or(Info::Value(0), Info::Section);
    }
    if section.kind == elf::SHT_GROUP {
        let index_of = |member: SectionId| Some(ours[member.index()]?.0);
        copy.content = Group::read(donor, section)?.encode(donor.header.encoding, index_of).into();
    }
    Ok(copy)
}
