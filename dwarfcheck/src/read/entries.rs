//! The entries of one unit.

use anyhow::{Context, Result, ensure};
use gimli::{AttributeValue as Raw, DebuggingInformationEntry, DwAt, constants as dw};

use super::elf::Bytes;
use super::expression::{self, Spelling};
use super::lines::Files;
use super::lists;
use super::source::{Source, UnitRef};
use crate::model::{
    Addresses, Attribute, Entry, EntryId, Place, Position, Program, Value, is_template_parameter,
};
use crate::text::{Text, Texts};

pub(super) type RawEntry<'a> = DebuggingInformationEntry<Bytes<'a>>;

/// These tell only how a unit is encoded.
const ENCODING: &[DwAt] = &[
    dw::DW_AT_GNU_addr_base,
    dw::DW_AT_GNU_dwo_id,
    dw::DW_AT_GNU_dwo_name,
    dw::DW_AT_GNU_pubnames,
    dw::DW_AT_GNU_pubtypes,
    dw::DW_AT_GNU_ranges_base,
    dw::DW_AT_addr_base,
    dw::DW_AT_dwo_name,
    dw::DW_AT_loclists_base,
    dw::DW_AT_rnglists_base,
    dw::DW_AT_str_offsets_base,
];

/// What these say of a unit is compared as tables.
const TABLES: &[DwAt] = &[
    dw::DW_AT_GNU_macros,
    dw::DW_AT_high_pc,
    dw::DW_AT_low_pc,
    dw::DW_AT_macro_info,
    dw::DW_AT_macros,
    dw::DW_AT_ranges,
    dw::DW_AT_stmt_list,
];

/// Before DWARF 4 these expressions are blocks, and gimli takes them for plain bytes.
const GNU_EXPRESSIONS: &[DwAt] = &[
    dw::DW_AT_GNU_call_site_data_value,
    dw::DW_AT_GNU_call_site_target,
    dw::DW_AT_GNU_call_site_target_clobbered,
    dw::DW_AT_GNU_call_site_value,
];

pub(super) struct EntryReader<'u, 'a> {
    pub(super) source: &'u Source<'a>,
    pub(super) unit: UnitRef<'u, 'a>,
    pub(super) files: &'u Files,
    pub(super) program: &'u mut Program,
    pub(super) texts: &'u mut Texts,
}

impl<'u, 'a> EntryReader<'u, 'a> {
    /// Adds them all. The root also gets the attributes of its `skeleton`.
    pub(super) fn read(&mut self, skeleton: Option<UnitRef<'_, 'a>>) -> Result<()> {
        let unit = self.unit.unit;
        let (mut raw, mut entry) = (unit.entries_raw(None)?, RawEntry::null());
        // Each entry whose children are being read, with where it says that they end.
        let mut open: Vec<(EntryId, Option<Raw<Bytes>>)> = Vec::new();
        loop {
            let id = self.program.ids().end;
            if raw.read_entry(&mut entry)? {
                let parent = open.last().map_or(id, |parent| parent.0);
                self.add(&entry, parent)
                    .with_context(|| self.program.show_position(self.position(entry.offset().0)))?;
                if let Some(skeleton) = skeleton.filter(|_| parent == id) {
                    self.add_skeleton(skeleton)?;
                }
                let first = self.program[id].first_attribute as usize;
                self.program.attributes[first..].sort_by_key(|attribute| attribute.name);
                open.push((id, entry.attr_value(dw::DW_AT_sibling)));
                if entry.has_children() && !raw.is_empty() {
                    continue;
                }
            }
            // Some producers leave out the last terminators.
            let still_open = if raw.is_empty() { 0 } else { open.len().saturating_sub(1) };
            for (id, sibling) in open.drain(still_open..) {
                self.program.entries[id as usize].end = self.program.ids().end;
                if matches!(sibling, Some(Raw::UnitRef(sibling)) if sibling != raw.next_offset()) {
                    let position = self.program.show_position(self.program[id].position);
                    self.program.defects.push(format!("{position}: DW_AT_sibling is wrong"));
                }
            }
            if open.is_empty() {
                return Ok(());
            }
        }
    }

    fn position(&self, offset: usize) -> Position {
        self.source.position(&self.unit.header, offset)
    }

    fn add(&mut self, raw: &RawEntry<'a>, parent: EntryId) -> Result<()> {
        let id = self.program.ids().end;
        let mut entry = Entry {
            position: self.position(raw.offset().0),
            tag: raw.tag(),
            name: Text::default(),
            place: Place::default(),
            unit: self.program.units.len() as u32,
            parent,
            end: id + 1,
            first_attribute: self.program.attributes.len() as u32,
        };
        for attribute in raw.attrs() {
            let number = || attribute.udata_value().context("expected a number");
            match attribute.name() {
                dw::DW_AT_sibling | dw::DW_AT_GNU_locviews | dw::DW_AT_accessibility => {}
                name if parent == id && (ENCODING.contains(&name) || TABLES.contains(&name)) => {}
                dw::DW_AT_name => {
                    entry.name = self.texts.add(self.unit.attr_string(attribute.value())?.slice())
                }
                dw::DW_AT_decl_file => entry.place.file = self.files.path(number()?, self.texts),
                dw::DW_AT_decl_line => entry.place.line = number()? as u32,
                dw::DW_AT_decl_column => entry.place.column = number()? as u32,
                name => self.add_attribute(raw, attribute).with_context(|| name.to_string())?,
            }
        }
        if raw.tag() == dw::DW_TAG_subprogram
            && let Some(ranges) = ranges(self.unit, raw)?
        {
            self.program.function_ranges.insert(id, ranges);
        }
        if raw.tag() == dw::DW_TAG_variable
            && let Some(Raw::Exprloc(location)) = raw.attr_value(dw::DW_AT_location)
            && expression::is_static(self.unit, location.0, &self.program.image)?
        {
            self.program.static_variables.push(id);
        }
        self.program.entries.push(entry);
        let access = self.access(raw, parent);
        // gcc may put a type such as `const T` inside a class, where it is no member.
        if access != dw::DW_ACCESS_public && !self.program.is_unscoped_type(id) {
            let value = Value::Number(access.0.into());
            self.program.attributes.push(Attribute { name: dw::DW_AT_accessibility, value });
        }
        Ok(())
    }

    /// The default depends on the version of DWARF, and on whether the parent is a `class`.
    fn access(&self, entry: &RawEntry<'a>, parent: EntryId) -> gimli::DwAccess {
        if let Some(Raw::Accessibility(access)) = entry.attr_value(dw::DW_AT_accessibility) {
            return access;
        }
        let is_private = match entry.tag() {
            dw::DW_TAG_inheritance if self.unit.version() == 2 => true,
            tag if is_template_parameter(tag) => false,
            _ => self.unit.version() > 2 && self.program[parent].tag == dw::DW_TAG_class_type,
        };
        if is_private { dw::DW_ACCESS_private } else { dw::DW_ACCESS_public }
    }

    fn add_skeleton(&mut self, skeleton: UnitRef<'_, 'a>) -> Result<()> {
        let root = self.program.ids().end - 1;
        for attribute in skeleton.entry(skeleton.root_offset())?.attrs() {
            let name = attribute.name();
            let is_known = name == dw::DW_AT_name || self.program.value(root, name).is_some();
            if !is_known && !ENCODING.contains(&name) && !TABLES.contains(&name) {
                let value = self.plain_value(skeleton, attribute)?;
                self.program.attributes.push(Attribute { name, value });
            }
        }
        Ok(())
    }

    fn add_attribute(
        &mut self,
        entry: &RawEntry<'a>,
        attribute: &gimli::Attribute<Bytes<'a>>,
    ) -> Result<()> {
        let (name, unit, raw) = (attribute.name(), self.unit, attribute.value());
        let value = if let Some(spelling) = self.spell(entry, attribute)? {
            let text = Value::Spelled(self.texts.add(spelling.text));
            let values =
                [text].into_iter().chain(spelling.mentions.into_iter().map(Value::Position));
            self.program.attributes.extend(values.map(|value| Attribute { name, value }));
            return Ok(());
        } else if let Some(offset) = unit.attr_ranges_offset(raw)? {
            let mut ranges = lists::ranges(unit, offset)?;
            ranges.retain(|range| self.program.image.is_code(range.start));
            Value::Spelled(self.texts.add(format!("{ranges:x?}")))
        } else if name == dw::DW_AT_high_pc
            && let Some(range) = extent(unit, entry)?
        {
            Value::Address(range.end)
        } else if let Raw::FileIndex(number) = raw {
            Value::String(self.files.path(number, self.texts))
        } else {
            self.plain_value(unit, attribute)?
        };
        self.program.attributes.push(Attribute { name, value });
        Ok(())
    }

    /// If the attribute is an expression or a location list.
    fn spell(
        &self,
        entry: &RawEntry<'a>,
        attribute: &gimli::Attribute<Bytes<'a>>,
    ) -> Result<Option<Spelling<'u, 'a>>> {
        let expression = match attribute.value() {
            Raw::Exprloc(expression) => expression.0,
            Raw::Block(bytes) if GNU_EXPRESSIONS.contains(&attribute.name()) => bytes,
            other => {
                let Some(list) = self.unit.attr_locations_offset(other)? else { return Ok(None) };
                let views = entry
                    .attr(dw::DW_AT_GNU_locviews)
                    .filter(|_| attribute.name() == dw::DW_AT_location);
                return lists::locations(
                    self.source,
                    self.unit,
                    list,
                    views.and_then(section_offset),
                )
                .map(Some);
            }
        };
        let mut spelling = Spelling::new(self.source, self.unit);
        spelling.expression(expression)?;
        Ok(Some(spelling))
    }

    fn plain_value(
        &mut self,
        unit: UnitRef<'_, 'a>,
        attribute: &gimli::Attribute<Bytes<'a>>,
    ) -> Result<Value> {
        let raw = attribute.raw_value();
        let in_section =
            |section, offset: usize| Value::Position(Position { section, offset: offset as u32 });
        Ok(match raw {
            Raw::UnitRef(offset) => {
                ensure!(offset.is_in_bounds(&unit.header), "a reference leads out of its unit");
                Value::Position(self.position(offset.0))
            }
            Raw::DebugInfoRef(offset) => in_section(self.source.info_section, offset.0),
            Raw::DebugInfoRefSup(offset) => in_section(
                self.source.supplementary_section.context("no supplementary file")?,
                offset.0,
            ),
            Raw::DebugTypesRef(signature) => Value::Signature(signature.0),
            Raw::Addr(address) => Value::Address(address),
            Raw::DebugAddrIndex(index) => Value::Address(unit.address(index)?),
            Raw::Flag(flag) => Value::Number(flag.into()),
            Raw::SecOffset(offset) => Value::Number(offset as u64),
            Raw::Block(bytes) => Value::Spelled(self.texts.add(format!("{:x?}", bytes.slice()))),
            Raw::Sdata(number) if number < 0 => Value::Negative(number),
            Raw::Data16(_) => Value::Spelled(self.texts.add(format!("{raw:?}"))),
            Raw::Data1(bits) if has_uncertain_sign(attribute) => signless(bits),
            Raw::Data2(bits) if has_uncertain_sign(attribute) => signless(bits),
            Raw::Data4(bits) if has_uncertain_sign(attribute) => signless(bits),
            Raw::Data8(bits) if has_uncertain_sign(attribute) => signless(bits),
            _ => match raw.udata_value() {
                Some(number) => Value::Number(number),
                None => Value::String(self.texts.add(unit.attr_string(raw)?.slice())),
            },
        })
    }
}

/// Readers disagree on whether such a constant is negative, so its form is part of its meaning.
fn has_uncertain_sign(attribute: &gimli::Attribute<Bytes>) -> bool {
    matches!(attribute.name(), dw::DW_AT_const_value | dw::DW_AT_discr_value)
        && attribute.sdata_value().is_some_and(|number| number < 0)
}

fn signless<T: Into<u64>>(bits: T) -> Value {
    Value::Signless { unsigned: bits.into(), size: size_of::<T>() as u8 }
}

/// Before DWARF 4, an offset has the form of a constant.
pub(super) fn section_offset(attribute: &gimli::Attribute<Bytes>) -> Option<usize> {
    attribute.offset_value().or(attribute.udata_value().map(|offset| offset as usize))
}

/// From `DW_AT_low_pc` to `DW_AT_high_pc`.
fn extent<'a>(unit: UnitRef<'_, 'a>, entry: &RawEntry<'a>) -> Result<Option<Addresses>> {
    let Some(low) = entry.attr_value(dw::DW_AT_low_pc) else { return Ok(None) };
    let low = unit.attr_address(low)?.context("DW_AT_low_pc is not an address")?;
    let Some(high) = entry.attr_value(dw::DW_AT_high_pc) else { return Ok(Some(low..low)) };
    Ok(Some(match unit.attr_address(high)? {
        Some(high) => low..high,
        None => {
            lists::with_length(low, high.udata_value().context("DW_AT_high_pc is not a length")?)
        }
    }))
}

pub(super) fn ranges<'a>(
    unit: UnitRef<'_, 'a>,
    entry: &RawEntry<'a>,
) -> Result<Option<Vec<Addresses>>> {
    let Some(list) = entry.attr_value(dw::DW_AT_ranges) else {
        return Ok(extent(unit, entry)?.map(|range| vec![range]));
    };
    let offset = unit.attr_ranges_offset(list)?.context("DW_AT_ranges is not a list")?;
    lists::ranges(unit, offset).map(Some)
}
