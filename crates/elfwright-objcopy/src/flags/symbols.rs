//! The flags for symbols.

use elfwright_elf::rules::Discard;
use elfwright_elf::{Printable, abi};

use super::{BOTH, Flag, OBJCOPY, option, push, set, switch};
use crate::error::{Result, ensure};
use crate::options::{List, Options};
use crate::values::{choice, list, new_symbol, pair, visibility};

const FROM_FILE: &str = "The same, for each line of FILE";

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    option(BOTH, &["-K", "--keep-symbol"], "NAME", "Keep a symbol, whatever else says", |o, v| o.add(List::KeepSymbols, v)),
    option(OBJCOPY, &["--keep-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::KeepSymbols, v)),
    option(BOTH, &["-N", "--strip-symbol"], "NAME", "Remove a symbol", |o, v| o.add(List::RemoveSymbols, v)),
    option(OBJCOPY, &["--strip-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::RemoveSymbols, v)),
    option(OBJCOPY, &["--strip-unneeded-symbol"], "NAME", "Remove a symbol, unless a relocation needs it",
        |o, v| o.add(List::RemoveUnneededSymbols, v)),
    option(OBJCOPY, &["--strip-unneeded-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::RemoveUnneededSymbols, v)),
    switch(BOTH, &["--keep-file-symbols"], "Keep the names of source files", |o, _| set(&mut o.edits.symbols.keep_files, true)),
    switch(BOTH, &["--keep-section-symbols"], "Keep section symbols", |o, _| set(&mut o.edits.symbols.keep_sections, true)),
    switch(BOTH, &["-x", "--discard-all"], "Remove local symbols and debug sections",
        |o, _| set(&mut o.edits.symbols.discard, Discard::AllLocals)),
    switch(BOTH, &["-X", "--discard-locals"], "Remove the compiler's labels",
        |o, _| set(&mut o.edits.symbols.discard, Discard::Labels)),

    option(OBJCOPY, &["-L", "--localize-symbol"], "NAME", "Make a symbol local", |o, v| o.add(List::Localize, v)),
    option(OBJCOPY, &["--localize-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::Localize, v)),
    switch(OBJCOPY, &["--localize-hidden"], "Make hidden symbols local", |o, _| set(&mut o.edits.symbols.localize_hidden, true)),
    option(OBJCOPY, &["-G", "--keep-global-symbol"], "NAME", "Make all other symbols local", |o, v| o.add(List::KeepGlobal, v)),
    option(OBJCOPY, &["--keep-global-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::KeepGlobal, v)),
    option(OBJCOPY, &["--globalize-symbol"], "NAME", "Make a symbol global", |o, v| o.add(List::Globalize, v)),
    option(OBJCOPY, &["--globalize-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::Globalize, v)),
    option(OBJCOPY, &["-W", "--weaken-symbol"], "NAME", "Make a symbol weak", |o, v| o.add(List::Weaken, v)),
    option(OBJCOPY, &["--weaken-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::Weaken, v)),
    switch(OBJCOPY, &["--weaken"], "Make all global symbols weak", |o, _| set(&mut o.edits.symbols.weaken_all, true)),
    option(OBJCOPY, &["--set-symbol-visibility"], "NAME=VISIBILITY", "Set a symbol's visibility",
        |o, v| set_visibility(o, v, |name| Ok(vec![name.to_owned()]))).llvm(),
    option(OBJCOPY, &["--set-symbols-visibility"], "FILE=VISIBILITY", FROM_FILE,
        |o, v| set_visibility(o, v, |file| Ok(list::<1>(file)?.into_flattened()))).llvm(),
    option(OBJCOPY, &["--elf-stt-common"], "yes|no", "Give common symbols the type STT_COMMON, or STT_OBJECT",
        |o, v| set(&mut o.edits.symbols.common_type, choice(v, &[("yes", abi::STT_COMMON), ("no", abi::STT_OBJECT)])?)),

    option(OBJCOPY, &["--redefine-sym"], "OLD=NEW", "Rename a symbol",
        |o, v| pair(v, b'=', "OLD=NEW").and_then(|(old, new)| rename(o, old, new))),
    option(OBJCOPY, &["--redefine-syms"], "FILE", "The same, for each line 'OLD NEW' of FILE",
        |o, v| list(v)?.iter().try_for_each(|[old, new]| rename(o, old, new))),
    option(OBJCOPY, &["--prefix-symbols"], "PREFIX", "Prefix all names", |o, v| set(&mut o.edits.symbols.prefix, v)),
    option(OBJCOPY, &["--remove-symbol-prefix"], "PREFIX", "Take a prefix off all names that have it",
        |o, v| set(&mut o.edits.symbols.remove_prefix, v)).llvm(),
    switch(OBJCOPY, &["--change-leading-char", "--remove-leading-char"], "Nothing: ELF has no leading character", |_, _| Ok(())),
    option(OBJCOPY, &["--skip-symbol"], "NAME", "Do not rename or rebind a symbol", |o, v| o.add(List::SkipSymbols, v)).llvm(),
    option(OBJCOPY, &["--skip-symbols"], "FILE", FROM_FILE, |o, v| o.add_file(List::SkipSymbols, v)).llvm(),
    option(OBJCOPY, &["--add-symbol"], "NAME=[SECTION:]VALUE[,FLAGS]", "Add a symbol", add),
    option(OBJCOPY, &["--new-symbol-visibility"], "VISIBILITY", "Set the visibility of new symbols",
        |o, v| set(&mut o.new_symbol_visibility, visibility(v)?)).llvm(),
];

fn set_visibility(
    options: &mut Options,
    value: &[u8],
    names: fn(&[u8]) -> Result<Vec<Vec<u8>>>,
) -> Result<()> {
    let (which, wanted) = pair(value, b'=', "NAME=VISIBILITY")?;
    push(&mut options.visibility, (names(which)?, visibility(wanted)?))
}

fn rename(options: &mut Options, old: &[u8], new: &[u8]) -> Result<()> {
    let earlier = options.edits.symbols.rename.insert(old.to_owned(), new.to_owned());
    ensure!(earlier.is_none(), "symbol {} is renamed twice", Printable(old));
    Ok(())
}

fn add(options: &mut Options, value: &[u8]) -> Result<()> {
    let (symbol, has_visibility) = new_symbol(value, options.edits.dialect)?;
    if !has_visibility {
        options.without_visibility.push(options.edits.symbols.add.len());
    }
    push(&mut options.edits.symbols.add, symbol)
}
