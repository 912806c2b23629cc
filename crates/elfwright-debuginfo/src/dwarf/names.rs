//! What a function is called. An entry may leave that to its abstract origin or its declaration,
//! which may be in another unit or in dwz's shared file.

use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, UnitOffset};

use super::file::File;
use super::{Dwarf, Outcome, Slice, Unit, damaged};
use crate::{Frame, Reason};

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
    /// `unit` may be a skeleton: it has the file table for its split unit's entries.
    pub(super) fn read<'a>(
        dwarf: &Dwarf<'a>,
        unit: &Unit<'a>,
        mut offset: UnitOffset,
    ) -> Outcome<Self> {
        let mut names = Self::default();
        let mut elsewhere: Option<(&File<'a>, Arc<Unit<'a>>)> = None;
        for _ in 0..MAX_LINKS {
            let (file, outer) =
                elsewhere.as_ref().map_or((&dwarf.main, unit), |(file, unit)| (*file, unit));
            let inner = outer.with_entries(dwarf)?;
            let (file, target) = match names.take_from(dwarf, outer, inner, offset)? {
                Some(AttributeValue::UnitRef(next)) => {
                    offset = next;
                    continue;
                }
                Some(AttributeValue::DebugInfoRef(target)) => (file, target),
                Some(AttributeValue::DebugInfoRefSup(target)) => {
                    (dwarf.supplementary.as_ref().ok_or_else(|| dwarf.no_supplementary())?, target)
                }
                _ => return Ok(names),
            };
            let within = |unit: &Unit, target: DebugInfoOffset| {
                target
                    .to_unit_offset(&unit.raw)
                    .ok_or_else(|| damaged("a reference leads to no entry"))
            };
            // A split unit's offsets are those of its own file.
            if !std::ptr::eq(inner, outer) {
                offset = within(inner, target)?;
                continue;
            }
            let unit = file.unit_containing(target.0)?;
            offset = within(&unit, target)?;
            elsewhere = Some((file, unit));
        }
        Err(damaged("the references from a function form a cycle"))
    }

    /// Takes what is still missing from one entry, and returns the entry that it refers to.
    fn take_from<'a>(
        &mut self,
        dwarf: &Dwarf,
        outer: &Unit<'a>,
        unit: &Unit<'a>,
        offset: UnitOffset,
    ) -> Outcome<Option<AttributeValue<Slice<'a>>>> {
        let text = |value| match value {
            AttributeValue::DebugStrRefSup(_) if unit.tables.sup.is_none() => {
                Err(dwarf.no_supplementary())
            }
            _ => Ok(Some(unit.reader().attr_string(value)?.to_string_lossy().into())),
        };
        let mut entries = unit.raw.entries_raw(Some(offset))?;
        let abbreviation =
            entries.read_abbreviation()?.ok_or_else(|| damaged("a reference leads to no entry"))?;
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
                    self.declared_in = outer.path(number()).cloned()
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

impl Dwarf<'_> {
    fn no_supplementary(&self) -> Reason {
        Reason::MissingPart(self.storage.located.why_no_supplementary().into())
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
