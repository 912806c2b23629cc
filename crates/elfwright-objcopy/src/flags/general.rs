//! What to strip, how to write, and the flags that are refused.

use elfwright_elf::rules::{Mode, Syntax, Unloaded};
use elfwright_elf::{Stamps, Strip};

use super::{
    Action, BOTH, EU_STRIP, Flag, OBJCOPY, STRIP, Setter, option, push, set, special, switch,
};
use crate::error::Result;
use crate::invocation::Tool;
use crate::options::Options;
use crate::values::path;

const ALL: &str = "Remove all symbols and relocations";
const DEBUG: &str = "Remove debug sections and symbols";
const STRIP_ALL: Setter = |o, _| push(&mut o.modes, Mode::Strip(Strip::All));
const STRIP_DEBUG: Setter = |o, _| push(&mut o.modes, Mode::Strip(Strip::Debug));

#[rustfmt::skip]
pub(super) const MODES: &[Flag] = &[
    switch(OBJCOPY, &["-S", "--strip-all"], ALL, STRIP_ALL),
    switch(STRIP, &["-s", "--strip-all"], ALL, STRIP_ALL),
    switch(BOTH, &["--strip-all-gnu"], "The same, but keep other sections that are not loaded, as GNU does", strip_all_as_gnu).llvm(),
    switch(OBJCOPY, &["-g", "--strip-debug"], DEBUG, STRIP_DEBUG),
    switch(&[Tool::Strip, Tool::EuStrip], &["-g", "-S", "-d", "--strip-debug"], DEBUG, STRIP_DEBUG),
    switch(BOTH, &["--strip-unneeded"], "Also remove the symbols that linking does not need",
        |o, _| push(&mut o.modes, Mode::Strip(Strip::Unneeded))),
    switch(STRIP, &["--no-strip-all"], "Do only what other options say", no_strip_all).llvm(),
    switch(BOTH, &["--only-keep-debug"], "Make a debug file", |o, _| push(&mut o.modes, Mode::OnlyDebug)),
    switch(BOTH, &["--strip-dwo"], "Remove the .dwo sections", |o, _| push(&mut o.modes, Mode::WithoutDwo)),
    switch(OBJCOPY, &["--extract-dwo"], "Keep only the .dwo sections", |o, _| push(&mut o.modes, Mode::OnlyDwo)),
    option(OBJCOPY, &["--split-dwo"], "FILE", "Move the .dwo sections to FILE",
        |o, v| set(&mut o.dwo_file, path(v).to_owned())).llvm(),
    switch(OBJCOPY, &["--extract-symbol"], "Empty all sections, and keep the symbols",
        |o, _| set(&mut o.edits.content.empty_all, true)),
    switch(OBJCOPY, &["--strip-non-alloc"], "Remove all sections that are not loaded",
        |o, _| set(&mut o.edits.selection.unloaded, Unloaded::Remove)).llvm(),
    switch(BOTH, &["--strip-section-headers", "--strip-sections"], "Also remove the section headers",
        |o, _| set(&mut o.edits.selection.omit_section_headers, true)),
];

const EVERY: &[Tool] = &[Tool::Objcopy, Tool::Strip, Tool::EuStrip];

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(STRIP, &["-o"], "FILE", "Write to FILE, not in place", |o, v| set(&mut o.output, path(v).to_owned())),
    switch(BOTH, &["-w", "--wildcard"], "Read symbol names as globs", |o, _| set(&mut o.syntax, Syntax::Glob)),
    switch(BOTH, &["--regex"], "Read symbol and section names as regular expressions",
        |o, _| set(&mut o.syntax, Syntax::Regex)).llvm(),
    switch(EVERY, &["-p", "--preserve-dates"], "Keep the access and modification times",
        |o, _| set(&mut o.preserve_dates, true)),
    switch(BOTH, &["-D", "--enable-deterministic-archives"], "Zero the dates and owners in an archive (default)",
        |o, _| set(&mut o.stamps, Stamps::Deterministic)),
    switch(BOTH, &["-U", "--disable-deterministic-archives"], "Keep them", |o, _| set(&mut o.stamps, Stamps::Kept)),
    switch(BOTH, &["--allow-broken-links"], "Clear links to removed sections (GNU's default)",
        |o, _| set(&mut o.edits.selection.refuse_broken_links, false)).llvm(),
    switch(BOTH, &["-v", "--verbose"], "Name each file that is written", |o, _| set(&mut o.verbose, true)),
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

fn strip_all_as_gnu(options: &mut Options, _: &[u8]) -> Result<()> {
    options.strips_as_gnu = true;
    push(&mut options.modes, Mode::Strip(Strip::All))
}

/// It cancels an earlier `--strip-all`, and the default.
fn no_strip_all(options: &mut Options, _: &[u8]) -> Result<()> {
    if !options.strips_as_gnu {
        options.modes.retain(|&mode| mode != Mode::Strip(Strip::All));
    }
    options.modes.insert(0, Mode::Copy);
    Ok(())
}

const NOT_ELF: &str = "it is for formats other than ELF";
const PARTITIONS: &str = "lld's partitions are experimental";

const fn refused(
    tools: &'static [Tool],
    names: &'static [&'static str],
    why: &'static str,
) -> Flag {
    special(tools, names, why, Action::Unsupported)
}
