//! The range that a length or an index can have, going by its arithmetic and by the tests before it.

mod comparisons;
mod lower;

use std::cell::Cell;
use std::ops::RangeInclusive;

use crate::ir::{Binary, Call, Callee, Cast, ControlFlow, Function, Op, Operand, bits_of};

/// A search gives up after this many steps, as values may depend on each other in circles.
const STEPS: u32 = 800;
const MAX_DEPTH: u32 = 12;
/// The masks with which clang extends an `int` that it knows not to be negative.
const LOW_HALF: i64 = u32::MAX as i64;
pub(super) const LOW_HALF_WITHOUT_SIGN: i64 = i32::MAX as i64;

pub(super) fn upper_bound(
    function: &Function,
    flow: &ControlFlow,
    length: &Operand,
    at: usize,
) -> Option<u64> {
    let finder = RangeFinder::new(function, flow);
    finder.bound(length, Query { at, facts: &[], depth: 0, may_be_negative: true })
}

/// The greatest result of the instruction at `index`, taken as unsigned.
pub(super) fn unsigned_bound(function: &Function, flow: &ControlFlow, index: usize) -> Option<u64> {
    let finder = RangeFinder::new(function, flow);
    finder.computed(index, Query { at: index, facts: &[], depth: 0, may_be_negative: false })
}

/// The values that `value` can have at the instruction `at`, if it cannot be negative there.
pub(super) fn confined(
    function: &Function,
    flow: &ControlFlow,
    value: &Operand,
    at: usize,
) -> Option<RangeInclusive<u64>> {
    let finder = || RangeFinder::new(function, flow);
    let unsigned = Query { at, facts: &[], depth: 0, may_be_negative: false };
    let signed = Query { may_be_negative: true, ..unsigned };
    let is_never_negative = || finder().least(value, signed, &[]).is_some_and(|least| least >= 0);
    let most = finder().bound(value, signed).filter(|_| is_never_negative());
    let most = most.or_else(|| finder().bound(value, unsigned))?;
    Some(finder().unsigned_least(value, unsigned).unwrap_or(0)..=most)
        .filter(|range| !range.is_empty() && most < i32::MAX as u64)
}

/// The same for a value that may be negative, as an index from the middle of an array may.
pub(super) fn confined_signed(
    function: &Function,
    flow: &ControlFlow,
    value: &Operand,
    at: usize,
) -> Option<RangeInclusive<i32>> {
    let finder = RangeFinder::new(function, flow);
    let signed = Query { at, facts: &[], depth: 0, may_be_negative: true };
    let least = i16::try_from(finder.least(value, signed, &[])?).ok()?;
    Some(least.into()..=i16::try_from(finder.bound(value, signed)?).ok()?.into())
        .filter(|it| !it.is_empty())
}

struct RangeFinder<'a> {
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

impl<'a> RangeFinder<'a> {
    fn new(function: &'a Function, flow: &'a ControlFlow) -> Self {
        Self { function, flow, steps: Cell::new(STEPS) }
    }

    fn take_step(&self) -> Option<()> {
        self.steps.get().checked_sub(1).map(|left| self.steps.set(left))
    }

    fn bound(&self, value: &Operand, query: Query) -> Option<u64> {
        if let Some(number) = value.integer() {
            return number.try_into().ok();
        }
        self.take_step()?;
        let (index, query) = (value.local()?, query.deeper()?);
        let tested = self.tested_ranges(index, query).map(|range| *range.end());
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
                (Binary::And, Some(LOW_HALF | LOW_HALF_WITHOUT_SIGN))
                    if let Some(most) = self.low_half(left, query) =>
                {
                    Some(most)
                }
                (Binary::And, _) => least(unsigned(left), unsigned(right)),
                (Binary::Add, Some(taken @ ..0)) if is_signed => {
                    Some(bound(left)?.saturating_add_signed(taken))
                }
                (Binary::Subtract, _) if let Some(most @ 0..) = left.integer() => unsigned(right)
                    .filter(|&taken| is_signed || taken <= most as u64)
                    .and(Some(most as u64)),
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
                    if let Op::Binary { opcode: Binary::ShiftLeft, left, right } =
                        self.function.definition(left)?
                        && right.integer() == Some(32) =>
                {
                    least(self.low_half(left, query), is_signed.then(|| bound(left)).flatten())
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

    /// The bound on the low half of `sum`, where clang has tested the `int` but added to the `long`
    /// that it was cut from.
    fn low_half(&self, sum: &Operand, query: Query) -> Option<u64> {
        let (whole, added) = match self.function.definition(sum)? {
            Op::Binary { opcode: Binary::Add, left, right } => (left, right.integer()? as i32),
            _ => (sum, 0),
        };
        let mut tested = self.comparisons(whole.local()?, query).into_iter().map(|it| it.left);
        let half = tested.find(|it| self.is_low_half(it, whole.local()))?;
        let signed = Query { may_be_negative: true, ..query };
        self.least(half, signed, &[]).filter(|&least| least >= -i64::from(added.min(0)))?;
        self.bound(half, signed)?.checked_add_signed(added.into())
    }

    fn is_low_half(&self, value: &Operand, of: Option<usize>) -> bool {
        let Some(Op::Cast { opcode: Cast::Truncate, value: whole }) =
            self.function.definition(value)
        else {
            return false;
        };
        value.ty == "i32" && of.is_some() && whole.local() == of
    }
}
