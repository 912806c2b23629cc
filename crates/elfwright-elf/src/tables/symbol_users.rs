//! The sections that hold symbol indices: relocations, groups and `.llvm_addrsig`.

use std::sync::Arc;

use object::elf::{self, SectionType};

use super::new_indices::{NewIndices, no_such_symbol};
use super::relocations;
use crate::{Context, Elf, Error, Header, Info, Result, Section, SectionId};

const SHT_LLVM_ADDRSIG: SectionType = SectionType(0x6fff_4c03);
/// It links to the symbol table, but names its symbols through relocations.
const SHT_LLVM_CALL_GRAPH_PROFILE: SectionType = SectionType(0x6fff_4c09);
/// Up to LLVM 12, it held symbol indices.
const SHT_LLVM_OLD_CALL_GRAPH_PROFILE: SectionType = SectionType(0x6fff_4c02);

impl Elf {
    /// The sections that link to the symbol table.
    pub(crate) fn symbol_users(&self) -> Vec<SectionId> {
        let Some(table) = self.symbol_table_section() else { return Vec::new() };
        // The IRELATIVE relocations of a static program may link to it, but name no symbol.
        let is_loaded = |section: &Section| section.is_allocated() && !self.is_relocatable();
        let uses_table = |section: &Section| {
            section.link == Some(table)
                && section.kind != elf::SHT_SYMTAB_SHNDX
                && !is_loaded(section)
        };
        self.sections().filter(|(_, section)| uses_table(section)).map(|(id, _)| id).collect()
    }

    /// For each of `count` symbols, whether a relocation or a group needs it.
    pub(crate) fn needed_symbols(&self, count: usize) -> Result<Vec<bool>> {
        let mut needed = vec![false; count];
        let mut mark = |index: u32| {
            *needed.get_mut(index as usize).ok_or_else(|| no_such_symbol(index))? = true;
            Ok(())
        };
        for section in self.symbol_users().into_iter().filter_map(|id| self.section(id)) {
            match section.info {
                Info::Value(signature) if section.kind == elf::SHT_GROUP => mark(signature),
                _ if section.is_relocations() => {
                    relocations::for_each_symbol(&self.header, section, &mut mark)
                }
                _ => Ok(()),
            }
            .in_section(&section.name)?;
        }
        Ok(needed)
    }
}

/// Rewrites the symbol indices in `section`.
pub(crate) fn renumber(
    header: &Header,
    section: &mut Section,
    new: &Arc<NewIndices>,
) -> Result<()> {
    match (section.kind, section.info) {
        (elf::SHT_GROUP, Info::Value(signature)) => {
            section.info = Info::Value(new.require(signature)?)
        }
        _ if section.is_relocations() => {
            section.content = relocations::with_symbols(header, section, new)?.into()
        }
        (SHT_LLVM_ADDRSIG, _) => {
            let old = section.read()?;
            let (mut rest, mut bytes) = (&old[..], Vec::new());
            while !rest.is_empty() {
                let index = leb128::read::unsigned(&mut rest).map_err(Error::malformed)?;
                if let Some(index) = new.look_up(index.try_into().unwrap_or(u32::MAX))? {
                    leb128::write::unsigned(&mut bytes, index.into())
                        .expect("writing to memory cannot fail");
                }
            }
            section.content = bytes.into();
        }
        (SHT_LLVM_CALL_GRAPH_PROFILE | elf::SHT_NOBITS, _) => {}
        // It is only a hint, and a cleared link tells linkers that it is stale.
        (SHT_LLVM_OLD_CALL_GRAPH_PROFILE, _) => section.link = None,
        _ if section.content.size() == 0 || new.changes_none() => {}
        _ => {
            return Err(Error::refused(
                "its format is unknown, and it may name symbols by indices that this edit would \
                 change; if it is not needed, remove it with --remove-section",
            ));
        }
    }
    Ok(())
}
