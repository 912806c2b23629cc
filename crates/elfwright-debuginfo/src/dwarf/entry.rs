//! One entry, and the references from it. They may lead to another unit, or to dwz's shared file.

use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, DebuggingInformationEntry, UnitOffset};

use super::file::File;
use super::{Dwarf, Outcome, Slice, Unit, damaged};
use crate::Reason;

#[derive(Clone)]
pub(super) struct Entry<'u, 'a> {
    pub(super) dwarf: &'u Dwarf<'a>,
    home: &'u Unit<'a>,
    elsewhere: Option<(&'u File<'a>, Arc<Unit<'a>>)>,
    pub(super) offset: UnitOffset,
}

impl<'u, 'a> Entry<'u, 'a> {
    /// `unit` may be a skeleton, and `offset` then is in its split unit.
    pub(super) fn new(dwarf: &'u Dwarf<'a>, unit: &'u Unit<'a>, offset: UnitOffset) -> Self {
        Self { dwarf, home: unit, elsewhere: None, offset }
    }

    /// The unit that has its file table.
    pub(super) fn outer(&self) -> &Unit<'a> {
        self.elsewhere.as_ref().map_or(self.home, |(_, unit)| unit)
    }

    /// The unit that holds it.
    pub(super) fn unit(&self) -> Outcome<&Unit<'a>> {
        self.outer().with_entries(self.dwarf)
    }

    pub(super) fn read(&self) -> Outcome<DebuggingInformationEntry<Slice<'a>>> {
        Ok(self.unit()?.raw.entry(self.offset)?)
    }

    /// The entry that one of its attributes refers to, if that is a reference by offset.
    pub(super) fn follow(&self, value: Option<AttributeValue<Slice<'a>>>) -> Outcome<Option<Self>> {
        let dwarf = self.dwarf;
        let (file, target) = match value {
            Some(AttributeValue::UnitRef(offset)) => {
                return Ok(Some(Self { offset, ..self.clone() }));
            }
            Some(AttributeValue::DebugInfoRef(target)) => {
                (self.elsewhere.as_ref().map_or(&dwarf.main, |&(file, _)| file), target)
            }
            Some(AttributeValue::DebugInfoRefSup(target)) => {
                (dwarf.supplementary.as_ref().ok_or_else(|| dwarf.no_supplementary())?, target)
            }
            _ => return Ok(None),
        };
        let within = |unit: &Unit, target: DebugInfoOffset| {
            target.to_unit_offset(&unit.raw).ok_or_else(no_entry)
        };
        // A split unit's offsets are those of its own file.
        if !std::ptr::eq(self.unit()?, self.outer()) {
            return Ok(Some(Self { offset: within(self.unit()?, target)?, ..self.clone() }));
        }
        let unit = file.unit_containing(target.0)?;
        let offset = within(&unit, target)?;
        Ok(Some(Self { elsewhere: Some((file, unit)), offset, ..*self }))
    }
}

pub(super) fn no_entry() -> Reason {
    damaged("a reference leads to no entry")
}

impl Dwarf<'_> {
    pub(super) fn no_supplementary(&self) -> Reason {
        Reason::MissingPart(self.storage.located.why_no_supplementary().into())
    }
}
