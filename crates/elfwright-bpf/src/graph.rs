//! Walks over call graphs and control-flow graphs. None recurses, as the input sets the depth.

use std::cmp::Reverse;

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
    let (mut done, mut has_changed) = (Vec::new(), true);
    while std::mem::take(&mut has_changed) {
        for &node in reverse_postorder.iter().skip(1) {
            let is_done = |&it: &usize| ranks[it] == 0 || dominators[it].is_some();
            done.extend(predecessors[node].iter().copied().filter(is_done));
            // Deepest first, so that a run of early returns is climbed once and not once for each.
            done.sort_unstable_by_key(|&it| Reverse(ranks[it]));
            let common = done.drain(..).reduce(|mut a, mut b| {
                while a != b {
                    let later = if ranks[a] > ranks[b] { &mut a } else { &mut b };
                    *later = dominators[*later].expect("only the entry has none, and it is first");
                }
                a
            });
            has_changed |= std::mem::replace(&mut dominators[node], common) != common;
        }
    }
    dominators
}
