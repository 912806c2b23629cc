//! Runs through a function with abstract values, to find what it does with its frame.
//!
//! The verifier follows every path, and may take exponential time. This merges paths where they
//! meet, and widens ranges in loops, so each block is visited a few times. A callee is analysed
//! once, before its callers, which then apply its [`Facts`] to their own arguments.

use std::collections::BTreeSet;

use super::blocks::Blocks;
use super::facts::{BufferUse, Call, Facts, Touch, TouchKind};
use super::fastcall;
use super::state::{FRAME_POINTER, State};
use super::value::{Base, Inputs, MAX_ARGUMENTS, Value};
use crate::helpers::{Access, Buffer, Helper, defers_callback};
use crate::object::{Address, Alu, Function, Operand, Operation, Reference};
use crate::{Result, graph};

/// A loop's ranges are exact for this many rounds.
const ROUNDS_BEFORE_WIDENING: u8 = 1;
/// No frame is this deep, so a lower bound says only that the true one is not known.
const DEEPEST: i64 = -(1 << 24);

pub(super) fn analyse(function: &Function, callees: &[Option<Facts>]) -> Result<Facts> {
    let blocks = Blocks::of(function)?;
    let ranks = graph::ranks(blocks.all.len(), &blocks.order);
    let mut analysis =
        Analysis { function, callees, facts: Facts::new(blocks), is_recording: false };

    let mut states = vec![None; ranks.len()];
    let mut rounds = vec![0u8; ranks.len()];
    let mut pending = BTreeSet::new();
    if let Some(entry) = states.first_mut() {
        *entry = Some(Box::new(State::at_entry()));
        pending.insert(0);
    }
    while let Some(rank) = pending.pop_first() {
        let id = analysis.facts.blocks.order[rank];
        let mut state = State::clone(states[id].as_ref().expect("a pending block has a state"));
        analysis.block(id, &mut state);
        let block = &analysis.facts.blocks.all[id];
        let last = function.code[block.code.end - 1].operation();
        for (position, &next) in block.successors.iter().enumerate() {
            let unrefined = state.registers;
            if block.successors.len() == 2 {
                refine(&mut state, last, position == 0);
            }
            let is_loop = ranks[next] <= rank;
            rounds[next] = rounds[next].saturating_add(is_loop.into());
            let has_changed = match &mut states[next] {
                Some(known) => {
                    known.merge(&state, is_loop && rounds[next] > ROUNDS_BEFORE_WIDENING)
                }
                unvisited => {
                    *unvisited = Some(Box::new(state.clone()));
                    true
                }
            };
            if has_changed {
                pending.insert(ranks[next]);
            }
            state.registers = unrefined;
        }
    }

    analysis.is_recording = true;
    for (id, state) in states.into_iter().enumerate() {
        // A block that nothing leads to has no state.
        if let Some(mut state) = state {
            analysis.block(id, &mut state);
        }
    }
    Ok(analysis.finish())
}

/// Narrows the operands of `branch` to what they can be on one of its two ways out.
fn refine(state: &mut State, branch: Operation, is_taken: bool) {
    if let Operation::Branch { condition, width, left, right, .. } = branch
        && let Some(holds) = if is_taken { Some(condition) } else { condition.negated() }
    {
        let (ours, theirs) = (state.registers[left], state.get(right));
        state.registers[left] = ours.given(holds, width, theirs);
        if let Operand::Register(right) = right {
            state.registers[right] = theirs.given(holds.mirrored(), width, ours);
        }
    }
}

struct Analysis<'a> {
    function: &'a Function,
    callees: &'a [Option<Facts>],
    facts: Facts,
    /// Facts are gathered only once the states have settled.
    is_recording: bool,
}

impl Analysis<'_> {
    fn block(&mut self, id: usize, state: &mut State) {
        let code = self.facts.blocks.all[id].code.clone();
        for at in code.clone() {
            self.step(at, state);
        }
        if let Operation::Branch { left, right, .. } = self.function.code[code.end - 1].operation()
        {
            let inputs = state.registers[left].inputs.zip(state.get(right).inputs);
            let inputs = inputs.map(|(left, right)| left.with(right));
            self.facts.blocks.all[id].guard = inputs.filter(|&inputs| inputs != Inputs::CONSTANTS);
        }
    }

    fn step(&mut self, at: usize, state: &mut State) {
        let reference = || self.function.references.get(&at);
        match self.function.code[at].operation() {
            Operation::Alu { alu, width, dst, src } => {
                let mut operand = state.get(src);
                if matches!(src, Operand::Constant(_)) && reference().is_some() {
                    operand.inputs = Some(Inputs::SETTINGS);
                }
                let result = state.registers[dst].apply(alu, width, operand);
                if self.is_recording
                    && result.base == Base::Frame
                    && result.is_exact()
                    && alu == Alu::Add
                    && result.min > DEEPEST
                {
                    self.facts.addresses.insert(result.min);
                }
                state.registers[dst] = result;
            }
            Operation::LoadConstant { dst } => state.registers[dst] = self.constant(at),
            Operation::Load { dst, base, offset, size, signed } => {
                let address = state.registers[base].plus(offset);
                self.touch(at, address, size, TouchKind::Load);
                let known = match address.base {
                    Base::Frame if address.is_exact() && !signed => state.load(address.min, size),
                    Base::Section(_) | Base::Extern => {
                        Some(Value::UNKNOWN.computed_from(address.inputs))
                    }
                    _ => None,
                };
                let loaded = known.unwrap_or(Value::UNKNOWN);
                state.registers[dst] = if signed { loaded } else { loaded.truncated(size) };
            }
            Operation::Store { base, offset, size, src } => {
                let value = state.get(src);
                self.touch(at, value, 0, TouchKind::Escape);
                self.store(at, state, state.registers[base].plus(offset), size, value);
            }
            Operation::Atomic { base, offset, size, result } => {
                self.store(at, state, state.registers[base].plus(offset), size, Value::UNKNOWN);
                if let Some(register) = result {
                    state.registers[register] = Value::UNKNOWN;
                }
            }
            Operation::CallHelper(helper) => self.call_helper(at, helper, state),
            Operation::Call(_) | Operation::CallKernel => self.call(at, state),
            Operation::LoadPacket => state.return_from_call(Value::UNKNOWN),
            Operation::Exit if self.is_recording => {
                let inputs = self.facts.result.zip(state.registers[0].inputs);
                self.facts.result = inputs.map(|(earlier, now)| earlier.with(now));
            }
            _ => {}
        }
        state.registers[FRAME_POINTER] = Value::at(Base::Frame, 0);
    }

    /// The 64-bit constant whose halves are in the slots at `at` and after it.
    fn constant(&self, at: usize) -> Value {
        let number = Value::constant(self.function.constant_at(at));
        let data = |it: &Address| Value::at(Base::Section(it.section), it.offset as i64);
        match self.function.references.get(&at) {
            None => number,
            Some(Reference::CoRe(_)) => number.computed_from(Some(Inputs::SETTINGS)),
            Some(Reference::Extern(_)) => {
                Value::at(Base::Extern, 0).computed_from(Some(Inputs::SETTINGS))
            }
            Some(Reference::Function(id)) => Value::at(Base::Function(*id), 0),
            Some(Reference::Data(address)) => data(address),
            Some(Reference::ReadOnly(address)) => {
                data(address).computed_from(Some(Inputs::SETTINGS))
            }
        }
    }

    fn store(&mut self, at: usize, state: &mut State, address: Value, size: i64, value: Value) {
        self.touch(at, address, size, TouchKind::Store);
        match address.base {
            Base::Frame if address.is_exact() => state.store(address.min, size, value),
            Base::Frame => state.lend(address.min),
            _ => {}
        }
    }

    fn touch(&mut self, at: usize, address: Value, size: i64, kind: TouchKind) {
        match address.base {
            _ if !self.is_recording => {}
            Base::Frame => {
                let is_indexed = kind == TouchKind::Load && !address.is_exact();
                let kind = if is_indexed { TouchKind::Escape } else { kind };
                self.facts.touches.push(Touch { at, offset: address.min, size, kind });
            }
            Base::Argument(index) if address.is_exact() => {
                let lowest = &mut self.facts.reach_below[usize::from(index)];
                *lowest = address.min.min(*lowest);
            }
            _ => {}
        }
    }

    fn use_buffer(&mut self, buffer: BufferUse) {
        let BufferUse { at, access, pointer, size, .. } = buffer;
        if access != Access::Probe {
            let kind = if access == Access::Write { TouchKind::Fill } else { TouchKind::Escape };
            let least_size = if size.base == Base::Zero { size.min.max(0) } else { 0 };
            self.touch(at, pointer, least_size, kind);
        }
        if self.is_recording {
            self.facts.buffers.push(buffer);
        }
    }

    fn call_helper(&mut self, at: usize, helper: Helper, state: &mut State) {
        let arguments = state.arguments();
        for &Buffer(access, pointer, size) in helper.buffers() {
            let (pointer, size) = (arguments[pointer], arguments[size].truncated(4));
            self.use_buffer(BufferUse { at, helper, access, pointer, size, through: None });
        }
        let [target, size, ..] = arguments;
        match (helper.is_probe_read(), target.base, size.base) {
            (false, ..) => self.lend(at, state, [0; MAX_ARGUMENTS]),
            (true, Base::Frame, Base::Zero) => {
                state.forget(target.min..target.max.saturating_add(size.max))
            }
            (true, Base::Frame, _) => state.lend(target.min),
            (true, ..) => {}
        }
        if self.is_recording && helper == Helper::TAIL_CALL {
            self.facts.tail_call.get_or_insert(at);
        }
        if helper == Helper::TIMER_SET_CALLBACK {
            self.defer(at, &arguments);
        }
        state.return_from_call(Value::UNKNOWN);
    }

    fn call(&mut self, at: usize, state: &mut State) {
        let arguments = state.arguments();
        let (mut result, mut reach_below) = (Value::UNKNOWN, [0; MAX_ARGUMENTS]);
        match self.function.references.get(&at) {
            Some(Reference::Extern(name)) if defers_callback(name) => self.defer(at, &arguments),
            // A callee that has no facts yet is on a cycle.
            Some(&Reference::Function(callee)) => {
                let inputs = arguments.map(|argument| argument.inputs);
                if self.is_recording {
                    self.facts.calls.push(Call { callee, arguments: inputs });
                }
                if let Some(facts) = &self.callees[callee] {
                    reach_below = facts.reach_below;
                    result.inputs = facts.result_given(inputs);
                    for buffer in &facts.borrowed_buffers {
                        let [pointer, size] =
                            [buffer.pointer, buffer.size].map(|it| it.in_caller(&arguments));
                        self.use_buffer(BufferUse {
                            at,
                            pointer,
                            size,
                            through: Some(callee),
                            ..*buffer
                        });
                    }
                }
            }
            _ => {}
        }
        self.lend(at, state, reach_below);
        state.return_from_call(result);
    }

    /// Any argument may be a buffer. One that is left over in a register has been used already.
    fn lend(&mut self, at: usize, state: &mut State, reach_below: [i64; MAX_ARGUMENTS]) {
        for (argument, below) in state.arguments().into_iter().zip(reach_below) {
            let lowest = argument.plus(below);
            self.touch(at, lowest, 0, TouchKind::Escape);
            if lowest.base == Base::Frame {
                state.lend(lowest.min);
            }
        }
    }

    /// Notes each function among `arguments` as a callback that runs later, on a stack of its own.
    fn defer(&mut self, at: usize, arguments: &[Value]) {
        if !self.is_recording {
            return;
        }
        for argument in arguments {
            if let Base::Function(callback) = argument.base {
                self.facts.deferred.insert(callback, at);
            }
        }
    }

    fn finish(mut self) -> Facts {
        let facts = &mut self.facts;
        // A pointer that walks down for an unknown distance still stays within its variable.
        let lowest = facts.addresses.first().copied().unwrap_or(0);
        for touch in facts.touches.iter_mut().filter(|touch| touch.offset <= DEEPEST) {
            (touch.offset, touch.size) = (lowest, 0);
        }
        // A setting may be what chooses between constant results.
        let guards = facts.blocks.all.iter().filter_map(|block| block.guard);
        let by_settings = guards.filter(|guard| guard.is_within(Inputs::SETTINGS));
        facts.result = facts.result.map(|inputs| by_settings.fold(inputs, Inputs::with));
        facts.fastcall_spills = fastcall::spills(self.function, &facts.touches);
        facts.borrowed_buffers = facts.find_borrowed_buffers();
        self.facts
    }
}
