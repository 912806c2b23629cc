//! Go's own table of functions and lines, which even a stripped Go program has. The layout is that
//! of `runtime.pcHeader` and `runtime._func`, from Go 1.16 on.

use std::sync::Arc;

use elfwright_elf::{Elf, View};
use gimli::{Reader, RunTimeEndian};

use crate::Frame;
use crate::dwarf::{Outcome, Slice, damaged, endian};
use crate::locate::Located;

const GO_1_16: u32 = 0xffff_fffa;
const GO_1_18: u32 = 0xffff_fff0;
const GO_1_20: u32 = 0xffff_fff1;
/// `runtime.moduledata.text` follows a pointer, six slices and three addresses.
const TEXT_FIELD: usize = 1 + 6 * 3 + 3;

pub(super) struct GoTable {
    bytes: View,
    endian: RunTimeEndian,
    version: u32,
    /// The size of the smallest instruction.
    quantum: u64,
    /// The size of an address in the list of functions; from Go 1.18 they are offsets from `text`.
    field_size: u8,
    text: u64,
    count: usize,
    tables: Tables,
}

/// Offsets in the section.
struct Tables {
    names: usize,
    units: usize,
    files: usize,
    values: usize,
    functions: usize,
}

impl GoTable {
    pub(super) fn read(
        located: &Located,
        runtime_text: impl FnOnce() -> Option<u64>,
    ) -> Option<Outcome<Self>> {
        let (elf, section) = located.section(|section| section.name.ends_with(b".gopclntab"))?;
        Some(
            View::new(&section.content)
                .map_err(Into::into)
                .and_then(|bytes| Self::parse(elf, bytes, runtime_text)),
        )
    }

    fn parse(elf: &Elf, bytes: View, runtime_text: impl FnOnce() -> Option<u64>) -> Outcome<Self> {
        let endian = endian(elf.header().encoding.byte_order);
        let mut header = Slice::new(bytes.all()?, endian);
        let version = header.read_u32()?;
        if ![GO_1_16, GO_1_18, GO_1_20].contains(&version) {
            return Err(damaged(format_args!("Go's table has the unknown version {version:#x}")));
        }
        header.skip(2)?;
        let (quantum, word_size) = (header.read_u8()?.into(), header.read_u8()?);
        let mut word = || header.read_address(word_size);
        let (count, _files) = (word()? as usize, word()?);
        let (text, field_size) = if version == GO_1_16 { (0, word_size) } else { (word()?, 4) };
        let mut offset = || word().map(|offset| offset as usize);
        let tables = Tables {
            names: offset()?,
            units: offset()?,
            files: offset()?,
            values: offset()?,
            functions: offset()?,
        };

        // Go 1.26 leaves the start of the text zero here. With cgo, C code comes before it in `.text`.
        let in_module = || {
            let module = elf.section_by_name(".go.module")?.1.read().ok()?;
            let field = module.get(TEXT_FIELD * usize::from(word_size)..)?;
            Slice::new(field, endian).read_address(word_size).ok().filter(|&text| text != 0)
        };
        let text = match text {
            0 if version != GO_1_16 => in_module()
                .or_else(runtime_text)
                .or_else(|| Some(elf.section_by_name(".text")?.1.address))
                .unwrap_or(0),
            text => text,
        };
        Ok(Self { bytes, endian, version, quantum, field_size, text, count, tables })
    }

    fn at(&self, table: usize, offset: usize) -> Outcome<Slice<'_>> {
        let mut rest = Slice::new(self.bytes.all()?, self.endian);
        rest.skip(table.saturating_add(offset))?;
        Ok(rest)
    }

    fn text_at(&self, table: usize, offset: u32) -> Outcome<Option<Arc<str>>> {
        Ok(Some(
            self.at(table, offset as usize)?.read_null_terminated_slice()?.to_string_lossy().into(),
        ))
    }

    /// A function's start and the offset of its record. The entry after the last has the end.
    fn entry(&self, index: usize) -> Outcome<Slice<'_>> {
        self.at(self.tables.functions, index.saturating_mul(2 * usize::from(self.field_size)))
    }

    fn start(&self, index: usize) -> Outcome<u64> {
        Ok(self.text.wrapping_add(self.entry(index)?.read_address(self.field_size)?))
    }

    /// The function at `address` and its start. The line is that of the innermost inlined call.
    pub(super) fn frame(&self, address: u64) -> Outcome<Option<(Frame, u64)>> {
        if !(self.start(0)?..self.start(self.count)?).contains(&address) {
            return Ok(None);
        }
        let (mut low, mut high) = (0, self.count);
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if self.start(middle)? <= address { &mut low } else { &mut high }) = middle;
        }
        let (start, mut entry) = (self.start(low)?, self.entry(low)?);
        entry.skip(self.field_size.into())?;
        let mut record =
            self.at(self.tables.functions, entry.read_address(self.field_size)? as usize)?;
        record.skip(self.field_size.into())?;
        let mut fields = [0; 9];
        for field in &mut fields {
            *field = record.read_u32()?;
        }
        let [name, _arguments, _defer, _stack, files, lines, _count, unit, start_line] = fields;

        let function = self.text_at(self.tables.names, name)?;
        let mut frame = Frame { short_name: function.clone(), function, ..Frame::default() };
        frame.start_line = if self.version == GO_1_20 { start_line } else { 0 };
        frame.line = self.value_at(lines, address - start)?.unwrap_or(0);
        if let Some(file) = self.value_at(files, address - start)? {
            let offset =
                self.at(self.tables.units, (unit as usize + file as usize) * 4)?.read_u32()?;
            frame.file =
                if offset == u32::MAX { None } else { self.text_at(self.tables.files, offset)? };
        }
        Ok(Some((frame, start)))
    }

    /// Runs a list of (change in value, length of code) up to `target` bytes into the function.
    fn value_at(&self, list: u32, target: u64) -> Outcome<Option<u32>> {
        let mut steps = self.at(self.tables.values, list as usize)?;
        let (mut value, mut reached) = (-1i32, 0u64);
        loop {
            let zigzag = steps.read_uleb128()? as u32;
            if list == 0 || (zigzag == 0 && reached > 0) {
                return Ok(None);
            }
            value = value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
            reached = reached.saturating_add(steps.read_uleb128()?.saturating_mul(self.quantum));
            if target < reached {
                return Ok(value.try_into().ok());
            }
        }
    }
}
