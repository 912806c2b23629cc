//! A unit's macro table, with its imports expanded.

use anyhow::Result;
use gimli::{
    DebugLineOffset, DebugMacinfoOffset, DebugMacroOffset, MacroEntry, MacroIter, Reader, Section,
};

use super::elf::Bytes;
use super::lines::Files;
use super::source::{Source, UnitRef};
use crate::text::{Text, Texts};

pub(super) fn from_macinfo(
    unit: UnitRef,
    offset: usize,
    files: &Files,
    texts: &mut Texts,
) -> Result<Vec<Text>> {
    let mut table = Table { unit, files, texts, records: Vec::new(), open_imports: Vec::new() };
    table.expand(unit.macinfo(DebugMacinfoOffset(offset))?, false)?;
    Ok(table.records)
}

pub(super) fn from_macro(
    source: &Source,
    unit: UnitRef,
    offset: usize,
    files: &Files,
    texts: &mut Texts,
) -> Result<Vec<Text>> {
    let own_files = match line_table(source, offset)? {
        Some(lines) => {
            let lines = unit.dwarf.debug_line.program(
                lines,
                unit.address_size(),
                unit.comp_dir,
                unit.name,
            )?;
            Some(Files::new(unit, lines.header(), texts)?)
        }
        None => None,
    };
    let files = own_files.as_ref().unwrap_or(files);
    let mut table = Table { unit, files, texts, records: Vec::new(), open_imports: Vec::new() };
    table.import(DebugMacroOffset(offset), false)?;
    Ok(table.records)
}

/// The line table that a macro table's header names.
fn line_table(source: &Source, offset: usize) -> Result<Option<DebugLineOffset>> {
    const IS_64_BIT: u8 = 1;
    const HAS_LINE_TABLE: u8 = 2;
    let mut header = source.macros;
    header.skip(offset)?;
    let (_version, flags) = (header.read_u16()?, header.read_u8()?);
    if flags & HAS_LINE_TABLE == 0 || source.dwarf.debug_line.reader().is_empty() {
        return Ok(None);
    }
    let size = if flags & IS_64_BIT == 0 { 4 } else { 8 };
    Ok(Some(DebugLineOffset(header.read_sized_offset(size)?)))
}

struct Table<'u, 'a> {
    unit: UnitRef<'u, 'a>,
    files: &'u Files,
    texts: &'u mut Texts,
    records: Vec<Text>,
    open_imports: Vec<(DebugMacroOffset, bool)>,
}

impl<'u, 'a> Table<'u, 'a> {
    fn unit(&self, is_supplementary: bool) -> UnitRef<'u, 'a> {
        let supplement = self.unit.dwarf.sup().filter(|_| is_supplementary);
        UnitRef::new(supplement.unwrap_or(self.unit.dwarf), self.unit.unit)
    }

    fn import(&mut self, offset: DebugMacroOffset, is_supplementary: bool) -> Result<()> {
        // In gcc's .dwo files nothing relocates the imports, so the table imports itself.
        if !self.open_imports.contains(&(offset, is_supplementary)) {
            self.open_imports.push((offset, is_supplementary));
            self.expand(self.unit(is_supplementary).macros(offset)?, is_supplementary)?;
            self.open_imports.pop();
        }
        Ok(())
    }

    fn expand(&mut self, mut entries: MacroIter<Bytes<'a>>, is_supplementary: bool) -> Result<()> {
        let unit = self.unit(is_supplementary);
        while let Some(entry) = entries.next()? {
            match entry {
                MacroEntry::Define { line, text } => {
                    self.record(line, "#define", text.string(unit)?.slice())
                }
                MacroEntry::Undef { line, name } => {
                    self.record(line, "#undef", name.string(unit)?.slice())
                }
                MacroEntry::StartFile { line, file } => {
                    let path = self.files.path(file, self.texts);
                    let path = self.texts.show(path).into_owned();
                    self.record(line, "#include", path.as_bytes());
                }
                MacroEntry::EndFile => self.record(0, "end of file", b""),
                MacroEntry::VendorExt { numeric, string } => {
                    self.record(numeric, "vendor", string.slice())
                }
                MacroEntry::Import { offset } => self.import(offset, is_supplementary)?,
                MacroEntry::ImportSup { offset } => self.import(offset, true)?,
            }
        }
        Ok(())
    }

    fn record(&mut self, line: u64, kind: &str, text: &[u8]) {
        self.records.push(self.texts.add([format!("{line}: {kind} ").as_bytes(), text].concat()));
    }
}
