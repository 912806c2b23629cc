//! From a program to the model of its debug file.

use elfwright_elf::{Elf, Section};
use elfwright_locate::{Located, has_dwarf};
use elfwright_shrink::{LinesOnly, keep_lines};
use elfwright_symbolize::{Reason, carry_over_go_table, carry_over_segments};

use crate::build::Build;
use crate::contents::{ExtractOptions, Keep, LINES_MARK, LINES_VERSION, moves_to_debug_file};
use crate::shrunk_dwarf::{Share, Shrinkage, shrink_debug_file};
use crate::{Result, record};

/// A debug file that is yet to be written.
#[derive(Debug)]
pub struct DebugFile {
    /// Its model.
    pub elf: Elf,
    /// The reason for each part of the DWARF that [`Keep::Lines`] could not carry over.
    pub losses: Vec<Reason>,
    /// What came of [`ExtractOptions::shrink`], if that was asked for.
    pub shrinkage: Option<Shrinkage>,
}

/// The debug file of `elf`. Of the loaded sections, it has the bytes of those that `keep_loaded` picks.
pub(crate) fn debug_half(
    elf: &Elf,
    build: &Build,
    options: &ExtractOptions,
    share: Option<Share>,
    keep_loaded: impl Fn(&Section) -> bool,
) -> Result<DebugFile> {
    let (mut debug, losses) = with_kept_dwarf(elf, build, options)?;
    debug.hollow_out(keep_loaded);
    carry_over_segments(elf, &mut debug);
    let shrinkage =
        options.shrink.then(|| shrink_debug_file(&mut debug, build, options.compress, share));
    options.compress.apply(&mut debug, Section::is_dwarf);
    Ok(DebugFile { elf: debug, losses, shrinkage })
}

/// `elf` with the DWARF that its debug file is to keep. `build.located()` has the dwz, `.dwp` and
/// `.dwo` files. Only those that the result still refers to are carried along with it.
fn with_kept_dwarf(
    elf: &Elf,
    build: &Build,
    options: &ExtractOptions,
) -> Result<(Elf, Vec<Reason>)> {
    match options.keep {
        Keep::All => Ok((elf.clone(), Vec::new())),
        Keep::Lines if has_dwarf(elf) => {
            let file = build.located().dwarf_file();
            let LinesOnly { sections, losses } = keep_lines(&file);
            file.check_intact()?;
            let mut slim = without_dwarf(file.elf())?;
            let mark =
                (!sections.is_empty()).then(|| Section::new(LINES_MARK, vec![LINES_VERSION]));
            for section in sections.into_iter().chain(mark) {
                slim.add_section(section);
            }
            Ok((slim, losses.into_iter().map(Reason::from).collect()))
        }
        Keep::Lines | Keep::Symbols => Ok((without_dwarf(elf)?, Vec::new())),
    }
}

fn without_dwarf(elf: &Elf) -> Result<Elf> {
    let mut elf = elf.clone();
    elf.remove_sections(|_, section| {
        let is_for_linker = section.is_relocations() && !section.is_allocated();
        let is_ours = [record::SECTION, LINES_MARK].contains(&&section.name[..]);
        moves_to_debug_file(section) || is_for_linker || is_ours
    })?;
    Ok(elf)
}

/// Without DWARF, Go's table must name the frames by itself. Returns why it cannot, if so.
pub(crate) fn keep_go_table(elf: &Elf, build: &Build, debug: &mut Elf) -> Option<Reason> {
    if has_dwarf(debug) {
        return None;
    }
    let source = build.located_so_far().cloned().unwrap_or_else(|| Located::alone(elf.clone()));
    carry_over_go_table(&source, debug).err()
}
