//! Spells out what an entry says in a way that does not depend on its unit or its forms, for hashing.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

use super::{Comparison, Hash96};
use crate::obstacle::Result;
use crate::read::{
    Abbreviation, Entries, Operations, Position, Text, Unit, Value, is_plain_number,
};

/// Whether two entries must have been declared at one place to be the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coordinates {
    /// As for a function, whose copies take their file and line from it.
    Count,
    /// As for a type, which may be declared by whichever header comes first.
    DoNotCount,
}

/// How to take an entry.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) tag: DwTag,
    pub(super) coordinates: Coordinates,
    /// What it has unless it says otherwise.
    pub(super) access: Option<DwAccess>,
}

#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    Text(Text<'a>),
    /// The bytes of its offset in dwz's file.
    InOtherFile(&'a [u8]),
}

impl<'a> Name<'a> {
    pub(super) fn bytes(self) -> Result<&'a [u8]> {
        match self {
            Self::Text(text) => text.bytes(),
            Self::InOtherFile(offset) => Ok(offset),
        }
    }
}

/// What was noticed in an entry on the way.
#[derive(Default)]
pub(super) struct Noticed<'a> {
    pub(super) name: Option<Name<'a>>,
    pub(super) origin: Option<Position>,
    pub(super) line_and_column: [u64; 2],
    pub(super) is_declaration: bool,
    pub(super) exports_names: bool,
    pub(super) has_size: bool,
    pub(super) is_tied_to_unit: bool,
}

/// Keeps values of different kinds apart.
#[derive(Clone, Copy)]
enum Sort {
    Entry,
    Number,
    Negative,
    Flag,
    Text,
    TextOffset,
    Reference,
    Bytes,
}

/// The spellings and references of the nodes that are open, the innermost last.
pub(super) struct Speller<'s> {
    /// Empty, unless a string in it can be spelled as its offset.
    merged_strings: &'s [u8],
    comparison: Comparison,
    pub(super) bytes: Vec<u8>,
    pub(super) references: Vec<Position>,
    /// The identity of each file of the unit, or zero if it has not been needed yet.
    files: Vec<u64>,
}

impl<'s> Speller<'s> {
    pub(super) fn new(merged_strings: Option<&'s [u8]>, comparison: Comparison) -> Self {
        let (bytes, references, files) = Default::default();
        Self {
            merged_strings: merged_strings.unwrap_or_default(),
            comparison,
            bytes,
            references,
            files,
        }
    }

    pub(super) fn end_children(&mut self) {
        self.put(DW_AT_null, Sort::Flag, 0);
    }

    pub(super) fn add_coordinates(&mut self, [line, column]: [u64; 2]) {
        self.put(DW_AT_decl_line, Sort::Number, line);
        self.put(DW_AT_decl_column, Sort::Number, column);
    }

    /// Makes what another node says part of this one.
    pub(super) fn add_shape(&mut self, Hash96 { low, high }: Hash96) {
        self.put(DW_AT_null, Sort::Bytes, low);
        self.put(DW_AT_null, Sort::Bytes, high.into());
    }

    #[inline(always)]
    fn put(&mut self, name: DwAt, sort: Sort, number: u64) {
        let mut record = [0; 11];
        record[..2].copy_from_slice(&name.0.to_le_bytes());
        record[2] = sort as u8;
        record[3..].copy_from_slice(&number.to_le_bytes());
        self.bytes.extend_from_slice(&record);
    }

    #[inline(always)]
    fn put_bytes(&mut self, name: DwAt, sort: Sort, bytes: &[u8]) {
        self.put(name, sort, bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    /// Reads the attributes of the entry that `entries` is at.
    #[inline(always)]
    pub(super) fn add_entry<'a>(
        &mut self,
        unit: &Unit<'a>,
        entries: &mut Entries<'_, 'a>,
        abbreviation: &Abbreviation,
        Reading { tag, coordinates, mut access }: Reading,
    ) -> Result<Noticed<'a>> {
        let mut noticed = Noticed::default();
        self.put(DW_AT_null, Sort::Entry, tag.0.into());
        entries.for_each(
            abbreviation,
            #[inline(always)]
            |attribute| {
                let name = attribute.name;
                match attribute.value {
                    Value::Constant(form, number) => match name {
                        DW_AT_decl_file | DW_AT_call_file if coordinates == Coordinates::Count => {
                            let identity = self.file_identity(unit, number)?;
                            self.put(name, Sort::Number, identity);
                        }
                        DW_AT_decl_line | DW_AT_decl_column | DW_AT_decl_file
                            if coordinates == Coordinates::DoNotCount =>
                        {
                            if name != DW_AT_decl_file {
                                noticed.line_and_column[usize::from(name == DW_AT_decl_column)] =
                                    number;
                            }
                        }
                        DW_AT_accessibility if access.is_some() => {
                            access = Some(DwAccess(number as u8))
                        }
                        _ => {
                            noticed.has_size |= name == DW_AT_byte_size;
                            self.add_constant(name, form, number);
                        }
                    },
                    Value::Reference(target) => {
                        if matches!(name, DW_AT_specification | DW_AT_abstract_origin) {
                            noticed.origin = Some(target);
                        }
                        self.put(name, Sort::Reference, 0);
                        self.references.push(target);
                    }
                    Value::Text(text) => {
                        if name == DW_AT_name {
                            noticed.name = Some(Name::Text(text));
                        }
                        // Most of the cost of a string is in fetching it from memory.
                        match text.offset_in(self.merged_strings) {
                            Some(offset) => self.put(name, Sort::TextOffset, offset as u64),
                            None => self.put_bytes(name, Sort::Text, text.bytes()?),
                        }
                    }
                    Value::Flag(is_set) => {
                        noticed.is_declaration |= name == DW_AT_declaration && is_set;
                        noticed.exports_names |= name == DW_AT_export_symbols && is_set;
                        self.put(name, Sort::Flag, is_set.into());
                    }
                    value => self.add_rare_value(unit, name, value, &mut noticed)?,
                }
                Ok(())
            },
        )?;
        if let Some(access) = access {
            self.put(DW_AT_accessibility, Sort::Number, access.0.into());
        }
        Ok(noticed)
    }

    /// A reader may take a number whose top bit is set for a negative one, so then the form counts.
    #[inline(always)]
    fn add_constant(&mut self, name: DwAt, form: DwForm, number: u64) {
        let top_bit = match form {
            DW_FORM_data1 => 7,
            DW_FORM_data2 => 15,
            DW_FORM_data4 => 31,
            _ => 63,
        };
        if number >> top_bit != 0 && !is_plain_number(name) {
            let form = if form == DW_FORM_implicit_const { DW_FORM_sdata } else { form };
            self.put(name, Sort::Negative, form.0.into());
        }
        self.put(name, Sort::Number, number);
    }

    fn add_rare_value<'a>(
        &mut self,
        unit: &Unit,
        name: DwAt,
        value: Value<'a>,
        noticed: &mut Noticed<'a>,
    ) -> Result<()> {
        let is_across_files = self.comparison == Comparison::AcrossFiles;
        match value {
            Value::Expression(bytes) => {
                let operations = || Operations::new(bytes, unit.encoding);
                noticed.is_tied_to_unit |= !operations().are_self_contained()?
                    || (is_across_files && operations().has_address()?);
                self.put_bytes(name, Sort::Bytes, bytes);
            }
            Value::Block(bytes) => self.put_bytes(name, Sort::Bytes, bytes),
            Value::Opaque(form, bytes) => {
                if name == DW_AT_name {
                    noticed.name = Some(Name::InOtherFile(bytes));
                }
                // It stands for a type unit's type, and must not be taken for another of that name.
                noticed.is_tied_to_unit |= name == DW_AT_signature;
                noticed.is_tied_to_unit |= is_across_files && form != DW_FORM_data16;
                self.put(name, Sort::Number, form.0.into());
                self.put_bytes(name, Sort::Bytes, bytes);
            }
            _ => noticed.is_tied_to_unit = true,
        }
        Ok(())
    }

    #[inline]
    fn file_identity(&mut self, unit: &Unit, number: u64) -> Result<u64> {
        if let Some(&identity @ 1..) = self.files.get(number as usize) {
            return Ok(identity);
        }
        let Some(file) = unit.file(number)? else { return Ok(0) };
        self.files.resize(self.files.len().max(number as usize + 1), 0);
        self.files[number as usize] = file.identity(unit.root.folder);
        Ok(self.files[number as usize])
    }
}
