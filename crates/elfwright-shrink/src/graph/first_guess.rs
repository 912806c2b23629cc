//! Sorts nodes into classes by all that can be seen without following a cycle.
//!
//! A node's key is its shape, with a *summary* of each node that it refers to. The summary of a
//! named aggregate is its name; that of a pointer, typedef or the like goes on to what it is made
//! from. So the guess is right unless one name stands for different types.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use rayon::prelude::*;

use super::classes::Founder;
use super::{ClassId, Classes, DialectId, Dialects, Graph, Hash96, Marks, NodeId, UnitGraph, mix};
use crate::obstacle::{Obstacle, Result};

/// Enough that threads seldom want the same one.
const SHARDS: usize = 256;

/// The class of each key in a dialect, and its founder.
type Shard = HashMap<(Hash96, DialectId), (ClassId, NodeId)>;

struct KnownKeys {
    shards: Vec<Mutex<Shard>>,
    count: AtomicU32,
}

/// One thread's state. Nine nodes in ten have a key that it has seen, and need no lock.
#[derive(Default)]
struct Lane {
    /// For each dialect.
    seen: Vec<HashMap<Hash96, ClassId>>,
    /// Those of one unit, each with the index of its node.
    keys: Vec<(usize, Hash96)>,
}

/// Returns the founder of each class too.
pub(super) fn first_guess(graph: &Graph, dialects: &Dialects) -> Result<(Classes, Vec<Founder>)> {
    let known = KnownKeys {
        shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
        count: AtomicU32::new(0),
    };
    let mut of_node = vec![ClassId::PRIVATE; graph.node_count()];
    let mut rest = &mut of_node[..];
    let mut jobs = Vec::new();
    for (unit, &dialect) in graph.units.iter().zip(&dialects.of_unit) {
        let classes = rest.split_off_mut(..unit.nodes.len()).expect("there is room for each node");
        jobs.extend(dialect.map(|dialect| (unit, dialect, classes)));
    }
    let lanes = rayon::current_num_threads().min(jobs.len());
    let jobs = Mutex::new(jobs.into_iter());
    (0..lanes).into_par_iter().with_max_len(1).try_for_each(|_| {
        let mut lane = Lane::default();
        let next_job = || jobs.lock().expect("nothing has panicked").next();
        std::iter::from_fn(next_job).try_for_each(|(unit, dialect, classes)| {
            lane.work_out_keys(graph, unit)?;
            lane.look_up(&known, unit, dialect, classes);
            Ok::<_, Obstacle>(())
        })
    })?;

    let mut founders = vec![Founder::default(); known.count.into_inner() as usize];
    for shard in known.shards {
        for ((key, dialect), (class, node)) in shard.into_inner().expect("nothing has panicked") {
            founders[class.index()] = Founder { node, dialect, key };
        }
    }
    Ok((Classes { of_node, ..Classes::default() }, founders))
}

impl Lane {
    fn work_out_keys(&mut self, graph: &Graph, unit: &UnitGraph) -> Result<()> {
        self.keys.clear();
        let mut pending = Vec::new();
        for (index, _) in unit.nodes.iter().enumerate().filter(|(_, it)| !it.has(Marks::PRIVATE)) {
            let mut surroundings = 0;
            for target in unit.targets_of(unit.base + index as u32) {
                let summary = match known_summary(graph, unit, target) {
                    0 => work_out_summary(graph, unit, target, &mut pending)?,
                    summary => summary,
                };
                surroundings = mix(surroundings, summary);
            }
            self.keys.push((index, unit.shapes[index].and(surroundings)));
        }
        Ok(())
    }

    /// A loop of its own, so that the processor waits for several places in the table at once.
    fn look_up(
        &mut self,
        known: &KnownKeys,
        unit: &UnitGraph,
        dialect: DialectId,
        classes: &mut [ClassId],
    ) {
        if self.seen.len() <= dialect {
            self.seen.resize_with(dialect + 1, HashMap::default);
        }
        let seen = &mut self.seen[dialect];
        for &(index, key) in &self.keys {
            classes[index] = seen.get(&key).copied().unwrap_or(ClassId::PRIVATE);
        }
        for &(index, key) in self.keys.iter() {
            if classes[index] == ClassId::PRIVATE {
                classes[index] =
                    known.class(Founder { node: unit.base + index as u32, dialect, key });
                seen.insert(key, classes[index]);
            }
        }
    }
}

/// The unit that has `node`, which is nearly always `near`, and its index there.
#[inline]
fn locate<'g>(graph: &'g Graph, near: &'g UnitGraph, node: NodeId) -> (&'g UnitGraph, usize) {
    let unit = if near.ids().contains(&node) { near } else { &graph.units[graph.unit_of(node)] };
    (unit, (node - unit.base) as usize)
}

#[inline]
fn known_summary(graph: &Graph, near: &UnitGraph, node: NodeId) -> u64 {
    locate(graph, near, node).0.summary(node)
}

/// Depth first, without recursion: a chain of typedefs may be of any length. Two threads may work
/// out one summary at once, and get the same.
fn work_out_summary(
    graph: &Graph,
    near: &UnitGraph,
    node: NodeId,
    pending: &mut Vec<(NodeId, u32, u64)>,
) -> Result<u64> {
    pending.push((node, 0, 0));
    while let (depth, Some((id, edges_done, hash))) = (pending.len(), pending.last_mut()) {
        let (unit, index) = locate(graph, near, *id);
        let node = &unit.nodes[index];
        if let Some(&target) = unit.edges_of(index).get(*edges_done as usize) {
            // A private node's edge may stand for nothing, and lead back to the node.
            match if target == *id { 1 } else { known_summary(graph, near, target) } {
                0 if depth > graph.node_count() => {
                    return Err(Obstacle::damaged("a type is made from itself"));
                }
                0 => pending.push((target, 0, 0)),
                summary => (*edges_done, *hash) = (*edges_done + 1, mix(*hash, summary)),
            }
        } else {
            let scope = unit.parent_of(node).map_or(0, |scope| known_summary(graph, unit, scope));
            let summary = mix(mix(*hash, scope), unit.shapes[index].low);
            unit.summaries[index].store(summary.max(1), Ordering::Relaxed);
            pending.pop();
        }
    }
    Ok(known_summary(graph, near, node))
}

impl KnownKeys {
    fn class(&self, founder: Founder) -> ClassId {
        let shard = &self.shards[founder.key.high as usize % SHARDS];
        let mut shard = shard.lock().expect("nothing has panicked");
        let new = || (ClassId(self.count.fetch_add(1, Ordering::Relaxed)), founder.node);
        shard.entry((founder.key, founder.dialect)).or_insert_with(new).0
    }
}
