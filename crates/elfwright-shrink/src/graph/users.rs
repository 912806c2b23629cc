//! The edges of a graph, backwards. They are worked out only for the units where they are needed.

use std::sync::OnceLock;

use super::{Graph, NodeId, UnitGraph};

pub(super) struct Users<'g> {
    graph: &'g Graph,
    of_unit: Vec<OnceLock<UnitUsers>>,
}

struct UnitUsers {
    /// For each node, where its users start in `users`; and last, where they all end.
    starts: Vec<u32>,
    users: Vec<NodeId>,
}

impl<'g> Users<'g> {
    pub(super) fn new(graph: &'g Graph) -> Self {
        Self { graph, of_unit: graph.units.iter().map(|_| OnceLock::new()).collect() }
    }

    /// The nodes that refer to `node` or are its children. `unit` is the index of its unit.
    pub(super) fn of(&self, unit: usize, node: NodeId) -> impl Iterator<Item = NodeId> {
        let graph = &self.graph.units[unit];
        let UnitUsers { starts, users } = self.of_unit[unit].get_or_init(|| UnitUsers::new(graph));
        let index = (node - graph.base) as usize;
        let near = &users[starts[index] as usize..starts[index + 1] as usize];

        let foreign = &self.graph.foreign_edges;
        let first = foreign.partition_point(|&(target, _)| target < node);
        let far = foreign[first..].iter().take_while(move |&&(target, _)| target == node);
        near.iter().copied().chain(far.map(|&(_, user)| user))
    }
}

impl UnitUsers {
    /// A counting sort, by target.
    fn new(unit: &UnitGraph) -> Self {
        let for_each_edge = |visit: &mut dyn FnMut(usize, NodeId)| {
            for user in unit.ids() {
                let near = unit.targets_of(user).filter(|target| unit.ids().contains(target));
                near.for_each(|target| visit((target - unit.base) as usize, user));
            }
        };
        let mut starts = vec![0; unit.nodes.len() + 1];
        for_each_edge(&mut |target, _| starts[target] += 1);
        let mut total = 0;
        for count_then_end in &mut starts {
            total += *count_then_end;
            *count_then_end = total;
        }
        let mut users = vec![0; total as usize];
        for_each_edge(&mut |target, user| {
            starts[target] -= 1;
            users[starts[target] as usize] = user;
        });
        Self { starts, users }
    }
}
