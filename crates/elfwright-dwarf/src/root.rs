//! A unit's first entry, which holds what it takes to read the others.

use std::sync::Arc;

use gimli::{
    Abbreviations, AttributeValue as Value, DebugAddrBase, DebugLineOffset, DebugLocListsBase,
    DebugRngListsBase, DebugStrOffsetsBase, DwLang, UnitHeader, UnitType,
};

use crate::error::Result;
use crate::sections::Slice;

pub(crate) struct Root<'a> {
    /// It has no line program. gimli would parse one at once, and anew for each unit that shares it.
    pub(crate) unit: gimli::Unit<Slice<'a>>,
    pub(crate) line_table: Option<DebugLineOffset>,
    /// Partial units and type units borrow the line table of another, for its file names.
    pub(crate) owns_line_table: bool,
    pub(crate) language: Option<DwLang>,
}

impl<'a> Root<'a> {
    pub(crate) fn read(
        tables: &gimli::Dwarf<Slice<'a>>,
        header: UnitHeader<Slice<'a>>,
        abbreviations: Arc<Abbreviations>,
    ) -> Result<Self> {
        let entry = header.entry(&abbreviations, header.root_offset())?;
        let (encoding, file) = (header.encoding(), tables.file_type);
        let mut unit = gimli::Unit {
            abbreviations,
            name: None,
            comp_dir: None,
            low_pc: 0,
            str_offsets_base: DebugStrOffsetsBase::default_for_encoding_and_file(encoding, file),
            addr_base: DebugAddrBase(0),
            loclists_base: DebugLocListsBase::default_for_encoding_and_file(encoding, file),
            rnglists_base: DebugRngListsBase::default_for_encoding_and_file(encoding, file),
            line_program: None,
            dwo_id: match header.type_() {
                UnitType::Skeleton(id) | UnitType::SplitCompilation(id) => Some(id),
                _ => None,
            },
            header,
        };
        let (mut line_table, mut language) = (None, None);
        for attribute in entry.attrs() {
            match attribute.value() {
                Value::DebugStrOffsetsBase(base) => unit.str_offsets_base = base,
                Value::DebugAddrBase(base) => unit.addr_base = base,
                Value::DebugLocListsBase(base) => unit.loclists_base = base,
                Value::DebugRngListsBase(base) => unit.rnglists_base = base,
                Value::DwoId(id) => unit.dwo_id = unit.dwo_id.or(Some(id)),
                Value::DebugLineRef(offset) => line_table = Some(offset),
                Value::Language(it) => language = Some(it),
                _ => {}
            }
        }
        // These may be indices, which count from the bases.
        let text = |name| tables.attr_string(&unit, entry.attr_value(name)?).ok();
        (unit.name, unit.comp_dir) = (text(gimli::DW_AT_name), text(gimli::DW_AT_comp_dir));
        if let Some(low_pc) = entry.attr_value(gimli::DW_AT_low_pc) {
            unit.low_pc = tables.attr_address(&unit, low_pc)?.unwrap_or(0);
        }
        let borrows = matches!(entry.tag(), gimli::DW_TAG_partial_unit | gimli::DW_TAG_type_unit);
        Ok(Self { unit, line_table, owns_line_table: !borrows, language })
    }
}
