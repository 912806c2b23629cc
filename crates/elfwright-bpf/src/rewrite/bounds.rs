//! The greatest value that a length can have, going by its arithmetic and by the tests before it.

use std::cell::Cell;

use crate::ir::{
    Binary, Callee, Cast, ControlFlow, Function, Op, Operand, Predicate, Relation, bits_of,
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

struct Search<'a> {
    function: &'a Function,
    flow: &'a ControlFlow,
    steps: Cell<u32>,
}

/// A condition, and how it came out.
type Fact<'a> = (&'a Operand, bool);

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

impl Search<'_> {
    fn take_step(&self) -> Option<()> {
        self.steps.get().checked_sub(1).map(|left| self.steps.set(left))
    }

    fn bound(&self, value: &Operand, query: Query) -> Option<u64> {
        if let Some(number) = value.integer() {
            return number.try_into().ok();
        }
        self.take_step()?;
        let (index, query) = (value.local()?, query.deeper()?);
        let on_the_way = self.flow.conditions(self.function, index, query.at);
        let facts = query.facts.iter().copied().chain(on_the_way);
        let tested = facts.filter_map(|fact| self.implied_by(fact, index, query));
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

    /// The bound that a fact puts on the value with this index.
    fn implied_by(&self, (condition, holds): Fact, index: usize, query: Query) -> Option<u64> {
        let both = |a, b| {
            let query = self.take_step().and(query.deeper())?;
            [a, b].into_iter().filter_map(|it| self.implied_by((it, holds), index, query)).min()
        };
        let (predicate, left, right) = match self.function.definition(condition)? {
            Op::Binary { opcode: Binary::And, left, right } if holds => return both(left, right),
            Op::Binary { opcode: Binary::Or, left, right } if !holds => return both(left, right),
            Op::Select { condition, values: [then, otherwise] } => {
                return match (holds, &*then.text, &*otherwise.text) {
                    (true, _, "false") => both(condition, then),
                    (false, "true", _) => both(condition, otherwise),
                    _ => None,
                };
            }
            Op::Compare { predicate, left, right } => (*predicate, left, right),
            // Clang hides some comparisons from the optimiser, with the predicate as a number.
            Op::Call(call) if call.name().starts_with("llvm.bpf.compare") => {
                let [number, left, right] = &call.arguments[..] else { return None };
                (Predicate::numbered(number.integer()?)?, left, right)
            }
            _ => return None,
        };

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
        let limit =
            right.integer().filter(|_| is_about_it && (query.may_be_negative || !is_signed))?;
        let relation = if holds { predicate.relation } else { predicate.relation.negated() };
        let most = match relation {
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
