//! The flags that only eu-strip has, or that mean something else to it.

use super::{EU_STRIP, Flag, option, set, switch};
use crate::error::{Result, ensure};
use crate::options::{List, Options};
use crate::values::path;

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(EU_STRIP, &["-f"], "FILE", "Write what is removed to a debug file", |o, v| set(&mut o.debug_file, path(v).to_owned())),
    option(EU_STRIP, &["-F"], "NAME", "Link to it by this name", |o, v| set(&mut o.debug_link_name, path(v).to_owned())),
    option(EU_STRIP, &["-o", "--output"], "FILE", "Write to FILE, not in place", |o, v| set(&mut o.output, path(v).to_owned())),
    switch(EU_STRIP, &["--remove-comment"], "Remove .comment too", |o, _| o.add(List::RemoveSections, b".comment")),
    option(EU_STRIP, &["-R", "--remove-section"], "GLOB", "Remove sections too", |o, v| add(o, List::RemoveSections, v)),
    option(EU_STRIP, &["--keep-section"], "GLOB", "Keep sections", |o, v| add(o, List::KeepSections, v)),
    switch(EU_STRIP, &["--reloc-debug-sections"], "Apply the relocations between DWARF sections in the debug file",
        |o, _| set(&mut o.resolve_relocations, true)),
    switch(EU_STRIP, &["--reloc-debug-sections-only"], "Do that to the input, and strip nothing",
        |o, _| set(&mut o.only_resolve_relocations, true)),
    switch(EU_STRIP, &["--strip-sections"], "Also remove the section headers",
        |o, _| set(&mut o.edits.selection.omit_section_headers, true)),
    switch(EU_STRIP, &["--permissive"], "Allow any alignment of sections (default)", |_, _| Ok(())),
];

fn add(options: &mut Options, list: List, pattern: &[u8]) -> Result<()> {
    let is_extended =
        pattern.array_windows().any(|[kind, next]| b"?*+@!".contains(kind) && *next == b'(');
    ensure!(
        !is_extended,
        "extended patterns such as @(a|b) are not supported; give the option once for each"
    );
    options.add(list, pattern)
}
