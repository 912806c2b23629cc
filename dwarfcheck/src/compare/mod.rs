//! Compares two programs.

mod cover;
mod files;
mod members;
mod pairs;
mod report;
mod side;
mod tables;
mod units;

use std::rc::Rc;

use cover::{Completion, Cover};
use files::Files;
use foldhash::{HashMap, HashSet};
use report::Report;

use crate::Rules;
use crate::model::{EntryId, Program, UnitId, UnitKey};
use crate::text::Texts;

pub(crate) fn programs(old: &Program, new: &Program, texts: &Texts, rules: Rules) -> Vec<String> {
    let count = |program: &Program| {
        program.units.iter().filter(|unit| matches!(unit.key, UnitKey::Compile(_))).count()
    };
    if count(old) != count(new) {
        return vec![format!("{} compile units became {}", count(old), count(new))];
    }
    let files = Files::new(old, new, texts, rules);
    let mut report = Report::default();
    tables::compare_files(&files, &mut report);
    compare_entries(&files).lines.into_iter().for_each(|line| report.add(line));
    if report.lines.is_empty() {
        find_inventions(&files, &mut report);
    }
    for old_unit in files.old_units() {
        match files.counterpart(old_unit) {
            Some(new_unit) => tables::compare_unit(&files, old_unit, new_unit, &mut report),
            None => report.add(format!(
                "{} is lost",
                files.old.describe(old.units[old_unit].entries.start, texts)
            )),
        }
    }
    report.lines
}

/// A completion that proves wrong may have been only one of several candidates, so it is ruled out
/// and the comparison starts again.
fn compare_entries(files: &Files) -> Report {
    let mut wrong_completions = HashMap::default();
    loop {
        let (mut cover, mut report) = (Cover::new(files, &wrong_completions), Report::default());
        for old_unit in files.old_units() {
            if let Some(new_unit) = files.counterpart(old_unit)
                && !report.is_full()
            {
                units::compare(&mut cover, old_unit, new_unit, &mut report);
            }
        }
        find_the_rest(&mut cover, &mut report);
        if !report.lines.is_empty() {
            return report;
        }
        let wrong = check_completions(&mut cover);
        if wrong.is_empty() {
            return report;
        }
        wrong_completions.extend(wrong);
    }
}

/// Looks for the old entries that nothing has led to, such as unused types.
fn find_the_rest(cover: &mut Cover, report: &mut Report) {
    let files @ Files { old, new, by_shape, shared_by_shape, liveness, .. } = cover.files;
    let used: HashSet<UnitId> = files.old_units().flat_map(|unit| old.visible_from(unit)).collect();
    for (unit_id, unit) in old.units.iter().enumerate() {
        if (unit.is_supplementary && !used.contains(&unit_id))
            || files.is_repeated_type_unit(unit_id)
        {
            continue;
        }
        let mut id = unit.entries.start;
        while id < unit.entries.end && !report.is_full() {
            let is_passed_over = liveness.may_go(id)
                || old.holds_stand_ins(id)
                || old.imported_partial_unit(id).is_some()
                || old.is_import_block(id);
            if is_passed_over || old.is_scope(id) || cover.pairs.has_partner(id) {
                id = if is_passed_over { old[id].end } else { id + 1 };
                continue;
            }
            let shape = old.shapes.shape(id);
            let (near, far) = match files.counterpart(unit_id) {
                Some(own) => {
                    (by_shape.within(shape, &new.units[own].entries), shared_by_shape.all(shape))
                }
                None => (shared_by_shape.all(shape), by_shape.all(shape)),
            };
            // Any other entry is compared with its parent, or is a stand-in.
            let verdict = match old.stands_alone(id) {
                true => cover.any_covers(id, near.iter().chain(far).copied(), "it is lost"),
                false => Ok(()),
            };
            id = if verdict.is_ok() { id + 1 } else { old[id].end };
            report.check(verdict);
        }
    }
}

/// The completions that do not cover every old definition of their name, each with the reason.
fn check_completions(cover: &mut Cover) -> Vec<(Completion, Rc<str>)> {
    let Files { old, definitions, .. } = cover.files;
    let (mut wrong, mut seen) = (Vec::new(), HashSet::default());
    while let Some(completion) = cover.completions.pop() {
        if !seen.insert(completion) {
            continue;
        }
        let namesakes = match completion.unit {
            Some(unit) => definitions.within(completion.label, &old.units[unit as usize].entries),
            None => definitions.all(completion.label),
        };
        if namesakes.is_empty() {
            wrong.push((completion, "there was none".into()));
        } else if let Err(reason) =
            namesakes.iter().try_for_each(|&id| cover.covers(id, completion.definition))
        {
            wrong.push((completion, reason));
        }
    }
    wrong
}

/// An entry that only tells a unit's readers of a function that has moved.
fn is_signpost(program: &Program, id: EntryId) -> bool {
    program.is_function(id)
        && program[id].end == id + 1
        && program.target(id, gimli::DW_AT_extension).is_some()
}

/// Whatever a unit or a class has gained must have been somewhere in the old file.
fn find_inventions(files: &Files, report: &mut Report) {
    let Files { old, new, old_places, liveness, texts, .. } = files;
    let shapes: HashSet<u64> = old_places.iter().map(|&(shape, _)| shape).collect();
    let dead_names: HashSet<_> =
        liveness.functions_that_may_go().map(|id| old.inherited_name(id)).collect();
    let is_bare = |id: EntryId| {
        new.is_function(id) && !new.is_pinned(id) && dead_names.contains(&new.inherited_name(id))
    };
    for id in new.ids().filter(|&id| new.stands_alone(id) && !new.unit_of(id).is_supplementary) {
        let is_structure = new.is_scope(id)
            || new.holds_stand_ins(id)
            || new.is_import_block(id)
            || new.imported_partial_unit(id).is_some()
            || is_signpost(new, id);
        if !is_structure && !shapes.contains(&new.shapes.shape(id)) && !is_bare(id) {
            report.add(format!(
                "the new {} is like nothing in the old file",
                new.describe(id, texts)
            ));
        }
    }
}
