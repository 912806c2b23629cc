//! What to strip, how to write, and the flags that are refused.

use elfwright_elf::rules::{Mode, Syntax, Unloaded};
use elfwright_elf::{Stamps, Strip};

use super::{Action, BOTH, EU_STRIP, Flag, OBJCOPY, STRIP, Setter, option, set, special, switch};
use crate::dropin::Tool;
use crate::dropin::values::path;

const ALL: &str = "Remove all symbols and relocations";
const DEBUG: &str = "Remove debug sections and symbols";
const STRIP_ALL: Setter = |r, _| set(&mut r.mode, Mode::Strip(Strip::All));
const STRIP_DEBUG: Setter = |r, _| set(&mut r.mode, Mode::Strip(Strip::Debug));

#[rustfmt::skip]
pub(super) const MODES: &[Flag] = &[
    switch(OBJCOPY, &["-S", "--strip-all"], ALL, STRIP_ALL),
    switch(STRIP, &["-s", "--strip-all"], ALL, STRIP_ALL),
    switch(BOTH, &["--strip-all-gnu"], "The same", STRIP_ALL).llvm(),
    switch(OBJCOPY, &["-g", "--strip-debug"], DEBUG, STRIP_DEBUG),
    switch(&[Tool::Strip, Tool::EuStrip], &["-g", "-S", "-d", "--strip-debug"], DEBUG, STRIP_DEBUG),
    switch(BOTH, &["--strip-unneeded"], "Also remove the symbols that linking does not need",
        |r, _| set(&mut r.mode, Mode::Strip(Strip::Unneeded))),
    switch(STRIP, &["--no-strip-all"], "Do only what other options say",
        |r, _| if r.mode.is_none() { set(&mut r.mode, Mode::Copy) } else { Ok(()) }).llvm(),
    switch(BOTH, &["--only-keep-debug"], "Make a debug file", |r, _| set(&mut r.mode, Mode::OnlyDebug)),
    switch(BOTH, &["--strip-dwo"], "Remove the .dwo sections", |r, _| set(&mut r.mode, Mode::WithoutDwo)),
    switch(OBJCOPY, &["--extract-dwo"], "Keep only the .dwo sections", |r, _| set(&mut r.mode, Mode::OnlyDwo)),
    option(OBJCOPY, &["--split-dwo"], "FILE", "Move the .dwo sections to FILE",
        |r, v| set(&mut r.dwo_file, path(v).to_owned())).llvm(),
    switch(OBJCOPY, &["--extract-symbol"], "Empty all sections, and keep the symbols",
        |r, _| set(&mut r.edits.content.empty_all, true)),
    switch(OBJCOPY, &["--strip-non-alloc"], "Remove all sections that are not loaded",
        |r, _| set(&mut r.edits.selection.unloaded, Unloaded::Remove)).llvm(),
    switch(BOTH, &["--strip-section-headers", "--strip-sections"], "Also remove the section headers",
        |r, _| set(&mut r.edits.selection.omit_section_headers, true)),
];

const EVERY: &[Tool] = &[Tool::Objcopy, Tool::Strip, Tool::EuStrip];

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(STRIP, &["-o"], "FILE", "Write to FILE, not in place", |r, v| set(&mut r.output, path(v).to_owned())),
    switch(BOTH, &["-w", "--wildcard"], "Read symbol names as globs", |r, _| set(&mut r.syntax, Syntax::Glob)),
    switch(BOTH, &["--regex"], "Read symbol and section names as regular expressions",
        |r, _| set(&mut r.syntax, Syntax::Regex)).llvm(),
    switch(EVERY, &["-p", "--preserve-dates"], "Keep the access and modification times",
        |r, _| set(&mut r.preserve_dates, true)),
    switch(BOTH, &["-D", "--enable-deterministic-archives"], "Zero the dates and owners in an archive (default)",
        |r, _| set(&mut r.stamps, Stamps::Deterministic)),
    switch(BOTH, &["-U", "--disable-deterministic-archives"], "Keep them", |r, _| set(&mut r.stamps, Stamps::Kept)),
    switch(BOTH, &["--allow-broken-links"], "Clear links to removed sections (default)", |_, _| Ok(())).llvm(),
    switch(BOTH, &["-v", "--verbose"], "Name each file that is written", |r, _| set(&mut r.verbose, true)),
    special(BOTH, &["--info"], "List the formats", Action::Formats),
    special(EVERY, &["-V", "--version"], "Print the version", Action::Version),
    special(BOTH, &["-h", "--help"], "Print this help", Action::Help),
    special(EU_STRIP, &["-?", "--help", "--usage"], "Print this help", Action::Help),

    refused(OBJCOPY, &["--debugging"], "stabs are not converted"),
    refused(OBJCOPY, &["--alt-machine-code"], "name the format with -O"),
    refused(OBJCOPY, &["--writable-text"], NOT_ELF),
    refused(OBJCOPY, &["--readonly-text"], NOT_ELF),
    refused(OBJCOPY, &["--pure"], NOT_ELF),
    refused(OBJCOPY, &["--impure"], NOT_ELF),
    refused(OBJCOPY, &["--file-alignment"], NOT_ELF),
    refused(OBJCOPY, &["--section-alignment"], NOT_ELF),
    refused(OBJCOPY, &["--heap"], NOT_ELF),
    refused(OBJCOPY, &["--stack"], NOT_ELF),
    refused(OBJCOPY, &["--image-base"], NOT_ELF),
    refused(OBJCOPY, &["--subsystem"], NOT_ELF),
    refused(OBJCOPY, &["--long-section-names"], NOT_ELF),
    refused(BOTH, &["--extract-section"], NOT_ELF).llvm(),
    refused(BOTH, &["--keep-undefined"], NOT_ELF).llvm(),
    refused(STRIP, &["-T"], NOT_ELF).llvm(),
    refused(OBJCOPY, &["--extract-partition"], PARTITIONS).llvm(),
    refused(OBJCOPY, &["--extract-main-partition"], PARTITIONS).llvm(),
    refused(STRIP, &["--plugin"], "LTO objects need none"),
];

const NOT_ELF: &str = "it is for formats other than ELF";
const PARTITIONS: &str = "lld's partitions are experimental";

const fn refused(
    tools: &'static [Tool],
    names: &'static [&'static str],
    why: &'static str,
) -> Flag {
    special(tools, names, why, Action::Unsupported)
}
