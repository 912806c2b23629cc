//! What each unit must still have, and what each name must still mean in it.

use foldhash::{HashMap, HashSet};

use super::cover::{Cover, Verdict};
use super::files::Files;
use super::report::Report;
use crate::Rules;
use crate::model::{EntryId, UnitId, UnitKey};

/// The place of each visible unit in the order of look-up.
type Ranks = HashMap<u32, usize>;

pub(super) fn compare(cover: &mut Cover, old_unit: UnitId, new_unit: UnitId, report: &mut Report) {
    let Files { old, new, texts, .. } = cover.files;
    let (old_root, new_root) =
        (old.units[old_unit].entries.start, new.units[new_unit].entries.start);
    if old[old_root].name != new[new_root].name {
        return report.add(format!(
            "{} became {}",
            old.describe(old_root, texts),
            new.describe(new_root, texts)
        ));
    }
    match old.units[old_unit].key {
        UnitKey::Type(signature) => {
            if let Some(&id) = old.unit_types.get(&signature) {
                report.check(cover.any_covers(
                    id,
                    new.unit_types.get(&signature).copied(),
                    "its unit has no type",
                ));
            }
        }
        _ => report.check(cover.compare_attributes(old_root, new_root)),
    }
    let (old_visible, new_visible) = (old.visible_from(old_unit), new.visible_from(new_unit));
    let ranks = new_visible.iter().enumerate().map(|(rank, &unit)| (unit as u32, rank)).collect();
    compare_pinned(cover, &old_visible, &new_visible, &ranks, report);
    compare_names(cover, &old_visible, new_unit, &ranks, report);
    find_inline_namespaces(cover.files, old_unit, &new_visible, report);
}

/// A debugger looks into an inline namespace only where the unit says that it is one.
fn find_inline_namespaces(
    files: &Files,
    old_unit: UnitId,
    new_visible: &[UnitId],
    report: &mut Report,
) {
    let Files { old, new, texts, .. } = files;
    for &id in &old.contents[old_unit].inline_namespaces {
        let mut kept = new_visible.iter().flat_map(|&unit| &new.contents[unit].inline_namespaces);
        if files.rules != Rules::Dwz
            && !kept.any(|&kept| new.shapes.path(kept) == old.shapes.path(id))
        {
            report.add(format!("{} is no longer inline in its unit", old.describe(id, texts)));
        }
    }
}

fn compare_pinned(
    cover: &mut Cover,
    old_visible: &[UnitId],
    new_visible: &[UnitId],
    ranks: &Ranks,
    report: &mut Report,
) {
    let Files { old, new, by_shape, shared_by_shape, liveness, texts, .. } = cover.files;
    let mut shapes = HashSet::default();
    for &id in old_visible.iter().flat_map(|&unit| &old.contents[unit].pinned) {
        let shape = old.shapes.shape(id);
        shapes.insert(shape);
        if !liveness.may_go(id) && !report.is_full() {
            let own = by_shape.within(shape, &new.units[new_visible[0]].entries);
            let imported =
                shared_by_shape.all(shape).iter().filter(|&&id| ranks.contains_key(&new[id].unit));
            let verdict = cover.any_covers(
                id,
                own.iter().chain(imported).copied(),
                "its unit has nothing like it",
            );
            report.check(verdict.map_err(|difference| {
                nearest_difference(cover, id, new_visible[0]).unwrap_or(difference)
            }));
        }
    }
    for &id in new_visible.iter().flat_map(|&unit| &new.contents[unit].pinned) {
        if !shapes.contains(&new.shapes.shape(id)) && report.lines.is_empty() {
            let unit = new.describe(new.units[new_visible[0]].entries.start, texts);
            report.add(format!("the new {unit} has gained {}", new.describe(id, texts)));
        }
    }
}

/// An entry of the same name tells better what has changed than that nothing fits.
fn nearest_difference(
    cover: &mut Cover,
    id: EntryId,
    new_unit: UnitId,
) -> Option<std::rc::Rc<str>> {
    let Files { old, new, .. } = cover.files;
    let is_namesake = |&&other: &&EntryId| {
        let addresses = [gimli::DW_AT_low_pc, gimli::DW_AT_ranges];
        !old.inherited_name(id).is_empty()
            && new.shapes.label(new, other) == old.shapes.label(old, id)
            && addresses.into_iter().all(|name| new.value(other, name) == old.value(id, name))
    };
    let mut namesakes = new.contents[new_unit].pinned.iter().filter(is_namesake);
    cover.covers(id, *namesakes.next()?).err()
}

fn compare_names(
    cover: &mut Cover,
    old_visible: &[UnitId],
    new_unit: UnitId,
    ranks: &Ranks,
    report: &mut Report,
) {
    let Files { old, new, by_name, shared_by_name, texts, .. } = cover.files;
    let mut seen = HashSet::default();
    for &unit in old_visible {
        let mut names = old.contents[unit].names.clone();
        names.sort_unstable();
        for meanings in names.chunk_by(|left, right| left.0 == right.0) {
            let (name, first) = meanings[0];
            if !seen.insert(name) || report.is_full() {
                continue;
            }
            let imported = || {
                let ranked = shared_by_name
                    .all(name)
                    .iter()
                    .filter_map(|id| Some((ranks.get(&new[*id].unit)?, id)));
                ranked.min().map(|(_, id)| id)
            };
            let verdict = match by_name
                .within(name, &new.units[new_unit].entries)
                .first()
                .or_else(imported)
            {
                Some(&found) => means_one_of(cover, meanings, found),
                None => Err(format!("{}: it is not found", old.describe(first, texts)).into()),
            };
            let unit = || new.describe(new.units[new_unit].entries.start, texts);
            report.check(verdict.map_err(|difference| {
                format!(
                    "{difference}\n    looking up `{}` in {}",
                    texts.show(old[first].name),
                    unit()
                )
            }));
        }
    }
}

/// Where a unit had several things of one name, a reader may have given any.
fn means_one_of(cover: &mut Cover, meanings: &[(u64, EntryId)], found: EntryId) -> Verdict {
    let verdict = cover.covers(meanings[0].1, found);
    verdict.or_else(|difference| {
        match meanings[1..].iter().any(|&(_, id)| cover.covers(id, found).is_ok()) {
            true => Ok(()),
            false => Err(difference),
        }
    })
}
