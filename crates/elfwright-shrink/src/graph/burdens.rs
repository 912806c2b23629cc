//! Keeps one unit's members out of a shared class where they would weigh on all its users.
//!
//! An instance of a member template refers to its arguments, and those to their members. In the
//! union of a popular class, a debugger reads all of that with any unit. So where it is much more
//! than the class itself, the one unit that has the instance keeps its own copy of the class.

use foldhash::HashSet;
use rayon::prelude::*;

use super::census::Children;
use super::class::{Class, Standing};
use super::{ClassId, Classes, Graph, NodeKind};

/// How many entries of one unit's own may be pulled in for each entry that the copy would take.
const BEARABLE_RATIO: u32 = 4;

pub(super) fn outvote_heavy_members(
    (graph, classes): (&Graph, &Classes),
    table: &mut [Class],
    children: &Children,
) {
    let scales = Scales { graph, classes, table, children };
    let is_common = |&id: &ClassId| {
        let class = &table[id.index()];
        class.instances > 1 && !class.is_namespace && class.home.is_none()
    };
    let aggregates = (0..table.len() as u32).into_par_iter().map(ClassId).filter(is_common);
    let heavy: Vec<_> = aggregates.flat_map_iter(|id| scales.heavy_members(id)).collect();
    for member in heavy {
        table[member.index()].standing = Standing::Outvoted;
    }
}

struct Scales<'s> {
    graph: &'s Graph,
    classes: &'s Classes,
    table: &'s [Class],
    children: &'s Children,
}

impl Scales<'_> {
    fn is_lone(&self, id: ClassId) -> bool {
        let class = &self.table[id.index()];
        class.instances == 1 && !class.is_namespace && class.home.is_none()
    }

    fn first(&self, id: ClassId) -> u32 {
        self.table[id.index()].first.expect("a class that is reached has a node")
    }

    fn entry_count(&self, id: ClassId) -> u32 {
        self.graph.node(self.first(id)).1.entry_count
    }

    fn heavy_members(&self, aggregate: ClassId) -> Vec<ClassId> {
        let members = self.children.of(Some(aggregate)).iter().copied();
        let is_optional = |id| self.graph.node(self.first(id)).1.kind != NodeKind::TemplateArgument;
        let lone: Vec<_> =
            members.clone().filter(|&it| self.is_lone(it) && is_optional(it)).collect();
        if lone.is_empty() {
            return lone;
        }
        let common = members.filter(|&it| !self.is_lone(it)).chain([aggregate]);
        let limit = BEARABLE_RATIO.saturating_mul(common.map(|it| self.entry_count(it)).sum());
        let unit_of = |&id: &ClassId| self.graph.unit_of(self.first(id));
        let by_unit = lone.chunk_by(|a, b| unit_of(a) == unit_of(b));
        by_unit.filter(|own| self.pull_in_more_than(limit, own)).flatten().copied().collect()
    }

    /// Whether the lone classes that `members` lead to have more than `limit` entries.
    fn pull_in_more_than(&self, limit: u32, members: &[ClassId]) -> bool {
        let mut seen: HashSet<_> = members.iter().copied().collect();
        let (mut pending, mut weight) = (members.to_vec(), 0);
        while let Some(id) = pending.pop() {
            let first = self.first(id);
            let targets = self.graph.node(first).0.targets_of(first).map(|it| self.classes.of(it));
            for next in targets.chain(self.children.of(Some(id)).iter().copied()) {
                if self.is_lone(next) && seen.insert(next) {
                    weight += self.entry_count(next);
                    if weight > limit {
                        return true;
                    }
                    pending.push(next);
                }
            }
        }
        false
    }
}
