//! Source lines, for an object that has no `.BTF.ext`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gimli::ColumnType;

use super::{Address, Dwarf};
use crate::Location;

pub(super) struct Row {
    address: u64,
    unit: usize,
    file: u64,
    line: u64,
    column: u64,
}

impl Dwarf<'_> {
    /// The line of the instruction at `address`, in the function that begins at `start`.
    pub(crate) fn location(&self, start: Address, address: Address) -> Option<Location> {
        let rows = self.lines.get_or_init(|| self.read_rows());
        let row = rows[..rows.partition_point(|row| row.address <= address.in_dwarf())].last()?;
        let location = self.location_in(row.unit, row.file, row.line, row.column);
        location.filter(|_| row.address >= start.in_dwarf())
    }

    fn read_rows(&self) -> Vec<Row> {
        let mut all = Vec::new();
        for (unit, program) in self.units.iter().map(|it| it.line_program.clone()).enumerate() {
            let Some(mut rows) = program.map(|program| program.rows()) else { continue };
            while let Ok(Some((_, row))) = rows.next_row() {
                let Some(line) = row.line().filter(|_| !row.end_sequence()) else { continue };
                let column = match row.column() {
                    ColumnType::Column(column) => column.get(),
                    ColumnType::LeftEdge => 0,
                };
                let (address, file) = (row.address(), row.file_index());
                all.push(Row { address, unit, file, line: line.get(), column });
            }
        }
        all.sort_by_key(|row| row.address);
        all
    }

    pub(super) fn location_in(
        &self,
        unit: usize,
        file: u64,
        line: u64,
        column: u64,
    ) -> Option<Location> {
        let unit = &self.units[unit];
        let header = unit.line_program.as_ref()?.header();
        let entry = header.file(file)?;
        let string = |value| self.dwarf.attr_string(unit, value).ok();
        let parts =
            [unit.comp_dir, entry.directory(header).and_then(string), string(entry.path_name())];
        let file: PathBuf = parts.iter().flatten().map(|part| OsStr::from_bytes(part)).collect();
        Some(Location {
            file,
            line: line.try_into().ok()?,
            column: column.try_into().ok()?,
            text: None,
        })
    }
}
