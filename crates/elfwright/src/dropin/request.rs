//! What a command line asks for, before it is checked as a whole.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use elfwright_elf::abi::SymbolVisibility;
use elfwright_elf::rules::{Edits, Interleave, Mode, Patterns, Syntax};
use elfwright_elf::{Elf, Padding, Printable, Stamps};

use super::targets::FileFormat;
use super::values;

/// The sets of names that flags add to. They are compiled last, as `-w` may come after them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Set {
    KeepSections,
    RemoveSections,
    OnlySections,
    RemoveRelocations,
    KeepSymbols,
    RemoveSymbols,
    RemoveUnneededSymbols,
    Localize,
    KeepGlobal,
    Globalize,
    Weaken,
    SkipSymbols,
}

#[derive(Default)]
pub(super) struct Request {
    pub(super) files: Vec<PathBuf>,
    pub(super) output: Option<PathBuf>,
    /// Complete only after [`finish`](Self::finish).
    pub(super) edits: Edits,
    pub(super) mode: Option<Mode>,
    pub(super) syntax: Syntax,
    pub(super) sets: HashMap<Set, Vec<Vec<u8>>>,
    pub(super) visibility: Vec<(Vec<Vec<u8>>, SymbolVisibility)>,
    pub(super) new_symbol_visibility: SymbolVisibility,
    /// The positions in `edits.symbols.add` that take `new_symbol_visibility`.
    pub(super) without_visibility: Vec<usize>,
    /// The patterns of address changes, to warn about those that match nothing.
    pub(super) moved_sections: Vec<Vec<u8>>,
    pub(super) quiet_about_moves: bool,

    pub(super) input_format: Option<FileFormat>,
    pub(super) output_format: Option<FileFormat>,
    pub(super) architecture: Option<Vec<u8>>,
    pub(super) binary_symbol_stem: Option<Vec<u8>>,
    pub(super) padding: Padding,
    pub(super) record_len: Option<usize>,
    pub(super) force_s3: bool,
    pub(super) verilog_width: Option<usize>,
    pub(super) interleave: Option<NonZeroUsize>,
    pub(super) interleave_first: Option<usize>,
    pub(super) interleave_width: Option<NonZeroUsize>,

    pub(super) dumps: Vec<(Vec<u8>, PathBuf)>,
    pub(super) dwo_file: Option<PathBuf>,
    pub(super) debug_file: Option<PathBuf>,
    pub(super) debug_link_name: Option<PathBuf>,
    pub(super) resolve_relocations: bool,
    pub(super) only_resolve_relocations: bool,

    pub(super) stamps: Stamps,
    pub(super) preserve_dates: bool,
    pub(super) verbose: bool,
}

impl Request {
    pub(super) fn add(&mut self, set: Set, name: &[u8]) -> Result<()> {
        self.sets.entry(set).or_default().push(name.to_owned());
        Ok(())
    }

    pub(super) fn add_list(&mut self, set: Set, file: &[u8]) -> Result<()> {
        self.sets
            .entry(set)
            .or_default()
            .extend(values::list(file)?.into_iter().map(|[name]| name));
        Ok(())
    }

    /// Completes `edits`, with `default` as the mode if no flag has chosen one.
    pub(super) fn finish(&mut self, default: Mode) -> Result<()> {
        let for_sections = if self.syntax == Syntax::Regex { Syntax::Regex } else { Syntax::Glob };
        let Edits { selection, symbols, .. } = &mut self.edits;
        for (set, names) in self.sets.drain() {
            let (patterns, syntax) = match set {
                Set::KeepSections => (&mut selection.keep, for_sections),
                Set::RemoveSections => (&mut selection.remove, for_sections),
                Set::OnlySections => (&mut selection.only, for_sections),
                Set::RemoveRelocations => (&mut selection.remove_relocations, for_sections),
                Set::KeepSymbols => (&mut symbols.keep, self.syntax),
                Set::RemoveSymbols => (&mut symbols.remove, self.syntax),
                Set::RemoveUnneededSymbols => (&mut symbols.remove_if_unneeded, self.syntax),
                Set::Localize => (&mut symbols.localize, self.syntax),
                Set::KeepGlobal => (&mut symbols.keep_global, self.syntax),
                Set::Globalize => (&mut symbols.globalize, self.syntax),
                Set::Weaken => (&mut symbols.weaken, self.syntax),
                Set::SkipSymbols => (&mut symbols.skip, self.syntax),
            };
            *patterns = Patterns::new(names, syntax)?;
        }
        for (names, visibility) in self.visibility.drain(..) {
            symbols.visibility.extend([(Patterns::new(names, self.syntax)?, visibility)]);
        }
        for &index in &self.without_visibility {
            symbols.add[index].visibility = self.new_symbol_visibility;
        }
        let mut new_names = HashSet::new();
        for name in symbols.rename.values() {
            ensure!(
                new_names.insert(name),
                "more than one symbol is renamed to {}",
                Printable(name)
            );
        }
        self.edits.mode = self.mode.unwrap_or(default);
        self.edits.content.interleave = self.validated_interleave()?;
        Ok(())
    }

    pub(super) fn reads_elf(&self) -> bool {
        matches!(self.input_format, None | Some(FileFormat::Elf(_)))
    }

    pub(super) fn writes_elf(&self) -> bool {
        matches!(self.output_format, None | Some(FileFormat::Elf(_)))
    }

    pub(super) fn apply(&self, mode: Mode, elf: &mut Elf) -> elfwright_elf::Result<()> {
        self.edits.apply_in_mode(mode, elf)?;
        match self.output_format {
            Some(FileFormat::Elf(platform)) => elf.retarget(platform),
            _ => Ok(()),
        }
    }

    fn validated_interleave(&self) -> Result<Option<Interleave>> {
        let Some(first) = self.interleave_first else {
            ensure!(
                self.interleave.is_none(),
                "--interleave needs --byte, to say which byte to keep"
            );
            return Ok(None);
        };
        let period = self.interleave.unwrap_or(DEFAULT_INTERLEAVE);
        let width = self.interleave_width.map_or(1, NonZeroUsize::get);
        ensure!(
            first.saturating_add(width) <= period.get(),
            "--byte plus --interleave-width must not pass --interleave"
        );
        Ok(Some(Interleave { period, first, width }))
    }
}

pub(super) const DEFAULT_INTERLEAVE: NonZeroUsize = NonZeroUsize::new(4).unwrap();
