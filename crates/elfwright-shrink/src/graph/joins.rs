//! Declarations that are taken for the one definition of their name, for as long as there is only one.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::classes::Founder;
use super::{ClassId, Classes, Graph, Marks, Node, NodeId};

/// A hash of a type's name, with its scopes.
pub(crate) type FullName = u64;

/// A declaration that has the class of a definition.
#[derive(Clone, Copy)]
pub(super) struct Joined {
    pub(super) node: NodeId,
    /// The class that it goes back to.
    pub(super) own_class: ClassId,
    /// The scopes of the declaration and of the definition, which must be the same too.
    scopes: Option<(NodeId, NodeId)>,
}

#[derive(Default)]
pub(super) struct Joins {
    by_name: HashMap<FullName, Vec<Joined>>,
    pub(super) ambiguous: HashSet<FullName>,
}

impl Joins {
    /// The names in `open` may have definitions that are not in the graph.
    pub(super) fn make(
        graph: &Graph,
        classes: &mut Classes,
        founders: &[Founder],
        open: &HashSet<FullName>,
    ) -> Self {
        let named: Vec<_> = (founders.par_iter().enumerate())
            .filter_map(|(class, founder)| {
                let (_, node) = graph.node(founder.node);
                let name = node.has(Marks::NAMED).then(|| graph.summary(founder.node))?;
                Some((name, node.has(Marks::DECLARATION), ClassId(class as u32)))
            })
            .collect();
        let mut ambiguous = names_of_private_types(graph, classes);
        let mut keys = HashMap::default();
        let mut definitions = HashMap::default();
        for &(name, _, class) in named.iter().filter(|(_, is_declaration, _)| !is_declaration) {
            let Founder { key, dialect, .. } = founders[class.index()];
            if *keys.entry(name).or_insert(key) != key {
                ambiguous.insert(name);
            }
            definitions.insert((name, dialect), class);
        }

        let mut targets = vec![None; founders.len()];
        for &(name, _, class) in named.iter().filter(|(_, is_declaration, _)| *is_declaration) {
            let definition = definitions.get(&(name, founders[class.index()].dialect));
            let definition =
                definition.filter(|_| !ambiguous.contains(&name) && !open.contains(&name));
            targets[class.index()] = definition.map(|&definition| (name, definition));
        }

        let mut joins = Self { ambiguous, ..Self::default() };
        for (node, scope) in nodes_where(graph, Node::is_named_declaration) {
            let own_class = classes.of(node);
            let Some(&Some((name, definition))) = targets.get(own_class.index()) else { continue };
            let scopes = scope.and_then(|scope| {
                let (unit, founder) = graph.node(founders[definition.index()].node);
                Some((scope, unit.parent_of(founder)?))
            });
            classes.of_node[node as usize] = definition;
            joins.by_name.entry(name).or_default().push(Joined { node, own_class, scopes });
        }
        joins
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Joined> {
        self.by_name.values().flatten()
    }

    /// Takes back the declarations of a name that has turned out to have several definitions.
    pub(super) fn undo(&mut self, name: FullName) -> Vec<Joined> {
        self.ambiguous.insert(name);
        self.by_name.remove(&name).unwrap_or_default()
    }

    /// The names that are declared in one variant of a class and defined in another.
    pub(super) fn names_with_other_scope(&self, classes: &Classes) -> Vec<FullName> {
        let has_other_scope = |joined: &Joined| {
            joined.scopes.is_some_and(|(ours, theirs)| classes.of(ours) != classes.of(theirs))
        };
        let names = self.by_name.iter().filter(|(_, joined)| joined.iter().any(has_other_scope));
        names.map(|(&name, _)| name).collect()
    }
}

/// Each node that `pick` chooses, with its parent.
pub(super) fn nodes_where(
    graph: &Graph,
    pick: impl Fn(&Node) -> bool + Sync,
) -> Vec<(NodeId, Option<NodeId>)> {
    (graph.units.par_iter())
        .flat_map_iter(|unit| {
            let picked = unit.ids().zip(&unit.nodes).filter(|(_, node)| pick(node));
            picked.map(|(id, node)| (id, unit.parent_of(node)))
        })
        .collect()
}

/// A private type may be a second definition of its name, and a private declaration may stand for one.
fn names_of_private_types(graph: &Graph, classes: &Classes) -> HashSet<FullName> {
    let names = graph.units.par_iter().flat_map_iter(|unit| {
        let named = unit.ids().zip(&unit.nodes).filter(|(_, node)| node.has(Marks::NAMED));
        let private = named.filter(|&(id, _)| classes.of(id) == ClassId::PRIVATE);
        private.map(|(id, _)| unit.summary(id))
    });
    names.collect::<Vec<_>>().into_iter().collect()
}
