//! Keeps debug links working for tools that make their own edits, as objcopy and eu-strip do.

use std::path::Path;

use elfwright_elf::{DebugLink, Durability, Elf, Output, Target};
use elfwright_locate::{StrippedFile, Ties, has_dwarf};

use crate::build::Build;
use crate::carry::{Carry, destination, is_side_file};
use crate::compare::{first_missing, has_same_layout};
use crate::existing::{Existing, Shipped, Users};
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
/// from. There is one if it can still serve the programs that link to that file.
pub fn crc_to_keep(edited: &Elf) -> Result<Option<u32>> {
    if !serves_same_programs(edited)? {
        return Ok(None);
    }
    Ok(Some(edited.original().checksum()?.crc))
}

/// Whether a program near `elf` takes it as its debug file. This opens every file in its folder.
pub fn serves_a_neighbour(elf: &Elf) -> Result<bool> {
    Ok(Ties::around(elf.path()).serves_as_debug_file(elf)?)
}

/// An unstripped program can too, as a copy of one is often used as a debug file.
fn serves_same_programs(edited: &Elf) -> Result<bool> {
    let has_symbols_only = edited.is_debug_file() && edited.symbol_table_section().is_some();
    let can_serve = (has_dwarf(edited) || has_symbols_only) && !is_side_file(edited);
    let Some(input) = edited.input().filter(|_| can_serve) else { return Ok(false) };
    if !edited.is_debug_file() {
        // Of objects, only kernel modules are linked to, and those have an ID.
        let is_yet_to_be_linked = edited.is_relocatable() && edited.build_id()?.is_none();
        // Some installers tell by the CRC whether a program has changed.
        if is_yet_to_be_linked || !loads_same_bytes(edited) {
            return Ok(false);
        }
    }
    let original = Elf::read(input)?;
    Ok(has_dwarf(&original) == has_dwarf(edited)
        && original.header() == edited.header()
        && has_same_layout(&original, edited))
}

fn loads_same_bytes(edited: &Elf) -> bool {
    edited.sections().filter(|(_, section)| section.is_allocated()).all(|(id, section)| {
        let source = section.content.stored().map(|data| data.range_in(edited.original()));
        source.is_none_or(|range| range.is_some() && range == edited.file_range(id))
    })
}

/// Whether `target` has the DWARF of a program that has been stripped since, and so must not give
/// way to `debug`, which was made from that program. A recipe that runs twice comes to this.
///
/// Fails if each of the two has something that the other lacks.
pub fn has_better_debug_file(target: &Target, debug: &Elf) -> Result<bool> {
    let is_at_risk = debug.is_debug_file() && !has_dwarf(debug) && target.existing().is_some();
    let Some(input) = debug.input().filter(|_| is_at_risk) else { return Ok(false) };
    let old = Elf::open(target.path()).ok().filter(|old| old.is_debug_file() && has_dwarf(old));
    let Some(old) = old.and_then(Existing::of) else { return Ok(false) };
    let program = Elf::read(input)?;
    // Then it is the call that asks for less.
    if program.is_debug_file() || has_dwarf(&program) {
        return Ok(false);
    }
    let id = program.build_id()?;
    if !(id.is_some() && id == old.elf.build_id()? || old.is_linked_from(&program)?) {
        return Ok(false);
    }
    if first_missing(debug, &old.elf)?.is_some() {
        old.refuse_to_lose(first_missing(&old.elf, debug)?)?;
    }
    Ok(true)
}
