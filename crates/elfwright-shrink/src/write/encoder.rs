//! Writes entries, each attribute in the smallest form that every reader takes the same way.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::abbreviations::AbbreviationTable;
use super::buffer::{Buffer, Link, push_uleb, set_u32};
use super::expression;
use super::lines::LineTables;
use super::locations::{LocationLists, WrittenList};
use super::macros::Macros;
use super::ranges::{RangeLists, end_lists};
use super::strings::Strings;
use super::targets::{Destination, Target};
use crate::obstacle::{Obstacle, Result};
use crate::plan::Plan;
use crate::read::{
    Attribute, Encoding, Entry, Operations, Position, Unit, UnitKind, Value, has_location_list,
    has_range_list, is_plain_number,
};

/// What every unit is written against.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'s, 'a> {
    pub(super) plan: &'s Plan<'s, 'a>,
    pub(super) lines: &'s LineTables,
    pub(super) macros: &'s Macros<'a>,
    pub(super) link_style: LinkStyle,
}

/// How a file refers to a supplementary file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkStyle {
    /// Through `.gnu_debugaltlink`, which most readers know.
    #[default]
    Gnu,
    /// Through DWARF 5's `.debug_sup`.
    Dwarf5,
}

/// Which unit a written one is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// The index of a unit of the input.
    Input(usize),
    /// An index among the shared units.
    Shared(usize),
}

pub(super) struct WrittenUnit {
    pub(super) source: Source,
    pub(super) encoding: Encoding,
    pub(super) kind: UnitKind,
    pub(super) header_size: u32,
    pub(super) info: Buffer,
    pub(super) locations: Buffer,
    pub(super) ranges: Vec<u8>,
    /// Only a shared unit has a new one.
    pub(super) line_table: Vec<u8>,
    /// The offset of each entry, by its input position or, in a shared unit, its number.
    pub(super) offsets: Vec<(u32, u32)>,
}

/// Units that were written together.
#[derive(Default)]
pub(super) struct Batch<'a> {
    pub(super) units: Vec<WrittenUnit>,
    pub(super) abbreviations: AbbreviationTable,
    pub(super) strings: Strings<'a>,
    /// The buffers of the unit that is being written. They are reused, and copied at their final size.
    info: Buffer,
    locations: LocationLists<'a>,
    ranges: RangeLists<'a>,
}

impl Batch<'_> {
    /// Frees all that only writing needs.
    pub(super) fn close(&mut self) {
        self.strings.close();
        (self.info, self.locations, self.ranges) = Default::default();
    }
}

/// Writes one unit.
pub(super) struct Encoder<'e, 'a> {
    surroundings: Surroundings<'e, 'a>,
    batch: &'e mut Batch<'a>,
    encoding: Encoding,
    kind: UnitKind,
    header_size: u32,
    /// Where the entry that is being written starts, and how many links come before it.
    entry_start: (u32, usize),
    /// That entry's `DW_AT_location`, for its views.
    location_list: Option<WrittenList>,
}

impl<'e, 'a> Encoder<'e, 'a> {
    pub(super) fn new(
        surroundings: Surroundings<'e, 'a>,
        batch: &'e mut Batch<'a>,
        encoding: Encoding,
        kind: UnitKind,
    ) -> Self {
        batch.info.clear();
        batch.info.is_big_endian = encoding.is_big_endian;
        batch.locations.reset(encoding.is_big_endian);
        batch.ranges.reset(encoding.is_big_endian);
        write_header(&mut batch.info, encoding, kind);
        let header_size = batch.info.len();
        Self {
            surroundings,
            batch,
            encoding,
            kind,
            header_size,
            entry_start: (0, 0),
            location_list: None,
        }
    }

    /// The buffers that may have links.
    pub(super) fn buffers(&mut self) -> [&mut Buffer; 2] {
        [&mut self.batch.info, &mut self.batch.locations.output]
    }

    pub(super) fn end_type_unit_header(&mut self, type_position: Position) {
        self.batch.info.link(Link::OwnEntry, type_position);
        self.header_size = self.batch.info.len();
    }

    pub(super) fn range_lists(&mut self) -> &mut RangeLists<'a> {
        &mut self.batch.ranges
    }

    pub(super) fn finish(self, source: Source, offsets: Vec<(u32, u32)>, line_table: Vec<u8>) {
        let Self { batch, encoding, kind, header_size, .. } = self;
        batch.info.close_contribution(0);
        end_lists(&mut batch.locations.output, encoding);
        end_lists(&mut batch.ranges.output, encoding);
        batch.units.push(WrittenUnit {
            source,
            encoding,
            kind,
            header_size,
            info: batch.info.clone(),
            locations: batch.locations.output.clone(),
            ranges: batch.ranges.output.bytes.clone(),
            line_table,
            offsets,
        });
    }

    /// Writes an entry of `unit`, and returns its offset.
    #[inline]
    pub(super) fn entry(
        &mut self,
        unit: &Unit<'a>,
        entry: &Entry<'a>,
        destination: &mut impl Destination<'a>,
    ) -> Result<u32> {
        self.begin_entry(entry.tag, entry.has_children);
        for &attribute in &entry.attributes {
            self.attribute(unit, entry, attribute, destination)?;
        }
        Ok(self.end_entry())
    }

    #[inline(always)]
    pub(super) fn begin_entry(&mut self, tag: DwTag, has_children: bool) {
        self.entry_start = (self.batch.info.len(), self.batch.info.links.len());
        self.location_list = None;
        self.batch.abbreviations.begin(tag, has_children);
        // Room for the code, which is known only when the forms are.
        self.batch.info.u8(0);
    }

    /// Returns the entry's offset.
    #[inline(always)]
    pub(super) fn end_entry(&mut self) -> u32 {
        let (start, first_link) = self.entry_start;
        let info = &mut self.batch.info;
        match self.batch.abbreviations.finish() {
            code @ ..0x80 => info.bytes[start as usize] = code as u8,
            code => {
                let end = info.bytes.len();
                push_uleb(&mut info.bytes, code.into());
                let size = info.bytes.len() - end;
                info.bytes[start as usize + 1..].rotate_right(size);
                info.bytes.remove(start as usize);
                info.links[first_link..]
                    .iter_mut()
                    .for_each(|link| *link = link.moved_by(size as u32 - 1));
            }
        }
        start
    }

    #[inline(always)]
    pub(super) fn end_children(&mut self) {
        self.batch.info.u8(0);
    }

    /// Writes a block that says where it ends. An empty one follows, to be its sibling.
    pub(super) fn skippable_block(&mut self, write_children: impl FnOnce(&mut Self)) {
        self.begin_entry(DW_TAG_lexical_block, true);
        self.batch.abbreviations.add(DW_AT_sibling, DW_FORM_ref4);
        self.batch.info.u32(0);
        self.end_entry();
        let field = self.batch.info.len() - 4;
        write_children(self);
        self.end_children();
        self.begin_entry(DW_TAG_lexical_block, false);
        let sibling = self.end_entry();
        set_u32(&mut self.batch.info.bytes, field, sibling, self.encoding.is_big_endian);
    }

    /// Adds an attribute whose value is the offset of an entry in `.debug_info`.
    #[inline(always)]
    pub(super) fn section_reference(&mut self, name: DwAt, (link, value): (Link, u32)) {
        self.batch.abbreviations.add(name, DW_FORM_ref_addr);
        self.batch.info.sized_link(self.encoding.reference_size(), link, value);
    }

    /// Adds an attribute whose value is an offset into another section.
    #[inline]
    pub(super) fn section_offset(&mut self, name: DwAt, link: Option<Link>, offset: u32) {
        let form = if self.encoding.version < 4 { DW_FORM_data4 } else { DW_FORM_sec_offset };
        self.batch.abbreviations.add(name, form);
        match link {
            Some(link) => self.batch.info.link(link, offset),
            None => self.batch.info.u32(offset),
        }
    }

    #[inline]
    pub(super) fn text(&mut self, name: DwAt, text: &'a [u8]) {
        const NO_LONGER_THAN_AN_OFFSET: usize = 3;
        if text.len() <= NO_LONGER_THAN_AN_OFFSET {
            self.batch.abbreviations.add(name, DW_FORM_string);
            self.batch.info.string(text);
        } else if let Some(offset) = self.offset_in_supplement(text) {
            self.place_in_supplement(name, [DW_FORM_GNU_strp_alt, DW_FORM_strp_sup], offset);
        } else {
            self.batch.abbreviations.add(name, DW_FORM_strp);
            self.batch.info.link(Link::String, self.batch.strings.number(text));
        }
    }

    /// A unit's first entry keeps its strings, for readers that do not follow the link.
    #[inline]
    fn offset_in_supplement(&self, text: &[u8]) -> Option<u32> {
        self.surroundings.plan.catalogue().filter(|_| !self.is_at_root())?.string(text)
    }

    #[inline(always)]
    fn is_at_root(&self) -> bool {
        self.entry_start.0 == self.header_size
    }

    fn place_in_supplement(&mut self, name: DwAt, [gnu, dwarf5]: [DwForm; 2], offset: u32) {
        let form = if self.surroundings.link_style == LinkStyle::Gnu { gnu } else { dwarf5 };
        self.batch.abbreviations.add(name, form);
        self.batch.info.u32(offset);
    }

    #[inline(always)]
    pub(super) fn number(&mut self, name: DwAt, number: u64) {
        let (form, size) = match number {
            ..=0xff => (DW_FORM_data1, 1),
            0x100..=0xffff => (DW_FORM_data2, 2),
            // Before DWARF 4, the larger sizes may be taken for offsets.
            _ => {
                self.batch.abbreviations.add(name, DW_FORM_udata);
                return self.batch.info.uleb(number);
            }
        };
        self.batch.abbreviations.add(name, form);
        self.batch.info.number(size, number);
    }

    /// Adds an attribute of `entry`, which is in `unit`.
    #[inline(always)]
    pub(super) fn attribute(
        &mut self,
        unit: &Unit<'a>,
        entry: &Entry<'a>,
        Attribute { name, value }: Attribute<'a>,
        destination: &mut impl Destination<'a>,
    ) -> Result<()> {
        match value {
            Value::Constant(_, file) if matches!(name, DW_AT_decl_file | DW_AT_call_file) => {
                self.number(name, destination.file(unit, file)?);
            }
            Value::Constant(_, number @ ..=0xffff_ffff) if is_plain_number(name) => {
                self.number(name, number);
            }
            Value::Reference(position) => {
                // gdb matches a call's argument to a parameter by an offset within the unit.
                let is_argument = matches!(
                    entry.tag,
                    DW_TAG_call_site_parameter | DW_TAG_GNU_call_site_parameter
                );
                match is_argument && unit.contains(position) {
                    true => self.reference(name, Target::Own(position)),
                    false => self.reference(name, destination.target(position)?),
                }
            }
            // `.debug_line_str` stays as it is. A supplementary file has no first entry from the input.
            Value::Text(text)
                if self.is_at_root()
                    && let Some(offset) = text.offset_in(unit.tables.line_str) =>
            {
                self.batch.abbreviations.add(name, DW_FORM_line_strp);
                self.batch.info.u32(offset as u32);
            }
            Value::Text(text) => self.text(name, text.bytes()?),
            Value::Flag(true) if self.encoding.version >= 4 => {
                self.batch.abbreviations.add(name, DW_FORM_flag_present);
            }
            Value::Address(address) => self.address(name, address),
            Value::Offset(_) | Value::ListIndex(_) => {
                self.pointer(unit, entry, name, value, destination)?
            }
            _ => self.rare_attribute(unit, name, value, destination)?,
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn reference(&mut self, name: DwAt, target: Target) {
        let (link, value) = match target {
            Target::Own(position) => (Link::OwnEntry, position),
            Target::SharedHere(number) => (Link::SharedEntryInUnit, number),
            Target::Foreign(position) => {
                return self.section_reference(name, (Link::ForeignEntry, position));
            }
            Target::Shared(number) => {
                return self.section_reference(name, (Link::SharedEntry, number));
            }
            Target::Supplement(offset) => {
                return self.place_in_supplement(
                    name,
                    [DW_FORM_GNU_ref_alt, DW_FORM_ref_sup4],
                    offset,
                );
            }
        };
        self.batch.abbreviations.add(name, DW_FORM_ref4);
        self.batch.info.link(link, value);
    }

    #[inline(always)]
    fn address(&mut self, name: DwAt, address: u64) {
        self.batch.abbreviations.add(name, DW_FORM_addr);
        self.batch.info.number(self.encoding.address_size, address);
    }

    fn rare_attribute(
        &mut self,
        unit: &Unit<'a>,
        name: DwAt,
        value: Value<'a>,
        destination: &mut dyn Destination<'a>,
    ) -> Result<()> {
        let Batch { abbreviations, info, .. } = self.batch;
        match value {
            Value::Constant(form, number) => {
                abbreviations.add(name, form);
                match form {
                    DW_FORM_data1 => info.number(1, number),
                    DW_FORM_data2 => info.number(2, number),
                    DW_FORM_data4 => info.number(4, number),
                    DW_FORM_data8 => info.number(8, number),
                    DW_FORM_udata => info.uleb(number),
                    DW_FORM_sdata => info.sleb(number as i64),
                    _ => abbreviations.add_constant(number as i64),
                }
            }
            Value::Flag(is_set) => {
                abbreviations.add(name, DW_FORM_flag);
                info.u8(is_set.into());
            }
            Value::AddressIndex(index) if self.encoding.version >= 5 => {
                abbreviations.add(name, DW_FORM_addrx);
                info.uleb(index);
            }
            Value::AddressIndex(index) => self.address(name, unit.indexed_address(index)?),
            Value::Opaque(form, bytes) => {
                abbreviations.add(name, form);
                info.raw(bytes);
            }
            Value::Block(bytes) => self.begin_block(name, bytes.len(), false).raw(bytes),
            Value::Expression(bytes)
                if Operations::new(bytes, unit.encoding).are_self_contained()? =>
            {
                self.begin_block(name, bytes.len(), true).raw(bytes);
            }
            Value::Expression(bytes) => {
                let expression = expression::rewrite(unit, bytes, destination)?;
                self.begin_block(name, expression.bytes.len(), true).append(&expression);
            }
            _ => unreachable!("`attribute` has taken the others"),
        }
        Ok(())
    }

    fn begin_block(&mut self, name: DwAt, len: usize, is_expression: bool) -> &mut Buffer {
        let Batch { abbreviations, info, .. } = self.batch;
        let (form, size) = match len {
            _ if is_expression && self.encoding.version >= 4 => (DW_FORM_exprloc, None),
            ..=0xff => (DW_FORM_block1, Some(1)),
            0x100..=0xffff => (DW_FORM_block2, Some(2)),
            _ => (DW_FORM_block4, Some(4)),
        };
        abbreviations.add(name, form);
        match size {
            Some(size) => info.number(size, len as u64),
            None => info.uleb(len as u64),
        }
        info
    }

    /// Adds an attribute that points into another section.
    fn pointer(
        &mut self,
        unit: &Unit<'a>,
        entry: &Entry<'a>,
        name: DwAt,
        value: Value<'a>,
        destination: &mut dyn Destination<'a>,
    ) -> Result<()> {
        let Surroundings { lines, macros, .. } = self.surroundings;
        let is_root = self.is_at_root();
        let (link, offset) = match (name, value) {
            (DW_AT_location, _) => {
                (Some(Link::IntoLocations), self.location(unit, entry, destination)?.list)
            }
            (DW_AT_GNU_locviews, _) => {
                (Some(Link::IntoLocations), self.location(unit, entry, destination)?.views)
            }
            _ if has_range_list(name) => {
                (Some(Link::IntoRanges), self.batch.ranges.add(unit, value)?)
            }
            _ if has_location_list(name) => (
                Some(Link::IntoLocations),
                self.batch.locations.add(unit, value, None, destination)?.list,
            ),
            (DW_AT_stmt_list, _) if is_root => (None, lines.offset_for(unit)?),
            (DW_AT_macros | DW_AT_GNU_macros | DW_AT_macro_info, Value::Offset(offset))
                if is_root =>
            {
                (None, macros.new_offset(unit, name, offset)?)
            }
            // `.debug_addr` stays as it is.
            (DW_AT_addr_base, Value::Offset(offset)) => (None, offset as u32),
            _ => return Err(Obstacle::unknown(format_args!("an offset in {name}"))),
        };
        self.section_offset(name, link, offset);
        Ok(())
    }

    fn location(
        &mut self,
        unit: &Unit<'a>,
        entry: &Entry<'a>,
        destination: &mut dyn Destination<'a>,
    ) -> Result<WrittenList> {
        if let Some(written) = self.location_list {
            return Ok(written);
        }
        let list =
            entry.get(DW_AT_location).ok_or_else(|| Obstacle::damaged("views have no list"))?;
        let views = entry.get(DW_AT_GNU_locviews);
        Ok(*self.location_list.insert(self.batch.locations.add(unit, list, views, destination)?))
    }
}

/// The caller adds the last field of a type unit's header, which says where its type is.
fn write_header(info: &mut Buffer, encoding: Encoding, kind: UnitKind) {
    info.u32(0);
    info.u16(encoding.version);
    if encoding.version >= 5 {
        let unit_type = match kind {
            UnitKind::Compile => DW_UT_compile,
            UnitKind::Partial => DW_UT_partial,
            UnitKind::Type { .. } => DW_UT_type,
        };
        info.u8(unit_type.0);
        info.u8(encoding.address_size);
        info.link(Link::IntoAbbreviations, 0);
    } else {
        info.link(Link::IntoAbbreviations, 0);
        info.u8(encoding.address_size);
    }
    if let UnitKind::Type { signature, .. } = kind {
        info.u64(signature);
    }
}
