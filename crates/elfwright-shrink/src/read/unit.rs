//! A unit: its header, and the tables that its entries point into.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use std::fmt;
use std::sync::{Arc, OnceLock};

use gimli::constants::*;

use super::abbreviations::Abbreviations;
use super::cursor::{Cursor, Encoding};
use super::files::{self, SourceFile};
use super::sections::Tables;
use crate::obstacle::{Obstacle, Result};

/// Where an entry is in the input. For the file's own `.debug_info` it is the offset; type units
/// and split units are numbered on from there.
pub(crate) type Position = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnitKind {
    Compile,
    Partial,
    /// `type_offset` counts from the start of the unit.
    Type {
        signature: u64,
        type_offset: u32,
    },
}

/// What a unit's first entry says about the rest.
#[derive(Clone, Default)]
pub(crate) struct Root<'a> {
    pub(crate) language: Option<DwLang>,
    pub(crate) producer: &'a [u8],
    pub(crate) folder: &'a [u8],
    /// The rest of the section, from the start of the unit's line table.
    pub(crate) line_table: Option<&'a [u8]>,
    pub(crate) base_address: u64,
    pub(crate) string_offsets_base: u64,
    pub(crate) address_base: u64,
    pub(crate) location_lists_base: u64,
    pub(crate) range_lists_base: u64,
    /// What a split unit of DWARF 4 adds to its offsets in `.debug_ranges`.
    pub(crate) split_ranges_base: u64,
    /// Ties a skeleton to its split unit.
    pub(crate) split_id: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Unit<'a> {
    /// With the header.
    pub(crate) bytes: &'a [u8],
    pub(crate) start: Position,
    /// Where several files are read together, the index of its own, and where that one's units start.
    pub(crate) file: usize,
    pub(super) file_start: Position,
    pub(crate) header_size: u32,
    pub(crate) encoding: Encoding,
    pub(crate) kind: UnitKind,
    pub(crate) tables: Tables<'a>,
    pub(crate) root: Root<'a>,
    /// Whether it comes from a `.dwo` or `.dwp` file.
    pub(crate) is_split: bool,
    pub(super) offset_in_split_file: u32,
    /// What stood for it in the program, if it is a split compile unit.
    pub(crate) skeleton: Option<Box<Unit<'a>>>,
    /// The rest of `.debug_abbrev`, from the start of the unit's table.
    pub(super) abbreviation_bytes: &'a [u8],
    pub(super) abbreviations: Arc<Abbreviations>,
    /// One for all units that have the same line table, as thousands of type units may.
    pub(super) files: Arc<OnceLock<Result<Vec<Option<SourceFile<'a>>>>>>,
}

/// The two sections that hold units.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UnitSection {
    Info,
    Types,
}

impl<'a> Unit<'a> {
    /// The units of a section that starts at `start`. Only their headers are read.
    pub(super) fn all_in(
        mut section: Cursor<'a>,
        which: UnitSection,
        mut start: Position,
        tables: Tables<'a>,
    ) -> Result<Vec<Self>> {
        let mut units = Vec::new();
        let no_abbreviations = Arc::default();
        while !section.rest.is_empty() {
            let unit = Self::read_header(&mut section, which, start, tables, &no_abbreviations)
                .map_err(|obstacle| obstacle.at(format_args!("the unit at {start:#x}")))?;
            start = unit.end();
            units.push(unit);
        }
        Ok(units)
    }

    fn read_header(
        section: &mut Cursor<'a>,
        which: UnitSection,
        start: Position,
        tables: Tables<'a>,
        abbreviations: &Arc<Abbreviations>,
    ) -> Result<Self> {
        let before = *section;
        let mut header = section.contribution()?;
        let bytes = section.since(before);
        let version = header.u16()?;
        let (unit_type, address_size, abbreviation_offset) = match (version, which) {
            (5, _) => (DwUt(header.u8()?), header.u8()?, header.u32()?),
            (2..=4, _) => {
                let unit_type =
                    if which == UnitSection::Types { DW_UT_type } else { DW_UT_compile };
                let offset = header.u32()?;
                (unit_type, header.u8()?, offset)
            }
            _ => return Err(Obstacle::unknown(format_args!("DWARF version {version}"))),
        };
        if !matches!(address_size, 2 | 4 | 8) || (version == 2 && address_size == 2) {
            return Err(Obstacle::unknown(format_args!("an address of {address_size} bytes")));
        }
        let mut root = Root::default();
        let kind = match unit_type {
            DW_UT_compile => UnitKind::Compile,
            DW_UT_partial => UnitKind::Partial,
            DW_UT_skeleton | DW_UT_split_compile => {
                root.split_id = Some(header.u64()?);
                UnitKind::Compile
            }
            DW_UT_type | DW_UT_split_type => {
                UnitKind::Type { signature: header.u64()?, type_offset: header.u32()? }
            }
            _ => return Err(Obstacle::unknown(unit_type)),
        };
        let encoding = Encoding { version, address_size, is_big_endian: tables.is_big_endian };
        Ok(Self {
            bytes,
            start,
            file: 0,
            file_start: 0,
            header_size: (bytes.len() - header.rest.len()) as u32,
            encoding,
            kind,
            tables,
            root,
            is_split: false,
            offset_in_split_file: 0,
            skeleton: None,
            abbreviation_bytes: tables.cursor(tables.abbrev).at(abbreviation_offset.into())?.rest,
            abbreviations: abbreviations.clone(),
            files: Arc::default(),
        })
    }

    pub(crate) fn end(&self) -> Position {
        self.start + self.bytes.len() as u32
    }

    pub(crate) fn root_position(&self) -> Position {
        self.start + self.header_size
    }

    #[inline]
    pub(crate) fn contains(&self, position: Position) -> bool {
        (self.start..self.end()).contains(&position)
    }

    /// Its offset in the input's `.debug_info`, as `.debug_aranges` and `.gdb_index` give it.
    pub(crate) fn offset_in_program(&self) -> Position {
        self.skeleton.as_ref().map_or(self.start, |skeleton| skeleton.start)
    }

    #[inline(always)]
    pub(crate) fn cursor(&self, bytes: &'a [u8]) -> Cursor<'a> {
        self.tables.cursor(bytes)
    }

    /// The entry that is `offset` bytes into the unit.
    #[inline(always)]
    pub(crate) fn position_of(&self, offset: u64) -> Result<Position> {
        if offset < self.bytes.len() as u64 {
            Ok(self.start + offset as u32)
        } else {
            Err(Obstacle::damaged("a reference leads out of its unit"))
        }
    }

    /// The entry that is `offset` bytes into `.debug_info`.
    pub(crate) fn position_in_section(&self, offset: u64) -> Result<Position> {
        if self.is_split {
            // It counts from the start of what the `.dwo` file has in that section.
            let offset = offset.checked_sub(self.offset_in_split_file.into());
            let position = offset.and_then(|offset| self.position_of(offset).ok());
            return position.ok_or_else(|| Obstacle::unknown("a reference between split units"));
        }
        match offset < self.tables.info_size {
            true => Ok(self.file_start + offset as Position),
            false => Err(Obstacle::damaged("a reference leads out of .debug_info")),
        }
    }

    /// Item `index` of the table of `size`-byte numbers that starts at `base` in `section`.
    #[inline]
    pub(super) fn indexed(
        &self,
        section: &'a [u8],
        base: u64,
        index: u64,
        size: u8,
    ) -> Result<u64> {
        let offset = index.saturating_mul(size.into()).saturating_add(base);
        self.cursor(section).at(offset)?.number(size)
    }

    pub(crate) fn indexed_address(&self, index: u64) -> Result<u64> {
        self.indexed(self.tables.addr, self.root.address_base, index, self.encoding.address_size)
    }

    /// The rest of `.debug_str`, from the start of the string that has this index.
    #[inline]
    pub(crate) fn indexed_string(&self, index: u64) -> Result<Cursor<'a>> {
        let base = self.root.string_offsets_base;
        self.cursor(self.tables.str).at(self.indexed(self.tables.str_offsets, base, index, 4)?)
    }

    /// The files of the unit's line table, by the numbers that its entries use.
    pub(crate) fn files(&self) -> Result<&[Option<SourceFile<'a>>]> {
        let read = || match self.root.line_table {
            Some(table) => files::read(table, self.encoding, self.tables.line_str),
            None => Ok(Vec::new()),
        };
        self.files.get_or_init(read).as_deref().map_err(Obstacle::clone)
    }

    pub(crate) fn file(&self, number: u64) -> Result<Option<SourceFile<'a>>> {
        Ok(self.files()?.get(number as usize).copied().flatten())
    }
}

impl fmt::Display for Unit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            UnitKind::Type { signature, .. } => write!(f, "the type unit {signature:#018x}"),
            _ => write!(f, "the unit at {:#x}", self.offset_in_program()),
        }
    }
}
