//! Tells a shrunk and an unshrunk file of one build from two builds that have one ID.
//!
//! Shrinking changes every byte of the DWARF, so their fingerprints differ. This is asked only then,
//! and may take as long as shrinking does.

use elfwright_debuginfo::{Compress, ExtractOptions, Keep, extract_and_report, has_shrunk_dwarf};
use elfwright_elf::{Elf, abi};
use elfwright_locate::Located;
use elfwright_symbolize::{FileAddress, Symbolizer};
use futures_util::TryStreamExt;
use rayon::prelude::*;

use super::content::debug_fingerprint;
use crate::layout::{Digest, Record};
use crate::runtime::block_on;
use crate::{Result, Store};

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
    if rank == Keep::Lines {
        return has_same_lines(ours.clone(), download(store, first)?);
    }
    if has_shrunk_dwarf(ours.best()) {
        let theirs = fingerprint_once_shrunk(&download(store, first)?)?;
        return Ok(theirs == Some(debug_fingerprint(ours.best(), rank)?));
    }
    Ok(match fingerprint_once_shrunk(ours)? {
        Some(fingerprint) => first.fingerprints.contains(&fingerprint),
        // Without its split files it has less to give than the store has.
        None => ours.has_split_units(),
    })
}

fn download(store: &Store, record: &Record) -> Result<Located> {
    let bytes = block_on(async {
        let mut chunks = store.read(&record.blob, 0..record.blob.size).await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.try_next().await.map_err(|why| store.failed(why))? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    })?;
    let elf = Elf::parse(bytes.into()).map_err(|why| store.damaged(record.blob.key(), why))?;
    Ok(Located::alone(elf))
}

/// Shrinking a file always gives the same bytes. `None` if this one cannot be shrunk.
fn fingerprint_once_shrunk(file: &Located) -> Result<Option<Digest>> {
    let options =
        ExtractOptions { shrink: true, compress: Compress::To(None), ..ExtractOptions::default() };
    let debug = extract_and_report(file, &options)?;
    let is_shrunk = matches!(debug.shrinkage, Some(Ok(_)));
    is_shrunk.then(|| debug_fingerprint(&debug.elf, Keep::All)).transpose()
}

/// The lines that are kept of the two forms have other bytes, and neither can be made from the
/// other. So the two are asked about places in each function.
fn has_same_lines(ours: Located, theirs: Located) -> Result<bool> {
    const PLACES_IN_A_FUNCTION: u64 = 8;
    let symbols = |file: &Located| debug_fingerprint(file.best(), Keep::Symbols);
    if symbols(&ours)? != symbols(&theirs)? {
        return Ok(false);
    }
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
    Ok(!addresses.is_empty() && addresses.par_iter().all(agree))
}
