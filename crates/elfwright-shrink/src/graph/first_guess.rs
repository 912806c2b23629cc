//! Sorts nodes into classes by all that can be seen without following a cycle.
//!
//! A node's key is its shape, with a *summary* of each node that it refers to. The summary of a
//! named aggregate is its name; that of a pointer, typedef or the like goes on to what it is made
//! from. So the guess is right unless one name stands for different types.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use rayon::prelude::*;

use super::{ClassId, Classes, DialectId, Dialects, Graph, Marks, NodeId, UnitGraph, mix};
use crate::obstacle::{Obstacle, Result};

/// The node that a class was made for.
#[derive(Clone, Copy, Default)]
pub(super) struct Founder {
    pub(super) node: NodeId,
    pub(super) dialect: DialectId,
    /// Nodes of different dialects that have one key look the same.
    pub(super) key: u128,
}

/// Enough that threads seldom want the same one.
const SHARDS: usize = 256;

struct KnownKeys {
    shards: Vec<Mutex<HashMap<(u128, DialectId), (ClassId, NodeId)>>>,
    count: AtomicU32,
}

/// A thread's memory of the keys that it met last. Most nodes repeat one of the unit before.
struct RecentKeys(Vec<(u128, u32, ClassId)>);

/// Returns the founder of each class too.
pub(super) fn first_guess(graph: &Graph, dialects: &Dialects) -> Result<(Classes, Vec<Founder>)> {
    let known = KnownKeys {
        shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
        count: AtomicU32::new(0),
    };
    let node_count = graph.units.last().map_or(0, |unit| unit.ids().end) as usize;
    let mut of_node = vec![ClassId::PRIVATE; node_count];
    let mut rest = &mut of_node[..];
    let mut jobs = Vec::new();
    for (unit, &dialect) in graph.units.iter().zip(&dialects.of_unit) {
        let classes = rest.split_off_mut(..unit.nodes.len()).expect("there is room for each node");
        jobs.extend(dialect.map(|dialect| (unit, dialect, classes)));
    }
    let jobs_per_cache = jobs.len().div_ceil(4 * rayon::current_num_threads()).max(1);
    jobs.par_chunks_mut(jobs_per_cache).try_for_each(|jobs| {
        let mut recent = RecentKeys::new(node_count);
        jobs.iter_mut().try_for_each(|(unit, dialect, classes)| {
            guess_unit(graph, unit, classes, |key, node| recent.class(&known, key, *dialect, node))
        })
    })?;

    let mut founders = vec![Founder::default(); known.count.into_inner() as usize];
    for shard in known.shards {
        for ((key, dialect), (class, node)) in shard.into_inner().expect("nothing has panicked") {
            founders[class.index()] = Founder { node, dialect, key };
        }
    }
    Ok((Classes { of_node, count: founders.len() }, founders))
}

fn guess_unit(
    graph: &Graph,
    unit: &UnitGraph,
    classes: &mut [ClassId],
    mut class_for: impl FnMut(u128, NodeId) -> ClassId,
) -> Result<()> {
    let mut pending = Vec::new();
    for (index, node) in unit.nodes.iter().enumerate() {
        if node.has(Marks::PRIVATE) {
            continue;
        }
        let mut surroundings = 0;
        for target in unit.targets_of(node) {
            let summary = match known_summary(graph, unit, target) {
                0 => work_out_summary(graph, unit, target, &mut pending)?,
                summary => summary,
            };
            surroundings = mix(surroundings, summary);
        }
        let key = unit.shapes[index] ^ u128::from(surroundings);
        classes[index] = class_for(key, unit.base + index as u32);
    }
    Ok(())
}

/// The unit that has `node`, which is nearly always `near`, and its index there.
#[inline]
fn locate<'g>(graph: &'g Graph, near: &'g UnitGraph, node: NodeId) -> (&'g UnitGraph, usize) {
    let unit = if near.ids().contains(&node) { near } else { &graph.units[graph.unit_of(node)] };
    (unit, (node - unit.base) as usize)
}

#[inline]
fn known_summary(graph: &Graph, near: &UnitGraph, node: NodeId) -> u64 {
    let (unit, index) = locate(graph, near, node);
    unit.summaries[index].load(Ordering::Relaxed)
}

/// Depth first, without recursion: a chain of typedefs may be of any length. Two threads may work
/// out one summary at once, and get the same.
fn work_out_summary(
    graph: &Graph,
    near: &UnitGraph,
    node: NodeId,
    pending: &mut Vec<(NodeId, u32, u64)>,
) -> Result<u64> {
    let node_count = graph.units.last().map_or(0, |unit| unit.ids().end) as usize;
    pending.push((node, 0, 0));
    while let (depth, Some((id, edges_done, hash))) = (pending.len(), pending.last_mut()) {
        let (unit, index) = locate(graph, near, *id);
        let node = &unit.nodes[index];
        if let Some(&target) = unit.edges_of(node).get(*edges_done as usize) {
            // A private node's edge may stand for nothing, and lead back to the node.
            match if target == *id { 1 } else { known_summary(graph, near, target) } {
                0 if depth > node_count => {
                    return Err(Obstacle::damaged("a type is made from itself"));
                }
                0 => pending.push((target, 0, 0)),
                summary => (*edges_done, *hash) = (*edges_done + 1, mix(*hash, summary)),
            }
        } else {
            let scope = unit.parent_of(node).map_or(0, |scope| known_summary(graph, unit, scope));
            let summary = mix(mix(*hash, scope), unit.shapes[index] as u64);
            unit.summaries[index].store(summary.max(1), Ordering::Relaxed);
            pending.pop();
        }
    }
    Ok(known_summary(graph, near, node))
}

impl RecentKeys {
    fn new(node_count: usize) -> Self {
        const FITS_IN_CACHE: usize = 1 << 15;
        let size = (node_count / 16).next_power_of_two().min(FITS_IN_CACHE);
        Self(vec![(0, u32::MAX, ClassId::PRIVATE); size])
    }

    #[inline]
    fn class(&mut self, known: &KnownKeys, key: u128, dialect: DialectId, node: NodeId) -> ClassId {
        let mask = self.0.len() - 1;
        let slot = &mut self.0[key as usize & mask];
        if (slot.0, slot.1) != (key, dialect as u32) {
            let shard = &known.shards[(key >> 32) as usize % SHARDS];
            let mut shard = shard.lock().expect("nothing has panicked");
            let found = || (ClassId(known.count.fetch_add(1, Ordering::Relaxed)), node);
            *slot = (key, dialect as u32, shard.entry((key, dialect)).or_insert_with(found).0);
        }
        slot.2
    }
}
