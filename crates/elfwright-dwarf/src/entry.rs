//! One entry, and the references from it.

use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, DebuggingInformationEntry, UnitOffset};

use crate::error::{Error, Result};
use crate::reader::Dwarf;
use crate::sections::Slice;
use crate::unit::Unit;
use crate::unit_list::UnitList;

/// The place of one entry. References from it can be followed into other units and the dwz file.
#[derive(Clone)]
pub struct Entry<'u, 'a> {
    pub(crate) dwarf: &'u Dwarf<'a>,
    /// The unit in which the caller started.
    first_unit: &'u Unit<'a>,
    /// The unit that references have led to since, if they left the first, and its file.
    other_unit: Option<(&'u UnitList<'a>, Arc<Unit<'a>>)>,
    offset: UnitOffset,
}

impl<'a> Dwarf<'a> {
    /// The entry at `offset` in `unit` or, if that is a skeleton, in its split unit.
    pub fn entry<'u>(&'u self, unit: &'u Unit<'a>, offset: UnitOffset) -> Entry<'u, 'a> {
        Entry { dwarf: self, first_unit: unit, other_unit: None, offset }
    }
}

impl<'a> Entry<'_, 'a> {
    /// Its offset in its [`unit`](Self::unit).
    pub fn offset(&self) -> UnitOffset {
        self.offset
    }

    /// The unit that holds it.
    pub fn unit(&self) -> Result<&Unit<'a>> {
        self.dwarf.full_unit(self.unit_or_skeleton())
    }

    /// A split unit's file table is in its skeleton.
    pub(crate) fn unit_or_skeleton(&self) -> &Unit<'a> {
        self.other_unit.as_ref().map_or(self.first_unit, |(_, unit)| unit)
    }

    /// Its tag and its attributes.
    pub fn read(&self) -> Result<DebuggingInformationEntry<Slice<'a>>> {
        Ok(self.unit()?.raw.entry(self.offset)?)
    }

    /// The entry that one of its attributes refers to. `None` if there is no attribute, or it is
    /// not a reference by offset.
    pub fn follow(&self, value: Option<AttributeValue<Slice<'a>>>) -> Result<Option<Self>> {
        let (list, target) = match value {
            Some(AttributeValue::UnitRef(offset)) => {
                return Ok(Some(Self { offset, ..self.clone() }));
            }
            Some(AttributeValue::DebugInfoRef(target)) => {
                (self.other_unit.as_ref().map_or(&self.dwarf.main, |&(list, _)| list), target)
            }
            Some(AttributeValue::DebugInfoRefSup(target)) => (self.dwarf.supplementary()?, target),
            _ => return Ok(None),
        };
        // A split unit's offsets count in its own file, which holds no other unit.
        let own_unit = self.unit()?;
        if !std::ptr::eq(own_unit, self.unit_or_skeleton()) {
            return Ok(Some(Self { offset: offset_in(own_unit, target)?, ..self.clone() }));
        }
        let unit = list.unit_containing(target)?;
        let offset = offset_in(&unit, target)?;
        Ok(Some(Self { other_unit: Some((list, unit)), offset, ..*self }))
    }
}

fn offset_in(unit: &Unit, target: DebugInfoOffset) -> Result<UnitOffset> {
    target.to_unit_offset(&unit.raw).ok_or_else(Error::dangling_reference)
}
