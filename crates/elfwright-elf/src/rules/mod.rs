//! Edits by rule, with the meaning that GNU objcopy gives its options.

mod addresses;
mod assignments;
mod content;
mod globs;
mod new_symbols;
mod notes;
mod pattern;
mod sections;
mod selection;
mod symbols;

pub use addresses::{AddressChange, AddressRules};
pub use assignments::Assignments;
pub use content::{ContentRules, Interleave};
pub use new_symbols::NewSymbol;
pub use notes::NoteSelector;
pub use pattern::{Patterns, Syntax};
pub use sections::{FlagSet, SectionRules};
pub use selection::{Selection, Unloaded};
pub use symbols::{Discard, SymbolRules};

use crate::{Compression, Context, DebugLink, Elf, Result, Section};

/// How much to strip. Each level removes all that the one before does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strip {
    /// Debug sections, and the file and section symbols that nothing refers to.
    Debug,
    /// Also every symbol that linking does not need.
    Unneeded,
    /// The whole symbol table, and with it the relocations: an object will no longer link.
    All,
}

/// The main thing to do to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Only what the other rules say.
    #[default]
    Copy,
    /// Strip it.
    Strip(Strip),
    /// Make it a debug file.
    OnlyDebug,
    /// Remove the split DWARF sections, `*.dwo`.
    WithoutDwo,
    /// Remove all but those.
    OnlyDwo,
}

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
        self.selection.apply(elf, mode, &self.symbols)?;
        if mode == Mode::OnlyDebug {
            elf.hollow_out(|section| {
                section.is_go_table() || self.selection.keep.matches_section(section)
            });
        }
        self.sections.add_and_update(elf)?;
        self.symbols.filter(elf, mode, &self.selection)?;
        self.addresses.apply(elf)?;
        self.sections.set_attributes(elf)?;
        self.sections.check_growth(elf)?;
        if let Some(compression) = self.debug_compression {
            elf.convert_debug_sections(compression);
        }
        if !self.compression.is_empty() {
            elf.convert_each(|section| self.compression.of_section(section));
        }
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

impl Elf {
    /// Strips as GNU strip does.
    pub fn strip(&mut self, level: Strip) -> Result<()> {
        Edits { mode: Mode::Strip(level), ..Edits::default() }.apply(self)
    }

    /// Whether it holds GCC's intermediate code, whose symbols are not in the symbol table.
    pub fn has_gcc_lto(&self) -> bool {
        self.sections().any(|(_, section)| section.name.starts_with(b".gnu.lto_"))
    }

    /// Runs `edit` on each section that `pick` chooses.
    fn edit_sections(
        &mut self,
        pick: impl Fn(&Section) -> bool,
        mut edit: impl FnMut(&mut Section) -> Result<()>,
    ) -> Result<()> {
        let mut any = false;
        for section in self.sections.iter_mut().flatten().filter(|section| pick(section)) {
            edit(section).in_section(&section.name)?;
            any = true;
        }
        if any {
            self.mark_edited();
        }
        Ok(())
    }
}
