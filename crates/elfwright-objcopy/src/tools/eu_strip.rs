//! `eu-strip`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_debuginfo::{link_to_keep, stage_debug_file_of};
use elfwright_elf::rules::{Mode, Selection};
use elfwright_elf::{Commit, DebugLink, Durability, Elf, Printable, Section, Strip, Target};

use crate::error::{Result, ensure};
use crate::rewrite::Rewrite;

pub(super) fn run(file: &Rewrite) -> Result<()> {
    let options = &file.request.options;
    if !options.only_resolve_relocations && options.debug_file.is_none() && file.is_archive()? {
        return file.edit();
    }
    let mut elf = Elf::read(&file.input)?;
    if options.only_resolve_relocations {
        elf.resolve_debug_relocations()?;
        return file.finish(elf, Commit::new(Durability::Cached));
    }
    check_removals(&elf, &options.edits.selection)?;
    let original = options.debug_file.as_ref().map(|path| (elf.clone(), path));
    let mode = if needs_symbols(&elf, &options.edits.selection) {
        Mode::Strip(Strip::Debug)
    } else {
        options.edits.mode
    };
    file.request.edit_in_mode(mode, &mut elf)?;

    let commit = match original {
        Some((original, path)) if elf.is_edited() => {
            write_debug_file(file, &original, path, &mut elf)?
        }
        _ => Commit::new(Durability::Cached),
    };
    file.finish(elf, commit)
}

fn check_removals(elf: &Elf, selection: &Selection) -> Result<()> {
    for (_, section) in elf.sections().filter(|(_, section)| section.is_allocated()) {
        ensure!(
            !selection.remove.matches_section(section) || selection.keep.matches_section(section),
            "{}: cannot remove allocated section {}",
            Printable::path(elf.path()),
            Printable(&section.name)
        );
    }
    Ok(())
}

/// eu-strip keeps the relocations of code and data, and so the symbols that they name. Kernel
/// modules need them. Programs have some if they are static, or linked with `--emit-relocs`.
fn needs_symbols(elf: &Elf, selection: &Selection) -> bool {
    let table = elf.symbol_table_section();
    let relocates_what_stays = |section: &Section| {
        let target = section.relocated().and_then(|target| elf.section(target));
        table.is_some() && section.link == table && target.is_some_and(Section::is_allocated)
    };
    elf.is_relocatable()
        || (!selection.omit_section_headers
            && elf.sections().any(|(_, section)| relocates_what_stays(section)))
}

/// Stages the debug file of `elf`, and links `stripped` to it.
fn write_debug_file(file: &Rewrite, elf: &Elf, path: &Path, stripped: &mut Elf) -> Result<Commit> {
    let options = &file.request.options;
    let target = Target::resolve(path)?;
    ensure!(
        !target.collides_with(&file.target),
        "the stripped file and the debug file cannot have one name"
    );
    let old_link = if file.is_in_place() { link_to_keep(elf)? } else { None };
    let mut debug = elf.clone();
    debug.hollow_out(Section::is_go_table);
    if options.resolve_relocations {
        debug.resolve_debug_relocations()?;
    }
    let durability = Durability::when_replacing_input(file.is_in_place());
    let output = stage_debug_file_of(elf, debug, path, &file.target, durability)?;

    let name = options.debug_link_name.as_deref().unwrap_or(path).file_name().unwrap_or_default();
    let new_link =
        DebugLink { name: name.as_bytes().to_owned(), crc: output.data().checksum()?.crc };
    stripped.set_debug_link(&old_link.unwrap_or(new_link));
    Ok(Commit::new(durability).then(output))
}
