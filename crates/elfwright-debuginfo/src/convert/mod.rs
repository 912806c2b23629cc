//! Changing how debug sections are compressed.

mod partners;

use std::path::PathBuf;

use elfwright_elf::{Compression, Elf, Target};
use partners::PartnerIndex;
use rayon::prelude::*;

use crate::batch::{self, Found, Rewrite, Staged, Workers};
use crate::{Outcome, Progress, Report, Result, Skip};

/// The choices in a conversion.
#[derive(Clone, Debug)]
pub struct ConvertOptions {
    /// The format, or `None` to inflate.
    pub to: Option<Compression>,
    /// Where the result goes, if not in place. The input must then be one file.
    pub output: Option<PathBuf>,
    /// Change signed kernel modules too, dropping the signature.
    pub force: bool,
}

/// One file that was converted.
#[derive(Debug)]
pub struct Converted {
    /// The size before.
    pub input_size: u64,
    /// The size after.
    pub output_size: u64,
    /// What became of the debug links to it.
    pub partners: Partners,
    /// The number of hard links, to it or to a partner, that still have the old bytes, because the run does not name them.
    pub names_left_behind: u64,
    /// Whether a module signature was dropped.
    pub dropped_signature: bool,
}

/// A stripped file holds the CRC of its debug file, and gdb ignores a debug file that has another.
#[derive(Debug, PartialEq, Eq)]
pub enum Partners {
    /// It is not the kind of file that a debug link names.
    NotNeeded,
    /// These stripped files now have the new CRC.
    Updated(Vec<PathBuf>),
    /// No stripped file among the inputs or beside it links to it; any other has a stale CRC.
    NoneFound,
    /// The input is unchanged, so stripped files still link to that and not to the output.
    LeftWithInput,
}

/// Converts the files that `paths` name or hold, in parallel, and reports on each in path order.
pub fn convert(
    paths: &[PathBuf],
    options: &ConvertOptions,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Report<Converted>> {
    let (files, mut reports) = batch::inputs(paths, options.output.as_deref());
    let workers = Workers::new(&files, progress);
    let is_link_target =
        |file: &&Found| Elf::open(&file.path).is_ok_and(|elf| partners::is_link_target(&elf));
    let (debug_files, others): (Vec<_>, Vec<_>) = match files.len() {
        1 => files.iter().partition(is_link_target),
        _ => files.par_iter().partition(is_link_target),
    };

    let mut run = |files: &[&Found], index: PartnerIndex| {
        let groups = files.iter().map(|&file| vec![file]).collect();
        reports.extend(workers.run(groups, |file, _| stage(file, &index, options)));
    };
    // A partner may need converting itself, so the debug files wait for all the others.
    run(&others, PartnerIndex::default());
    let replaces = |output| {
        Target::resolve(output).is_ok_and(|target| files.iter().any(|file| file.is_at(&target)))
    };
    let in_place = options.output.as_ref().is_none_or(replaces);
    run(
        &debug_files,
        if in_place { PartnerIndex::new(&others, &debug_files) } else { PartnerIndex::default() },
    );
    reports.sort_by(|left, right| left.path.cmp(&right.path));
    reports
}

fn stage(
    found: &Found,
    index: &PartnerIndex,
    options: &ConvertOptions,
) -> Result<Staged<Converted>> {
    let file = Rewrite::open(found, options.output.as_deref())?;
    let mut elf = match file.read()? {
        Ok(elf) => elf,
        Err(why) => return file.skip(why),
    };
    elf.convert_debug_sections(options.to);
    let is_signed = elf.is_signed();
    if !elf.is_edited() {
        return file.skip(Skip::NothingToConvert);
    } else if is_signed && !options.force {
        return file.skip(Skip::Signed);
    }
    elf.drop_signature();

    let is_link_target = partners::is_link_target(&elf);
    let output = file.stage(elf)?;
    let (old, new) = (file.input.data(), output.data());
    // Sections that do not shrink are tried again on every run.
    if file.is_in_place() && old.len() == new.len() && old.checksum()? == new.checksum()? {
        return file.skip(Skip::NothingToConvert);
    }
    let mut commit = file.commit().then(output);
    let mut dropped_signature = is_signed;
    let mut names_left_behind = file.names_left_behind();
    let partners = match (is_link_target, file.is_in_place()) {
        (false, _) => Partners::NotNeeded,
        (true, false) => Partners::LeftWithInput,
        (true, true) => {
            let mut updated = Vec::new();
            for (partner, link) in index.claim(found, &file.input, &new)? {
                let partner_file = Rewrite::open(&partner, None)?;
                let mut elf = Elf::read(&partner_file.input)?;
                if options.force {
                    dropped_signature |= elf.is_signed();
                    elf.drop_signature();
                }
                elf.set_debug_link(&link);
                commit = commit.reading(&partner_file.input).then(partner_file.stage(elf)?);
                names_left_behind += partner_file.names_left_behind();
                updated.push(partner.path);
            }
            if updated.is_empty() { Partners::NoneFound } else { Partners::Updated(updated) }
        }
    };
    let converted = Converted {
        input_size: old.len(),
        output_size: new.len(),
        partners,
        names_left_behind,
        dropped_signature,
    };
    Ok(Staged { commit, outcome: Outcome::Done(converted) })
}
