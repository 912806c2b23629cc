//! Walks over call graphs and control-flow graphs. None recurses, as the input sets the depth.

/// The nodes below `count` that `roots` reach, each after its successors but for those on a cycle.
pub(crate) fn postorder<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut order, mut is_seen, mut path) = (Vec::new(), vec![false; count], Vec::new());
    for root in roots {
        if !std::mem::replace(&mut is_seen[root], true) {
            path.push((root, successors(root)));
        }
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|&next| !std::mem::replace(&mut is_seen[next], true)) {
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
