//! Keeps apart, in a supplementary file, what leads to a name that has several meanings.
//!
//! gdb reads each unit that an imported one refers to, and then offers its names. So a file cannot
//! use a unit that leads to another file's meaning of one of its own names (`matching.rs`). These
//! groups see to it that such a file loses little else.

use foldhash::HashSet;

use super::class::{Class, Standing};
use super::{ClassId, Classes, Graph};

/// A rival that more classes than this lead to is part of what most files have in common.
const MAX_USERS_OF_RARE: usize = 1024;

/// The worst that a class leads to. None refers to a class of a later kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exposure {
    Nothing,
    CommonRival,
    RareRival,
}

/// One for each class.
pub(super) fn find(
    (graph, classes): (&Graph, &Classes),
    table: &[Class],
    is_shared: &[bool],
) -> Vec<Exposure> {
    let shared = || (0..).map(ClassId).zip(table).filter(|(id, _)| is_shared[id.index()]);
    let mut users = vec![Vec::new(); table.len()];
    for (id, class) in shared() {
        let first = class.first.expect("a shared class has a node");
        for target in graph.node(first).0.targets_of(first) {
            users[classes.of(target).index()].push(id);
        }
        // An aggregate is written with its members.
        users[id.index()].extend(class.parent.filter(|_| class.is_member));
    }

    let rivals = shared().filter(|(_, it)| !it.is_member && it.standing != Standing::Unrivalled);
    let rivals: Vec<_> = rivals.map(|(id, _)| id).collect();
    let is_rare = |&&id: &&ClassId| leading_to(&[id], &users, MAX_USERS_OF_RARE).is_some();
    let rare: Vec<_> = rivals.iter().filter(is_rare).copied().collect();
    let mut exposures = vec![Exposure::Nothing; table.len()];
    for (rivals, exposure) in [(rivals, Exposure::CommonRival), (rare, Exposure::RareRival)] {
        for id in leading_to(&rivals, &users, usize::MAX).into_iter().flatten() {
            exposures[id.index()] = exposure;
        }
    }
    exposures
}

/// `ends` and all classes that lead to one, unless those are more than `limit`.
fn leading_to(ends: &[ClassId], users: &[Vec<ClassId>], limit: usize) -> Option<HashSet<ClassId>> {
    let (mut found, mut pending): (HashSet<_>, _) = (ends.iter().copied().collect(), ends.to_vec());
    while let Some(id) = pending.pop() {
        for &user in &users[id.index()] {
            if found.insert(user) {
                pending.push(user);
            }
            if found.len() > limit {
                return None;
            }
        }
    }
    Some(found)
}
