//! Carries out a plan.
//!
//! Units are written on all threads, each to buffers of its own. Whatever depends on where another
//! unit or a string ends up is left as a *link*, and filled in when the buffers are joined.

mod abbreviations;
mod aranges;
mod buffer;
mod encoder;
mod expression;
mod gdb_index;
mod husk;
mod join;
mod lines;
mod locations;
mod macros;
mod node_walk;
mod ranges;
mod residence;
mod root;
mod shared;
mod shared_files;
mod strings;
mod targets;
mod unit;

use std::ops::Range;

use elfwright_elf::Data;
use encoder::{Batch, Surroundings};
use lines::LineTables;
use macros::Macros;

use crate::graph::SharedUnitId;
use crate::obstacle::{Result, try_each};
use crate::plan::Plan;
use crate::read::Sections;

/// New sections by name. An empty one is to be removed.
pub(crate) type NewSections = Vec<(&'static str, Data)>;

/// What one thread writes at a time, with one table of abbreviations.
enum Job {
    Shared(SharedUnitId),
    Units(Range<usize>),
}

pub(crate) fn write(plan: &Plan, input: &Sections) -> Result<NewSections> {
    let lines = LineTables::write(plan)?;
    let macros = Macros::write(plan.dwarf, &lines)?;
    let surroundings = Surroundings { plan, lines: &lines, macros: &macros };
    let batches = try_each(jobs(plan), |job| {
        let mut batch = Batch::default();
        match job {
            Job::Shared(id) => shared::write(surroundings, id, &mut batch)?,
            Job::Units(units) => units
                .filter(|&index| !plan.units[index].is_emptied)
                .try_for_each(|index| unit::write(surroundings, index, &mut batch))?,
        }
        batch.close();
        Ok(batch)
    })?;

    let (mut sections, units) = join::join(plan, batches, lines, macros)?;
    sections.push((
        ".debug_aranges",
        aranges::rewrite(plan, input.only(".debug_aranges")?, &units)?.into(),
    ));
    sections
        .push((".gdb_index", gdb_index::rewrite(plan, input.only(".gdb_index")?, &units)?.into()));
    // DWARF 4 has the table only for split units, and those now hold their addresses themselves.
    if plan.dwarf.units.iter().all(|unit| unit.encoding.version < 5) {
        sections.push((".debug_addr", Vec::new().into()));
    }
    Ok(sections)
}

/// They depend on sizes only, so that the bytes do not depend on the number of threads.
fn jobs(plan: &Plan) -> Vec<Job> {
    /// Enough to keep the threads level. More would repeat more abbreviations and strings.
    const WANTED: usize = 24;
    const SIZES: [usize; 2] = [256 << 10, 8 << 20];
    let units = &plan.dwarf.units;
    let total: usize = units.iter().map(|unit| unit.bytes.len()).sum();
    let job_size = (total / WANTED).clamp(SIZES[0], SIZES[1]);

    let mut jobs: Vec<_> = plan.placement.shared_units.iter().copied().map(Job::Shared).collect();
    let (mut start, mut size) = (0, 0);
    for (index, unit) in units.iter().enumerate() {
        size += unit.bytes.len();
        if size >= job_size || index + 1 == units.len() {
            jobs.push(Job::Units(start..index + 1));
            (start, size) = (index + 1, 0);
        }
    }
    jobs
}
