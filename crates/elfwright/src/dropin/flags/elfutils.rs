//! The flags that only eu-strip has, or that mean something else to it.

use anyhow::{Result, ensure};

use super::{EU_STRIP, Flag, option, set, switch};
use crate::dropin::request::{Request, Set};
use crate::dropin::values::path;

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(EU_STRIP, &["-f"], "FILE", "Write what is removed to a debug file", |r, v| set(&mut r.debug_file, path(v).to_owned())),
    option(EU_STRIP, &["-F"], "NAME", "Link to it by this name", |r, v| set(&mut r.debug_link_name, path(v).to_owned())),
    option(EU_STRIP, &["-o", "--output"], "FILE", "Write to FILE, not in place", |r, v| set(&mut r.output, path(v).to_owned())),
    switch(EU_STRIP, &["--remove-comment"], "Remove .comment too", |r, _| r.add(Set::RemoveSections, b".comment")),
    option(EU_STRIP, &["-R", "--remove-section"], "GLOB", "Remove sections too", |r, v| add(r, Set::RemoveSections, v)),
    option(EU_STRIP, &["--keep-section"], "GLOB", "Keep sections", |r, v| add(r, Set::KeepSections, v)),
    switch(EU_STRIP, &["--reloc-debug-sections"], "Apply the relocations between DWARF sections in the debug file",
        |r, _| set(&mut r.resolve_relocations, true)),
    switch(EU_STRIP, &["--reloc-debug-sections-only"], "Do that to the input, and strip nothing",
        |r, _| set(&mut r.only_resolve_relocations, true)),
    switch(EU_STRIP, &["--strip-sections"], "Also remove the section headers",
        |r, _| set(&mut r.edits.selection.omit_section_headers, true)),
    switch(EU_STRIP, &["--permissive"], "Allow any alignment of sections (default)", |_, _| Ok(())),
];

fn add(request: &mut Request, set: Set, pattern: &[u8]) -> Result<()> {
    let is_extended =
        pattern.array_windows().any(|[kind, next]| b"?*+@!".contains(kind) && *next == b'(');
    ensure!(
        !is_extended,
        "extended patterns such as @(a|b) are not supported; give the option once for each"
    );
    request.add(set, pattern)
}
