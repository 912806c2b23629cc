//! The flags for sections.

use std::os::unix::ffi::OsStrExt;

use elfwright_elf::abi::{NoteType, SectionType};
use elfwright_elf::rules::{NoteSelector, Patterns, Syntax};
use elfwright_elf::{Data, DebugLink, Printable};

use super::{BOTH, Flag, OBJCOPY, option, push, set, switch};
use crate::error::{Result, ensure};
use crate::options::{List, Options};
use crate::values::{
    compression, file_data, glob, number, number_of, optional_prefix, pair, path, section_flags,
    split_once,
};

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(BOTH, &["-R", "--remove-section"], "GLOB", "Remove sections", remove),
    option(OBJCOPY, &["-j", "--only-section"], "GLOB", "Remove all other sections", |o, v| o.add(List::OnlySections, v)),
    option(BOTH, &["--keep-section"], "GLOB", "Keep sections, whatever else says", |o, v| o.add(List::KeepSections, v)),
    option(BOTH, &["--remove-relocations"], "GLOB", "Remove the relocations of sections",
        |o, v| o.add(List::RemoveRelocations, v)),
    option(OBJCOPY, &["--add-section"], "NAME=FILE", "Add a section", |o, v| push(&mut o.edits.sections.add, named_file(v)?)),
    option(OBJCOPY, &["--update-section"], "NAME=FILE", "Replace a section's content",
        |o, v| push(&mut o.edits.sections.update, named_file(v)?)),
    option(OBJCOPY, &["--dump-section"], "NAME=FILE", "Write a section's content to FILE", dump),
    option(OBJCOPY, &["--rename-section"], "OLD=NEW[,FLAGS]", "Rename a section", rename),
    option(OBJCOPY, &["--prefix-sections"], "PREFIX", "Prefix the names of all sections",
        |o, v| set(&mut o.edits.sections.prefix, v)),
    option(OBJCOPY, &["--prefix-alloc-sections"], "PREFIX", "Prefix the names of allocated sections",
        |o, v| set(&mut o.edits.sections.allocated_prefix, v)),
    option(OBJCOPY, &["--set-section-flags"], "GLOB=FLAGS", "Set the flags of sections",
        |o, v| push(&mut o.edits.sections.flags, setting(v, section_flags)?)),
    option(OBJCOPY, &["--set-section-alignment"], "GLOB=BYTES", "Set their alignment",
        |o, v| push(&mut o.edits.sections.align, setting(v, alignment)?)),
    option(OBJCOPY, &["--set-section-type"], "GLOB=NUMBER", "Set their type",
        |o, v| push(&mut o.edits.sections.kind, setting(v, |kind| number_of(kind).map(SectionType))?)).llvm(),
    option(OBJCOPY, &["--add-gnu-debuglink"], "FILE", "Link to a debug file", debug_link),
    switch(OBJCOPY, &["--compress-debug-sections"], "Convert debug sections to zlib (default), zlib-gnu, zstd or none",
        |o, v| set(&mut o.edits.debug_compression, compression(v)?)).value_is_optional("FORMAT"),
    switch(OBJCOPY, &["--decompress-debug-sections"], "Inflate debug sections",
        |o, _| set(&mut o.edits.debug_compression, Some(None))),
    option(OBJCOPY, &["--compress-sections"], "GLOB=FORMAT", "Convert any sections that are not allocated",
        |o, v| push(&mut o.edits.compression, setting(v, compression)?)).llvm(),
    switch(BOTH, &["-M", "--merge-notes"], "Merge redundant build attribute notes",
        |o, _| set(&mut o.edits.content.merge_notes, true)),
    switch(BOTH, &["--no-merge-notes"], "Do not (default)", |o, _| set(&mut o.edits.content.merge_notes, false)),
    option(OBJCOPY, &["--remove-note"], "[OWNER/]TYPE", "Remove notes that are not loaded", remove_note).llvm(),
    switch(OBJCOPY, &["--verify-note-sections"], "Check that added and updated notes parse (LLVM's default)",
        |o, _| set(&mut o.edits.sections.verify_notes, true)).llvm(),
    switch(OBJCOPY, &["--no-verify-note-sections"], "Do not",
        |o, _| set(&mut o.edits.sections.verify_notes, false)).llvm(),
];

fn remove(options: &mut Options, pattern: &[u8]) -> Result<()> {
    // `.rela.text*` stands for the relocations of `.text*`.
    let (negation, name) = pattern.split_at(usize::from(pattern.starts_with(b"!")));
    if let Some(target) =
        name.strip_prefix(b".rel").map(|rest| rest.strip_prefix(b"a").unwrap_or(rest))
    {
        options.add(List::RemoveRelocations, &[negation, target].concat())?;
    }
    options.add(List::RemoveSections, pattern)
}

fn setting<T>(value: &[u8], parse: fn(&[u8]) -> Result<T>) -> Result<(Patterns, T)> {
    let (pattern, value) = pair(value, b'=', "SECTION=VALUE")?;
    Ok((glob(pattern)?, parse(value)?))
}

fn alignment(value: &[u8]) -> Result<u64> {
    let align = number(value)?;
    ensure!(align.is_power_of_two(), "an alignment is a power of two");
    Ok(align)
}

fn named_file(value: &[u8]) -> Result<(Vec<u8>, Data)> {
    let (name, file) = pair(value, b'=', "NAME=FILE")?;
    Ok((name.to_owned(), file_data(path(file))?))
}

fn dump(options: &mut Options, value: &[u8]) -> Result<()> {
    let (name, file) = pair(value, b'=', "NAME=FILE")?;
    push(&mut options.dumps, (name.to_owned(), path(file).to_owned()))
}

fn rename(options: &mut Options, value: &[u8]) -> Result<()> {
    let (old, mut new) = pair(value, b'=', "OLD=NEW[,FLAGS]")?;
    let sections = &mut options.edits.sections;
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

fn debug_link(options: &mut Options, file: &[u8]) -> Result<()> {
    let crc = file_data(path(file))?.checksum()?.crc;
    let name = path(file).file_name().unwrap_or_default().as_bytes().to_owned();
    set(&mut options.edits.debug_link, DebugLink { name, crc })
}

fn remove_note(options: &mut Options, value: &[u8]) -> Result<()> {
    let (owner, kind) = optional_prefix(value, b'/');
    push(
        &mut options.edits.content.remove_notes,
        NoteSelector { owner, kind: NoteType(number_of(kind)?) },
    )
}
