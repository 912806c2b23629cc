//! What a debug file holds.

use std::path::Path;

use elfwright_elf::{Commit, Compression, Durability, Elf, Format, Input, Section, Target, abi};

use crate::existing::Existing;
use crate::merge::record;
use crate::{Problem, Result};

/// How much of the debug info to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    /// Everything.
    #[default]
    All,
    /// The symbol table, and Go's tables.
    Symbols,
}

/// How to store the DWARF.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compress {
    /// zlib for what is plain; what is compressed already is copied.
    #[default]
    IfPlain,
    /// Everything in this format, or inflated.
    To(Option<Compression>),
}

/// The choices in making a debug file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExtractOptions {
    /// How much to keep.
    pub keep: Keep,
    /// How to store it.
    pub compress: Compress,
}

impl Compress {
    pub(crate) fn apply(self, elf: &mut Elf, is_compressible: impl Fn(&Section) -> bool) {
        let is_plain = |section: &Section| section.content.format().is_none();
        match self {
            Self::IfPlain => elf
                .convert_sections(Some(Compression::new(Format::Zlib)), |section| {
                    is_compressible(section) && is_plain(section)
                }),
            Self::To(compression) => {
                elf.convert_sections(compression, |section| {
                    is_compressible(section) || !is_plain(section)
                });
            }
        }
    }
}

/// Whether a split takes the section out of the program.
pub(crate) fn moves_to_debug_file(section: &Section) -> bool {
    section.is_debug_info() || section.name == b".gnu_debugaltlink"
}

/// The debug file of `elf`, which may be a debug file itself.
///
/// It stands alone: besides DWARF, symbols and notes it has the tables that name Go's functions
/// and the entries of the PLT, so a symbolizer does not need the program.
pub fn extract(elf: &Elf, options: &ExtractOptions) -> Result<Elf> {
    let debug =
        debug_half(elf, options, |section| section.is_go_table() || section.is_plt_table())?;
    let is_useful = |section: &Section| {
        let is_symbols =
            matches!(section.kind, abi::SHT_SYMTAB | abi::SHT_DYNSYM) || section.is_go_table();
        section.has_bytes() && (is_symbols || section.is_debug_info())
    };
    if !debug.sections().any(|(_, section)| is_useful(section)) {
        return Err(Problem::NothingToExtract.at(elf.path()));
    }
    Ok(debug)
}

pub(crate) fn debug_half(
    elf: &Elf,
    options: &ExtractOptions,
    keep_loaded: fn(&Section) -> bool,
) -> Result<Elf> {
    let mut debug = elf.clone();
    debug.hollow_out(keep_loaded);
    if options.keep == Keep::Symbols {
        debug.remove_sections(|_, section| {
            let is_for_linker = section.is_relocations() && !section.is_allocated();
            moves_to_debug_file(section) || is_for_linker || section.name == record::SECTION
        })?;
    }
    options.compress.apply(&mut debug, Section::is_dwarf);
    Ok(debug)
}

/// [`extract`] from one path to another; returns the size written.
///
/// Unlike [`Elf::save`], it replaces only a debug file, and one from the same build only with a
/// file that holds all that the old one does.
pub fn extract_to(path: &Path, output: &Path, options: &ExtractOptions) -> Result<u64> {
    let input = Input::open(path)?;
    let elf = Elf::read(&input)?;
    let target = Target::resolve(output)?;
    let in_place = target.is(&input);
    if in_place && options.keep != Keep::All {
        return Err(Problem::LossyInPlace.at(path));
    }
    let existing = Existing::open(&target)?;
    let debug = extract(&elf, options)?;
    let output = debug.clone().into_output(target)?;
    output.copy_read_access(&input)?;
    if !in_place {
        existing.map_or(Ok(()), |existing| existing.check_replacement(&elf, &debug, &output))?;
    }
    let size = output.data().len();
    Commit::new(Durability::when_replacing_input(in_place))
        .reading(&input)
        .then(output)
        .finish()?;
    Ok(size)
}
