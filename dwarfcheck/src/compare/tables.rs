//! Lines, ranges, macros and indexes.

use foldhash::{HashMap, HashSet};

use super::files::Files;
use super::report::Report;
use crate::model::{Addresses, GdbIndex, Row, UnitId, UnitKey};

type Outcome = Result<(), String>;

pub(super) fn compare_unit(files: &Files, old_unit: UnitId, new_unit: UnitId, report: &mut Report) {
    let Files { old, new, texts, .. } = files;
    let (before, after) = (&old.units[old_unit], &new.units[new_unit]);
    let mut check = |table: &str, outcome: Outcome| {
        let units = || {
            (
                old.describe(before.entries.start, texts),
                new.show_position(new[after.entries.start].position),
            )
        };
        report.check(
            outcome.map_err(|what| format!("{} -> {}: {table}: {what}", units().0, units().1)),
        );
    };
    let compare_index = |olds: &HashMap<UnitKey, Vec<Addresses>>,
                         news: &HashMap<UnitKey, Vec<Addresses>>| {
        let [olds, news] =
            [olds, news].map(|all| all.get(&before.key).map_or(&[][..], Vec::as_slice));
        compare_ranges(files, old_unit, olds, news)
    };
    check("lines", compare_lines(files, old_unit, &before.sequences, &after.sequences));
    check("ranges", compare_ranges(files, old_unit, &before.ranges, &after.ranges));
    check(".debug_aranges", compare_index(&old.aranges, &new.aranges));
    if let (Some(olds), Some(news)) = (&old.gdb_index, &new.gdb_index) {
        check(".gdb_index", compare_index(&olds.ranges, &news.ranges));
    }
    if let Some((old, new)) = first_difference(&before.macros, &after.macros) {
        let [old, new] =
            [old, new].map(|record| record.map_or("nothing".into(), |&text| texts.show(text)));
        check("macros", Err(format!("`{old}` became `{new}`")));
    }
}

fn first_difference<'a, T: PartialEq>(
    olds: &'a [T],
    news: &'a [T],
) -> Option<(Option<&'a T>, Option<&'a T>)> {
    let mut pairs = (0..olds.len().max(news.len())).map(|index| (olds.get(index), news.get(index)));
    pairs.find(|(old, new)| old != new)
}

fn extent(sequence: &[Row]) -> Addresses {
    sequence[0].address..sequence[sequence.len() - 1].address
}

fn compare_lines(files: &Files, unit: UnitId, olds: &[Vec<Row>], news: &[Vec<Row>]) -> Outcome {
    let [olds, news] = [olds, news].map(|sequences| {
        let mut sorted: Vec<_> =
            sequences.iter().filter(|rows| files.old.image.is_code(rows[0].address)).collect();
        sorted.sort_by_key(|rows| rows[0].address);
        sorted
    });
    let (mut news, mut last_kept) = (news.into_iter().peekable(), None);
    for old in olds {
        let range = extent(old);
        let is_repeat =
            last_kept.as_ref() == Some(&range) && files.liveness.is_repeated(unit, &range);
        if news.next_if(|&new| new == old).is_some() {
            last_kept = Some(range);
        } else if !is_repeat && !files.liveness.range_may_go(unit, &range) {
            let new = news.find(|new| new[0].address == range.start);
            let Some((old, new)) = new.and_then(|new| first_difference(old, new)) else {
                return Err(format!("those of {range:#x?} are lost or out of order"));
            };
            let show = |row: Option<&Row>| {
                row.map_or("nothing".into(), |row| {
                    format!("{:#x} {} {row:?}", row.address, files.texts.show(row.file))
                })
            };
            return Err(format!("{} became {}", show(old), show(new)));
        }
    }
    news.next().map_or(Ok(()), |new| Err(format!("those of {:#x?} are new", extent(new))))
}

/// The addresses that some ranges cover between them.
struct Coverage(Vec<Addresses>);

impl Coverage {
    fn new<'a>(ranges: impl IntoIterator<Item = &'a Addresses>) -> Self {
        let mut ranges: Vec<_> =
            ranges.into_iter().filter(|range| !range.is_empty()).cloned().collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, joined| {
            let touches = next.start <= joined.end;
            if touches {
                joined.end = joined.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }

    fn includes(&self, range: &Addresses) -> bool {
        let earlier = &self.0[..self.0.partition_point(|known| known.start <= range.start)];
        range.is_empty() || earlier.last().is_some_and(|known| range.end <= known.end)
    }
}

fn compare_ranges(files: &Files, unit: UnitId, olds: &[Addresses], news: &[Addresses]) -> Outcome {
    let image = &files.old.image;
    let is_data =
        |address| image.data.iter().any(|data| data.start != 0 && data.contains(&address));
    let must_stay =
        |range: &&Addresses| !files.liveness.range_may_go(unit, range) || is_data(range.start);
    // A range that starts nowhere keeps nothing, however far it reaches.
    let kept = Coverage::new(news.iter().filter(|it| image.is_code(it.start) || is_data(it.start)));
    if let Some(lost) = olds.iter().filter(must_stay).find(|range| !kept.includes(range)) {
        return Err(format!("{lost:#x?} is lost"));
    }
    let known = Coverage::new(olds.iter().chain(&files.old.units[unit].ranges));
    match news.iter().find(|range| image.is_code(range.start) && !known.includes(range)) {
        Some(gained) => Err(format!("{gained:#x?} is new")),
        None => Ok(()),
    }
}

pub(super) fn compare_files(files: &Files, report: &mut Report) {
    let Files { old, new, .. } = files;
    if new.defects.len() > old.defects.len() {
        new.defects.iter().for_each(|defect| report.add(format!("in the new file, {defect}")));
    }
    for (name, content) in &old.other_sections {
        if new.other_sections.get(name) != Some(content) {
            report.add(format!("{name} has changed"));
        }
    }
    match (&old.gdb_index, &new.gdb_index) {
        (Some(olds), Some(news)) => compare_symbols(files, olds, news, report),
        (Some(_), None) => report.add(".gdb_index is lost"),
        (None, _) => {}
    }
}

fn compare_symbols(files: &Files, olds: &GdbIndex, news: &GdbIndex, report: &mut Report) {
    const KIND: u8 = 0x70;
    const FUNCTION: u8 = 0x30;
    let dead_functions = files.liveness.functions_that_may_go();
    let with_dead_code: HashSet<_> = dead_functions.map(|id| files.old.unit_of(id).key).collect();
    let nothing = HashSet::default();
    for (name, old_uses) in &olds.symbols {
        let new_uses = news.symbols.get(name).unwrap_or(&nothing);
        let is_lost = |&&(unit, kind): &&(UnitKey, u8)| match unit {
            UnitKey::Partial => new_uses.is_empty(),
            _ if kind & KIND == FUNCTION && with_dead_code.contains(&unit) => false,
            _ => !new_uses.contains(&(unit, kind)) && !new_uses.contains(&(UnitKey::Partial, kind)),
        };
        if let Some((unit, _)) = old_uses.iter().find(is_lost) {
            report.add(format!(
                ".gdb_index: `{}` no longer leads to {unit:?}",
                files.texts.show(*name)
            ));
        }
    }
}
