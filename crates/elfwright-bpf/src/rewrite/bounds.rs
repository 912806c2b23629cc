//! The range that a length or an index can have, going by its arithmetic and by the tests before it.

use std::cell::Cell;

use crate::ir::{
    Binary, Call, Callee, Cast, ControlFlow, Function, Op, Operand, Predicate, Relation, bits_of,
};

/// A search gives up after this many steps, as values may depend on each other in circles.
const STEPS: u32 = 400;
const MAX_DEPTH: u32 = 12;

pub(super) fn upper_bound(
    function: &Function,
    flow: &ControlFlow,
    length: &Operand,
    at: usize,
) -> Option<u64> {
    let search = Search { function, flow, steps: Cell::new(STEPS) };
    search.bound(length, Query { at, facts: &[], depth: 0, may_be_negative: true })
}

/// The greatest result of the instruction at `index`, taken as unsigned.
pub(super) fn unsigned_bound(function: &Function, flow: &ControlFlow, index: usize) -> Option<u64> {
    let search = Search { function, flow, steps: Cell::new(STEPS) };
    search.computed(index, Query { at: index, facts: &[], depth: 0, may_be_negative: false })
}

/// The greatest that `value` can be at the instruction `at`, if it cannot be negative there.
pub(super) fn confined(
    function: &Function,
    flow: &ControlFlow,
    value: &Operand,
    at: usize,
) -> Option<u64> {
    let search = || Search { function, flow, steps: Cell::new(STEPS) };
    let unsigned = Query { at, facts: &[], depth: 0, may_be_negative: false };
    let signed = Query { may_be_negative: true, ..unsigned };
    let is_never_negative = || search().least(value, signed, &[]).is_some_and(|least| least >= 0);
    let most = search().bound(value, signed).filter(|_| is_never_negative());
    most.or_else(|| search().bound(value, unsigned)).filter(|&most| most < i32::MAX as u64)
}

struct Search<'a> {
    function: &'a Function,
    flow: &'a ControlFlow,
    steps: Cell<u32>,
}

/// A condition, and how it came out.
type Fact<'a> = (&'a Operand, bool);

/// A comparison with a constant, which holds.
struct Comparison<'a> {
    left: &'a Operand,
    predicate: Predicate,
    limit: i64,
}

#[derive(Clone, Copy)]
struct Query<'a> {
    at: usize,
    /// What holds besides the conditions on the way there.
    facts: &'a [Fact<'a>],
    depth: u32,
    /// Whether a signed bound will do. It will for the length itself, as a negative one is
    /// undefined behaviour, but not for a value that is yet to be masked or divided.
    may_be_negative: bool,
}

impl Query<'_> {
    fn deeper(self) -> Option<Self> {
        (self.depth < MAX_DEPTH).then_some(Self { depth: self.depth + 1, ..self })
    }
}

impl<'a> Search<'a> {
    fn take_step(&self) -> Option<()> {
        self.steps.get().checked_sub(1).map(|left| self.steps.set(left))
    }

    fn bound(&self, value: &Operand, query: Query) -> Option<u64> {
        if let Some(number) = value.integer() {
            return number.try_into().ok();
        }
        self.take_step()?;
        let (index, query) = (value.local()?, query.deeper()?);
        let comparisons = self.comparisons(index, query).into_iter();
        let tested = comparisons.filter_map(|it| self.implied_by(it, index, query));
        let by_width = bits_of(&value.ty).filter(|&bits| bits <= 8).map(|bits| (1 << bits) - 1);
        tested.chain(by_width).chain(self.computed(index, query)).min()
    }

    fn computed(&self, index: usize, query: Query) -> Option<u64> {
        let bound = |value| self.bound(value, query);
        let unsigned = |value| self.bound(value, Query { may_be_negative: false, ..query });
        let least = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min();
        let (instruction, is_signed) = (&self.function.instructions[index], query.may_be_negative);
        match &instruction.op {
            Op::Cast { opcode, value } => {
                let narrower_width =
                    bits_of(&value.ty)?.min(bits_of(&instruction.ty).unwrap_or(64));
                match (opcode, narrower_width) {
                    (Cast::SignExtend, bits) if !is_signed => {
                        bound(value).filter(|most| most.checked_ilog2() < Some(bits as u32 - 1))
                    }
                    (Cast::ZeroExtend | Cast::Truncate, ..32) => unsigned(value),
                    _ => bound(value),
                }
            }
            Op::Binary { opcode, left, right } => match (opcode, right.integer()) {
                (Binary::And, _) => least(unsigned(left), unsigned(right)),
                (Binary::Add, Some(..0)) if is_signed => bound(left),
                (Binary::Subtract, _) if is_signed => unsigned(right).and(bound(left)),
                (Binary::Add, _) => bound(left)?.checked_add(bound(right)?),
                (Binary::Or | Binary::Xor, _) => unsigned(left)?.checked_add(unsigned(right)?),
                (Binary::Multiply, _) => bound(left)?.checked_mul(unsigned(right)?),
                (Binary::ShiftLeft, Some(bits @ 0..64)) => bound(left)?.checked_mul(1 << bits),
                (Binary::ShiftRight, Some(bits @ 0..64)) => {
                    let widest =
                        bits_of(&left.ty).filter(|it| *it <= 64).map(|it| u64::MAX >> (64 - it));
                    Some(unsigned(left).or(widest)? >> bits)
                }
                // With a shift left, this extends the sign of the low half.
                (Binary::ShiftRightSigned, Some(32))
                    if is_signed
                        && let Op::Binary { opcode: Binary::ShiftLeft, left, right } =
                            self.function.definition(left)? =>
                {
                    bound(left).filter(|_| right.integer() == Some(32))
                }
                (Binary::Divide, Some(divisor @ 1..)) => Some(unsigned(left)? / divisor as u64),
                (Binary::Divide, _) => unsigned(left),
                (Binary::Remainder, _) => unsigned(right)?.checked_sub(1),
                _ => None,
            },
            Op::Select { condition, values: [then, otherwise] } => {
                let when = |value, holds| {
                    let mut facts = vec![(condition, holds)];
                    facts.extend_from_slice(query.facts);
                    self.bound(value, Query { facts: &facts, ..query })
                };
                Some(when(then, true)?.max(when(otherwise, false)?))
            }
            Op::Phi(incoming) => {
                let mut most = 0;
                for (value, from) in incoming {
                    // What was tested after a loop says nothing of the values in it.
                    let edge = self.flow.condition_of_edge(self.function, *from, index);
                    let on_this_edge = Query { at: *from, facts: edge.as_slice(), ..query };
                    most = most.max(self.bound(value, on_this_edge)?);
                }
                Some(most)
            }
            // It gives a length or an error.
            Op::Call(Call { callee: Callee::Helper(helper), arguments })
                if helper.reads_string() =>
            {
                unsigned(arguments.get(1)?).filter(|_| is_signed)
            }
            // An intrinsic is named `llvm.OPERATION.TYPE`.
            Op::Call(call) => match (call.name().split('.').nth(1), &call.arguments[..]) {
                (Some("umin"), [a, b]) => least(unsigned(a), unsigned(b)),
                (Some("smin"), [a, b]) if is_signed => least(bound(a), bound(b)),
                (Some("umax" | "smax"), [a, b]) => Some(bound(a)?.max(bound(b)?)),
                (Some("usub"), [a, _]) if call.name().contains(".sat.") => unsigned(a),
                (Some("bpf"), [_, passed]) => bound(passed),
                (None, [only]) if call.callee == (Callee::Assembly { is_empty: true }) => {
                    bound(only)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The comparisons that are known to hold at `query`, of those made since the instruction `since`.
    fn comparisons(&self, since: usize, query: Query<'a>) -> Vec<Comparison<'a>> {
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

    /// The least that `value` can be, taken as signed. The `phi`s in `assumed` are taken not to be
    /// negative, which holds if each of their values then turns out not to be.
    fn least(&self, value: &Operand, query: Query, assumed: &[usize]) -> Option<i64> {
        if let Some(number) = value.integer() {
            return Some(number);
        }
        self.take_step()?;
        let (index, query) = (value.local()?, query.deeper()?);
        let about_it =
            self.comparisons(index, query).into_iter().filter(|it| it.left.local() == Some(index));
        let tested = about_it.filter_map(|Comparison { predicate, limit, .. }| {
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
            _ => None,
        }
    }

    /// The bound that a comparison puts on the value with this index.
    fn implied_by(&self, comparison: Comparison, index: usize, query: Query) -> Option<u64> {
        let Comparison { left, predicate, limit } = comparison;
        // `1 <= n && n <= 64` has become `n - 1 < 64`, or `n - 65 >= -64`.
        let (tested, shift) = match self.function.definition(left) {
            Some(Op::Binary { opcode: Binary::Add, left: inner, right })
                if left.local() != Some(index) =>
            {
                (inner, right.integer()?)
            }
            _ => (left, 0),
        };
        let is_about_it = tested.local() == Some(index)
            || self.function.unextended(tested).local() == Some(index);
        let is_signed = predicate.is_signed || shift > 0;
        let most = match predicate.relation {
            _ if !is_about_it || (is_signed && !query.may_be_negative) => return None,
            Relation::Less if limit >= 0 => limit - 1,
            Relation::AtMost | Relation::Equal if limit >= 0 => limit,
            // Unsigned, a number that is at least a negative one is negative too.
            Relation::Greater | Relation::AtLeast
                if shift < 0 && limit < 0 && !is_signed && query.may_be_negative =>
            {
                -1
            }
            _ => return None,
        };
        most.checked_sub(shift)?.try_into().ok()
    }
}
