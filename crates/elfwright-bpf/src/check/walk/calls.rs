//! Calls to helpers, to subprograms and to the kernel, and returns.

use super::held::{Free, Held, Memory, Pointer, Region, Spread, Typed, mask_of};
use super::memory::MAX_VARIABLE_OFFSET;
use super::path::{Activation, Cell, PacketFacts, Path, Record, Tested};
use super::{Mistake, Purpose, Step, Stop, Walker};
use crate::helpers::{Access, Helper, OwnMemory, Returns, Size};
use crate::object::{MapDefinition, Operation, Reference};

/// No kernel allows more, and a function that calls itself has a finding of its own.
const MAX_DEPTH: usize = 16;

fn arguments(path: &Path) -> [Held; 5] {
    std::array::from_fn(|index| path.top().registers[index + 1])
}

/// Goes on after a call.
fn resume(path: &mut Path, result: Held) {
    path.top_mut().registers[1..=5].fill(Held::Unknown);
    path.set(0, result);
    path.jump(0);
}

fn enter(path: &mut Path, function: usize, arguments: &[Held]) -> Step {
    if path.frames.len() >= MAX_DEPTH {
        return Err(Stop::Lost);
    }
    path.frames.push(Activation::new(function, path.frames.len(), arguments));
    Ok(())
}

/// After a global function has been lent a local, the verifier takes all of it for mere numbers.
fn forget_lent_cells(path: &mut Path) {
    for argument in arguments(path) {
        if let Held::Pointer(Pointer { region: Region::Stack(depth), offset, .. }) = argument
            && let Some(frame) = path.frames.get_mut(depth)
        {
            let start = offset.unwrap_or(i64::MIN);
            let lent =
                frame.cells.iter_mut().filter(|it| it.offset.saturating_add(it.size) > start);
            lent.for_each(|cell| cell.value = None);
        }
    }
}

impl Walker<'_, '_> {
    pub(super) fn call(&mut self, path: &mut Path, target: Option<&Reference>) -> Step {
        match target {
            Some(&Reference::Function(callee)) if !self.object.functions[callee].is_global => {
                return enter(path, callee, &arguments(path));
            }
            Some(&Reference::Function(callee)) if self.purpose == Purpose::Accesses => {
                let passed = self.passed_to_global(path, callee).ok_or(Stop::Lost)?;
                forget_lent_cells(path);
                return enter(path, callee, &passed);
            }
            // It is verified apart, and can only write numbers.
            Some(Reference::Function(_)) => {
                let result = Free { spread: Spread::Status, ..path.any_number(8) };
                resume(path, Held::Free(result));
            }
            Some(Reference::Extern(name)) if name == "bpf_throw" => return Err(Stop::Lost),
            _ => {
                self.outcome.is_judged = false;
                self.pass_callbacks(path);
                resume(path, Held::Unknown);
            }
        }
        Ok(())
    }

    /// What the verifier knows in a global function, unless that is passed a pointer which it cannot take.
    fn passed_to_global(&self, path: &Path, callee: usize) -> Option<Vec<Held>> {
        let are_pointers =
            self.object.btf.as_ref()?.pointer_parameters(&self.object.functions[callee].name)?;
        let passed = |(argument, is_pointer): (Held, bool)| match argument {
            _ if !is_pointer => Some(Held::Vague),
            Held::Pointer(Pointer { region: Region::Context, .. }) => Some(argument),
            Held::Pointer(_) | Held::Constant(0) => {
                Some(Held::Pointer(Pointer::within(Region::Memory(Memory::default()))))
            }
            _ => None,
        };
        arguments(path).into_iter().zip(are_pointers).map(passed).collect()
    }

    pub(super) fn exit(&mut self, path: &mut Path) -> Step {
        if path.frames.len() == 1 {
            let Some(record) = path.learnt.records.first() else { return Err(Stop::Ended) };
            let is_guarded = path.learnt.guards > record.guards_before;
            return Err(Mistake::Unreleased { reserved_at: record.reserved_at, is_guarded }.into());
        }
        let is_global = self.object.functions[path.top().function].is_global;
        let result = if is_global { Held::Vague } else { path.top().registers[0] };
        path.frames.pop();
        // After a callback its helper is run again, so that each round starts from what the last left.
        let (function, at) = path.site();
        if matches!(self.object.functions[function].code[at].operation(), Operation::Call(_)) {
            resume(path, result);
        }
        Ok(())
    }

    pub(super) fn call_helper(&mut self, path: &mut Path, helper: Helper) -> Step {
        let arguments = arguments(path);
        for memory in helper.own_memory() {
            self.pass_memory(path, helper, memory, &arguments)?;
        }
        if helper.typed_argument().is_some_and(|position| arguments[position].is_number()) {
            self.outcome.meet_strange_pointer();
        }
        match (helper, arguments) {
            (Helper::LOOP, [_, Held::Function(body), context, ..])
                if self.purpose == Purpose::Accesses =>
            {
                // The callback may have no branch of its own at which a repeat would be noticed.
                self.pass_in_loop(path)?;
                let mut round = path.clone();
                enter(&mut round, body, &[Held::Vague, context])?;
                self.pending.push(round);
            }
            (Helper::RINGBUF_SUBMIT | Helper::RINGBUF_DISCARD, [record, ..])
                if self.purpose == Purpose::Mistakes =>
            {
                release(path, record)?
            }
            (Helper::RINGBUF_RESERVE, [_, Held::Free(size), ..])
                if path.tested(size) != Tested::Bounded =>
            {
                return Err(Mistake::RecordSize.into());
            }
            _ if helper.moves_packet() && self.purpose == Purpose::Mistakes => {
                path.revoke(
                    |it| matches!(it, Region::Packet(_) | Region::PacketEnd),
                    Region::StalePacket,
                );
                path.learnt.packet = PacketFacts::default();
            }
            _ => self.pass_callbacks(path),
        }
        let result = match helper.returns() {
            Returns::AnyNumber => Held::Free(path.any_number(8)),
            Returns::BoundedNumber => {
                Held::Free(Free { spread: Spread::Status, ..path.any_number(8) })
            }
            Returns::Other if helper.returns_own_memory() => {
                self.own_memory(path, helper, &arguments)
            }
            Returns::Other if helper == Helper::GET_CURRENT_TASK_BTF => {
                path.maybe_typed(8, Typed::CurrentTask)
            }
            Returns::Other => path.maybe_typed(8, Typed::Returned),
        };
        resume(path, result);
        Ok(())
    }

    /// A callback may store anything in the frames of its callers.
    fn pass_callbacks(&mut self, path: &mut Path) {
        if arguments(path).iter().any(|it| matches!(it, Held::Function(_))) {
            self.outcome.has_only_plain_accesses = false;
            path.frames.iter_mut().for_each(|frame| frame.cells.clear());
        }
    }

    fn pass_memory(
        &mut self,
        path: &mut Path,
        helper: Helper,
        memory: OwnMemory,
        arguments: &[Held],
    ) -> Step {
        let (size, is_required) = match memory.size {
            Size::InArgument(position) => (
                arguments[position],
                memory.access == Access::Write && !helper.has_optional_output(),
            ),
            Size::OfKey | Size::OfValue => (Held::Vague, true),
        };
        let pointer = match arguments[memory.argument] {
            Held::Pointer(pointer) if pointer.region != Region::Context => pointer,
            Held::Constant(0) => return Ok(()),
            _ => {
                self.outcome.meet_strange_pointer();
                return Ok(());
            }
        };
        if is_required && matches!(pointer.region, Region::Memory(memory) if memory.may_be_null) {
            return Err(Mistake::Untested.into());
        }
        if pointer.reach >= MAX_VARIABLE_OFFSET {
            return Err(Mistake::Index.into());
        }
        if path.unbounded(size).is_some_and(|most| most >= MAX_VARIABLE_OFFSET) {
            return Err(Mistake::Size(helper).into());
        }
        if helper.refuses_size_zero() && path.may_be_zero(size) {
            return Err(Mistake::ZeroSize(helper).into());
        }
        self.outcome.has_only_plain_accesses &= size != Held::Quotient;
        let is_known = size.as_compiled().is_some() || !matches!(memory.size, Size::InArgument(_));
        self.outcome.is_judged &= is_known && pointer.offset.is_some();
        if let Pointer { region: Region::Stack(depth), offset: Some(offset), reach: 0 } = pointer
            && let Some(frame) = path.frames.get_mut(depth)
        {
            if memory.access == Access::Write {
                let size = size.as_compiled().map_or(1, |size| size & mask_of(4) as i64);
                frame.put(Cell { offset, size, value: None });
            }
            // Some kernels forget the type of a pointer that a helper has only read.
            let end = size.as_compiled().map_or(0, |size| offset.saturating_add(size));
            for cell in frame.cells.iter_mut().filter(|it| (offset..end).contains(&it.offset)) {
                if let Some(Held::Free(Free { typed: Some(typed), .. })) = &mut cell.value {
                    *typed = Typed::Other;
                }
            }
        }
        Ok(())
    }

    /// The result of a helper that returns a map value or a record.
    fn own_memory(&self, path: &mut Path, helper: Helper, arguments: &[Held]) -> Held {
        /// `BPF_MAP_TYPE_ARRAY` and `BPF_MAP_TYPE_PERCPU_ARRAY`.
        const ARRAYS: [u32; 2] = [2, 6];
        if self.purpose == Purpose::Accesses {
            return Held::start_of(Region::Memory(Memory::default()));
        }
        let (identity, map) = (path.new_identity(), self.map_definition(arguments[0]));
        let mut memory = Memory { identity, size: map.value_size, may_be_null: true };
        match helper {
            Helper::RINGBUF_RESERVE => {
                memory.size = arguments[1].as_compiled().map(|size| size as u64);
                let record = Record {
                    identity,
                    reserved_at: path.site(),
                    guards_before: path.learnt.guards,
                };
                path.learnt.records.push(record);
            }
            Helper::GET_LOCAL_STORAGE => memory.may_be_null = false,
            Helper::MAP_LOOKUP_ELEM if self.rules.trusts_constant_keys => {
                memory.may_be_null = map.kind.is_some_and(|kind| !ARRAYS.contains(&kind));
            }
            _ => {}
        }
        Held::start_of(Region::Memory(memory))
    }

    fn map_definition(&self, map: Held) -> MapDefinition {
        let Held::Pointer(Pointer { region: Region::Map(address), .. }) = map else {
            return MapDefinition::default();
        };
        let named = self.object.btf.as_ref().zip(self.object.globals.get(&address));
        named.map(|(btf, global)| btf.map_definition(&global.name)).unwrap_or_default()
    }
}

fn release(path: &mut Path, record: Held) -> Step {
    match record {
        Held::Constant(0) => Err(Mistake::Null.into()),
        Held::Pointer(Pointer { region: Region::Memory(memory), .. }) if memory.may_be_null => {
            Err(Mistake::Untested.into())
        }
        Held::Pointer(Pointer { region: Region::Memory(memory), .. }) => {
            path.learnt.records.retain(|it| it.identity != memory.identity);
            path.revoke(|it| it == Region::Memory(memory), Region::Released);
            Ok(())
        }
        Held::Pointer(Pointer { region: Region::Released, .. }) => Err(Mistake::Released.into()),
        _ => Err(Stop::Lost),
    }
}
