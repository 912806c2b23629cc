//! What the analysis knows about a register.

use elfwright_elf::SectionId;

use crate::object::{Alu, Condition, Width};

/// A function is passed r1 to r5.
pub(super) const MAX_ARGUMENTS: usize = 5;

/// What a value is an offset from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    Zero,
    Frame,
    /// Whatever the caller passed, counting from 0.
    Argument(u8),
    /// An argument that is halfway through being zero-extended with two shifts.
    ShiftedArgument(u8),
    Section(SectionId),
    /// A kconfig value or a kernel symbol.
    Extern,
    Function(usize),
}

/// The things that a value is computed from, if the verifier may know all of them exactly. It is a
/// set of bits: one for each argument, and one for the settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Inputs(u8);

impl Inputs {
    pub(super) const CONSTANTS: Self = Self(0);
    pub(super) const ARGUMENTS: Self = Self((1 << MAX_ARGUMENTS) - 1);
    /// `.rodata`, kconfig and CO-RE: whatever is settled when the object is loaded.
    pub(super) const SETTINGS: Self = Self(1 << 7);

    pub(super) fn argument(index: usize) -> Self {
        Self(1 << index)
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The same inputs as the caller knows them, given those of what it passed.
    pub(super) fn in_caller(self, arguments: [Option<Self>; MAX_ARGUMENTS]) -> Option<Self> {
        let mut all = Self(self.0 & Self::SETTINGS.0);
        for (index, passed) in arguments.into_iter().enumerate() {
            if Self::argument(index).is_within(self) {
                all = all.with(passed?);
            }
        }
        Some(all)
    }

    pub(super) fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

/// A base plus a range of offsets. `i64::MIN` and `i64::MAX` stand for no bound at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub(super) base: Base,
    /// The least and greatest offset from the base.
    pub(super) min: i64,
    pub(super) max: i64,
    /// For a pointer, also those of what it points to.
    pub(super) inputs: Option<Inputs>,
}

const U32_MAX: i64 = u32::MAX as i64;

impl Value {
    pub(super) const UNKNOWN: Self = Self::between(i64::MIN, i64::MAX);

    pub(super) const fn between(min: i64, max: i64) -> Self {
        Self { base: Base::Zero, min, max, inputs: None }
    }

    pub(super) fn constant(number: i64) -> Self {
        Self::between(number, number).computed_from(Some(Inputs::CONSTANTS))
    }

    pub(super) fn at(base: Base, offset: i64) -> Self {
        Self { base, ..Self::between(offset, offset) }
    }

    pub(super) fn computed_from(self, inputs: Option<Inputs>) -> Self {
        Self { inputs, ..self }
    }

    pub(super) fn is_exact(self) -> bool {
        self.min == self.max
    }

    fn as_constant(self) -> Option<i64> {
        (self.base == Base::Zero && self.is_exact()).then_some(self.min)
    }

    fn as_number(self) -> Self {
        if self.base == Base::Zero { self } else { Self::UNKNOWN.computed_from(self.inputs) }
    }

    fn inputs_with(self, other: Self) -> Option<Inputs> {
        Some(self.inputs?.with(other.inputs?))
    }

    /// What is left in the low `size` bytes.
    pub(super) fn truncated(self, size: i64) -> Self {
        if size >= 8 {
            return self;
        }
        let max = (1 << (8 * size)) - 1;
        match self.base {
            Base::Argument(_) if size == 4 && (self.min, self.max) == (0, 0) => self,
            Base::Zero if self.min >= 0 && self.max <= max => self,
            Base::Zero if self.is_exact() => {
                Self { min: self.min & max, max: self.min & max, ..self }
            }
            _ => Self::between(0, max).computed_from(self.inputs),
        }
    }

    pub(super) fn plus(self, offset: i64) -> Self {
        self.add(Self::constant(offset))
    }

    /// The same value as the caller knows it, given what it passed.
    pub(super) fn in_caller(self, arguments: &[Self; MAX_ARGUMENTS]) -> Self {
        match self.base {
            Base::Argument(index) => arguments[usize::from(index)].plus(self.min),
            _ => self,
        }
    }

    /// A value that is either. A frame pointer wins, so that no access to the frame is lost.
    pub(super) fn join(self, other: Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        let either = match (self.base, other.base) {
            (ours, theirs) if ours == theirs => Self { min, max, ..self },
            (Base::Frame, _) => self,
            (_, Base::Frame) => other,
            _ => Self::UNKNOWN,
        };
        either.computed_from(self.inputs_with(other))
    }

    /// Gives up on each bound that has moved since `earlier`, so that a loop's analysis ends.
    pub(super) fn widened(self, earlier: Self) -> Self {
        if self.base != earlier.base {
            return self;
        }
        let min = if self.min < earlier.min { i64::MIN } else { self.min };
        Self { min, max: if self.max > earlier.max { i64::MAX } else { self.max }, ..self }
    }

    pub(super) fn apply(self, alu: Alu, width: Width, operand: Self) -> Self {
        let size = if width == Width::Bits32 { 4 } else { 8 };
        let (left, right) = (self.truncated(size), operand.truncated(size));
        let inputs = left.inputs_with(right);
        let result = match (alu, left.base, right.as_constant()) {
            (Alu::Move, ..) => return right,
            (Alu::Negate | Alu::SwapBytes(_) | Alu::Convert, ..) => {
                Self::UNKNOWN.computed_from(right.inputs)
            }
            (Alu::Add, ..) => left.add(right),
            (Alu::Subtract, ..) => left.add(right.as_number().negated()),
            (Alu::ShiftLeft, Base::Argument(index), Some(32)) if left.min == 0 => {
                Self { base: Base::ShiftedArgument(index), ..left }
            }
            (Alu::ShiftRight | Alu::ShiftRightSigned, Base::ShiftedArgument(index), Some(32)) => {
                Self { base: Base::Argument(index), ..left }
            }
            _ => left.as_number().compute(alu, right.as_number(), size).computed_from(inputs),
        };
        result.truncated(size)
    }

    fn negated(self) -> Self {
        let flip = |bound| if bound == i64::MAX { i64::MIN } else { i64::saturating_neg(bound) };
        Self { min: flip(self.max), max: flip(self.min), ..self }
    }

    fn add(self, other: Self) -> Self {
        let (pointer, addend) = match (self.base, other.base) {
            (Base::Zero, _) | (_, Base::Frame | Base::Section(_)) => (other, self.as_number()),
            _ => (self, other.as_number()),
        };
        let sum = |bound: i64, other: i64, open| {
            if bound == open || other == open { open } else { bound.saturating_add(other) }
        };
        // The verifier insists on bounds that are not seen here, and an index is not negative.
        let is_index = pointer.base == Base::Frame && addend.min == i64::MIN && addend.max > 0;
        Self {
            base: pointer.base,
            min: if is_index { pointer.min } else { sum(pointer.min, addend.min, i64::MIN) },
            max: sum(pointer.max, addend.max, i64::MAX),
            inputs: self.inputs_with(other),
        }
    }

    fn compute(self, alu: Alu, right: Self, size: i64) -> Self {
        let scaled = |factor: i64| {
            let (min, max) = (self.min.checked_mul(factor)?, self.max.checked_mul(factor)?);
            Some(Self::between(min.min(max), min.max(max)))
        };
        let known = match (alu, self.as_constant(), right.as_constant()) {
            (Alu::And, Some(left), Some(right)) => Some(Self::constant(left & right)),
            (Alu::Or, Some(left), Some(right)) => Some(Self::constant(left | right)),
            (Alu::And, ..) => {
                let masks = [self, right].into_iter().filter(|it| it.min >= 0);
                masks.map(|mask| mask.max).min().map(|max| Self::between(0, max))
            }
            (Alu::Multiply, _, Some(factor)) => scaled(factor),
            (Alu::ShiftLeft, _, Some(bits @ 0..63)) => scaled(1 << bits),
            (Alu::ShiftRight, _, Some(bits @ 1..64)) if self.min < 0 => {
                Some(Self::between(0, (u64::MAX >> bits) as i64))
            }
            (Alu::ShiftRightSigned, ..) if self.min < 0 || self.max >> (size * 8 - 1) != 0 => None,
            (Alu::ShiftRight | Alu::ShiftRightSigned, _, Some(bits @ 0..64)) => {
                Some(Self::between(self.min >> bits, self.max >> bits))
            }
            _ => None,
        };
        known.unwrap_or(Self::UNKNOWN)
    }

    /// What is known of this number where `self CONDITION other` holds.
    pub(super) fn given(self, condition: Condition, width: Width, other: Self) -> Self {
        let is_small = (0..=i32::MAX.into()).contains(&other.min) && other.is_exact();
        let fits = width == Width::Bits64 || (self.min >= 0 && self.max <= U32_MAX);
        if (self.base, other.base) != (Base::Zero, Base::Zero) || !is_small || !fits {
            return self;
        }
        let limit = other.min;
        let floor = |signed| if signed { i64::MIN } else { 0 };
        let (min, max) = match condition {
            Condition::Equal => (limit, limit),
            Condition::Less { signed } => (floor(signed), limit - 1),
            Condition::AtMost { signed } => (floor(signed), limit),
            Condition::Greater { signed } if signed || self.min >= 0 => (limit + 1, i64::MAX),
            Condition::AtLeast { signed } if signed || self.min >= 0 => (limit, i64::MAX),
            Condition::NotEqual if self.min == limit => (limit + 1, i64::MAX),
            _ => return self,
        };
        let (min, max) = (self.min.max(min), self.max.min(max));
        if min <= max { Self { min, max, ..self } } else { self }
    }
}
