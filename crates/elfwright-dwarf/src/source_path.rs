//! The path of a file in a line table.

use gimli::{LineProgramHeader, UnitRef};

use crate::sections::Slice;

/// Joins the build folder, the file's folder and its name. It does so as LLVM does, and like LLVM
/// it does not resolve `.` or `..`.
pub(crate) fn source_path<'a>(
    unit: UnitRef<Slice<'a>>,
    header: &LineProgramHeader<Slice<'a>>,
    index: u64,
) -> Option<Vec<u8>> {
    // Before version 5, file 0 means no file, and folder 0 means the build folder. From version 5
    // the table lists both.
    let lists_zero = header.version() >= 5;
    if index == 0 && !lists_zero {
        return None;
    }
    let file = header.file(index)?;
    let text = |value| unit.attr_string(value).ok();
    let listed_folder = file.directory(header).and_then(text);
    let folders = match file.directory_index() {
        0 if lists_zero => [None, listed_folder],
        0 => [unit.comp_dir, None],
        _ => [unit.comp_dir, listed_folder],
    };
    let name = text(file.path_name())?;

    let mut path = Vec::new();
    for part in folders.into_iter().flatten().chain([name]) {
        if is_absolute(&part) {
            path.clear();
        } else if !path.is_empty() && !path.ends_with(b"/") {
            path.push(b'/');
        }
        path.extend_from_slice(&part);
    }
    Some(path)
}

/// Here or on Windows, where much firmware is built.
fn is_absolute(path: &[u8]) -> bool {
    match path {
        [b'/', ..] | [b'\\', b'\\', ..] => true,
        [drive, b':', b'/' | b'\\', ..] => drive.is_ascii_alphabetic(),
        _ => false,
    }
}
