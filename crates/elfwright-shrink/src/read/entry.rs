//! Entries and the values of their attributes.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::abbreviations::{Abbreviation, Specification};
use super::cursor::Cursor;
use super::unit::{Position, Unit};
use super::vocabulary::{is_block_an_expression, is_offset_in_old_dwarf};
use crate::obstacle::{Obstacle, Result};

/// A string whose end has not been looked for yet.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    #[inline]
    pub(crate) fn bytes(self) -> Result<&'a [u8]> {
        Cursor::new(self.0, false).string()
    }

    /// Where it is in `section`, if it is there.
    #[inline(always)]
    pub(crate) fn offset_in(self, section: &[u8]) -> Option<usize> {
        let is_there =
            self.0.as_ptr_range().end == section.as_ptr_range().end && !self.0.is_empty();
        is_there.then(|| section.len() - self.0.len())
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Address(u64),
    AddressIndex(u64),
    /// A signed form's value is in two's complement.
    Constant(DwForm, u64),
    Flag(bool),
    Text(Text<'a>),
    Reference(Position),
    Expression(&'a [u8]),
    Block(&'a [u8]),
    /// Into the section that the attribute's name implies.
    Offset(u64),
    ListIndex(u64),
    /// Means the same in any unit: a 16-byte constant, a type's signature, or a place in dwz's file.
    Opaque(DwForm, &'a [u8]),
}

#[derive(Clone, Copy)]
pub(crate) struct Attribute<'a> {
    pub(crate) name: DwAt,
    pub(crate) value: Value<'a>,
}

#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub(crate) position: Position,
    pub(crate) tag: DwTag,
    pub(crate) has_children: bool,
    pub(crate) attributes: Vec<Attribute<'a>>,
}

impl Default for Entry<'_> {
    fn default() -> Self {
        Self { position: 0, tag: DW_TAG_null, has_children: false, attributes: Vec::new() }
    }
}

impl<'a> Entry<'a> {
    #[inline]
    pub(crate) fn get(&self, name: DwAt) -> Option<Value<'a>> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|found| found.value)
    }

    pub(crate) fn push(&mut self, name: DwAt, value: Value<'a>) {
        self.attributes.push(Attribute { name, value });
    }

    pub(crate) fn is(&self, flag: DwAt) -> bool {
        matches!(self.get(flag), Some(Value::Flag(true)))
    }

    pub(crate) fn number(&self, name: DwAt) -> Option<u64> {
        match self.get(name)? {
            Value::Constant(_, number) | Value::Offset(number) => Some(number),
            _ => None,
        }
    }

    /// A string, for comparing. One that is in dwz's file is told apart by its offset there.
    pub(crate) fn text(&self, name: DwAt) -> Result<Option<&'a [u8]>> {
        match self.get(name) {
            Some(Value::Text(text)) => text.bytes().map(Some),
            Some(Value::Opaque(_, offset)) => Ok(Some(offset)),
            _ => Ok(None),
        }
    }

    pub(crate) fn linkage_name(&self) -> Result<Option<&'a [u8]>> {
        Ok(self.text(DW_AT_linkage_name)?.or(self.text(DW_AT_MIPS_linkage_name)?))
    }

    /// The declaration or abstract function that the entry takes its other attributes from.
    pub(crate) fn origin(&self) -> Option<Position> {
        self.attributes.iter().find_map(|attribute| match (attribute.name, attribute.value) {
            (DW_AT_abstract_origin | DW_AT_specification, Value::Reference(target)) => Some(target),
            _ => None,
        })
    }
}

/// Walks a unit's entries. After each [`next`](Self::next), the attributes are read or skipped.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'u, 'a> {
    unit: &'u Unit<'a>,
    cursor: Cursor<'a>,
}

impl<'a> Unit<'a> {
    /// Starts at `position`, which is in this unit or at its end.
    pub(crate) fn entries_from(&self, position: Position) -> Entries<'_, 'a> {
        Entries { unit: self, cursor: self.cursor(&self.bytes[(position - self.start) as usize..]) }
    }

    pub(crate) fn read_entry(&self, position: Position, entry: &mut Entry<'a>) -> Result<()> {
        let mut entries = self.entries_from(position);
        let abbreviation =
            entries.next()?.ok_or_else(|| Obstacle::damaged("an entry is missing"))?;
        entries.read(position, abbreviation, entry)
    }

    pub(crate) fn entry(&self, position: Position) -> Result<Entry<'a>> {
        let mut entry = Entry::default();
        self.read_entry(position, &mut entry)?;
        Ok(entry)
    }

    /// The address that a value holds or has the index of.
    pub(crate) fn address(&self, value: Value) -> Result<u64> {
        match value {
            Value::Address(address) => Ok(address),
            Value::AddressIndex(index) => self.indexed_address(index),
            _ => Err(Obstacle::unknown("the form of an address")),
        }
    }

    /// The start of the location list that a value points to.
    pub(crate) fn location_list(&self, value: Value) -> Result<Cursor<'a>> {
        let section =
            if self.encoding.version < 5 { self.tables.loc } else { self.tables.loclists };
        self.list(section, self.root.location_lists_base, value)
    }

    /// The start of the range list that a value points to.
    pub(crate) fn range_list(&self, value: Value) -> Result<Cursor<'a>> {
        match (self.encoding.version, value) {
            (..5, Value::Offset(offset)) if self.is_split => {
                self.cursor(self.tables.ranges).at(self.root.split_ranges_base)?.at(offset)
            }
            (..5, _) => self.list(self.tables.ranges, 0, value),
            _ => self.list(self.tables.rnglists, self.root.range_lists_base, value),
        }
    }

    fn list(&self, section: &'a [u8], base: u64, value: Value) -> Result<Cursor<'a>> {
        match value {
            Value::Offset(offset) => self.cursor(section).at(offset),
            Value::ListIndex(index) => {
                self.cursor(section).at(base)?.at(self.indexed(section, base, index, 4)?)
            }
            _ => Err(Obstacle::unknown("the form of a list")),
        }
    }
}

impl<'u, 'a> Entries<'u, 'a> {
    #[inline(always)]
    pub(crate) fn position(&self) -> Position {
        self.unit.end() - self.cursor.rest.len() as u32
    }

    /// The next entry's abbreviation, or none where a list of children ends. The end of the unit
    /// ends every list, since some producers leave out the last terminators.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<&'u Abbreviation>> {
        if self.cursor.rest.is_empty() {
            return Ok(None);
        }
        match self.cursor.uleb()? {
            0 => Ok(None),
            code => self.unit.abbreviations.get(code).map(Some).ok_or_else(|| no_such(code)),
        }
    }

    /// Whether only padding is left.
    pub(crate) fn is_at_end(&self) -> bool {
        self.cursor.rest.iter().all(|&byte| byte == 0)
    }

    pub(crate) fn read(
        &mut self,
        position: Position,
        abbreviation: &Abbreviation,
        entry: &mut Entry<'a>,
    ) -> Result<()> {
        entry.position = position;
        entry.tag = abbreviation.tag;
        entry.has_children = abbreviation.has_children();
        entry.attributes.clear();
        self.for_each(abbreviation, |attribute| {
            entry.attributes.push(attribute);
            Ok(())
        })
    }

    /// Visits each attribute but `DW_AT_sibling`, which says nothing that the tree does not.
    #[inline(always)]
    pub(crate) fn for_each(
        &mut self,
        abbreviation: &Abbreviation,
        mut visit: impl FnMut(Attribute<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut cursor = self.cursor;
        for &specification in self.unit.abbreviations.specifications(abbreviation) {
            if specification.name == DW_AT_sibling {
                skip_value(self.unit, &mut cursor, specification)?;
            } else {
                let value = read_value(self.unit, &mut cursor, specification)?;
                visit(Attribute { name: specification.name, value })?;
            }
        }
        self.cursor = cursor;
        Ok(())
    }

    /// Visits each attribute with the bytes that hold it.
    pub(super) fn for_each_field(
        &mut self,
        abbreviation: &Abbreviation,
        mut visit: impl FnMut(Attribute<'a>, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        for &specification in self.unit.abbreviations.specifications(abbreviation) {
            let start = self.cursor;
            let value = read_value(self.unit, &mut self.cursor, specification)?;
            visit(Attribute { name: specification.name, value }, self.cursor.since(start))?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn skip(&mut self, abbreviation: &Abbreviation) -> Result<()> {
        let mut cursor = self.cursor;
        for &specification in self.unit.abbreviations.specifications(abbreviation) {
            skip_value(self.unit, &mut cursor, specification)?;
        }
        self.cursor = cursor;
        Ok(())
    }
}

#[cold]
fn no_such(code: u64) -> Obstacle {
    Obstacle::damaged(format_args!("there is no abbreviation {code}"))
}

#[inline(always)]
fn skip_value<'a>(
    unit: &Unit<'a>,
    cursor: &mut Cursor<'a>,
    specification: Specification,
) -> Result<()> {
    let size = match specification.form {
        DW_FORM_flag_present | DW_FORM_implicit_const => 0,
        DW_FORM_data1 => 1,
        DW_FORM_data2 => 2,
        DW_FORM_data4 | DW_FORM_ref4 | DW_FORM_strp | DW_FORM_sec_offset => 4,
        DW_FORM_data8 => 8,
        DW_FORM_addr => unit.encoding.address_size.into(),
        DW_FORM_exprloc => cursor.uleb()?,
        _ => {
            *cursor = read_rare_value(unit, *cursor, specification)?.1;
            return Ok(());
        }
    };
    cursor.bytes(size).map(drop)
}

/// The forms that make up most of gcc's and LLVM's output.
#[inline(always)]
fn read_value<'a>(
    unit: &Unit<'a>,
    cursor: &mut Cursor<'a>,
    specification: Specification,
) -> Result<Value<'a>> {
    let form = specification.form;
    Ok(match form {
        DW_FORM_data1 => Value::Constant(form, cursor.u8()?.into()),
        DW_FORM_data2 => Value::Constant(form, cursor.u16()?.into()),
        DW_FORM_ref4 => Value::Reference(unit.position_of(cursor.u32()?.into())?),
        DW_FORM_strp => text_at(unit.cursor(unit.tables.str), cursor.u32()?)?,
        DW_FORM_flag_present => Value::Flag(true),
        DW_FORM_implicit_const => {
            Value::Constant(form, unit.abbreviations.constant(specification) as u64)
        }
        DW_FORM_sec_offset => Value::Offset(cursor.u32()?.into()),
        DW_FORM_addr => Value::Address(cursor.number(unit.encoding.address_size)?),
        DW_FORM_exprloc => Value::Expression(cursor.block()?),
        _ => {
            let value;
            (value, *cursor) = read_rare_value(unit, *cursor, specification)?;
            value
        }
    })
}

#[inline(always)]
fn text_at(section: Cursor, offset: u32) -> Result<Value> {
    Ok(Value::Text(Text(section.at(offset.into())?.rest)))
}

/// Takes and gives the cursor by value, so that the callers can keep theirs in registers.
fn read_rare_value<'a>(
    unit: &Unit<'a>,
    mut cursor: Cursor<'a>,
    specification: Specification,
) -> Result<(Value<'a>, Cursor<'a>)> {
    let Specification { name, form, .. } = specification;
    // A bad index fails when its text is used: a unit's first entry is read before its base is known.
    let indexed_text =
        |index| Value::Text(Text(unit.indexed_string(index).map_or(&[], |text| text.rest)));
    let local = |offset| unit.position_of(offset).map(Value::Reference);
    // The sized forms of an index are numbered in a row, from one byte to four.
    let size_from = |first: DwForm| (form.0 - first.0) as u8 + 1;
    let value = match form {
        DW_FORM_data4 | DW_FORM_data8 => {
            let number = cursor.number(if form == DW_FORM_data4 { 4 } else { 8 })?;
            match unit.encoding.version < 4 && is_offset_in_old_dwarf(name) {
                true => Value::Offset(number),
                false => Value::Constant(form, number),
            }
        }
        DW_FORM_udata => Value::Constant(form, cursor.uleb()?),
        DW_FORM_sdata => Value::Constant(form, cursor.sleb()? as u64),
        DW_FORM_flag => Value::Flag(cursor.u8()? != 0),
        DW_FORM_string => {
            let text = Text(cursor.rest);
            cursor.string()?;
            Value::Text(text)
        }
        DW_FORM_line_strp => text_at(unit.cursor(unit.tables.line_str), cursor.u32()?)?,
        DW_FORM_strx | DW_FORM_GNU_str_index => indexed_text(cursor.uleb()?),
        DW_FORM_strx1 | DW_FORM_strx2 | DW_FORM_strx3 | DW_FORM_strx4 => {
            indexed_text(cursor.number(size_from(DW_FORM_strx1))?)
        }
        DW_FORM_addrx | DW_FORM_GNU_addr_index => Value::AddressIndex(cursor.uleb()?),
        DW_FORM_addrx1 | DW_FORM_addrx2 | DW_FORM_addrx3 | DW_FORM_addrx4 => {
            Value::AddressIndex(cursor.number(size_from(DW_FORM_addrx1))?)
        }
        DW_FORM_loclistx | DW_FORM_rnglistx => Value::ListIndex(cursor.uleb()?),
        DW_FORM_ref1 => local(cursor.number(1)?)?,
        DW_FORM_ref2 => local(cursor.number(2)?)?,
        DW_FORM_ref8 => local(cursor.number(8)?)?,
        DW_FORM_ref_udata => local(cursor.uleb()?)?,
        DW_FORM_ref_addr => {
            let offset = cursor.number(unit.encoding.reference_size())?;
            Value::Reference(unit.position_in_section(offset)?)
        }
        DW_FORM_block | DW_FORM_block1 | DW_FORM_block2 | DW_FORM_block4 => {
            read_block(unit, &mut cursor, name, form)?
        }
        DW_FORM_GNU_ref_alt | DW_FORM_GNU_strp_alt | DW_FORM_ref_sup4 | DW_FORM_strp_sup => {
            Value::Opaque(form, cursor.bytes(4)?)
        }
        DW_FORM_ref_sig8 | DW_FORM_ref_sup8 => Value::Opaque(form, cursor.bytes(8)?),
        DW_FORM_data16 => Value::Opaque(form, cursor.bytes(16)?),
        DW_FORM_indirect => match DwForm(cursor.uleb()?.try_into().unwrap_or(0)) {
            DW_FORM_indirect | DW_FORM_implicit_const => return Err(Obstacle::unknown(form)),
            form => read_value(unit, &mut cursor, Specification { form, ..specification })?,
        },
        _ => return Err(Obstacle::unknown(format_args!("the form {:#x} of {name}", form.0))),
    };
    Ok((value, cursor))
}

fn read_block<'a>(
    unit: &Unit,
    cursor: &mut Cursor<'a>,
    name: DwAt,
    form: DwForm,
) -> Result<Value<'a>> {
    let len = match form {
        DW_FORM_block1 => cursor.number(1)?,
        DW_FORM_block2 => cursor.number(2)?,
        DW_FORM_block4 => cursor.number(4)?,
        _ => cursor.uleb()?,
    };
    let bytes = cursor.bytes(len)?;
    match is_block_an_expression(name) {
        Some(true) => Ok(Value::Expression(bytes)),
        None if unit.encoding.version < 4 => {
            Err(Obstacle::unknown(format_args!("a block in {name}")))
        }
        _ => Ok(Value::Block(bytes)),
    }
}
