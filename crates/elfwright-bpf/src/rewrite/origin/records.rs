//! The layout of kernel structs, as the verifier walks it in `btf_struct_walk`.

use crate::ir::Node;
use crate::kernel_structs::{is_always_in_kernel, is_often_in_user_memory, without_flavour};

/// No search of a real type takes more steps, and a damaged one may loop.
const MAX_STEPS: usize = 512;

fn kernel_name(record: Node) -> Option<String> {
    Some(without_flavour(&record.name()?).into())
}

/// The parts of `ty` that hold the bit at `position`, each with that bit's position in it.
fn parts_at(ty: Node<'_>, position: u64) -> Vec<(Node<'_>, u64)> {
    if ty.tag() == "array_type" {
        let element = ty.child("baseType").and_then(Node::bare);
        let within = element.and_then(|it| position.checked_rem(it.integer("size")));
        return element.zip(within).into_iter().collect();
    }
    let members = ty.members_at(position).into_iter().filter(|_| ty.is_record());
    members.filter_map(|(member, within)| Some((member.bare()?, within))).collect()
}

/// The type that the verifier gives to `size` bytes at `offset`, if it allows one access to them:
/// they must lie in one number, one pointer, or one array of numbers.
pub(super) fn type_at(record: Node<'_>, offset: i64, size: u64) -> Option<Node<'_>> {
    let (mut ty, mut position) = (record, u64::try_from(offset).ok()?.checked_mul(8)?);
    let bits = size.checked_mul(8)?;
    for _ in 0..MAX_STEPS {
        // Of the members of a union it takes the first.
        let Some(&(part, within)) = parts_at(ty, position).first() else { break };
        if part.signedness().is_some() {
            let (holder, start) = if ty.is_record() { (part, within) } else { (ty, position) };
            // A load of a bitfield may be wider than its type, where it has neighbours.
            let fits = start.checked_add(bits)? <= holder.integer("size");
            return (fits || is_bitfield_at(ty, position)).then_some(part);
        }
        if part.as_pointer().is_some() {
            return (within == 0 && size == 8).then_some(part);
        }
        (ty, position) = (part, within);
    }
    None
}

fn is_bitfield_at(record: Node, position: u64) -> bool {
    let mut members = record.members_at(position).into_iter();
    members.any(|(member, within)| within == 0 && member.text.contains("DIFlagBitField"))
}

/// Whether a struct with the name of `inner` starts at `offset` in `outer`.
pub(super) fn starts_at(outer: Node, offset: i64, inner: Node) -> bool {
    let Some(position) = u64::try_from(offset).ok().and_then(|it| it.checked_mul(8)) else {
        return false;
    };
    let (mut pending, name) = (vec![(outer, position)], kernel_name(inner));
    for _ in 0..MAX_STEPS {
        let Some((ty, position)) = pending.pop() else { break };
        let is_namesake = || name.is_some() && ty.is_record() && kernel_name(ty) == name;
        if position == 0 && (ty.number == inner.number || is_namesake()) {
            return true;
        }
        pending.extend(parts_at(ty, position));
    }
    false
}

/// Whether a field that points to this struct may point to user memory.
pub(super) fn may_be_user_field(record: Node) -> bool {
    record.name().is_some_and(|name| is_often_in_user_memory(&name))
}

/// Whether an argument that points to this struct may point to user memory. The kernel's own structs
/// are linked to others, which lead further still; those of its interface are plain data, or at most
/// point to plain data.
pub(super) fn may_be_user_argument(record: Node) -> bool {
    let is_leaf = |it| !leads_to(it, |_| true);
    may_be_user_field(record)
        || (record.integer("size") > 0
            && !record.name().is_some_and(|name| is_always_in_kernel(&name))
            && !leads_to(record, |it| it.integer("size") == 0 || !is_leaf(it)))
}

/// Whether `record` has a pointer to a struct that `is_wanted` picks.
fn leads_to<'a>(record: Node<'a>, is_wanted: impl Fn(Node<'a>) -> bool) -> bool {
    let mut pending = vec![record];
    for _ in 0..MAX_STEPS {
        let Some(ty) = pending.pop() else { return false };
        match ty.tag() {
            "array_type" => pending.extend(ty.child("baseType").and_then(Node::bare)),
            _ if ty.is_record() => pending.extend(ty.children("elements").filter_map(Node::bare)),
            _ if ty.pointee().is_some_and(|it| it.is_record() && is_wanted(it)) => return true,
            _ => {}
        }
    }
    true
}
