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
pub use encoder::LinkStyle;
use encoder::{Batch, Surroundings};
use join::Joined;
use lines::LineTables;
use macros::Macros;

use crate::obstacle::{Result, try_each};
use crate::plan::Plan;
use crate::read::Sections;

/// New sections by name. An empty one is to be removed.
pub(crate) type NewSections = Vec<(&'static str, Data)>;

/// What one thread writes at a time, with one table of abbreviations.
enum Job {
    Shared(Range<usize>),
    Units(Range<usize>),
}

/// The new DWARF of the one file that the plan is for.
pub(crate) fn write(plan: &Plan, input: &Sections, link_style: LinkStyle) -> Result<NewSections> {
    let lines = LineTables::write(plan)?;
    let macros = Macros::write(plan.dwarf, &lines)?;
    let sizes: Vec<_> = plan.dwarf.units.iter().map(|unit| unit.bytes.len()).collect();
    let jobs = shared_jobs(plan).chain(cut(&sizes).into_iter().map(Job::Units)).collect();
    let batches = run(Surroundings { plan, lines: &lines, macros: &macros, link_style }, jobs)?;

    let Joined { mut sections, units, .. } = join::join(plan, batches, lines, macros)?;
    let aranges = aranges::rewrite(plan, input.only(".debug_aranges")?, &units)?;
    let gdb_index = gdb_index::rewrite(plan, input.only(".gdb_index")?, &units)?;
    sections.extend([(".debug_aranges", aranges.into()), (".gdb_index", gdb_index.into())]);
    // DWARF 4 has the table only for split units, and those now hold their addresses themselves.
    if plan.dwarf.units.iter().all(|unit| unit.encoding.version < 5) {
        sections.push((".debug_addr", Vec::new().into()));
    }
    Ok(sections)
}

/// The shared units alone, in their order.
pub(crate) fn write_supplement(plan: &Plan, has_gdb_index: bool) -> Result<Joined> {
    let (lines, macros, link_style) = Default::default();
    let surroundings = Surroundings { plan, lines: &lines, macros: &macros, link_style };
    let batches = run(surroundings, shared_jobs(plan).collect())?;
    let mut joined = join::join(plan, batches, lines, macros)?;
    if has_gdb_index {
        joined.sections.push((".gdb_index", gdb_index::of_supplement(&joined.units)?.into()));
    }
    joined.sections.retain(|(_, bytes)| !bytes.is_empty());
    Ok(joined)
}

fn run<'a>(surroundings: Surroundings<'_, 'a>, jobs: Vec<Job>) -> Result<Vec<Batch<'a>>> {
    try_each(jobs, |job| {
        let mut batch = Batch::default();
        match job {
            Job::Shared(mut units) => {
                units.try_for_each(|index| shared::write(surroundings, index, &mut batch))?;
            }
            Job::Units(units) => units
                .filter(|&index| !surroundings.plan.units[index].is_emptied)
                .try_for_each(|index| unit::write(surroundings, index, &mut batch))?,
        }
        batch.close();
        Ok(batch)
    })
}

fn shared_jobs(plan: &Plan) -> impl Iterator<Item = Job> {
    const BYTES_PER_ENTRY: usize = 12;
    let units = plan.placement.units.iter();
    let sizes: Vec<_> = units.map(|unit| unit.entry_count as usize * BYTES_PER_ENTRY).collect();
    cut(&sizes).into_iter().map(Job::Shared)
}

/// Cuts units into runs by their sizes alone, so that the bytes do not depend on the number of threads.
fn cut(sizes: &[usize]) -> Vec<Range<usize>> {
    /// Enough to keep the threads level. More would repeat more abbreviations and strings.
    const WANTED: usize = 24;
    const SIZES: [usize; 2] = [256 << 10, 8 << 20];
    let run_size = (sizes.iter().sum::<usize>() / WANTED).clamp(SIZES[0], SIZES[1]);

    let (mut runs, mut start, mut size) = (Vec::new(), 0, 0);
    for (index, unit_size) in sizes.iter().enumerate() {
        size += unit_size;
        if size >= run_size || index + 1 == sizes.len() {
            runs.push(start..index + 1);
            (start, size) = (index + 1, 0);
        }
    }
    runs
}
