//! `eu-strip`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use elfwright_debuginfo::Existing;
use elfwright_elf::rules::{Mode, Unloaded};
use elfwright_elf::{Commit, DebugLink, Durability, Elf, Printable, Section, Strip, Target};

use super::request::Request;
use super::rewrite::Rewrite;

pub(super) fn run(mut request: Request) -> Result<ExitCode> {
    let has_debug_file = request.debug_file.is_some();
    ensure!(!has_debug_file || request.files.len() <= 1, "with -f, the input must be one file");
    ensure!(has_debug_file || !request.resolve_relocations, "--reloc-debug-sections needs -f");
    ensure!(has_debug_file || request.debug_link_name.is_none(), "-F needs -f");
    let strips = has_debug_file || request.mode.is_some() || !request.sets.is_empty();
    ensure!(
        !(strips && request.only_resolve_relocations),
        "--reloc-debug-sections-only does not go with stripping"
    );
    if request.mode.is_none() {
        request.edits.selection.unloaded = Unloaded::RemoveData;
    }
    request.finish(Mode::Strip(Strip::All))?;
    request.for_each_file(|file| strip(&request, file))
}

fn strip(request: &Request, file: &Rewrite) -> Result<()> {
    if !request.only_resolve_relocations && request.debug_file.is_none() && file.is_archive()? {
        return file.edit();
    }
    let elf = Elf::read(&file.input)?;
    let mut stripped = elf.clone();
    if request.only_resolve_relocations {
        stripped.resolve_debug_relocations()?;
        return file.finish(stripped, Commit::new(Durability::Cached));
    }
    let selection = &request.edits.selection;
    let is_named = |section: &Section| {
        selection.remove.matches_section(section) && !selection.keep.matches_section(section)
    };
    if let Some((_, section)) =
        elf.sections().find(|(_, section)| section.is_allocated() && is_named(section))
    {
        bail!(
            "{}: cannot remove allocated section {}",
            Printable::path(elf.path()),
            Printable(&section.name)
        );
    }
    // eu-strip keeps the symbols of an object that has relocations: kernel modules need them.
    let mode = if elf.is_relocatable() { Mode::Strip(Strip::Debug) } else { request.edits.mode };
    request.apply(mode, &mut stripped)?;

    let commit = match &request.debug_file {
        Some(path) if stripped.is_edited() => {
            write_debug_file(request, file, &elf, path, &mut stripped)?
        }
        _ => Commit::new(Durability::Cached),
    };
    file.finish(stripped, commit)
}

fn write_debug_file(
    request: &Request,
    file: &Rewrite,
    elf: &Elf,
    path: &Path,
    stripped: &mut Elf,
) -> Result<Commit> {
    let target = Target::resolve(path)?;
    ensure!(
        !target.collides_with(&file.target),
        "the stripped file and the debug file cannot have one name"
    );
    let existing = Existing::open(&target)?;
    let mut debug = elf.clone();
    debug.hollow_out(Section::is_go_table);
    if request.resolve_relocations {
        debug.resolve_debug_relocations()?;
    }
    let durability = Durability::when_replacing_input(file.is_in_place());
    let output = debug.clone().into_output(target.expecting(durability))?;
    existing.map_or(Ok(()), |existing| existing.check_replacement(elf, &debug, &output))?;

    let name = request.debug_link_name.as_deref().unwrap_or(path).file_name().unwrap_or_default();
    stripped.set_debug_link(&DebugLink {
        name: name.as_bytes().to_owned(),
        crc: output.data().checksum()?.crc,
    });
    Ok(Commit::new(durability).then(output))
}
