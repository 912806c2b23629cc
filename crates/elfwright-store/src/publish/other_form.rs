//! Tells two forms of one build from two builds that have one ID.
//!
//! Shrinking changes every byte of the DWARF. So does dwz, and what it leaves in a file depends on
//! the other files of its run, as in the next release of a package. Their fingerprints differ. This
//! is asked only then, and may take as long as shrinking does.

use elfwright_debuginfo::{Compress, ExtractOptions, Keep, extract_and_report, has_shrunk_dwarf};
use elfwright_elf::{Elf, abi};
use elfwright_locate::{Located, supplementary_id};
use elfwright_symbolize::{FileAddress, Symbolizer};
use futures_util::TryStreamExt;
use rayon::prelude::*;

use super::content::debug_fingerprint;
use super::types::Types;
use crate::layout::{Digest, Record};
use crate::runtime::block_on;
use crate::{BuildId, Result, Slot, Store};

/// Whether `ours` holds what the debug file of `first` does, at this rank.
pub(super) fn is_other_form(
    store: &Store,
    first: &Record,
    ours: &Located,
    rank: Keep,
) -> Result<bool> {
    if rank == Keep::Symbols || !block_on(store.holds(&first.blob))? {
        return Ok(false);
    }
    let theirs = with_stored_dwz_file(store, Located::alone(download(store, first)?))?;
    let ours = with_stored_dwz_file(store, ours.clone())?;
    if rank == Keep::Lines {
        return has_same_lines(ours, theirs);
    }
    Ok(is_same_once_shrunk(&ours, &theirs)?
        || (has_same_types(&ours, &theirs) && has_same_lines(ours, theirs)?))
}

fn is_same_once_shrunk(ours: &Located, theirs: &Located) -> Result<bool> {
    let (shrunk, plain) = match (has_shrunk_dwarf(ours.best()), has_shrunk_dwarf(theirs.best())) {
        (true, false) => (ours, theirs),
        (false, true) => (theirs, ours),
        _ => return Ok(false),
    };
    Ok(match fingerprint_once_shrunk(plain)? {
        Some(fingerprint) => fingerprint == debug_fingerprint(shrunk.best(), Keep::All)?,
        // Without its split files it has less to give than the store has.
        None => ours.has_split_units(),
    })
}

/// DWARF that cannot be read is not known to be the same.
fn has_same_types(ours: &Located, theirs: &Located) -> bool {
    match (Types::read(ours), Types::read(theirs)) {
        (Ok(ours), Ok(theirs)) => ours.are_among(&theirs) && theirs.are_among(&ours),
        _ => false,
    }
}

/// Gives `file` the dwz file that it lacks, if the store has that.
fn with_stored_dwz_file(store: &Store, file: Located) -> Result<Located> {
    let lacking = supplementary_id(file.best()).filter(|_| file.supplementary().is_none());
    let Some(id) = lacking.and_then(|id| BuildId::new(&id)) else { return Ok(file) };
    let Some(record) = block_on(store.record(&id, &Slot::Debug(Keep::All)))? else {
        return Ok(file);
    };
    Ok(file.clone().with_supplementary(download(store, &record)?).unwrap_or(file))
}

fn download(store: &Store, record: &Record) -> Result<Elf> {
    let bytes = block_on(async {
        let mut chunks = store.read(&record.blob, 0..record.blob.size).await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.try_next().await.map_err(|why| store.failed(why))? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    })?;
    Elf::parse(bytes.into()).map_err(|why| store.damaged(record.blob.key(), why))
}

/// Shrinking a file always gives the same bytes. `None` if this one cannot be shrunk.
fn fingerprint_once_shrunk(file: &Located) -> Result<Option<Digest>> {
    let options =
        ExtractOptions { shrink: true, compress: Compress::To(None), ..ExtractOptions::default() };
    let debug = extract_and_report(file, &options)?;
    let is_shrunk = matches!(debug.shrinkage, Some(Ok(_)));
    is_shrunk.then(|| debug_fingerprint(&debug.elf, Keep::All)).transpose()
}

/// Neither form can be made from the other, so the two are asked about places in each function.
fn has_same_lines(ours: Located, theirs: Located) -> Result<bool> {
    const PLACES_IN_A_FUNCTION: u64 = 8;
    let symbols = |file: &Located| debug_fingerprint(file.best(), Keep::Symbols);
    if symbols(&ours)? != symbols(&theirs)? {
        return Ok(false);
    }
    // A library of data has no functions. Its symbols are all that there is to go by.
    let has_symbols = theirs.best().symbol_table_section().is_some();
    let mut addresses = Vec::new();
    for (_, symbol) in theirs.best().symbols()?.iter() {
        if symbol.kind == abi::STT_FUNC && !symbol.is_undefined() {
            let offsets = (0..PLACES_IN_A_FUNCTION).map(|n| symbol.size / PLACES_IN_A_FUNCTION * n);
            addresses.extend(offsets.map(|offset| FileAddress(symbol.value.wrapping_add(offset))));
        }
    }
    let (ours, theirs) = (Symbolizer::new(ours), Symbolizer::new(theirs));
    let places = |symbolizer: &Symbolizer, address| {
        let frames = symbolizer.symbolize(address).frames.into_iter();
        frames.map(|frame| (frame.file, frame.line, frame.column)).collect::<Vec<_>>()
    };
    let agree = |&address: &FileAddress| places(&ours, address) == places(&theirs, address);
    Ok(has_symbols && addresses.par_iter().all(agree))
}
