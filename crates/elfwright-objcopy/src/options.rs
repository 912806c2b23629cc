//! What the flags have set, before it is checked as a whole.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use elfwright_elf::abi::SymbolVisibility;
use elfwright_elf::rules::{Dialect, Edits, Mode, Syntax};
use elfwright_elf::{Padding, Stamps};

use crate::error::Result;
use crate::file_format::FileFormat;
use crate::values;

pub(crate) const DEFAULT_INTERLEAVE: NonZeroUsize = NonZeroUsize::new(4).unwrap();

/// The lists of names that flags add to. They are compiled last, as `-w` may come after them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum List {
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
pub(crate) struct Options {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) output: Option<PathBuf>,
    /// The long name of each flag that was given.
    pub(crate) flags: Vec<&'static str>,

    /// The edits that one flag says all about. The fields below it have yet to be worked in.
    pub(crate) edits: Edits,
    /// In the order of their flags.
    pub(crate) modes: Vec<Mode>,
    /// Whether `--strip-all` is to mean what it does to GNU, whatever the dialect.
    pub(crate) strips_as_gnu: bool,
    pub(crate) syntax: Syntax,
    pub(crate) lists: HashMap<List, Vec<Vec<u8>>>,
    pub(crate) visibility: Vec<(Vec<Vec<u8>>, SymbolVisibility)>,
    pub(crate) new_symbol_visibility: SymbolVisibility,
    /// The positions in `edits.symbols.add` that take `new_symbol_visibility`.
    pub(crate) without_visibility: Vec<usize>,
    pub(crate) interleave: Option<NonZeroUsize>,
    pub(crate) interleave_first: Option<usize>,
    pub(crate) interleave_width: Option<NonZeroUsize>,
    /// The patterns of address changes, to warn about those that match nothing.
    pub(crate) moved_sections: Vec<Vec<u8>>,
    pub(crate) quiet_about_moves: bool,

    pub(crate) input_format: Option<FileFormat>,
    pub(crate) output_format: Option<FileFormat>,
    pub(crate) architecture: Option<Vec<u8>>,
    pub(crate) binary_symbol_stem: Option<Vec<u8>>,
    pub(crate) padding: Padding,
    pub(crate) record_len: Option<usize>,
    pub(crate) force_s3: bool,
    pub(crate) verilog_width: Option<usize>,

    /// Section names, and the files to write them to.
    pub(crate) dumps: Vec<(Vec<u8>, PathBuf)>,
    pub(crate) dwo_file: Option<PathBuf>,
    pub(crate) debug_file: Option<PathBuf>,
    pub(crate) debug_link_name: Option<PathBuf>,
    pub(crate) resolve_relocations: bool,
    pub(crate) only_resolve_relocations: bool,

    pub(crate) stamps: Stamps,
    pub(crate) preserve_dates: bool,
    pub(crate) verbose: bool,
}

impl Options {
    /// The defaults of a dialect.
    pub(crate) fn new(dialect: Dialect) -> Self {
        let mut options = Self::default();
        options.edits.dialect = dialect;
        if dialect == Dialect::Llvm {
            options.edits.sections.verify_notes = true;
            options.edits.selection.refuse_broken_links = true;
            options.quiet_about_moves = true;
        }
        options
    }

    pub(crate) fn is_llvm(&self) -> bool {
        self.edits.dialect == Dialect::Llvm
    }

    /// Whether the call changes how sections are compressed, and nothing else.
    pub(crate) fn only_converts(&self) -> bool {
        const CONVERTING: [&str; 3] =
            ["--compress-debug-sections", "--decompress-debug-sections", "--compress-sections"];
        const HARMLESS: [&str; 3] =
            ["--verbose", "--preserve-dates", "--enable-deterministic-archives"];
        let mut edits = self.flags.iter().filter(|flag| !HARMLESS.contains(flag)).peekable();
        edits.peek().is_some() && edits.all(|flag| CONVERTING.contains(flag))
    }

    pub(crate) fn add(&mut self, list: List, name: &[u8]) -> Result<()> {
        self.lists.entry(list).or_default().push(name.to_owned());
        Ok(())
    }

    /// Adds the name on each line of `file`.
    pub(crate) fn add_file(&mut self, list: List, file: &[u8]) -> Result<()> {
        let names = values::list::<1>(file)?.into_flattened();
        self.lists.entry(list).or_default().extend(names);
        Ok(())
    }

    pub(crate) fn reads_elf(&self) -> bool {
        self.input_format.is_none_or(FileFormat::is_elf)
    }

    pub(crate) fn writes_elf(&self) -> bool {
        self.output_format.is_none_or(FileFormat::is_elf)
    }
}
