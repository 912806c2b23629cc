//! Keeps debug links working for tools that make their own edits, as objcopy and eu-strip do.

use std::path::Path;

use elfwright_elf::{DebugLink, Durability, Elf, Output, Target};
use elfwright_locate::{StrippedFile, Ties, has_dwarf};

use crate::build::Build;
use crate::carry::{Carry, destination, is_side_file};
use crate::compare::{first_missing, has_same_layout};
use crate::existing::{Shipped, Users};
use crate::extract::stage_debug_file;
use crate::{Problem, Result};

/// Writes `debug`, the debug file of `program`, for the name `path`. Side files, and a file that has
/// that name now, are treated as [`extract_to`](crate::extract_to) treats them. `stripped` is where
/// the caller is about to put the other half.
pub fn stage_debug_file_of(
    program: &Elf,
    mut debug: Elf,
    path: &Path,
    stripped: &Target,
    durability: Durability,
) -> Result<Output> {
    let (build, target) = (Build::of(program), Target::resolve(path)?.expecting(durability));
    let opened_as = if stripped.is_stream() { program.path() } else { stripped.path() };
    let name = opened_as.file_name().unwrap_or_default().to_owned();
    let to = destination(path, &target, vec![name]);
    let mut carry = Carry::plan(&build, &debug, to.as_ref());
    if program.input().is_some_and(|input| stripped.is(input)) {
        carry.require_all_parts()?;
    }
    carry.relink(&mut debug)?;

    let users = Users { ties: &Ties::around(path), except: Some(stripped) };
    let (output, set_aside) =
        stage_debug_file(debug, &target, &build, Shipped::to(to.as_ref()), users)?;
    carry.add_names(set_aside);
    carry.run(durability)?;
    Ok(output)
}

/// The debug link of `program`, if that is its only way to its DWARF. A new one would cut that off.
///
/// Fails if the linked file lacks some of the program's symbols, as then no link leads to all.
pub fn link_to_keep(program: &Elf) -> Result<Option<DebugLink>> {
    let Some(stripped) = StrippedFile::read(program, program.path()) else { return Ok(None) };
    for (path, _) in &stripped.nearby {
        let Some(linked) = Elf::open(path).ok().filter(has_dwarf) else { continue };
        if !stripped.accepts(linked.original().checksum()?.crc, linked.build_id()?.as_deref()) {
            continue;
        }
        return match first_missing(program, &linked)? {
            Some(what) => Err(Problem::LinkedFileLacks(what).at(path)),
            None => Ok(Some(stripped.link)),
        };
    }
    Ok(None)
}

/// The CRC that `edited` must [keep](Output::keep_crc) if it replaces the file that it was read
/// from. There is one if that is a debug file, and the result can still serve the same programs.
pub fn crc_to_keep(edited: &Elf) -> Result<Option<u32>> {
    let can_serve = edited.is_debug_file() && has_dwarf(edited) && !is_side_file(edited);
    let Some(input) = edited.input().filter(|_| can_serve) else { return Ok(None) };
    let original = Elf::read(input)?;
    if !original.is_debug_file() || !has_same_layout(&original, edited) {
        return Ok(None);
    }
    Ok(Some(original.original().checksum()?.crc))
}
