//! Finds aggregates that only seem the same: their copies give one name to different members.
//!
//! An aggregate's identity leaves out its nested types, static members and template arguments,
//! since a unit may mention any of them or none. But two copies that mention one must agree:
//! on an argument all the way down, and on any other as far as the names of its types.
//!
//! Those that differ only further down are left to [`names`](super::names). Parting their
//! aggregates too would part most templates of a program over one type that has two spellings.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use gimli::constants::{DW_AT_const_value, DW_AT_name, DW_TAG_imported_declaration};
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::classes::{Founder, Member};
use super::{CLASSES_PER_JOB, ClassId, Classes, Graph, Node, NodeId, NodeKind, mix};
use crate::obstacle::{Result, try_each};
use crate::read::{Dwarf, Entry, Value};

/// Describes each class of the first guess, if it is a member that can clash with another.
pub(super) fn describe(
    dwarf: &Dwarf,
    graph: &Graph,
    founders: &[Founder],
) -> Result<Vec<Option<Member>>> {
    let parts = try_each(founders.par_chunks(CLASSES_PER_JOB), |founders| {
        let mut entry = Entry::default();
        founders.iter().map(|founder| member(dwarf, graph, founder, &mut entry)).collect()
    });
    Ok(<[Vec<_>]>::concat(&parts?))
}

fn member<'a>(
    dwarf: &Dwarf<'a>,
    graph: &Graph,
    founder: &Founder,
    entry: &mut Entry<'a>,
) -> Result<Option<Member>> {
    let (unit, node) = graph.node(founder.node);
    let index = (founder.node - unit.base) as usize;
    let can_clash = match node.kind {
        NodeKind::Function => false,
        NodeKind::Aggregate => node.is_named_definition(),
        _ => true,
    };
    let is_member =
        node.parent().is_some_and(|parent| unit.nodes[parent].kind == NodeKind::Aggregate);
    if !(is_member && can_clash) {
        return Ok(None);
    }

    dwarf.units[graph.unit_of(founder.node)].read_entry(node.start, entry)?;
    let name = match entry.text(DW_AT_name)? {
        _ if node.kind == NodeKind::TemplateArgument => unit.place_of_argument(index) as u64,
        Some(name) if entry.tag != DW_TAG_imported_declaration => XxHash3_64::oneshot(name),
        _ => return Ok(None),
    };
    let name = mix(node.kind as u64, name);
    if node.kind != NodeKind::Variable {
        // Nothing refers to an argument, so a unit's own copy of it would never be reached.
        let is_exact = node.kind == NodeKind::TemplateArgument;
        return Ok(Some(Member { name, meaning: (!is_exact).then_some(founder.key.low) }));
    }
    // A static member gains a linkage name, or its value, in the units that use it.
    let of_type = unit.edges_of(index).iter().map(|&it| graph.summary(it)).fold(0, mix);
    Ok(Some(match entry.get(DW_AT_const_value) {
        Some(Value::Constant(_, value)) => {
            Member { name: mix(name, 1), meaning: Some(mix(of_type, value)) }
        }
        _ => Member { name, meaning: Some(of_type) },
    }))
}

/// Each aggregate that has members which most of its class do not agree with, and a hash of those.
/// The classes must be settled, and `sizes` has that of each.
pub(super) fn dissenters(graph: &Graph, classes: &Classes, sizes: &[u32]) -> Vec<(NodeId, u64)> {
    let is_in_majority = disputed_members(graph, classes, sizes);
    if is_in_majority.is_empty() {
        return Vec::new();
    }
    let mut is_disputed = vec![false; sizes.len()];
    is_in_majority.keys().for_each(|class| is_disputed[class.index()] = true);
    let mut mentions: Vec<_> = (graph.units.par_iter())
        .flat_map_iter(|unit| {
            let mention = |(id, node): (NodeId, &Node)| {
                let class = classes.of(id);
                // A declaration that has joined its definition has that class too, and says nothing.
                if !*is_disputed.get(class.index())? || node.is_named_declaration() {
                    return None;
                }
                let Member { name, meaning } = classes.members[class.index()]?;
                let meaning = meaning.unwrap_or(class.0.into());
                Some(Mention {
                    aggregate: unit.parent_of(node)?,
                    name,
                    meaning,
                    is_in_majority: is_in_majority[&class],
                })
            };
            unit.ids().zip(&unit.nodes).filter_map(mention)
        })
        .collect();
    mentions.par_sort_unstable();
    mentions.dedup();

    // gcc gives all instances of an alias template one name. Those are no clash, but a set to add to.
    let slot = |mention: &Mention| (classes.of(mention.aggregate), mention.name);
    let of_one_name = mentions.chunk_by(|a, b| (a.aggregate, a.name) == (b.aggregate, b.name));
    let sets: HashSet<_> =
        of_one_name.filter(|own| own.len() > 1).map(|own| slot(&own[0])).collect();
    mentions.retain(|mention| !mention.is_in_majority && !sets.contains(&slot(mention)));
    let hash = |own: &[Mention]| own.iter().fold(0, |hash, it| mix(mix(hash, it.name), it.meaning));
    mentions
        .chunk_by(|a, b| a.aggregate == b.aggregate)
        .map(|own| (own[0].aggregate, hash(own)))
        .collect()
}

/// A disputed member in one copy of an aggregate.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    aggregate: NodeId,
    name: u64,
    meaning: u64,
    is_in_majority: bool,
}

/// The classes whose name has several meanings in their aggregate, each with whether it has the commonest.
fn disputed_members(graph: &Graph, classes: &Classes, sizes: &[u32]) -> HashMap<ClassId, bool> {
    let mut is_unmet: Vec<_> = classes.members.iter().map(Option::is_some).collect();
    let mut claims = Vec::new();
    for (id, &class) in (0..).zip(&classes.of_node) {
        if is_unmet.get_mut(class.index()).is_some_and(std::mem::take) {
            let (unit, node) = graph.node(id);
            let aggregate = classes.of(unit.parent_of(node).expect("it is a member"));
            let Member { name, meaning } = classes.members[class.index()].expect("it is a member");
            let meaning = meaning.unwrap_or(class.0.into());
            claims.push(((aggregate, name), (Reverse(sizes[class.index()]), id), meaning, class));
        }
    }
    claims.par_sort_unstable();
    let mut is_in_majority = HashMap::default();
    for rivals in claims.chunk_by(|a, b| a.0 == b.0) {
        let (_, _, commonest, _) = rivals[0];
        if rivals.iter().any(|&(_, _, meaning, _)| meaning != commonest) {
            is_in_majority
                .extend(rivals.iter().map(|&(_, _, meaning, class)| (class, meaning == commonest)));
        }
    }
    is_in_majority
}
