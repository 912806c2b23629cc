//! The flags for symbols.

use anyhow::{Result, ensure};
use elfwright_elf::rules::Discard;
use elfwright_elf::{Printable, abi};

use super::{BOTH, Flag, OBJCOPY, option, push, set, switch};
use crate::dropin::request::{Request, Set};
use crate::dropin::values::{choice, list, new_symbol, pair, visibility};

const FROM_FILE: &str = "The same, for each line of FILE";

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(BOTH, &["-K", "--keep-symbol"], "NAME", "Keep a symbol, whatever else says", |r, v| r.add(Set::KeepSymbols, v)),
    option(OBJCOPY, &["--keep-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::KeepSymbols, v)),
    option(BOTH, &["-N", "--strip-symbol"], "NAME", "Remove a symbol", |r, v| r.add(Set::RemoveSymbols, v)),
    option(OBJCOPY, &["--strip-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::RemoveSymbols, v)),
    option(OBJCOPY, &["--strip-unneeded-symbol"], "NAME", "Remove a symbol, unless a relocation needs it",
        |r, v| r.add(Set::RemoveUnneededSymbols, v)),
    option(OBJCOPY, &["--strip-unneeded-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::RemoveUnneededSymbols, v)),
    switch(BOTH, &["--keep-file-symbols"], "Keep the names of source files", |r, _| set(&mut r.edits.symbols.keep_files, true)),
    switch(BOTH, &["--keep-section-symbols"], "Keep section symbols", |r, _| set(&mut r.edits.symbols.keep_sections, true)),
    switch(BOTH, &["-x", "--discard-all"], "Remove local symbols and debug sections",
        |r, _| set(&mut r.edits.symbols.discard, Discard::AllLocals)),
    switch(BOTH, &["-X", "--discard-locals"], "Remove the compiler's labels",
        |r, _| set(&mut r.edits.symbols.discard, Discard::Labels)),

    option(OBJCOPY, &["-L", "--localize-symbol"], "NAME", "Make a symbol local", |r, v| r.add(Set::Localize, v)),
    option(OBJCOPY, &["--localize-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::Localize, v)),
    switch(OBJCOPY, &["--localize-hidden"], "Make hidden symbols local", |r, _| set(&mut r.edits.symbols.localize_hidden, true)),
    option(OBJCOPY, &["-G", "--keep-global-symbol"], "NAME", "Make all other symbols local", |r, v| r.add(Set::KeepGlobal, v)),
    option(OBJCOPY, &["--keep-global-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::KeepGlobal, v)),
    option(OBJCOPY, &["--globalize-symbol"], "NAME", "Make a symbol global", |r, v| r.add(Set::Globalize, v)),
    option(OBJCOPY, &["--globalize-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::Globalize, v)),
    option(OBJCOPY, &["-W", "--weaken-symbol"], "NAME", "Make a symbol weak", |r, v| r.add(Set::Weaken, v)),
    option(OBJCOPY, &["--weaken-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::Weaken, v)),
    switch(OBJCOPY, &["--weaken"], "Make all global symbols weak", |r, _| set(&mut r.edits.symbols.weaken_all, true)),
    option(OBJCOPY, &["--set-symbol-visibility"], "NAME=VISIBILITY", "Set a symbol's visibility",
        |r, v| set_visibility(r, v, |name| Ok(vec![name.to_owned()]))).llvm(),
    option(OBJCOPY, &["--set-symbols-visibility"], "FILE=VISIBILITY", FROM_FILE,
        |r, v| set_visibility(r, v, |file| Ok(list::<1>(file)?.into_flattened()))).llvm(),
    option(OBJCOPY, &["--elf-stt-common"], "yes|no", "Give common symbols the type STT_COMMON, or STT_OBJECT",
        |r, v| set(&mut r.edits.symbols.common_type, choice(v, &[("yes", abi::STT_COMMON), ("no", abi::STT_OBJECT)])?)),

    option(OBJCOPY, &["--redefine-sym"], "OLD=NEW", "Rename a symbol",
        |r, v| pair(v, b'=', "OLD=NEW").and_then(|(old, new)| rename(r, old, new))),
    option(OBJCOPY, &["--redefine-syms"], "FILE", "The same, for each line 'OLD NEW' of FILE",
        |r, v| list(v)?.iter().try_for_each(|[old, new]| rename(r, old, new))),
    option(OBJCOPY, &["--prefix-symbols"], "PREFIX", "Prefix all names", |r, v| set(&mut r.edits.symbols.prefix, v)),
    option(OBJCOPY, &["--remove-symbol-prefix"], "PREFIX", "Take a prefix off all names that have it",
        |r, v| set(&mut r.edits.symbols.remove_prefix, v)).llvm(),
    switch(OBJCOPY, &["--change-leading-char", "--remove-leading-char"], "Nothing: ELF has no leading character", |_, _| Ok(())),
    option(OBJCOPY, &["--skip-symbol"], "NAME", "Do not rename or rebind a symbol", |r, v| r.add(Set::SkipSymbols, v)).llvm(),
    option(OBJCOPY, &["--skip-symbols"], "FILE", FROM_FILE, |r, v| r.add_list(Set::SkipSymbols, v)).llvm(),
    option(OBJCOPY, &["--add-symbol"], "NAME=[SECTION:]VALUE[,FLAGS]", "Add a symbol", add),
    option(OBJCOPY, &["--new-symbol-visibility"], "VISIBILITY", "Set the visibility of new symbols",
        |r, v| set(&mut r.new_symbol_visibility, visibility(v)?)).llvm(),
];

fn set_visibility(
    request: &mut Request,
    value: &[u8],
    names: fn(&[u8]) -> Result<Vec<Vec<u8>>>,
) -> Result<()> {
    let (which, wanted) = pair(value, b'=', "NAME=VISIBILITY")?;
    push(&mut request.visibility, (names(which)?, visibility(wanted)?))
}

fn rename(request: &mut Request, old: &[u8], new: &[u8]) -> Result<()> {
    let earlier = request.edits.symbols.rename.insert(old.to_owned(), new.to_owned());
    ensure!(earlier.is_none(), "symbol {} is renamed twice", Printable(old));
    Ok(())
}

fn add(request: &mut Request, value: &[u8]) -> Result<()> {
    let (symbol, has_visibility) = new_symbol(value)?;
    if !has_visibility {
        request.without_visibility.push(request.edits.symbols.add.len());
    }
    push(&mut request.edits.symbols.add, symbol)
}
