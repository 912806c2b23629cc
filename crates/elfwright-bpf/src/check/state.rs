//! The registers and the frame at one point of a function.

use std::ops::Range;

use super::value::{Base, Inputs, Value};
use crate::object::Operand;

pub(super) const FRAME_POINTER: usize = 10;
/// There are 11 registers, but an instruction names one in 4 bits, and a damaged one may name any.
pub(super) const REGISTER_NUMBERS: usize = 16;
/// As many as a frame that loads can have.
const MAX_SLOTS: usize = 128;

#[derive(Clone, PartialEq)]
pub(super) struct State {
    pub(super) registers: [Value; REGISTER_NUMBERS],
    /// What is known to be in the frame, in order of offset.
    slots: Vec<StoredValue>,
}

#[derive(Clone, Copy, PartialEq)]
struct StoredValue {
    offset: i64,
    size: i64,
    value: Value,
}

impl State {
    pub(super) fn at_entry() -> Self {
        let mut registers = [Value::UNKNOWN; REGISTER_NUMBERS];
        for (index, register) in registers[1..=5].iter_mut().enumerate() {
            *register = Value::at(Base::Argument(index as u8), 0)
                .computed_from(Some(Inputs::argument(index)));
        }
        registers[FRAME_POINTER] = Value::at(Base::Frame, 0);
        Self { registers, slots: Vec::new() }
    }

    pub(super) fn get(&self, operand: Operand) -> Value {
        match operand {
            Operand::Register(register) => self.registers[register],
            Operand::Constant(number) => Value::constant(number),
        }
    }

    pub(super) fn arguments(&self) -> [Value; 5] {
        std::array::from_fn(|index| self.registers[index + 1])
    }

    pub(super) fn return_from_call(&mut self, result: Value) {
        self.registers[1..=5].fill(Value::UNKNOWN);
        self.registers[0] = result;
    }

    fn slot(&self, offset: i64) -> Option<StoredValue> {
        self.slots.binary_search_by_key(&offset, |it| it.offset).ok().map(|index| self.slots[index])
    }

    pub(super) fn load(&self, offset: i64, size: i64) -> Option<Value> {
        self.slot(offset).filter(|slot| slot.size == size).map(|slot| slot.value)
    }

    pub(super) fn store(&mut self, offset: i64, size: i64, value: Value) {
        self.forget(offset..offset.saturating_add(size));
        if value != Value::UNKNOWN && self.slots.len() < MAX_SLOTS {
            let index = self.slots.partition_point(|slot| slot.offset < offset);
            self.slots.insert(index, StoredValue { offset, size, value: value.truncated(size) });
        }
    }

    pub(super) fn forget(&mut self, bytes: Range<i64>) {
        self.slots.retain(|it| {
            it.offset >= bytes.end || it.offset.saturating_add(it.size) <= bytes.start
        });
    }

    /// Forgets the numbers that a callee can reach through `pointer`, or through a pointer that is
    /// stored above it. Spills lie below the variables, and so survive.
    pub(super) fn lend(&mut self, pointer: i64) {
        let stored =
            self.slots.iter().filter(|it| it.offset >= pointer && it.value.base == Base::Frame);
        let lowest = stored.map(|slot| slot.value.min).fold(pointer, i64::min);
        self.slots.retain(|slot| slot.offset < lowest || slot.value.base != Base::Zero);
    }

    /// Makes this state cover `other` as well, and returns whether that changed it.
    pub(super) fn merge(&mut self, other: &Self, widen: bool) -> bool {
        let mut has_changed = false;
        let mut join = |ours: &mut Value, theirs: Value| {
            if *ours != theirs {
                let joined =
                    if widen { ours.join(theirs).widened(*ours) } else { ours.join(theirs) };
                has_changed |= std::mem::replace(ours, joined) != joined;
            }
        };
        for (ours, theirs) in self.registers.iter_mut().zip(other.registers) {
            join(ours, theirs);
        }
        for slot in &mut self.slots {
            join(&mut slot.value, other.load(slot.offset, slot.size).unwrap_or(Value::UNKNOWN));
        }
        self.slots.retain(|slot| slot.value != Value::UNKNOWN);
        has_changed
    }
}
