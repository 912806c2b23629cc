//! What a function or a variable is called. An entry may leave that to its abstract origin or its
//! declaration.

use std::sync::Arc;

use gimli::AttributeValue;

use super::entry::{Entry, no_entry};
use super::{Outcome, Slice, damaged};
use crate::Frame;

/// Real chains have three links. This also ends a cycle.
const MAX_LINKS: usize = 16;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Names {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) linkage_name: Option<Arc<str>>,
    pub(crate) declared_in: Option<Arc<str>>,
    pub(crate) declared_at: u32,
    pub(crate) is_external: bool,
}

impl Names {
    pub(super) fn read(mut entry: Entry) -> Outcome<Self> {
        let mut names = Self::default();
        for _ in 0..MAX_LINKS {
            let Some(next) = entry.follow(names.take_from(&entry)?)? else { return Ok(names) };
            entry = next;
        }
        Err(damaged("the references from a function form a cycle"))
    }

    /// Takes what is still missing from one entry, and returns the reference to the next.
    fn take_from<'a>(
        &mut self,
        entry: &Entry<'_, 'a>,
    ) -> Outcome<Option<AttributeValue<Slice<'a>>>> {
        let unit = entry.unit()?;
        let text = |value| match value {
            AttributeValue::DebugStrRefSup(_) if unit.tables.sup.is_none() => {
                Err(entry.dwarf.no_supplementary())
            }
            _ => Ok(Some(unit.reader().attr_string(value)?.to_string_lossy().into())),
        };
        let mut entries = unit.raw.entries_raw(Some(entry.offset))?;
        let abbreviation = entries.read_abbreviation()?.ok_or_else(no_entry)?;
        let mut next = None;
        for &specification in abbreviation.attributes() {
            let attribute = entries.read_attribute(specification)?;
            let number = || attribute.udata_value().unwrap_or(0) as u32;
            match attribute.name() {
                gimli::DW_AT_name if self.name.is_none() => self.name = text(attribute.value())?,
                gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name
                    if self.linkage_name.is_none() =>
                {
                    self.linkage_name = text(attribute.value())?;
                }
                gimli::DW_AT_decl_file if self.declared_in.is_none() => {
                    self.declared_in = entry.outer().path(number()).cloned()
                }
                gimli::DW_AT_decl_line if self.declared_at == 0 => self.declared_at = number(),
                gimli::DW_AT_external => {
                    self.is_external |= matches!(attribute.value(), AttributeValue::Flag(true))
                }
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                    next = Some(attribute.value())
                }
                _ => {}
            }
        }
        Ok(next)
    }
}

impl Frame {
    pub(super) fn name_from(&mut self, names: &Names) {
        self.function = names.linkage_name.clone().or_else(|| names.name.clone());
        self.short_name = names.name.clone();
        self.start_file = names.declared_in.clone();
        self.start_line = names.declared_at;
    }
}
