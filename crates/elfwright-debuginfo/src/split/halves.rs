//! Splitting one file.

use std::os::unix::ffi::OsStrExt;

use elfwright_elf::{Checksum, DebugLink, Elf, Section, Strip, Target};
use elfwright_symbolize::mini_debug_info;

use super::{DebugPlace, Split, SplitOptions, place};
use crate::batch::{Found, Rewrite, Staged};
use crate::existing::{Existing, first_missing};
use crate::extract::{debug_half, keep_go_table, moves_to_debug_file};
use crate::merge::check_halves;
use crate::merge::record::{self, Record};
use crate::{Compress, Keep, Outcome, Problem, Report, Result, Skip};

/// Below this size, starting threads costs more than it saves.
const PARALLEL_FROM: u64 = 1 << 20;

/// `earlier` are the files of this run that wanted the same debug file.
pub(super) fn stage(
    found: &Found,
    earlier: &[Report<Split>],
    options: &SplitOptions,
) -> Result<Staged<Split>> {
    let file = Rewrite::open(found, options.output.as_deref())?;
    if file.is_in_place() && options.debug.keep != Keep::All {
        return Err(Problem::LossyInPlace.at(&found.path));
    }
    let elf = match file.read()? {
        Ok(elf) if elf.is_debug_file() => return file.skip(Skip::DebugFile),
        Ok(elf) => elf,
        Err(why) => return file.skip(why),
    };
    let Some(mut stripped) = stripped_half(&elf, options)? else {
        return file.skip(Skip::NothingToRemove);
    };
    if elf.is_signed() && !options.force {
        return file.skip(Skip::Signed);
    }

    let stripped_path = if file.target.is_stream() { &found.path } else { file.target.path() };
    let target = options.debug_place.target(stripped_path, || Ok(elf.clone()))?;
    if target.collides_with(&file.target) {
        return Err(Problem::OneNameForBoth.at(target.path()));
    }
    let debug_file = target.path().to_owned();
    let link_path = if target.is_stream() { &place::beside(stripped_path) } else { &debug_file };
    let name = link_path.file_name().unwrap_or_default().as_bytes().to_owned();

    let original = elf.original().checksum()?;
    let first_done = earlier.iter().find_map(|report| match &report.result {
        Ok(Outcome::Done(split)) => Some((&report.path, split.original)),
        _ => None,
    });
    let rival = first_done.filter(|&(_, theirs)| theirs != original).map(|(path, _)| path.clone());
    if rival.is_some() {
        return Err(Problem::TargetTaken { target: debug_file, rival }.at(&found.path));
    }

    let (mut debug, mut losses) = debug_half(&elf, None, &options.debug, Section::is_go_table)?;
    losses.extend(keep_go_table(&elf, None, &mut debug));
    let reused = reusable(&target, &elf, &debug, original, options)?;
    if options.debug.keep == Keep::All {
        debug.add_section(Record::of(&elf, &stripped, original)?.to_section());
        options.debug.compress.apply(&mut debug, |section| section.name == record::SECTION);
    }
    let write_debug = || -> Result<_> {
        if let Some(existing) = reused {
            return Ok((
                file.commit().relying_on(&existing.input)?,
                existing.checksum()?.crc,
                None,
            ));
        }
        if matches!(options.debug_place, DebugPlace::Dir(_)) {
            file.durability().create_folder(target.folder())?;
        }
        let mut output = debug.into_output(target.expecting(file.durability()))?;
        // `publish` tells by this date whether a source has been edited since the build.
        elf.input().map_or(Ok(()), |input| output.copy_dates(input))?;
        let data = output.data();
        Ok((file.commit().then(output), data.checksum()?.crc, Some(data)))
    };
    let write_stripped = || {
        if options.mini_debuginfo
            && !elf.is_relocatable()
            && stripped.symbol_table_section().is_none()
        {
            mini_debug_info::section(&elf)?
                .into_iter()
                .for_each(|section| stripped.set_section(section));
        }
        stripped.set_debug_link(&DebugLink { name, crc: 0 });
        file.write(stripped)
    };
    let (output, debug_half) = if original.len < PARALLEL_FROM {
        (write_stripped(), write_debug())
    } else {
        rayon::join(write_stripped, write_debug)
    };
    let (output, (commit, crc, written)) = (output?, debug_half?);
    output.set_debug_link_crc(crc)?;
    let converts = options.debug.compress != Compress::IfPlain
        && elf.sections().any(|(_, section)| section.content.format().is_some());
    if let Some(debug) = written.clone().filter(|_| options.debug.keep == Keep::All && !converts) {
        check_halves(&elf, output.data(), debug)?;
    }
    let output = file.with_identity(output)?;
    let split = Split {
        original,
        stripped_size: output.data().len(),
        debug_file,
        debug_size: written.map(|debug| debug.len()),
        names_left_behind: file.names_left_behind(),
        dropped_signature: elf.is_signed(),
        losses,
    };
    Ok(Staged { commit: commit.then(output), outcome: Outcome::Done(split) })
}

/// `None` if there is nothing to remove.
fn stripped_half(elf: &Elf, options: &SplitOptions) -> Result<Option<Elf>> {
    let level = match options.strip {
        None if elf.is_relocatable() => Strip::Debug,
        Some(level) if elf.is_relocatable() => level.min(Strip::Unneeded),
        level => level.unwrap_or(Strip::All),
    };
    let mut stripped = elf.clone();
    let had_debug_info = stripped.remove_sections(|_, section| moves_to_debug_file(section))? > 0;
    // File and section symbols alone are not worth a debug file.
    if !had_debug_info && level == Strip::Debug {
        return Ok(None);
    }
    stripped.strip(level)?;
    let has_changed = stripped.is_edited();
    stripped.drop_signature();
    Ok(has_changed.then_some(stripped))
}

/// The file at `target` if it is to stay and be linked to; `None` if `debug` may be written there.
fn reusable(
    target: &Target,
    elf: &Elf,
    debug: &Elf,
    original: Checksum,
    options: &SplitOptions,
) -> Result<Option<Existing>> {
    let Some(existing) = Existing::open(target)? else { return Ok(None) };
    if !existing.is_same_build(elf)? {
        return Ok(None);
    }
    let keeps_all = options.debug.keep == Keep::All;
    let made_from = Record::read(&existing.elf)?.map(|record| record.original());
    if keeps_all && made_from == Some(original) {
        return Ok(None);
    }
    let replaceable = existing.require_held_by(debug);
    // A guess at the build is enough to protect the old file, but not to link to it.
    let is_certain = existing.is_linked_from(elf)?
        || (elf.build_id()?.is_some() && existing.elf.build_id()?.is_some());
    if !keeps_all || !is_certain || first_missing(debug, &existing.elf)?.is_some() {
        return replaceable.map(|()| None);
    }
    if replaceable.is_err() || existing.is_linked_from(elf)? {
        return Ok(Some(existing));
    }
    // The two hold the same, but in a shared folder the old one's record serves another program.
    if made_from.is_some() && matches!(options.debug_place, DebugPlace::Dir(_)) {
        return Err(
            Problem::TargetTaken { target: target.path().to_owned(), rival: None }.at(elf.path())
        );
    }
    Ok(None)
}
