//! Why a shared class may lack a member that one unit's copy of it had.

use std::collections::VecDeque;
use std::iter::successors;

use foldhash::HashSet;
use gimli::constants as dw;

use super::side::Side;
use crate::model::{EntryId, LONGEST_CHAIN, Program, Value};
use crate::text::Texts;

/// gcc writes a member in one way where it is declared, and in another where it is defined, inlined
/// or called: with other attributes and forms, with types spelled through other typedefs, and with
/// or without the default arguments of templates in its name. A class needs just one.
pub(super) fn has_other_copy(old: &Side, member: EntryId, new: &Side, class: EntryId) -> bool {
    let identity =
        |side: &Side, id: EntryId| (side[id].tag, side.linkage_name(id).unwrap_or(side[id].name));
    let has_same_value = |copy| match (
        old.value(member, dw::DW_AT_const_value),
        new.value(copy, dw::DW_AT_const_value),
    ) {
        (Some(old), Some(new)) => old.has_bits_of(new),
        // Only the units that use a static member give its value.
        (old, _) => old.is_none(),
    };
    let mut namesakes = new
        .children(class)
        .filter(|&id| identity(new, id) == identity(old, member) && has_same_value(id));
    // Each use of an alias template is a typedef of the same name.
    if old[member].tag == dw::DW_TAG_typedef && namesakes.clone().count() > 1 {
        return true;
    }
    // To name the target of a call, gcc declares a function without its type and its parameters.
    let only_names_target = old.is_function(member)
        && old.linkage_name(member).is_some()
        && signature(old, member).is_empty();
    !old.is_aggregate(member)
        && namesakes.any(|copy| only_names_target || signature(new, copy) == signature(old, member))
}

/// The labels in the types of a member and of its parameters, without typedefs.
fn signature(side: &Side, member: EntryId) -> Vec<u64> {
    let is_typedef = |id: EntryId| side[id].tag == dw::DW_TAG_typedef;
    let parameters =
        side.children(member).filter(|&id| side[id].tag == dw::DW_TAG_formal_parameter);
    let mut labels = Vec::new();
    for id in [member].into_iter().chain(parameters) {
        let inner =
            |&id: &EntryId| side.target(id, dw::DW_AT_type).filter(|_| !side.is_aggregate(id));
        let chain = successors(side.target(id, dw::DW_AT_type), inner).take(LONGEST_CHAIN);
        labels.extend(chain.filter(|&id| !is_typedef(id)).map(|id| side.shapes.label(side, id)));
    }
    labels
}

/// It is in a function or in an anonymous namespace.
pub(super) fn is_private(program: &Program, id: EntryId) -> bool {
    program.ancestors(id).any(|id| {
        program.is_function(id)
            || (program[id].tag == dw::DW_TAG_namespace && program[id].name.is_empty())
    })
}

/// Whether the name of a type shows that each unit may mean another type by it. gcc does not always
/// list a template's arguments, so nothing else may tell.
pub(super) fn has_private_name(program: &Program, id: EntryId, texts: &Texts) -> bool {
    let mentions = |id: EntryId, part| texts.show(program[id].name).contains(part);
    ["<lambda(", ")::", ") const::"].into_iter().any(|part| mentions(id, part))
        || program.ancestors(id).any(|scope| mentions(scope, "(anonymous namespace)::"))
}

/// Whether a member of a class leads to anything that only its own unit can have.
pub(super) fn mentions_private(program: &Program, member: EntryId) -> bool {
    let (mut queue, mut seen) = (VecDeque::from([member]), HashSet::from_iter([member]));
    while let Some(id) = queue.pop_front() {
        let is_named_type = program.is_aggregate(id) || program[id].tag == dw::DW_TAG_typedef;
        if (is_named_type && is_private(program, id)) || program.is_pinned(id) {
            return true;
        }
        let targets = program.attributes(id).iter().filter_map(|attribute| match attribute.value {
            Value::Entry(target) if !program.is_scope(target) => Some(target),
            _ => None,
        });
        let is_inside = (member..program[member].end).contains(&id);
        let parts = program.children(id).filter(|&child| is_inside || !program.is_unordered(child));
        let class = Some(program[id].parent).filter(|&parent| program.is_aggregate(parent));
        queue.extend(targets.chain(parts).chain(class).filter(|&next| seen.insert(next)));
    }
    false
}
