//! Making a debug file that stands alone.

use std::path::Path;

use elfwright_elf::{Commit, Durability, Elf, Input, Output, Section, Target, abi};
use elfwright_locate::{Located, Ties, has_dwarf};
use elfwright_symbolize::{Reason, mini_debug_info};

use crate::build::{Build, copies_served_by, dwarf_of_any};
use crate::carry::{Carried, Carry, HardLink, destination};
use crate::contents::{ExtractOptions, Keep, drop_link_reproducer, is_link_reproducer};
use crate::debug_half::{DebugFile, debug_half, keep_go_table};
use crate::existing::{Existing, Shipped, Users};
use crate::{Problem, Result, Shrinkage};

/// The debug file that [`extract_to`] has written.
#[derive(Debug)]
pub struct Extracted {
    /// Its size.
    pub size: u64,
    /// Why it lacks DWARF, or parts of it.
    pub losses: Vec<Reason>,
    /// What came of [`ExtractOptions::shrink`], if that was asked for.
    pub shrinkage: Option<Shrinkage>,
    /// The side files that went with it.
    pub carried: Carried,
}

/// The debug file of `elf`, which may be a debug file itself.
///
/// It stands alone: besides DWARF, symbols and notes it has the tables that name Go's functions
/// and the entries of the PLT, so a symbolizer does not need the program.
///
/// With [`Keep::Lines`], DWARF that cannot be read is an error. [`extract_located`] goes on without it.
pub fn extract(elf: &Elf, options: &ExtractOptions) -> Result<Elf> {
    let DebugFile { elf: debug, losses, .. } = standalone(elf, &Build::of(elf), options)?;
    match losses.into_iter().next() {
        Some(reason) => Err(Problem::Unusable(reason).at(elf.path())),
        None => Ok(debug),
    }
}

/// The same for the best file that a search has found, with the reason for each part of the DWARF
/// that [`Keep::Lines`] could not carry over.
pub fn extract_located(located: &Located, options: &ExtractOptions) -> Result<(Elf, Vec<Reason>)> {
    extract_and_report(located, options).map(|debug| (debug.elf, debug.losses))
}

/// [`extract_located`], which also says what came of shrinking.
pub fn extract_and_report(located: &Located, options: &ExtractOptions) -> Result<DebugFile> {
    standalone(located.best(), &Build::already(located.clone()), options)
}

fn standalone(elf: &Elf, build: &Build, options: &ExtractOptions) -> Result<DebugFile> {
    let inferred = elf.with_inferred_sections()?;
    let base = inferred.as_ref().unwrap_or(elf);
    let DebugFile { elf: mut debug, mut losses, shrinkage } =
        debug_half(base, build, options, None, |section| {
            section.is_go_table() || section.is_plt_table()
        })?;
    if inferred.is_some() {
        debug.remove_sections(|_, section| section.is_relocations())?;
    }
    losses.extend(keep_go_table(elf, build, &mut debug));
    if !options.keep_reproducer {
        drop_link_reproducer(&mut debug)?;
    }
    let is_useful = |section: &Section| {
        let is_symbols =
            matches!(section.kind, abi::SHT_SYMTAB | abi::SHT_DYNSYM) || section.is_go_table();
        let is_mini = section.name == mini_debug_info::SECTION;
        section.has_bytes() && (is_symbols || is_mini || section.is_debug_info())
    };
    if !debug.sections().any(|(_, section)| is_useful(section)) {
        return Err(Problem::NothingToExtract.at(elf.path()));
    }
    Ok(DebugFile { elf: debug, losses, shrinkage })
}

/// [`extract`] from one path to another. For a file without DWARF, its debug file is taken if that
/// is found. Side files that debuggers would not find from the new folder are copied there.
///
/// Unlike [`Elf::save`], it replaces only a debug file, and one from the same build only with a
/// file that holds all that the old one does.
pub fn extract_to(path: &Path, output: &Path, options: &ExtractOptions) -> Result<Extracted> {
    let input = Input::open(path)?;
    let elf = Elf::read(&input)?;
    let target = Target::resolve(output)?;
    let loses_reproducer =
        !options.keep_reproducer && elf.sections().any(|(_, section)| is_link_reproducer(section));
    if target.is(&input) && (options.keep != Keep::All || loses_reproducer) {
        return Err(Problem::LossyInPlace.at(path));
    }

    let mut build = Build::of(&elf).searching_tree_of(output);
    let mut no_dwarf = None;
    if options.keep != Keep::Symbols && !has_dwarf(&elf) {
        if !build.located().has_dwarf()
            && let Some(file) = dwarf_of_any(&copies_served_by(output, &elf, &Ties::around(path)))
        {
            build = Build::of_pair(&elf, &file);
        }
        let found = build.located().best().input();
        no_dwarf = build.located().why_no_dwarf().map(Reason::NoDebugInfo);
        // The file that is to be replaced is not a source.
        if found.is_some_and(|found| target.is(found)) {
            build = Build::already(Located::alone(elf.clone()));
        }
    }
    let source = build.located_so_far().map_or(&elf, Located::best);
    let DebugFile { elf: mut debug, mut losses, shrinkage } = standalone(source, &build, options)?;
    losses.extend(no_dwarf);

    let to = destination(output, &target, vec![build.program_name()]);
    let mut carry = Carry::plan(&build, &debug, to.as_ref());
    carry.relink(&mut debug)?;
    let users = Users { ties: &Ties::around(output), except: None };
    let (written, set_aside) =
        stage_debug_file(debug, &target, &build, Shipped::to(to.as_ref()), users)?;
    carry.add_names(set_aside);

    let durability = Durability::when_replacing_input(target.is(&input));
    let (size, carried) = (written.data().len(), carry.run(durability)?);
    let commit = source.input().into_iter().fold(Commit::new(durability), Commit::reading);
    commit.then(written).finish()?;
    Ok(Extracted { size, losses, shrinkage, carried })
}

/// Writes `debug`, which was made from `build`, if it may replace what is at `target`. Also returns
/// the names that the old file must be given first.
pub(crate) fn stage_debug_file(
    mut debug: Elf,
    target: &Target,
    build: &Build,
    shipped: Shipped,
    users: Users,
) -> Result<(Output, Vec<HardLink>)> {
    let existing = Existing::open(target)?;
    if let Some(existing) = &existing {
        existing.lend_shared_link(&mut debug, build)?;
    }
    let source = debug.input().cloned();
    let mut output = debug.into_output(target.clone())?;
    let mut set_aside = Vec::new();
    if let Some(existing) = existing {
        let handover = match &source {
            Some(source) if target.is(source) => existing.hand_over_to_same_build()?,
            _ => existing.hand_over_to(&Elf::parse(output.data())?, build, shipped, users)?,
        };
        set_aside = handover.apply(&mut output)?;
    }
    if let Some(source) = source {
        output.copy_read_access(&source)?;
        output.copy_dates(&source)?;
    }
    Ok((output, set_aside))
}
