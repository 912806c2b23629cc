//! Edits by rule, with the meaning that objcopy gives its options.

mod addresses;
mod assignments;
mod binding;
mod compression;
mod content;
mod globs;
mod mode;
mod new_symbols;
mod notes;
mod pattern;
mod sections;
mod selection;
mod symbol_filter;
mod symbols;

pub use addresses::{AddressChange, AddressRules};
pub use assignments::Assignments;
pub use content::{ContentRules, Interleave};
pub use mode::{Dialect, Mode};
pub use new_symbols::NewSymbol;
pub use notes::NoteSelector;
pub use pattern::{Patterns, Syntax, unmatched_globs};
pub use sections::{FlagSet, SectionRules};
pub use selection::{Selection, Unloaded};
pub use symbols::{Discard, SymbolRules};

pub use crate::Strip;
use crate::{Compression, Context, DebugLink, Elf, Result};

/// A set of rules that can be applied to any number of files. Rules name sections as they are in
/// the input, and symbols as they are once renamed.
///
/// ```
/// use elfwright_elf::rules::{Edits, Mode, Patterns, Syntax};
/// use elfwright_elf::{Elf, Strip};
///
/// let mut edits = Edits { mode: Mode::Strip(Strip::All), ..Edits::default() };
/// edits.symbols.keep = Patterns::new(["mai?"], Syntax::Glob)?;
/// let mut elf = Elf::open(std::env::current_exe()?)?;
/// edits.apply(&mut elf)?;
/// let symbols = elf.symbols()?;
/// assert!(symbols.iter().map(|(_, symbol)| symbols.name(symbol)).eq([b"main"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// The main thing to do.
    pub mode: Mode,
    /// Whom to follow where GNU and LLVM differ.
    pub dialect: Dialect,
    /// Which sections stay.
    pub selection: Selection,
    /// New sections, and new names and attributes.
    pub sections: SectionRules,
    /// Which symbols stay, and how they are named and bound.
    pub symbols: SymbolRules,
    /// Where sections are loaded and run.
    pub addresses: AddressRules,
    /// Changes within sections.
    pub content: ContentRules,
    /// Convert the debug sections to this format; `Some(None)` inflates them.
    pub debug_compression: Option<Option<Compression>>,
    /// The same for any sections.
    pub compression: Assignments<Option<Compression>>,
    /// Add this debug link, in place of any that is there.
    pub debug_link: Option<DebugLink>,
}

impl Edits {
    /// Applies the rules. If none of them changes anything, the model stays unedited.
    pub fn apply(&self, elf: &mut Elf) -> Result<()> {
        self.apply_in_mode(self.mode, elf)
    }

    /// The same, with `mode` in place of its own.
    pub fn apply_in_mode(&self, mode: Mode, elf: &mut Elf) -> Result<()> {
        let path = elf.path().to_owned();
        self.apply_each(mode, elf).in_file(&path)
    }

    fn apply_each(&self, mode: Mode, elf: &mut Elf) -> Result<()> {
        self.selection.apply(elf, mode, self.dialect, &self.symbols)?;
        if mode == Mode::OnlyDebug {
            elf.hollow_out(|section| {
                section.is_go_table() || self.selection.keep.matches_section(section)
            });
        }
        self.sections.add_and_update(elf)?;
        symbol_filter::apply(elf, &self.symbols, &self.selection, mode, self.dialect)?;
        self.addresses.apply(elf)?;
        self.sections.set_attributes(elf, self.dialect)?;
        self.sections.check_growth(elf)?;
        if let Some(compression) = self.debug_compression {
            elf.convert_debug_sections(compression);
        }
        compression::apply(elf, &self.compression)?;
        self.sections.rename(elf);
        new_symbols::add(elf, &self.symbols.add)?;
        self.content.apply(elf)?;
        if let Some(link) = &self.debug_link {
            elf.set_debug_link(link);
        }
        if self.selection.omit_section_headers {
            elf.omit_section_headers()?;
        }
        Ok(())
    }
}
