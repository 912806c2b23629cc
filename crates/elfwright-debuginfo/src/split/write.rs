//! Writes the two halves, side by side, and tries them before they take their names.

use std::path::PathBuf;

use elfwright_elf::{Data, DebugLink, Elf, ErrorKind, Input, Output, Target, folder_of};
use elfwright_symbolize::mini_debug_info;

use super::options::SplitOptions;
use super::select::Selected;
use crate::batch::Job;
use crate::existing::Existing;
use crate::merge::check_pair;
use crate::record::Record;
use crate::{Error, Problem, Result};

/// Below this size, starting threads costs more than it saves.
const PARALLEL_FROM: u64 = 1 << 20;

/// The debug file that the stripped file is to link to.
pub(super) enum DebugHalf {
    Kept(Box<Existing>),
    New(Box<NewDebugFile>),
}

pub(super) struct NewDebugFile {
    pub(super) elf: Elf,
    pub(super) target: Target,
    /// The file that it replaces, if other programs may link to that one's CRC.
    pub(super) takes_crc_of: Option<Existing>,
    pub(super) further_names: Vec<PathBuf>,
    /// The earlier debug file whose content it takes over, and whose date if that is older.
    pub(super) inherited: Option<Input>,
    /// Its merge record must give back the input.
    pub(super) is_exact: bool,
}

/// Halves that are complete, and have yet to take their names.
pub(super) struct Written {
    pub(super) stripped: Output,
    pub(super) debug: WrittenDebugHalf,
}

pub(super) enum WrittenDebugHalf {
    Kept(Box<Existing>),
    New(Box<Output>),
}

pub(super) fn write_halves(
    job: &Job,
    selected: Selected,
    debug: DebugHalf,
    link_name: Vec<u8>,
    options: &SplitOptions,
) -> Result<Written> {
    let Selected { original, stripped } = selected;
    let is_exact = matches!(&debug, DebugHalf::New(new) if new.is_exact);
    let write_debug = || match debug {
        DebugHalf::Kept(existing) => {
            Ok((existing.checksum()?.crc, WrittenDebugHalf::Kept(existing)))
        }
        DebugHalf::New(new) => write_debug_file(job, *new),
    };
    let write_stripped = || write_stripped(job, &original, stripped, link_name, options);
    let (stripped, debug) = if original.original().len() < PARALLEL_FROM {
        (write_stripped(), write_debug())
    } else {
        rayon::join(write_stripped, write_debug)
    };
    let (stripped, (crc, debug)) = (stripped?, debug?);
    stripped.set_debug_link_crc(crc)?;
    if let (true, WrittenDebugHalf::New(debug)) = (is_exact, &debug) {
        check_halves(&original, stripped.data(), debug.data(), crc)?;
    }
    Ok(Written { stripped: job.with_identity(stripped)?, debug })
}

/// The CRC in its link is filled in later.
fn write_stripped(
    job: &Job,
    original: &Elf,
    mut stripped: Elf,
    link_name: Vec<u8>,
    options: &SplitOptions,
) -> Result<Output> {
    let has_few_symbols =
        stripped.symbol_table_section().is_none() || !options.policy.keep_symbols.is_empty();
    let loses_its_symbols = !original.is_relocatable() && has_few_symbols;
    if options.mini_debuginfo
        && loses_its_symbols
        && let Some(section) = mini_debug_info::section(original)?
    {
        stripped.set_section(section);
    }
    stripped.set_debug_link(&DebugLink { name: link_name, crc: 0 });
    job.write(stripped)
}

/// Also returns its CRC.
fn write_debug_file(job: &Job, new: NewDebugFile) -> Result<(u32, WrittenDebugHalf)> {
    let NewDebugFile { elf, target, takes_crc_of, further_names, inherited, .. } = new;
    let sources = [&job.input].into_iter().chain(&inherited);
    let oldest = sources.min_by_key(|source| source.modified()).unwrap_or(&job.input);
    let write = || elf.into_output(target.expecting(job.durability()));
    let (mut output, crc) = match takes_crc_of {
        Some(old) => {
            let (output, old) = if old.input.data().len() < PARALLEL_FROM {
                (write(), old.checksum())
            } else {
                rayon::join(write, || old.checksum())
            };
            let (mut output, crc) = (output?, old?.crc);
            output.keep_crc(crc)?;
            (output, crc)
        }
        None => {
            let output = write()?;
            let crc = output.data().checksum()?.crc;
            (output, crc)
        }
    };
    output.copy_dates(oldest)?;
    for name in &further_names {
        job.durability().create_folder(folder_of(name))?;
    }
    output.also_link(&further_names);
    Ok((crc, WrittenDebugHalf::New(output.into())))
}

/// Fails unless `merge` would give back `original` from these halves.
fn check_halves(original: &Elf, stripped: Data, debug: Data, debug_crc: u32) -> Result<()> {
    let gives_original = || -> Result<bool> {
        let (stripped, debug) = (Elf::parse(stripped)?, Elf::parse(debug)?);
        check_pair(&stripped, &debug, || Ok(debug_crc))?;
        let Some(record) = Record::read(&debug)? else { return Ok(false) };
        record.gives(original.original(), &stripped, &debug)
    };
    match gives_original() {
        Ok(true) => Ok(()),
        Err(Error::Elf(error))
            if matches!(error.kind(), ErrorKind::Io { .. } | ErrorKind::Changed) =>
        {
            Err(error.into())
        }
        Ok(false) | Err(_) => Err(Problem::NotRestorable.at(original.path())),
    }
}
