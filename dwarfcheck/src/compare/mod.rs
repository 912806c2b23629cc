//! Compares two programs.

mod cover;
mod files;
mod inventions;
mod members;
mod originals;
mod pairs;
mod report;
mod side;
mod survivors;
mod tables;
mod units;

use std::rc::Rc;

use cover::{Completion, Cover};
use files::Files;
use foldhash::{HashMap, HashSet};
pub(crate) use originals::Siblings;
use report::Report;

use crate::Rules;
use crate::model::{EntryId, Program, UnitId, UnitKey};
use crate::text::Texts;

pub(crate) fn programs(
    (old, new): (&Program, &Program),
    siblings: &Siblings,
    texts: &Texts,
    rules: Rules,
) -> Vec<String> {
    let count = |program: &Program| {
        program.units.iter().filter(|unit| matches!(unit.key, UnitKey::Compile(_))).count()
    };
    if count(old) != count(new) {
        return vec![format!("{} compile units became {}", count(old), count(new))];
    }
    let files = Files::new((old, new), siblings, texts, rules);
    let mut report = Report::default();
    tables::compare_files(&files, &mut report);
    compare_entries(&files).lines.into_iter().for_each(|line| report.add(line));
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
        survivors::find(&mut cover, &mut report);
        if !report.lines.is_empty() {
            return report;
        }
        let wrong = check_completions(&mut cover);
        if wrong.is_empty() {
            inventions::find(&cover, &mut report);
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
            let verdict = match old.stands_alone(id) && !is_argument_of_completed(cover, id) {
                true => cover.any_covers(id, near.iter().chain(far).copied(), "it is lost"),
                false => Ok(()),
            };
            id = if verdict.is_ok() { id + 1 } else { old[id].end };
            report.check(verdict);
        }
    }
}

/// A declaration that has become complete has the template parameters of its definition, as it does
/// for a debugger. They may have other names, and lead to another unit's copy of a type. That is
/// sound only if the name of the class spells its arguments.
fn is_argument_of_completed(cover: &Cover, id: EntryId) -> bool {
    let Files { old, new, texts, .. } = cover.files;
    let class = old[id].parent;
    old.is_template_parameter(id)
        && old.is_declaration(class)
        && texts.show(old[class].name).ends_with('>')
        && cover.pairs.first_partner(class).is_some_and(|partner| !new.is_declaration(partner))
}

/// The completions that do not cover every old definition of their name, each with the reason.
fn check_completions(cover: &mut Cover) -> Vec<(Completion, Rc<str>)> {
    let Files { old, new, definitions, siblings, .. } = cover.files;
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
            let is_from_sibling = completion.unit.is_none()
                && new.is_supplementary(completion.definition)
                && siblings.agree_with(new, &new.shapes, completion.definition);
            if !is_from_sibling {
                wrong.push((completion, "this file had none".into()));
            }
            continue;
        }
        // C and C++ describe one header's struct differently, so each is held to its own.
        let is_in_c = new.is_in_c_unit(completion.definition);
        let (alike, others): (Vec<_>, Vec<_>) =
            namesakes.iter().partition(|&&id| old.is_in_c_unit(id) == is_in_c);
        let judges = if alike.is_empty() { others } else { alike };
        if let Err(reason) =
            judges.iter().try_for_each(|&id| cover.covers(id, completion.definition))
        {
            wrong.push((completion, reason));
        }
    }
    wrong
}
