//! What belongs in a debug file, and the user's choices about that.

use std::fmt;

use elfwright_elf::{Compression, Elf, Format, Section};

use crate::{Result, record};

/// Marks DWARF as slimmed, so that the full DWARF of the same build is known to hold all that it does.
pub(crate) const LINES_MARK: &[u8] = b".elfwright.lines";
pub(crate) const LINES_VERSION: u8 = 1;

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
        let is_stored = |section: &Section| section.content.stored().is_some();
        if !elf.sections().any(|(_, section)| section.is_debug_info() && is_stored(section)) {
            Self::Symbols
        } else if elf.section_by_name(LINES_MARK).is_some() {
            Self::Lines
        } else {
            Self::All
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
    /// Whether [`extract`](crate::extract()) keeps an embedded link reproducer, which holds every input of the link.
    /// A split, which must lose nothing, always does.
    pub keep_reproducer: bool,
    /// Whether to shrink the DWARF that is kept. DWARF that cannot be shrunk is kept as it is.
    pub shrink: bool,
}

impl Compress {
    /// Whether it asks for another format than one that `elf` has, which may take more room.
    pub(crate) fn recodes(self, elf: &Elf) -> bool {
        let Self::To(wanted) = self else { return false };
        let mut formats = elf.sections().filter_map(|(_, section)| section.content.format());
        formats.any(|format| Some(format) != wanted.map(Compression::format))
    }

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
    let is_about_dwarf = section.name == b".gnu_debugaltlink" || is_shrunk_mark(section);
    section.is_debug_info() || is_about_dwarf || is_link_reproducer(section)
}

pub(crate) fn is_shrunk_mark(section: &Section) -> bool {
    section.name == elfwright_shrink::MARK.as_bytes()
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
