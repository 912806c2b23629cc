//! Writes slim units with gimli, each as soon as it is built.

use std::collections::HashMap;
use std::ops::Range;

use elfwright_dwarf::{Declaration, Error, Result, Slice, Text, Unit, endian};
use elfwright_elf::{ByteOrder, Section, abi};
use gimli::write::{
    self, Address, AttributeValue as Value, EndianVec, FileId, LineProgram, LineString, RangeList,
    UnitEntryId, Writer as _,
};
use gimli::{DwAt, Encoding, RunTimeEndian};

use super::read::SlimUnit;

/// Its origin, its two addresses, and the file, line and column of the call.
const ATTRIBUTES_OF_A_CALL: usize = 6;

type Bytes = EndianVec<RunTimeEndian>;

pub(super) struct Writer {
    dwarf: write::Dwarf,
    sections: write::Sections<Bytes>,
    aranges: Bytes,
}

/// One unit while it is built.
struct UnitBuilder<'w> {
    unit: write::Unit,
    dwarf: &'w mut write::Dwarf,
    /// By index in the old file table.
    files: Vec<FileId>,
    /// Range lists count from here.
    base: u64,
}

impl Writer {
    pub(super) fn new(order: ByteOrder) -> Self {
        let bytes = Bytes::new(endian(order));
        Self {
            dwarf: write::Dwarf::new(),
            sections: write::Sections::new(bytes.clone()),
            aranges: bytes,
        }
    }

    pub(super) fn unit(&mut self, slim: &SlimUnit) -> Result<()> {
        let old = slim.unit.entries();
        let encoding = Encoding {
            version: old.version().max(4),
            format: gimli::Format::Dwarf32,
            ..old.encoding()
        };
        let (program, files) = self.convert_line_table(&slim.unit, encoding)?;
        let all_ranges = slim.scopes.iter().flat_map(|scope| &scope.ranges).chain(&slim.ranges);
        let base = all_ranges.map(|range| range.start).min();
        let mut builder = UnitBuilder {
            unit: write::Unit::new(encoding, program),
            dwarf: &mut self.dwarf,
            files,
            base: base.unwrap_or(0),
        };
        builder.describe_unit(slim);
        builder.add_scopes(slim);

        let offset = self.sections.debug_info.len();
        let mut table = write::UnitTable::default();
        table.add(builder.unit);
        let written =
            table.write(&mut self.sections, &mut self.dwarf.line_strings, &mut self.dwarf.strings);
        written
            .and_then(|()| self.add_aranges(offset, encoding.address_size, &slim.ranges))
            .map_err(|error| {
                // Half a unit would hide those after it.
                let mut info = self.sections.debug_info.0.take();
                info.truncate(offset);
                self.sections.debug_info.0.write(&info).expect("writing to memory cannot fail");
                Error::damaged(error)
            })
    }

    /// The new table, and the new ID of each file in the old one.
    fn convert_line_table(
        &mut self,
        unit: &Unit,
        encoding: Encoding,
    ) -> Result<(LineProgram, Vec<FileId>)> {
        let old = unit.entries();
        let Some(program) = unit.line_program()? else {
            return Ok((LineProgram::none(), Vec::new()));
        };
        // In version 5, binutils 2.38 to 2.40 start each sequence in the wrong file.
        let version = if fits_version_4(old, program.header()) { 4 } else { 5 };
        let encoding = Some(Encoding { version, ..encoding });
        let converter = self.dwarf.read_line_program(old.dwarf, program, encoding, None);
        let same_address = |address| Some(Address::Constant(address));
        converter.and_then(|converter| converter.convert(&same_address)).map_err(Error::damaged)
    }

    /// gimli has no writer for this section.
    fn add_aranges(
        &mut self,
        unit: usize,
        address_size: u8,
        ranges: &[Range<u64>],
    ) -> write::Result<()> {
        const VERSION: u16 = 2;
        const SEGMENT_SIZE: u8 = 0;
        /// The length and the unit's offset each have this many bytes, in 32-bit DWARF.
        const WORD: u8 = 4;
        const HEADER_SIZE: usize = 12;
        let entry_size = 2 * usize::from(address_size);
        let first_entry = HEADER_SIZE.next_multiple_of(entry_size);
        let terminator = 0..0;
        let size = first_entry + (ranges.len() + 1) * entry_size;

        let out = &mut self.aranges;
        out.write_udata(size as u64 - u64::from(WORD), WORD)?;
        out.write_u16(VERSION)?;
        out.write_udata(unit as u64, WORD)?;
        out.write(&[address_size, SEGMENT_SIZE])?;
        out.write(&vec![0; first_entry - HEADER_SIZE])?;
        for range in ranges.iter().chain([&terminator]) {
            out.write_udata(range.start, address_size)?;
            out.write_udata(range.end - range.start, address_size)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Vec<Section> {
        self.dwarf.write(&mut self.sections).expect("only the strings are left to write");
        let mut all = vec![Section::new(".debug_aranges", self.aranges.into_vec())];
        let Ok(()) = self.sections.for_each_mut(|id, bytes| {
            let mut section = Section::new(id.name(), bytes.take());
            if matches!(id, gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr) {
                (section.flags, section.entry_size) = (abi::SHF_MERGE | abi::SHF_STRINGS, 1);
            }
            all.push(section);
            Ok::<_, std::convert::Infallible>(())
        });
        all.retain(|section| section.content.size() > 0);
        all
    }
}

/// Version 4 has no empty names, and takes its first folder from the unit.
fn fits_version_4<'a>(
    unit: gimli::UnitRef<Slice<'a>>,
    header: &gimli::LineProgramHeader<Slice<'a>>,
) -> bool {
    let text = |value| unit.attr_string(value).ok().filter(|text| !text.is_empty());
    let files = header.file_names().iter().map(|file| file.path_name());
    let mut names = header.include_directories().iter().cloned().chain(files);
    header.version() < 5
        || (header.directory(0).and_then(text) == unit.comp_dir
            && names.all(|name| text(name).is_some()))
}

impl UnitBuilder<'_> {
    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: Value) {
        self.unit.get_mut(entry).set(name, value);
    }

    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: Option<&[u8]>) {
        if let Some(text) = text {
            let id = self.dwarf.strings.add(text);
            self.set(entry, name, Value::StringRef(id));
        }
    }

    fn set_number(&mut self, entry: UnitEntryId, name: DwAt, number: u32) {
        if number != 0 {
            self.set(entry, name, Value::Udata(number.into()));
        }
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: &[Range<u64>]) {
        match ranges {
            [] => {}
            // The unit's `DW_AT_low_pc` is also the base of the range lists, so it must not change.
            [only] if entry != self.unit.root() || only.start == self.base => {
                self.set(entry, gimli::DW_AT_low_pc, Value::Address(Address::Constant(only.start)));
                self.set(entry, gimli::DW_AT_high_pc, Value::Udata(only.end - only.start));
            }
            _ => {
                let pair = |range: &Range<u64>| write::Range::OffsetPair {
                    begin: range.start - self.base,
                    end: range.end - self.base,
                };
                let list = self.unit.ranges.add(RangeList(ranges.iter().map(pair).collect()));
                self.set(entry, gimli::DW_AT_ranges, Value::RangeListRef(list));
            }
        }
    }

    fn describe_unit(&mut self, slim: &SlimUnit) {
        let root = self.unit.root();
        let texts = [
            (gimli::DW_AT_name, slim.name),
            (gimli::DW_AT_comp_dir, slim.unit.entries().comp_dir),
            (gimli::DW_AT_producer, slim.producer),
        ];
        for (name, text) in texts {
            self.set_text(root, name, text.as_deref());
        }
        if let Some(language) = slim.language {
            self.set(root, gimli::DW_AT_language, Value::Language(language));
        }
        self.set(root, gimli::DW_AT_low_pc, Value::Address(Address::Constant(self.base)));
        self.set_ranges(root, &slim.ranges);
    }

    fn add_scopes(&mut self, slim: &SlimUnit) {
        let root = self.unit.root();
        // Each path of this unit that a declaration has is known by now.
        let file_of: HashMap<_, _> = (0..)
            .zip(&self.files)
            .filter_map(|(index, &file)| Some((slim.unit.known_path(index)?, file)))
            .collect();
        // GNU addr2line wants an abstract instance to come before its uses.
        let mut origins = vec![None; slim.declarations.len()];
        for scope in slim.scopes.iter().filter(|scope| scope.parent.is_some()) {
            origins[scope.declaration].get_or_insert_with(|| {
                let origin = self.unit.add(root, gimli::DW_TAG_subprogram);
                self.set_declaration(origin, &slim.declarations[scope.declaration], &file_of);
                self.set(origin, gimli::DW_AT_inline, Value::Inline(gimli::DW_INL_inlined));
                origin
            });
        }

        let mut entries = Vec::with_capacity(slim.scopes.len());
        for scope in &slim.scopes {
            let entry = match scope.parent {
                Some(parent) => self.unit.add(entries[parent], gimli::DW_TAG_inlined_subroutine),
                None => self.unit.add(root, gimli::DW_TAG_subprogram),
            };
            entries.push(entry);
            self.unit.get_mut(entry).reserve(ATTRIBUTES_OF_A_CALL);
            match origins[scope.declaration] {
                Some(origin) => {
                    self.set(entry, gimli::DW_AT_abstract_origin, Value::UnitRef(origin))
                }
                None => {
                    self.set_declaration(entry, &slim.declarations[scope.declaration], &file_of)
                }
            }
            self.set_ranges(entry, &scope.ranges);
            if scope.parent.is_some() {
                // Before version 5, file 0 means no file.
                let is_valid = scope.call_site.file > 0 || slim.unit.entries().version() >= 5;
                if let Some(&file) =
                    self.files.get(scope.call_site.file as usize).filter(|_| is_valid)
                {
                    self.set(entry, gimli::DW_AT_call_file, Value::FileIndex(Some(file)));
                }
                self.set_number(entry, gimli::DW_AT_call_line, scope.call_site.line);
                self.set_number(entry, gimli::DW_AT_call_column, scope.call_site.column);
                self.set_number(
                    entry,
                    gimli::DW_AT_GNU_discriminator,
                    scope.call_site.discriminator,
                );
            }
        }
    }

    fn set_declaration(
        &mut self,
        entry: UnitEntryId,
        declaration: &Declaration,
        file_of: &HashMap<&Text, FileId>,
    ) {
        self.set_text(entry, gimli::DW_AT_name, declaration.name.as_ref().map(Text::as_bytes));
        self.set_text(
            entry,
            gimli::DW_AT_linkage_name,
            declaration.linkage_name.as_ref().map(Text::as_bytes),
        );
        if let Some(path) = declaration
            .file
            .as_ref()
            .filter(|path| !path.as_bytes().is_empty() && !self.unit.line_program.is_none())
        {
            // After LTO or dwz, the declaration may be from another unit's table.
            let file = file_of.get(path).copied().unwrap_or_else(|| {
                let program = &mut self.unit.line_program;
                let name = LineString::new(
                    path.as_bytes(),
                    program.encoding(),
                    &mut self.dwarf.line_strings,
                );
                program.add_file(name, program.default_directory(), None)
            });
            self.set(entry, gimli::DW_AT_decl_file, Value::FileIndex(Some(file)));
        }
        self.set_number(entry, gimli::DW_AT_decl_line, declaration.line);
        if declaration.is_external {
            self.set(entry, gimli::DW_AT_external, Value::FlagPresent);
        }
    }
}
