//! Splits the classes of the first guess until the nodes of each refer to the same classes.
//!
//! A node's *signature* is the list of the classes that it refers to. When a node moves to a new
//! class, only its users can get a new signature, so only those are looked at in the next round.
//! Classes only ever split, so this ends, and with the largest classes that are right.

use foldhash::HashMap;
use rayon::prelude::*;

use super::classes::Founder;
use super::joins::{FullName, Joins, nodes_where};
use super::members;
use super::users::Users;
use super::{
    CLASSES_PER_JOB, ClassId, Classes, Graph, Marks, Node, NodeId, NodeKind, UnitGraph, mix,
};

/// A hash of a signature. Only those of one class are ever compared, and they are few.
type Signature = u64;

/// The signature of a node that refers to a private one.
const LEADS_TO_PRIVATE: Signature = 0;

/// A node whose signature may not be that of its class.
#[derive(Clone, Copy)]
struct Suspect {
    node: NodeId,
    class: ClassId,
    signature: Signature,
    defines_name: bool,
    is_template_argument: bool,
}

struct Refiner<'g> {
    graph: &'g Graph,
    classes: &'g mut Classes,
    joins: Joins,
    /// For each node, whether it is a declaration that has joined a definition.
    is_joined: Vec<bool>,
    /// The nodes in each class, without those.
    sizes: Vec<u32>,
    /// The nodes that have changed class in this round.
    moved: Vec<NodeId>,
    /// Declarations that have gone back to their own class in this round.
    returned: Vec<NodeId>,
    /// Aggregates that are yet to be made private.
    with_private_argument: Vec<NodeId>,
}

pub(super) fn refine(graph: &Graph, classes: &mut Classes, founders: &[Founder], joins: Joins) {
    let mut is_joined = vec![false; classes.of_node.len()];
    joins.all().for_each(|joined| is_joined[joined.node as usize] = true);
    let mut sizes = vec![0; classes.members.len()];
    for (class, _) in classes.of_node.iter().zip(&is_joined).filter(|(_, is_joined)| !**is_joined) {
        if let Some(size) = sizes.get_mut(class.index()) {
            *size += 1;
        }
    }
    let is_private_argument =
        |node: &Node| node.kind == NodeKind::TemplateArgument && node.has(Marks::PRIVATE);
    let with_private_argument = nodes_where(graph, is_private_argument)
        .into_iter()
        .filter_map(|(_, parent)| parent)
        .collect();
    let (moved, returned) = Default::default();
    let mut refiner =
        Refiner { graph, classes, joins, is_joined, sizes, moved, returned, with_private_argument };

    let users = Users::new(graph);

    let mut suspects = refiner.unlike_their_founders(founders);
    loop {
        refiner.split(&suspects);
        for aggregate in std::mem::take(&mut refiner.with_private_argument) {
            refiner.make_private(aggregate);
        }
        if refiner.moved.is_empty() {
            let names = refiner.joins.names_with_other_scope(refiner.classes);
            names.into_iter().for_each(|name| refiner.undo_joins(name));
        }
        if refiner.moved.is_empty() {
            refiner.split_off_dissenters();
        }
        if refiner.moved.is_empty() {
            break;
        }
        suspects = refiner.next_suspects(&users);
    }
    refiner.classes.ambiguous = refiner.joins.ambiguous;
}

impl Refiner<'_> {
    #[inline]
    fn signature(&self, unit: &UnitGraph, node: NodeId) -> Signature {
        let mut hash = 0;
        for target in unit.targets_of(node) {
            match self.classes.of(target) {
                ClassId::PRIVATE => return LEADS_TO_PRIVATE,
                class => hash = mix(hash, class.0.into()),
            }
        }
        hash.max(LEADS_TO_PRIVATE + 1)
    }

    #[inline]
    fn suspect(&self, unit: &UnitGraph, id: NodeId) -> Option<Suspect> {
        let (class, node) = (self.classes.of(id), &unit.nodes[(id - unit.base) as usize]);
        (class != ClassId::PRIVATE && !self.is_joined[id as usize]).then(|| Suspect {
            node: id,
            class,
            signature: self.signature(unit, id),
            is_template_argument: node.kind == NodeKind::TemplateArgument,
            defines_name: node.is_named_definition(),
        })
    }

    fn unlike_their_founders(&self, founders: &[Founder]) -> Vec<Suspect> {
        let of_founder =
            |founder: &Founder| self.signature(self.graph.node(founder.node).0, founder.node);
        let expected: Vec<_> = founders.par_iter().map(of_founder).collect();
        let is_unlike = |suspect: &Suspect| {
            suspect.signature == LEADS_TO_PRIVATE
                || suspect.signature != expected[suspect.class.index()]
        };
        (self.graph.units.par_iter())
            .flat_map_iter(|unit| {
                unit.ids().filter_map(|id| self.suspect(unit, id)).filter(is_unlike)
            })
            .collect()
    }

    fn next_suspects(&mut self, users: &Users) -> Vec<Suspect> {
        let mut moved = std::mem::take(&mut self.moved);
        moved.par_sort_unstable();
        let mut nodes: Vec<_> = by_unit(self.graph, &moved)
            .flat_map_iter(|(unit, moved)| {
                let mut found: Vec<_> = moved.iter().flat_map(|&id| users.of(unit, id)).collect();
                found.sort_unstable();
                found.dedup();
                found
            })
            .collect();
        nodes.append(&mut self.returned);
        nodes.sort();
        nodes.dedup();
        let this = &*self;
        by_unit(self.graph, &nodes)
            .flat_map_iter(|(unit, nodes)| {
                nodes.iter().filter_map(move |&id| this.suspect(&this.graph.units[unit], id))
            })
            .collect()
    }

    /// Gives each group of suspects with one class and one signature a class of its own.
    fn split(&mut self, suspects: &[Suspect]) {
        let mut groups = HashMap::<(ClassId, Signature), u32>::default();
        for suspect in suspects {
            *groups.entry((suspect.class, suspect.signature)).or_default() += 1;
        }
        let mut groups = Vec::from_iter(groups);
        for &((class, _), size) in &groups {
            self.sizes[class.index()] -= size;
        }
        // If no node is left in a class, its largest group keeps the number, and has not moved.
        groups.sort_unstable_by_key(|&(_, size)| std::cmp::Reverse(size));
        let new_class = |((class, signature), size): ((ClassId, Signature), u32)| {
            let new_class = if signature == LEADS_TO_PRIVATE {
                ClassId::PRIVATE
            } else if self.sizes[class.index()] == 0 {
                self.sizes[class.index()] = size;
                class
            } else {
                self.sizes.push(size);
                self.classes.members.push(self.classes.members[class.index()]);
                self.classes.keys.extend(self.classes.keys.get(class.index()).copied());
                ClassId(self.sizes.len() as u32 - 1)
            };
            ((class, signature), new_class)
        };
        let new_classes: HashMap<_, _> = groups.into_iter().map(new_class).collect();

        for suspect in suspects {
            let class = new_classes[&(suspect.class, suspect.signature)];
            if class != suspect.class {
                self.classes.of_node[suspect.node as usize] = class;
                self.moved.push(suspect.node);
                if suspect.is_template_argument && class == ClassId::PRIVATE {
                    let (unit, node) = self.graph.node(suspect.node);
                    self.with_private_argument.extend(unit.parent_of(node));
                }
                if suspect.defines_name {
                    self.undo_joins(self.graph.summary(suspect.node));
                }
            }
        }
    }

    /// An instance of a template for a private type is private.
    fn make_private(&mut self, aggregate: NodeId) {
        let class =
            std::mem::replace(&mut self.classes.of_node[aggregate as usize], ClassId::PRIVATE);
        if class != ClassId::PRIVATE {
            self.sizes[class.index()] -= 1;
            self.moved.push(aggregate);
            self.undo_joins(self.graph.summary(aggregate));
        }
    }

    fn split_off_dissenters(&mut self) {
        let dissenters = members::dissenters(self.graph, self.classes, &self.sizes);
        let joined = dissenters.iter().filter(|&&(node, _)| self.is_joined[node as usize]);
        let names: Vec<_> = joined.map(|&(node, _)| self.graph.summary(node)).collect();
        if names.is_empty() {
            let suspect = |(node, members): (NodeId, u64)| {
                let suspect = self.suspect(self.graph.node(node).0, node)?;
                Some(Suspect { signature: members.max(LEADS_TO_PRIVATE + 1), ..suspect })
            };
            self.split(&Vec::from_iter(dissenters.into_iter().filter_map(suspect)));
        }
        names.into_iter().for_each(|name| self.undo_joins(name));
    }

    fn undo_joins(&mut self, name: FullName) {
        for joined in self.joins.undo(name) {
            self.classes.of_node[joined.node as usize] = joined.own_class;
            self.sizes[joined.own_class.index()] += 1;
            self.is_joined[joined.node as usize] = false;
            self.moved.push(joined.node);
            self.returned.push(joined.node);
        }
    }
}

/// Cuts sorted nodes into those of each unit. A few stay on this thread, since a chain of types
/// takes a round for each link.
fn by_unit<'n>(
    graph: &Graph,
    mut nodes: &'n [NodeId],
) -> impl ParallelIterator<Item = (usize, &'n [NodeId])> {
    let jobs = nodes.len().div_ceil(CLASSES_PER_JOB).max(1);
    let mut parts = Vec::new();
    while let Some(&first) = nodes.first() {
        let unit = graph.unit_of(first);
        let end = graph.units[unit].ids().end;
        let (part, rest) = nodes.split_at(nodes.partition_point(|&node| node < end));
        parts.push((unit, part));
        nodes = rest;
    }
    let parts_per_job = parts.len() / jobs;
    parts.into_par_iter().with_min_len(parts_per_job)
}
