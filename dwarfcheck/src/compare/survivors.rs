//! What is still in the program though the function around it is not: its static variables, and the
//! code of its closures, local classes and nested functions.

use gimli::constants as dw;

use super::cover::Cover;
use super::files::Files;
use super::report::Report;
use super::side::{Catalog, Side};
use crate::liveness::Fate;
use crate::model::{EntryId, UnitId};
use crate::shape::hash;

pub(super) fn find(cover: &mut Cover, report: &mut Report) {
    let files @ Files { old, new, by_shape, liveness, .. } = cover.files;
    let is_stranded = |&id: &EntryId| old.ancestors(id).any(|around| liveness.may_go(around));
    let own_entries = |id: EntryId| {
        files.counterpart(old[id].unit as UnitId).map(|unit| &new.units[unit].entries)
    };

    let functions = old.function_ranges.keys().copied().filter(|&id| !liveness.may_go(id));
    for id in functions.filter(is_stranded) {
        let candidates = by_shape.all(old.shapes.shape(id)).iter().copied();
        report.check(cover.any_covers(id, candidates, "it is lost with the function around it"));
    }

    let identity =
        |side: &Side, id| hash((side.inherited_name(id), side.value(id, dw::DW_AT_location)));
    let variables: Catalog =
        new.static_variables.iter().map(|&id| (identity(new, id), id)).collect();
    // The first description of a repeated function has the variables that its code uses.
    let is_not_repeated = |&id: &EntryId| !matches!(liveness.fate_around(id), Fate::Repeats(_));
    for id in old.static_variables.iter().copied().filter(is_stranded).filter(is_not_repeated) {
        let identity = identity(old, id);
        let own = own_entries(id).map_or(&[][..], |entries| variables.within(identity, entries));
        // Each unit that uses an inline function describes its variables, and one of them is enough.
        if !own.is_empty() || variables.all(identity).is_empty() {
            let missing = "it is lost with its function";
            report.check(cover.any_covers(id, own.iter().copied(), missing));
        }
    }
}
