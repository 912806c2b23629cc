//! What a debug file holds.

use std::fmt;
use std::path::Path;

use elfwright_elf::{Commit, Compression, Durability, Elf, Format, Input, Section, Target, abi};
use elfwright_locate::{Located, Locator, has_dwarf};
use elfwright_shrink::{LinesOnly, keep_lines};
use elfwright_symbolize::{Reason, carry_over_go_table};

use crate::existing::Existing;
use crate::merge::record;
use crate::{Problem, Result};

/// Marks DWARF as slimmed, so that the full DWARF of the same build is known to hold all that it does.
const LINES_MARK: &[u8] = b".elfwright.lines";
const LINES_VERSION: u8 = 1;

/// How much of the debug info to keep. Each holds all that the one before does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// The symbol table, and Go's tables.
    Symbols,
    /// Also functions, inlined calls and line tables, as standard DWARF.
    Lines,
    /// Everything.
    #[default]
    All,
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Symbols => "symbols",
            Self::Lines => "lines",
            Self::All => "all",
        })
    }
}

impl Keep {
    /// How much `elf` holds.
    pub fn of(elf: &Elf) -> Self {
        match elf
            .sections()
            .any(|(_, section)| section.is_debug_info() && section.content.stored().is_some())
        {
            false => Self::Symbols,
            true if elf.section_by_name(LINES_MARK).is_some() => Self::Lines,
            true => Self::All,
        }
    }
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
    /// Whether [`extract`] keeps an embedded link reproducer, which holds every input of the link.
    /// A split, which must lose nothing, always does.
    pub keep_reproducer: bool,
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
    section.is_debug_info() || section.name == b".gnu_debugaltlink" || is_link_reproducer(section)
}

/// It holds every input of the link, so it must not ship with a stripped program.
pub fn is_link_reproducer(section: &Section) -> bool {
    section.name == b".lld_repro" && !section.is_allocated()
}

/// Removes any link reproducer, and with it the merge record, which no longer adds up.
pub fn drop_link_reproducer(elf: &mut Elf) -> Result<()> {
    if elf.remove_sections(|_, section| is_link_reproducer(section))? > 0 {
        elf.remove_sections(|_, section| section.name == record::SECTION)?;
    }
    Ok(())
}

/// The debug file of `elf`, which may be a debug file itself.
///
/// It stands alone: besides DWARF, symbols and notes it has the tables that name Go's functions
/// and the entries of the PLT, so a symbolizer does not need the program.
///
/// With [`Keep::Lines`], DWARF that cannot be read is an error. [`extract_located`] goes on without it.
pub fn extract(elf: &Elf, options: &ExtractOptions) -> Result<Elf> {
    let (debug, losses) = standalone(elf, None, options)?;
    losses
        .into_iter()
        .next()
        .map_or(Ok(debug), |reason| Err(Problem::Unusable(reason).at(elf.path())))
}

/// The same for the best file that a search has found, with the reason for each part of the DWARF
/// that [`Keep::Lines`] could not carry over.
pub fn extract_located(located: &Located, options: &ExtractOptions) -> Result<(Elf, Vec<Reason>)> {
    standalone(located.best(), Some(located), options)
}

fn standalone(
    elf: &Elf,
    located: Option<&Located>,
    options: &ExtractOptions,
) -> Result<(Elf, Vec<Reason>)> {
    let inferred = elf.with_inferred_sections()?;
    let base = inferred.as_ref().unwrap_or(elf);
    let (mut debug, mut losses) = debug_half(base, located, options, |section| {
        section.is_go_table() || section.is_plt_table()
    })?;
    if inferred.is_some() {
        debug.remove_sections(|_, section| section.is_relocations())?;
    }
    losses.extend(keep_go_table(elf, located, &mut debug));
    if !options.keep_reproducer {
        drop_link_reproducer(&mut debug)?;
    }
    let is_useful = |section: &Section| {
        let is_symbols =
            matches!(section.kind, abi::SHT_SYMTAB | abi::SHT_DYNSYM) || section.is_go_table();
        section.has_bytes() && (is_symbols || section.is_debug_info())
    };
    if !debug.sections().any(|(_, section)| is_useful(section)) {
        return Err(Problem::NothingToExtract.at(elf.path()));
    }
    Ok((debug, losses))
}

/// Without DWARF, Go's table must name the frames by itself. Returns why it cannot, if so.
pub(crate) fn keep_go_table(
    elf: &Elf,
    located: Option<&Located>,
    debug: &mut Elf,
) -> Option<Reason> {
    if has_dwarf(debug) {
        return None;
    }
    let source = located.cloned().unwrap_or_else(|| Located::alone(elf.clone()));
    carry_over_go_table(&source, debug).err()
}

pub(crate) fn debug_half(
    elf: &Elf,
    located: Option<&Located>,
    options: &ExtractOptions,
    keep_loaded: fn(&Section) -> bool,
) -> Result<(Elf, Vec<Reason>)> {
    let (mut debug, LinesOnly { sections, losses }) = match options.keep {
        Keep::Lines if has_dwarf(elf) => {
            let located =
                located.cloned().unwrap_or_else(|| Locator::default().locate(elf.clone()));
            let file = located.dwarf_file();
            (file.elf().clone(), keep_lines(&file))
        }
        _ => (elf.clone(), LinesOnly::default()),
    };
    debug.hollow_out(keep_loaded);
    if options.keep != Keep::All {
        debug.remove_sections(|_, section| {
            let is_for_linker = section.is_relocations() && !section.is_allocated();
            let is_ours = [record::SECTION, LINES_MARK].contains(&&section.name[..]);
            moves_to_debug_file(section) || is_for_linker || is_ours
        })?;
    }
    let mark = (!sections.is_empty()).then(|| Section::new(LINES_MARK, vec![LINES_VERSION]));
    for section in sections.into_iter().chain(mark) {
        debug.add_section(section);
    }
    options.compress.apply(&mut debug, Section::is_dwarf);
    Ok((debug, losses.into_iter().map(Reason::from).collect()))
}

/// [`extract`] from one path to another. Returns the size written, and what
/// [`extract_located`] reports. For a file without DWARF, its debug file is taken if that is found.
///
/// Unlike [`Elf::save`], it replaces only a debug file, and one from the same build only with a
/// file that holds all that the old one does.
pub fn extract_to(
    path: &Path,
    output: &Path,
    options: &ExtractOptions,
) -> Result<(u64, Vec<Reason>)> {
    let input = Input::open(path)?;
    let elf = Elf::read(&input)?;
    let target = Target::resolve(output)?;
    let loses_reproducer =
        !options.keep_reproducer && elf.sections().any(|(_, section)| is_link_reproducer(section));
    if target.is(&input) && (options.keep != Keep::All || loses_reproducer) {
        return Err(Problem::LossyInPlace.at(path));
    }
    let is_target = |elf: &Elf| elf.input().is_some_and(|input| target.is(input));
    let wants_other_file = options.keep != Keep::Symbols && !has_dwarf(&elf);
    let located = wants_other_file.then(|| Locator::default().locate(elf.clone()));
    let located = located.filter(|located| !is_target(located.best()));
    let source = located.as_ref().map_or(&elf, Located::best);
    let (debug, mut losses) = standalone(source, located.as_ref(), options)?;
    losses.extend(located.as_ref().and_then(Located::why_no_dwarf).map(Reason::NoDebugInfo));
    Ok((save(source, debug, target)?, losses))
}

/// Writes `debug`, which was made from `source`, and returns its size.
pub(crate) fn save(source: &Elf, debug: Elf, target: Target) -> Result<u64> {
    let in_place = source.input().is_some_and(|input| target.is(input));
    let existing = Existing::open(&target)?.filter(|_| !in_place);
    let output = debug.clone().into_output(target)?;
    existing.map_or(Ok(()), |existing| existing.check_replacement(source, &debug, &output))?;
    let mut commit = Commit::new(Durability::when_replacing_input(in_place));
    if let Some(input) = source.input() {
        output.copy_read_access(input)?;
        commit = commit.reading(input);
    }
    let size = output.data().len();
    commit.then(output).finish()?;
    Ok(size)
}
