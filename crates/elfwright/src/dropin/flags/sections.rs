//! The flags for sections.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, ensure};
use elfwright_elf::abi::{NoteType, SectionType};
use elfwright_elf::rules::{NoteSelector, Patterns, Syntax};
use elfwright_elf::{Data, DebugLink, Printable};

use super::{BOTH, Flag, OBJCOPY, option, push, set, switch};
use crate::dropin::request::{Request, Set};
use crate::dropin::values::{
    compression, file_data, glob, number, number_of, pair, path, section_flags, split_once,
};

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(BOTH, &["-R", "--remove-section"], "GLOB", "Remove sections", remove),
    option(OBJCOPY, &["-j", "--only-section"], "GLOB", "Remove all other sections", |r, v| r.add(Set::OnlySections, v)),
    option(BOTH, &["--keep-section"], "GLOB", "Keep sections, whatever else says", |r, v| r.add(Set::KeepSections, v)),
    option(BOTH, &["--remove-relocations"], "GLOB", "Remove the relocations of sections",
        |r, v| r.add(Set::RemoveRelocations, v)),
    option(OBJCOPY, &["--add-section"], "NAME=FILE", "Add a section", |r, v| push(&mut r.edits.sections.add, named_file(v)?)),
    option(OBJCOPY, &["--update-section"], "NAME=FILE", "Replace a section's content",
        |r, v| push(&mut r.edits.sections.update, named_file(v)?)),
    option(OBJCOPY, &["--dump-section"], "NAME=FILE", "Write a section's content to FILE", dump),
    option(OBJCOPY, &["--rename-section"], "OLD=NEW[,FLAGS]", "Rename a section", rename),
    option(OBJCOPY, &["--prefix-sections"], "PREFIX", "Prefix the names of all sections",
        |r, v| set(&mut r.edits.sections.prefix, v)),
    option(OBJCOPY, &["--prefix-alloc-sections"], "PREFIX", "Prefix the names of allocated sections",
        |r, v| set(&mut r.edits.sections.allocated_prefix, v)),
    option(OBJCOPY, &["--set-section-flags"], "GLOB=FLAGS", "Set the flags of sections",
        |r, v| push(&mut r.edits.sections.flags, setting(v, section_flags)?)),
    option(OBJCOPY, &["--set-section-alignment"], "GLOB=BYTES", "Set their alignment",
        |r, v| push(&mut r.edits.sections.align, setting(v, alignment)?)),
    option(OBJCOPY, &["--set-section-type"], "GLOB=NUMBER", "Set their type",
        |r, v| push(&mut r.edits.sections.kind, setting(v, |kind| number_of(kind).map(SectionType))?)).llvm(),
    option(OBJCOPY, &["--add-gnu-debuglink"], "FILE", "Link to a debug file", debug_link),
    switch(OBJCOPY, &["--compress-debug-sections"], "Convert debug sections to zlib (default), zlib-gnu, zstd or none",
        |r, v| set(&mut r.edits.debug_compression, compression(v)?)).value_is_optional("FORMAT"),
    switch(OBJCOPY, &["--decompress-debug-sections"], "Inflate debug sections",
        |r, _| set(&mut r.edits.debug_compression, Some(None))),
    option(OBJCOPY, &["--compress-sections"], "GLOB=FORMAT", "Convert any sections that are not allocated",
        |r, v| push(&mut r.edits.compression, setting(v, compression)?)).llvm(),
    switch(BOTH, &["-M", "--merge-notes"], "Merge redundant build attribute notes",
        |r, _| set(&mut r.edits.content.merge_notes, true)),
    switch(BOTH, &["--no-merge-notes"], "Do not (default)", |r, _| set(&mut r.edits.content.merge_notes, false)),
    option(OBJCOPY, &["--remove-note"], "[OWNER/]TYPE", "Remove notes that are not loaded", remove_note).llvm(),
    switch(OBJCOPY, &["--verify-note-sections"], "Check that added and updated notes parse",
        |r, _| set(&mut r.edits.sections.verify_notes, true)).llvm(),
    switch(OBJCOPY, &["--no-verify-note-sections"], "Do not (default)",
        |r, _| set(&mut r.edits.sections.verify_notes, false)).llvm(),
];

fn remove(request: &mut Request, pattern: &[u8]) -> Result<()> {
    // `.rela.text*` stands for the relocations of `.text*`.
    let (negation, name) = pattern.split_at(usize::from(pattern.starts_with(b"!")));
    if let Some(target) =
        name.strip_prefix(b".rel").map(|rest| rest.strip_prefix(b"a").unwrap_or(rest))
    {
        request.add(Set::RemoveRelocations, &[negation, target].concat())?;
    }
    request.add(Set::RemoveSections, pattern)
}

fn setting<T>(value: &[u8], parse: fn(&[u8]) -> Result<T>) -> Result<(Patterns, T)> {
    let (pattern, value) = pair(value, b'=', "SECTION=VALUE")?;
    Ok((glob(pattern)?, parse(value)?))
}

fn alignment(value: &[u8]) -> Result<u64> {
    Some(number(value)?)
        .filter(|align| align.is_power_of_two())
        .context("an alignment is a power of two")
}

fn named_file(value: &[u8]) -> Result<(Vec<u8>, Data)> {
    let (name, file) = pair(value, b'=', "NAME=FILE")?;
    Ok((name.to_owned(), file_data(path(file))?))
}

fn dump(request: &mut Request, value: &[u8]) -> Result<()> {
    let (name, file) = pair(value, b'=', "NAME=FILE")?;
    push(&mut request.dumps, (name.to_owned(), path(file).to_owned()))
}

fn rename(request: &mut Request, value: &[u8]) -> Result<()> {
    let (old, mut new) = pair(value, b'=', "OLD=NEW[,FLAGS]")?;
    let sections = &mut request.edits.sections;
    if let Some((name, flags)) = split_once(new, b',') {
        push(&mut sections.flags, (Patterns::new([old], Syntax::Literal)?, section_flags(flags)?))?;
        new = name;
    }
    let earlier = sections.rename.insert(old.to_owned(), new.to_owned());
    ensure!(
        earlier.is_none_or(|earlier| earlier == new),
        "section {} is renamed twice",
        Printable(old)
    );
    Ok(())
}

fn debug_link(request: &mut Request, file: &[u8]) -> Result<()> {
    let crc = file_data(path(file))?.checksum()?.crc;
    let name = path(file).file_name().unwrap_or_default().as_bytes().to_owned();
    set(&mut request.edits.debug_link, DebugLink { name, crc })
}

fn remove_note(request: &mut Request, value: &[u8]) -> Result<()> {
    let (owner, kind) = split_once(value, b'/')
        .map_or((None, value), |(owner, kind)| (Some(owner.to_owned()), kind));
    push(
        &mut request.edits.content.remove_notes,
        NoteSelector { owner, kind: NoteType(number_of(kind)?) },
    )
}
