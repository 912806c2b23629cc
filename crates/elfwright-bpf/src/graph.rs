//! Walks over call graphs and control-flow graphs. None recurses, as the input sets the depth.

use foldhash::HashSet;

/// The nodes that `roots` reach, each after its successors but for those on a cycle.
pub(crate) fn postorder<I: Iterator<Item = usize>>(
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut order, mut seen, mut path) = (Vec::new(), HashSet::default(), Vec::new());
    for root in roots {
        if seen.insert(root) {
            path.push((root, successors(root)));
        }
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|&next| seen.insert(next)) {
                Some(next) => path.push((next, successors(next))),
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}

/// For each node below `count`, whether `roots` reach it.
pub(crate) fn reached<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<bool> {
    let mut is_reached = vec![false; count];
    postorder(roots, successors).into_iter().for_each(|node| is_reached[node] = true);
    is_reached
}

/// Each node's position in `order`, or `usize::MAX` if it has none.
pub(crate) fn ranks(count: usize, order: &[usize]) -> Vec<usize> {
    let mut ranks = vec![usize::MAX; count];
    for (rank, &node) in order.iter().enumerate() {
        ranks[node] = rank;
    }
    ranks
}

pub(crate) fn predecessors<I: Iterator<Item = usize>>(
    count: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); count];
    for node in 0..count {
        successors(node).for_each(|next| predecessors[next].push(node));
    }
    predecessors
}

/// Immediate dominators, by the method of Cooper, Harvey and Kennedy.
pub(crate) fn dominators(
    reverse_postorder: &[usize],
    predecessors: &[Vec<usize>],
) -> Vec<Option<usize>> {
    let ranks = ranks(predecessors.len(), reverse_postorder);
    let mut dominators = vec![None; predecessors.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        // For which node each was last climbed, so that a run of early returns is climbed once.
        let mut climbed_for = vec![usize::MAX; predecessors.len()];
        for &node in reverse_postorder.iter().skip(1) {
            let is_done = |&it: &usize| ranks[it] == 0 || dominators[it].is_some();
            let done = predecessors[node].iter().copied().filter(is_done);
            let common = done.reduce(|mut common, mut next| {
                while common != next && climbed_for[next] != node {
                    let later = if ranks[common] > ranks[next] { &mut common } else { &mut next };
                    climbed_for[*later] = node;
                    *later = dominators[*later].expect("only the entry has none, and it is first");
                }
                common
            });
            has_changed |= std::mem::replace(&mut dominators[node], common) != common;
        }
    }
    dominators
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dominator_is_the_nearest_node_that_cuts_off_the_entry() {
        const COUNT: usize = 5;
        // A sample of the graphs in which each node has two successors.
        for number in (0..COUNT.pow(2 * COUNT as u32)).step_by(1009) {
            let edge = move |index: usize| number / COUNT.pow(index as u32) % COUNT;
            let successors = |node: usize| [edge(2 * node), edge(2 * node + 1)].into_iter();
            let order: Vec<_> = postorder([0], successors).into_iter().rev().collect();
            let found = dominators(&order, &predecessors(COUNT, successors));
            for &node in &order[1..] {
                let cuts = |&cut: &usize| {
                    let without = |it| successors(it).filter(move |_| it != cut);
                    !reached(COUNT, [0], without)[node]
                };
                assert_eq!(found[node], order.iter().copied().rfind(cuts), "graph {number}");
            }
        }
    }
}
