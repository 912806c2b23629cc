//! Checks a command line as a whole, and decides what it does to an ELF file. It touches no file.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use elfwright_elf::rules::{Discard, Edits, Interleave, Mode, Patterns, Syntax, Unloaded};
use elfwright_elf::{Elf, Printable, Strip};

use crate::error::{Result, ensure};
use crate::file_format::FileFormat;
use crate::invocation::{Invocation, Tool};
use crate::options::{DEFAULT_INTERLEAVE, List, Options};

/// A command line that makes sense.
pub struct Request {
    pub(crate) invocation: Invocation,
    /// Their `edits` are complete.
    pub(crate) options: Options,
    /// LLVM obeys every mode that is given. These follow `options.edits`.
    further_edits: Vec<Edits>,
}

impl Request {
    pub(crate) fn new(invocation: Invocation, mut options: Options) -> Result<Self> {
        check_combination(invocation.tool, &options)?;
        let mut modes = modes(invocation.tool, &options);
        options.edits.mode = modes.remove(0);
        add_tool_defaults(invocation.tool, &mut options);
        compile_lists(&mut options)?;
        check_renames(&options)?;
        options.edits.content.interleave = interleave(&options)?;

        let only = |mode| {
            let mut edits = Edits { mode, dialect: invocation.dialect, ..Edits::default() };
            edits.selection.keep = options.edits.selection.keep.clone();
            edits
        };
        let further_edits = modes.into_iter().map(only).collect();
        Ok(Self { invocation, options, further_edits })
    }

    /// Applies the edits to a model. Nothing is written.
    pub fn edit(&self, elf: &mut Elf) -> elfwright_elf::Result<()> {
        self.edit_in_mode(self.options.edits.mode, elf)
    }

    pub(crate) fn edit_in_mode(&self, mode: Mode, elf: &mut Elf) -> elfwright_elf::Result<()> {
        self.options.edits.apply_in_mode(mode, elf)?;
        for edits in &self.further_edits {
            edits.apply(elf)?;
        }
        match self.options.output_format {
            Some(FileFormat::Elf(platform)) => elf.retarget(platform),
            _ => Ok(()),
        }
    }
}

fn check_combination(tool: Tool, options: &Options) -> Result<()> {
    let file_count = options.files.len();
    if tool == Tool::Objcopy {
        ensure!(
            (1..=2).contains(&file_count),
            "expected an input and at most one output; --help lists the options"
        );
        return Ok(());
    }
    ensure!(options.reads_elf() && options.writes_elf(), "strip takes ELF only; objcopy converts");
    ensure!(file_count > 0, "no input file; --help lists the options");
    ensure!(options.output.is_none() || file_count == 1, "with -o, the input must be one file");

    let has_debug_file = options.debug_file.is_some();
    ensure!(!has_debug_file || file_count == 1, "with -f, the input must be one file");
    ensure!(has_debug_file || !options.resolve_relocations, "--reloc-debug-sections needs -f");
    ensure!(has_debug_file || options.debug_link_name.is_none(), "-F needs -f");
    let strips = has_debug_file || !options.modes.is_empty() || !options.lists.is_empty();
    ensure!(
        !(strips && options.only_resolve_relocations),
        "--reloc-debug-sections-only does not go with stripping"
    );
    Ok(())
}

/// The modes to apply, in order. There is at least one.
fn modes(tool: Tool, options: &Options) -> Vec<Mode> {
    let Some(&last) = options.modes.last() else { return vec![default_mode(tool, options)] };
    if !options.is_llvm() {
        return vec![last];
    }
    let strongest_strip = (options.modes.iter())
        .filter_map(|mode| if let Mode::Strip(level) = mode { Some(*level) } else { None })
        .max();
    let is_given = |mode: &Mode| {
        options.modes.contains(mode) || (*mode == Mode::WithoutDwo && options.dwo_file.is_some())
    };
    let others = [Mode::WithoutDwo, Mode::OnlyDwo, Mode::OnlyDebug].into_iter().filter(is_given);
    let modes: Vec<_> = strongest_strip.map(Mode::Strip).into_iter().chain(others).collect();
    if modes.is_empty() { vec![Mode::Copy] } else { modes }
}

fn default_mode(tool: Tool, options: &Options) -> Mode {
    let names_symbols = options.edits.symbols.discard != Discard::Nothing
        || options.lists.contains_key(&List::RemoveSymbols);
    match tool {
        Tool::Objcopy if options.dwo_file.is_some() => Mode::WithoutDwo,
        Tool::Objcopy => Mode::Copy,
        Tool::Strip if names_symbols => Mode::Copy,
        Tool::Strip | Tool::EuStrip => Mode::Strip(Strip::All),
    }
}

/// What a full strip removes besides symbols and debug info depends on whose tool it is.
fn add_tool_defaults(tool: Tool, options: &mut Options) {
    let is_llvm = options.is_llvm();
    let Edits { mode, selection, symbols, .. } = &mut options.edits;
    if *mode == Mode::Strip(Strip::All) && selection.unloaded == Unloaded::Keep {
        if tool == Tool::EuStrip {
            selection.unloaded = Unloaded::RemoveData;
        } else if is_llvm && !options.strips_as_gnu {
            selection.unloaded = Unloaded::RemoveAsLlvm;
        }
    }
    symbols.keep_files |= is_llvm && symbols.discard == Discard::AllLocals;
}

fn compile_lists(options: &mut Options) -> Result<()> {
    let for_symbols = options.syntax;
    let for_sections = if for_symbols == Syntax::Regex { Syntax::Regex } else { Syntax::Glob };
    let Edits { selection, symbols, .. } = &mut options.edits;
    for (list, names) in options.lists.drain() {
        let (patterns, syntax) = match list {
            List::KeepSections => (&mut selection.keep, for_sections),
            List::RemoveSections => (&mut selection.remove, for_sections),
            List::OnlySections => (&mut selection.only, for_sections),
            List::RemoveRelocations => (&mut selection.remove_relocations, for_sections),
            List::KeepSymbols => (&mut symbols.keep, for_symbols),
            List::RemoveSymbols => (&mut symbols.remove, for_symbols),
            List::RemoveUnneededSymbols => (&mut symbols.remove_if_unneeded, for_symbols),
            List::Localize => (&mut symbols.localize, for_symbols),
            List::KeepGlobal => (&mut symbols.keep_global, for_symbols),
            List::Globalize => (&mut symbols.globalize, for_symbols),
            List::Weaken => (&mut symbols.weaken, for_symbols),
            List::SkipSymbols => (&mut symbols.skip, for_symbols),
        };
        *patterns = Patterns::new(names, syntax)?;
    }
    for (names, visibility) in options.visibility.drain(..) {
        symbols.visibility.extend([(Patterns::new(names, for_symbols)?, visibility)]);
    }
    for &index in &options.without_visibility {
        symbols.add[index].visibility = options.new_symbol_visibility;
    }
    Ok(())
}

/// LLVM lets several symbols take one name.
fn check_renames(options: &Options) -> Result<()> {
    if options.is_llvm() {
        return Ok(());
    }
    let mut new_names = HashSet::new();
    for name in options.edits.symbols.rename.values() {
        ensure!(new_names.insert(name), "more than one symbol is renamed to {}", Printable(name));
    }
    Ok(())
}

fn interleave(options: &Options) -> Result<Option<Interleave>> {
    let Some(first) = options.interleave_first else {
        ensure!(
            options.interleave.is_none(),
            "--interleave needs --byte, to say which byte to keep"
        );
        return Ok(None);
    };
    let period = options.interleave.unwrap_or(DEFAULT_INTERLEAVE);
    let width = options.interleave_width.map_or(1, NonZeroUsize::get);
    ensure!(
        first.saturating_add(width) <= period.get(),
        "--byte plus --interleave-width must not pass --interleave"
    );
    Ok(Some(Interleave { period, first, width }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::Parsed;

    fn request(program: &str, flags: &str) -> Box<Request> {
        let tool = if program.ends_with("strip") { Tool::Strip } else { Tool::Objcopy };
        let arguments: Vec<_> = flags.split_whitespace().chain(["file"]).map(Into::into).collect();
        match Invocation::named(tool, program).parse(&arguments).unwrap() {
            Parsed::Request(request) => request,
            _ => panic!("{flags} asks for no work"),
        }
    }

    fn modes_of(program: &str, flags: &str) -> Vec<Mode> {
        let request = request(program, flags);
        [&request.options.edits]
            .into_iter()
            .chain(&request.further_edits)
            .map(|it| it.mode)
            .collect()
    }

    #[test]
    fn gnu_obeys_the_last_mode_and_llvm_all() {
        let flags = "--strip-all --only-keep-debug -g";
        assert_eq!(modes_of("objcopy", flags), [Mode::Strip(Strip::Debug)]);
        assert_eq!(modes_of("llvm-objcopy", flags), [Mode::Strip(Strip::All), Mode::OnlyDebug]);
    }

    #[test]
    fn strip_takes_everything_unless_it_is_told_what_to_take() {
        for program in ["strip", "llvm-strip"] {
            assert_eq!(modes_of(program, "-R .comment"), [Mode::Strip(Strip::All)]);
            assert_eq!(modes_of(program, "-N main"), [Mode::Copy]);
            assert_eq!(modes_of(program, "-s --no-strip-all"), [Mode::Copy]);
        }
    }
}
