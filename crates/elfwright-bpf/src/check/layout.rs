//! What fills a frame: DWARF's variables, placed by the code, and the spills between them.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Facts, TouchKind};
use super::report::{Slot, SlotKind};
use crate::object::Variable;

/// The variables of one frame, with offsets from r10, deepest first.
pub(super) fn place(variables: &[Variable], facts: &Facts) -> Vec<Variable> {
    let is_from_bottom = variables.iter().all(|variable| variable.offset >= 0);
    let bottom = if is_from_bottom { -frame_size(variables, facts) } else { 0 };
    let mut placed = variables.to_vec();
    placed.iter_mut().for_each(|variable| variable.offset += bottom);
    placed.retain(|it| it.is_resident || it.size > 8 || facts.addresses.contains(&it.offset));
    placed.sort_by_key(|variable| (variable.offset, std::cmp::Reverse(variable.size)));
    placed
}

/// LLVM's offsets count from the bottom of the frame, and it does not record where that is. It is
/// the deepest object rounded up to an alignment; the right one makes the most variables start
/// where the code points. The spills around a `__bpf_fastcall` are added later, below that bottom.
fn frame_size(variables: &[Variable], facts: &Facts) -> i64 {
    let touched = facts.touches.iter().map(|touch| touch.offset);
    let touched = touched.filter(|offset| !facts.fastcall_spills.contains(offset));
    let used: BTreeSet<_> = touched.chain(facts.addresses.iter().copied()).collect();
    let ends = variables.iter().map(|variable| variable.bytes().end);
    let least = ends.fold(used.first().map_or(0, |lowest| -lowest), i64::max).max(0) as u64;
    let starts: BTreeSet<_> = variables.iter().map(|variable| variable.offset).collect();
    let matches = |size: &i64| {
        let hits =
            |set: &BTreeSet<i64>| starts.iter().filter(|&it| set.contains(&(it - size))).count();
        hits(&facts.addresses) + hits(&used)
    };
    // Of equal candidates the last wins: 8 is the stack's own alignment, which only a leaf lacks.
    let sizes = [64, 32, 16, 1, 2, 4, 8].map(|alignment| least.next_multiple_of(alignment) as i64);
    sizes.into_iter().max_by_key(matches).unwrap_or(0)
}

/// Accounts for every byte of the frame, deepest first.
pub(super) fn slots(variables: &[Variable], facts: &Facts) -> Vec<Slot> {
    let unnamed = |kind, offset, size| Slot { kind, name: None, type_name: None, offset, size };
    let named = variables.iter().map(|variable| Slot {
        name: Some(variable.name.clone()),
        type_name: Some(variable.type_name.clone()),
        ..unnamed(SlotKind::Variable, variable.offset, variable.size)
    });
    let mut others = BTreeMap::new();
    for (offset, size) in spills(facts) {
        others.insert(offset, unnamed(SlotKind::Spill, offset, size as u64));
    }
    for touch in
        facts.touches.iter().filter(|it| matches!(it.kind, TouchKind::Fill | TouchKind::Escape))
    {
        let buffer = unnamed(SlotKind::Buffer, touch.offset, touch.size as u64);
        if others.get(&touch.offset).map_or(0, |known| known.size) < buffer.size {
            others.insert(touch.offset, buffer);
        }
    }
    let mut known: Vec<_> = named.chain(others.into_values()).collect();
    known.sort_by_key(|slot| slot.offset);

    let (mut slots, mut covered) = (Vec::<Slot>::new(), -(facts.depth() as i64));
    for slot in known.into_iter().filter(|slot| slot.offset < 0) {
        if slot.kind != SlotKind::Variable && slot.offset < covered {
            continue;
        }
        if slot.offset > covered {
            slots.push(unnamed(SlotKind::Other, covered, slot.offset.abs_diff(covered)));
        }
        covered = covered.max(slot.offset.saturating_add_unsigned(slot.size));
        match slots.last_mut() {
            Some(last) if (last.kind, slot.kind) == (SlotKind::Spill, SlotKind::Spill) => {
                last.size += slot.size
            }
            // Each inlined copy of a function has its own entry for the same variable.
            Some(last) if *last == slot => {}
            _ => slots.push(slot),
        }
    }
    slots.extend((covered < 0).then(|| unnamed(SlotKind::Other, covered, covered.unsigned_abs())));
    slots
}

/// Whole registers that are stored and loaded again, below anything whose address is taken.
fn spills(facts: &Facts) -> Vec<(i64, i64)> {
    let ceiling = facts.addresses.first().copied().unwrap_or(0);
    let accessed = |kind| -> BTreeSet<_> {
        let touches = facts.touches.iter().filter(|it| it.kind == kind && it.size >= 4);
        touches.filter(|it| it.offset < ceiling).map(|it| (it.offset, it.size)).collect()
    };
    accessed(TouchKind::Store).intersection(&accessed(TouchKind::Load)).copied().collect()
}
