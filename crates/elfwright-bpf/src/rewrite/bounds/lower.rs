//! The least that a value can be.

use super::comparisons::Comparison;
use super::{Query, RangeFinder};
use crate::ir::{Binary, Call, Cast, Op, Operand, Relation, bits_of};

impl RangeFinder<'_> {
    /// The least that `value` can be, taken as signed. The `phi`s in `assumed` are taken not to be
    /// negative, which holds if each of their values then turns out not to be.
    pub(super) fn least(&self, value: &Operand, query: Query, assumed: &[usize]) -> Option<i64> {
        if let Some(number) = value.integer() {
            return Some(number);
        }
        self.take_step()?;
        let (index, query) = (value.local()?, query.deeper()?);
        let tested =
            self.tests_of(index, query).filter_map(|Comparison { predicate, limit, .. }| {
                match (predicate.relation, predicate.is_signed) {
                    (Relation::Greater, true) => limit.checked_add(1),
                    (Relation::AtLeast, true) | (Relation::Equal, _) => Some(limit),
                    (Relation::Less | Relation::AtMost, false) if limit >= 0 => Some(0),
                    _ => None,
                }
            });
        tested.chain(self.computed_least(index, query, assumed)).max()
    }

    fn computed_least(&self, index: usize, query: Query, assumed: &[usize]) -> Option<i64> {
        let least = |value| self.least(value, query, assumed);
        let zero_if_none_is_negative =
            |least: Option<i64>| least.filter(|&it| it >= 0).and(Some(0));
        let instruction = &self.function.instructions[index];
        let is_small = |it| self.bound(it, query).is_some_and(|most| most < 1 << 30);
        let cannot_wrap = |a, b| {
            [" nsw ", " nuw "].iter().any(|mark| instruction.text.contains(mark))
                || (bits_of(&instruction.ty) >= Some(32) && is_small(a) && is_small(b))
        };
        match &instruction.op {
            Op::Cast { opcode: Cast::ZeroExtend, value } if bits_of(&value.ty)? < 32 => Some(0),
            Op::Cast { opcode: Cast::ZeroExtend, value } => least(value).filter(|&it| it >= 0),
            Op::Cast { opcode: Cast::SignExtend, value } => least(value),
            Op::Cast { opcode: Cast::Truncate, value } if instruction.ty == "i32" => {
                self.bound(value, query).filter(|&most| most <= i32::MAX as u64).and(least(value))
            }
            Op::Binary { opcode: Binary::Add, left, right } if cannot_wrap(left, right) => {
                least(left)?.checked_add(least(right)?)
            }
            Op::Binary { opcode: Binary::And, right, .. } => {
                zero_if_none_is_negative(right.integer())
            }
            Op::Select { values: [then, otherwise], .. } => {
                Some(least(then)?.min(least(otherwise)?))
            }
            Op::Phi(_) if assumed.contains(&index) => Some(0),
            Op::Phi(incoming) => {
                let assumed = [assumed, &[index]].concat();
                incoming.iter().try_fold(0, |_, (value, from)| {
                    let edge = self.flow.condition_of_edge(self.function, *from, index);
                    let on_this_edge = Query { at: *from, facts: edge.as_slice(), ..query };
                    zero_if_none_is_negative(self.least(value, on_this_edge, &assumed))
                })
            }
            Op::Call(call) if matches!(call.name(), "strlen" | "strnlen") => Some(0),
            Op::Call(call) if let Some([a, b]) = alternatives(call) => {
                Some(least(a)?.min(least(b)?))
            }
            _ => None,
        }
    }

    pub(super) fn unsigned_least(&self, value: &Operand, query: Query) -> Option<u64> {
        if let Some(number) = value.integer() {
            return number.try_into().ok();
        }
        self.take_step()?;
        let (index, query) = (value.local()?, query.deeper()?);
        let least = |value| self.unsigned_least(value, query);
        let tested =
            self.tests_of(index, query).filter_map(|Comparison { predicate, limit, .. }| {
                let limit = u64::try_from(limit).ok()?;
                match predicate.relation {
                    Relation::Greater => Some(limit + 1),
                    Relation::AtLeast | Relation::Equal => Some(limit),
                    Relation::NotEqual if limit == 0 => Some(1),
                    _ => None,
                }
            });
        let computed = match &self.function.instructions[index].op {
            Op::Cast { opcode: Cast::ZeroExtend | Cast::SignExtend, value } => least(value),
            Op::Select { values: [a, b], .. } => least(a).min(least(b)),
            Op::Call(call) if let Some([a, b]) = alternatives(call) => least(a).min(least(b)),
            _ => None,
        };
        let in_range = self.tested_ranges(index, query).map(|range| *range.start());
        tested.chain(in_range).chain(computed).max()
    }
}

/// The operands of a minimum or a maximum, one of which is its result.
fn alternatives(call: &Call) -> Option<&[Operand; 2]> {
    let is_choice = ["umin", "umax", "smin", "smax"].contains(&call.name().split('.').nth(1)?);
    call.arguments[..].try_into().ok().filter(|_| is_choice)
}
