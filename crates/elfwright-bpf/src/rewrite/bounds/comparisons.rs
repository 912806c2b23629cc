//! What the tests before an instruction say of a value.

use std::ops::RangeInclusive;

use super::{LOW_HALF, Query, RangeFinder};
use crate::ir::{Binary, Op, Operand, Predicate, Relation};
use crate::rewrite::co_re::is_passthrough;

/// A comparison with a constant, which holds.
#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub(super) left: &'a Operand,
    pub(super) predicate: Predicate,
    pub(super) limit: i64,
}

impl<'a> RangeFinder<'a> {
    /// The comparisons that are known to hold at `query`, of those made since the instruction `since`.
    pub(super) fn comparisons(&self, since: usize, query: Query<'a>) -> Vec<Comparison<'a>> {
        let on_the_way = self.flow.conditions(self.function, since, query.at);
        let mut facts: Vec<_> = query.facts.iter().copied().chain(on_the_way).collect();
        let mut found = Vec::new();
        while let Some((condition, holds)) = facts.pop() {
            let mut both = |a, b| {
                if self.take_step().is_some() {
                    facts.extend([(a, holds), (b, holds)]);
                }
            };
            let mut compared = |predicate: Predicate, left, right: &Operand| {
                let relation =
                    if holds { predicate.relation } else { predicate.relation.negated() };
                let predicate = Predicate { relation, ..predicate };
                found.extend(right.integer().map(|limit| Comparison { left, predicate, limit }));
            };
            match self.function.definition(condition) {
                Some(Op::Binary { opcode: Binary::And, left, right }) if holds => both(left, right),
                Some(Op::Binary { opcode: Binary::Or, left, right }) if !holds => both(left, right),
                Some(Op::Select { condition, values: [then, otherwise] }) => {
                    match (holds, &*then.text, &*otherwise.text) {
                        (true, _, "false") => both(condition, then),
                        (false, "true", _) => both(condition, otherwise),
                        _ => {}
                    }
                }
                Some(Op::Compare { predicate, left, right }) => compared(*predicate, left, right),
                Some(Op::Call(call)) if is_passthrough(call.name()) => facts.extend(
                    call.arguments.get(1).zip(self.take_step()).map(|(it, ())| (it, holds)),
                ),
                // Clang hides some comparisons from the optimiser, with the predicate as a number.
                Some(Op::Call(call)) if call.name().starts_with("llvm.bpf.compare") => {
                    if let [number, left, right] = &call.arguments[..]
                        && let Some(predicate) = number.integer().and_then(Predicate::numbered)
                    {
                        compared(predicate, left, right);
                    }
                }
                _ => {}
            }
        }
        found
    }

    /// The comparisons of the very value with this index.
    pub(super) fn tests_of(
        &self,
        index: usize,
        query: Query<'a>,
    ) -> impl Iterator<Item = Comparison<'a>> {
        self.comparisons(index, query).into_iter().filter(move |it| it.left.local() == Some(index))
    }

    /// The range that each test with an upper end gives to the value with this index. A test may be of
    /// the value, of what it is extended to, or of the `int` that it extends.
    pub(super) fn tested_ranges(
        &self,
        index: usize,
        query: Query<'a>,
    ) -> impl Iterator<Item = RangeInclusive<u64>> {
        let whole = match &self.function.instructions[index].op {
            Op::Binary { opcode: Binary::And, left, right }
                if right.integer() == Some(LOW_HALF) =>
            {
                left.local()
            }
            _ => None,
        };
        let is_it = move |it: &Operand| {
            [it, self.function.unextended(it)].iter().any(|it| it.local() == Some(index))
        };
        let comparisons = self.comparisons(whole.unwrap_or(index), query).into_iter();
        comparisons.filter_map(move |comparison| {
            let Comparison { left, predicate, limit } = comparison;
            if is_it(left) {
                return comparison.before_adding(0, query);
            }
            let Op::Binary { opcode, left: tested, right } = self.function.definition(left)? else {
                return None;
            };
            let constant = right.integer()?;
            let has_both_ends = constant < 0 && !predicate.is_signed;
            match opcode {
                _ if !(is_it(tested) || (has_both_ends && self.is_low_half(tested, whole))) => None,
                Binary::Add => comparison.before_adding(constant, query),
                // `n == 12 || n == 13` has become `(n & -2) == 12`.
                Binary::And
                    if has_both_ends && predicate.relation == Relation::Equal && limit >= 0 =>
                {
                    Some(limit as u64..=(limit | !constant) as u64)
                }
                _ => None,
            }
        })
    }
}

impl Comparison<'_> {
    /// The range of the number that `shift` was added to, to give the left side.
    /// `1 <= n && n <= 64` has become `n - 1 < 64`, or `n - 65 >= -64`.
    fn before_adding(self, shift: i64, query: Query) -> Option<RangeInclusive<u64>> {
        let Self { predicate, limit, .. } = self;
        let is_signed = predicate.is_signed || shift > 0;
        let has_both_ends = shift < 0 && !is_signed;
        let (first, last) = match predicate.relation {
            _ if is_signed && !query.may_be_negative => return None,
            Relation::Less if limit >= 0 => (0, limit - 1),
            Relation::AtMost | Relation::Equal if limit >= 0 => (0, limit),
            // Unsigned, a number that is at least a negative one is negative too.
            Relation::Greater if has_both_ends && limit < -1 => (limit + 1, -1),
            Relation::AtLeast if has_both_ends && limit < 0 => (limit, -1),
            _ => return None,
        };
        let unshifted = |end: i64| u64::try_from(end.checked_sub(shift)?).ok();
        Some(if has_both_ends { unshifted(first)? } else { 0 }..=unshifted(last)?)
    }
}
