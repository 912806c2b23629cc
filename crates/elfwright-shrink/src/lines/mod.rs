//! Rewrites DWARF to hold only what symbolizing needs.
//!
//! Each unit keeps its line table, its functions and their inlined calls. Names are copied to
//! where they are used, so the result needs no dwz, `.dwo` or `.dwp` file, and no unit refers to
//! another. Units are read on all threads, a batch at a time, while the batch before is written.

mod read;
mod shared_tables;
mod write;

use elfwright_dwarf::gimli::DebugInfoOffset;
use elfwright_dwarf::{Dwarf, DwarfFile, Error};
use elfwright_elf::Section;
use rayon::prelude::*;
use read::{Batch, SlimUnit};
use shared_tables::SharedTables;
use write::Writer;

/// Bounds the memory that units take between being read and being written.
const BATCH: usize = 64;

/// DWARF with only functions, inlined calls and line tables.
#[derive(Default)]
pub struct LinesOnly {
    /// They replace all the DWARF of [`DwarfFile::elf`], and use the addresses that it has.
    pub sections: Vec<Section>,
    /// Why parts of the DWARF could not be carried over.
    pub losses: Vec<Error>,
}

/// Rewrites the DWARF of `file` to hold only what symbolizing needs, and to need no other file.
pub fn keep_lines(file: &DwarfFile) -> LinesOnly {
    let dwarf = match file.dwarf() {
        Ok(dwarf) => dwarf,
        Err(error) => return LinesOnly { sections: Vec::new(), losses: vec![error] },
    };
    dwarf.inflate_all();
    let (offsets, damage) = dwarf.unit_offsets();
    let mut losses = Vec::from_iter(damage);
    let mut writer = Writer::new(file.elf().header().encoding.byte_order);

    let (mut current, mut shared) = (Batch::new(), SharedTables::default());
    for next_offsets in offsets.chunks(BATCH) {
        let write_current = || write_batch(&mut writer, shared.hold_back(current), &mut losses);
        let read_next = || read_batch(&dwarf, next_offsets);
        let ((), next) = rayon::join(write_current, read_next);
        current = next;
    }
    write_batch(&mut writer, shared.hold_back(current), &mut losses);
    write_batch(&mut writer, shared.into_batch(), &mut losses);
    losses.dedup();
    LinesOnly { sections: writer.finish(), losses }
}

fn read_batch<'a>(dwarf: &Dwarf<'a>, offsets: &[DebugInfoOffset]) -> Batch<'a> {
    offsets.par_iter().map(|&offset| (offset, SlimUnit::read(dwarf, offset))).collect()
}

fn write_batch(writer: &mut Writer, batch: Batch, losses: &mut Vec<Error>) {
    for (offset, unit) in batch {
        let loss = match unit {
            Ok(Some(unit)) => writer.unit(&unit).err().or(unit.loss),
            Ok(None) => None,
            Err(error) => Some(error),
        };
        losses.extend(loss.map(|error| error.in_unit(offset)));
    }
}
