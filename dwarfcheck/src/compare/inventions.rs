//! Whatever a unit or a class has gained must have been somewhere in the old file.

use foldhash::HashSet;

use super::cover::Cover;
use super::files::Files;
use super::report::Report;
use crate::model::{EntryId, Program};

pub(super) fn find(cover: &Cover, report: &mut Report) {
    let Files { old, new, originals, siblings, liveness, texts, .. } = cover.files;
    let dead_names: HashSet<_> =
        liveness.functions_that_may_go().map(|id| old.inherited_name(id)).collect();
    let is_bare = |id: EntryId| {
        new.is_function(id) && !new.is_pinned(id) && dead_names.contains(&new.inherited_name(id))
    };
    // The rest of a supplementary file belongs to other programs.
    let shared_classes: HashSet<_> = (cover.pairs.new_entries())
        .filter(|&id| new.is_supplementary(id) && new.is_aggregate(id))
        .collect();
    for id in new.ids().filter(|&id| new.stands_alone(id) && !is_scaffolding(new, id)) {
        let is_from_elsewhere = new.is_supplementary(id)
            && (!shared_classes.contains(&new[id].parent)
                || siblings.originals.has_one_like(new, &new.shapes, id));
        if !is_from_elsewhere && !originals.has_one_like(new, &new.shapes, id) && !is_bare(id) {
            report.add(format!(
                "the new {} is like nothing in the old file",
                new.describe(id, texts)
            ));
        }
    }
}

/// It describes nothing, and only holds or leads to other entries.
fn is_scaffolding(program: &Program, id: EntryId) -> bool {
    let is_shell = program.is_aggregate(id)
        && program.is_declaration(id)
        && program[id].name.is_empty()
        && program.children(id).next().is_some();
    is_shell
        || program.is_scope(id)
        || program.holds_stand_ins(id)
        || program.is_import_block(id)
        || program.imported_partial_unit(id).is_some()
        || program.is_signpost(id)
}
