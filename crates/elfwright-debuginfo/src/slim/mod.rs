//! Rewrites DWARF to hold only what symbolizing needs.
//!
//! Each unit keeps its line table, its functions and their inlined calls. Names are copied to
//! where they are used, so the result needs no dwz, `.dwo` or `.dwp` file, and no unit refers to
//! another. Units are read on all threads, a batch at a time, while the batch before is written.

mod read;
mod write;

use elfwright_elf::{Elf, Section};
use rayon::prelude::*;

use crate::dwarf::Dwarf;
use crate::{Located, Reason, Symbolizer};

/// Bounds the memory that units take between being read and being written.
const BATCH: usize = 64;

/// The best file of `located` with the DWARF that replaces its own, and what could not be carried over.
pub(crate) struct Slimmed {
    /// If it is an object, its sections now have the addresses that the DWARF uses.
    pub(crate) base: Elf,
    pub(crate) sections: Vec<Section>,
    pub(crate) losses: Vec<Reason>,
}

pub(crate) fn slim(located: Located) -> Slimmed {
    let has_dwarf = located.has_dwarf();
    let symbolizer = Symbolizer::new(located);
    let base = symbolizer.layout().clone();
    let rewritten = symbolizer.with_dwarf(|dwarf| rewrite(dwarf, &base));
    let (sections, losses) = rewritten
        .unwrap_or_else(|reason| (Vec::new(), Vec::from_iter(has_dwarf.then_some(reason))));
    Slimmed { base, sections, losses }
}

fn rewrite(dwarf: &Dwarf, elf: &Elf) -> (Vec<Section>, Vec<Reason>) {
    dwarf.warm_up(usize::MAX);
    let (offsets, damage) = dwarf.unit_offsets();
    let mut losses = Vec::from_iter(damage);
    let mut writer = write::Writer::new(elf.header().encoding.byte_order);
    let mut ready = Vec::new();
    for batch in offsets.chunks(BATCH).chain([&[][..]]) {
        let read = |&offset: &usize| (offset, read::unit(dwarf, offset));
        let write = || {
            for (offset, unit) in ready {
                let written = Result::and_then(unit, |unit: Option<read::SlimUnit>| match unit {
                    Some(unit) => writer.unit(&unit).and(unit.loss.map_or(Ok(()), Err)),
                    None => Ok(()),
                });
                losses.extend(written.err().map(|reason| reason.in_unit(offset)));
            }
        };
        ready = rayon::join(write, || batch.par_iter().map(read).collect()).1;
    }
    losses.dedup();
    (writer.finish(), losses)
}
