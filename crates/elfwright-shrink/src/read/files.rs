//! The source files that a line table lists.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use gimli::{AttributeValue, DebugLine, DebugLineOffset, EndianSlice, RunTimeEndian};
use twox_hash::XxHash3_64;

use super::cursor::{Cursor, Encoding};
use crate::obstacle::{Obstacle, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SourceFile<'a> {
    /// Empty for the folder that the unit was compiled in.
    pub(crate) folder: &'a [u8],
    pub(crate) name: &'a [u8],
}

impl SourceFile<'_> {
    /// The same number for each spelling of one path: `a/../inc/x.h` and `b/../inc/x.h`.
    pub(crate) fn identity(self, unit_folder: &[u8]) -> u64 {
        let mut steps = Vec::new();
        for part in [unit_folder, self.folder, self.name] {
            for step in Path::new(OsStr::from_bytes(part)).components() {
                match step {
                    Component::CurDir => {}
                    Component::RootDir => steps = vec![step],
                    Component::ParentDir if matches!(steps.last(), Some(Component::Normal(_))) => {
                        steps.pop();
                    }
                    _ => steps.push(step),
                }
            }
        }
        let add = |hash, step: &Component| {
            XxHash3_64::oneshot_with_seed(hash, step.as_os_str().as_bytes())
        };
        steps.iter().fold(0, add)
    }
}

/// The files of the table that `table` starts with. Before DWARF 5 there is no file 0.
pub(super) fn read<'a>(
    table: &'a [u8],
    encoding: Encoding,
    line_strings: &'a [u8],
) -> Result<Vec<Option<SourceFile<'a>>>> {
    let endian = if encoding.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let program = DebugLine::new(table, endian).program(
        DebugLineOffset(0),
        encoding.address_size,
        None,
        None,
    )?;
    let header = program.header();
    let text = |value: AttributeValue<EndianSlice<'a, _>>| match value {
        AttributeValue::String(text) => Ok(text.slice()),
        AttributeValue::DebugLineStrRef(offset) => {
            Cursor::new(line_strings, false).at(offset.0 as u64)?.string()
        }
        // The table is copied as it is, so it must not point into `.debug_str`, which is rewritten.
        _ => Err(Obstacle::unknown("the form of a string in a line table")),
    };
    let folders: Vec<_> =
        header.include_directories().iter().copied().map(text).collect::<Result<_>>()?;
    let first_number = usize::from(header.version() < 5);
    let mut files = Vec::with_capacity(first_number + header.file_names().len());
    files.resize(first_number, None);
    for file in header.file_names() {
        file.source().map(text).transpose()?;
        let folder = match file.directory_index() as usize {
            0 => &[],
            number => *folders
                .get(number - first_number)
                .ok_or_else(|| Obstacle::damaged("a line table lacks the folder of a file"))?,
        };
        files.push(Some(SourceFile { folder, name: text(file.path_name())? }));
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(unit_folder: &str, folder: &str, name: &str) -> u64 {
        SourceFile { folder: folder.as_bytes(), name: name.as_bytes() }
            .identity(unit_folder.as_bytes())
    }

    #[test]
    fn a_header_is_one_file_from_any_folder_of_the_build() {
        let header = identity("/src", "inc", "x.h");
        assert_eq!(identity("/src/a", "../inc", "x.h"), header);
        assert_eq!(identity("/other", "/src/./inc", "x.h"), header);
        assert_eq!(identity("/other", "", "/src/inc/x.h"), header);
        assert_ne!(identity("/src/a", "inc", "x.h"), header);
        assert_ne!(identity(".", "../inc", "x.h"), identity(".", "inc", "x.h"));
    }
}
