//! What each instruction makes of the origins of its operands.

use std::collections::HashMap;

use super::agenda::Agenda;
use super::declared::tagged_space;
use super::{Agreed, Declared, Kinds, Local, Origin, Origins, Pointee};
use crate::STACK_LIMIT;
use crate::ir::{Binary, Cast, ControlFlow, Module, Node, Op, Operand, Value, bits_of, is_pointer};
use crate::rewrite::call_graph::CallGraph;
use crate::rewrite::co_re::FieldAccess;

/// What the type of a loaded value says about it.
#[derive(Clone, Copy)]
enum Loaded {
    /// With the number of the struct's node.
    StructPointer(usize),
    Tagged(Kinds),
    /// A number, or a pointer to anything else, which the verifier does not follow.
    Other,
    Unknown,
}

pub(super) struct Solver<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) declared: &'a Declared,
    pub(super) origins: &'a mut Origins,
    pub(super) calls: &'a CallGraph,
    pub(super) agenda: Agenda<'a>,
    /// For each function, a `struct_ops` program that reaches it.
    pub(super) struct_ops_program: Vec<Option<usize>>,
    loaded: HashMap<(usize, usize), Loaded>,
}

impl<'a> Solver<'a> {
    pub(super) fn new(
        module: &'a Module,
        flows: &'a [ControlFlow],
        calls: &'a CallGraph,
        declared: &'a Declared,
        origins: &'a mut Origins,
    ) -> Self {
        let is_struct_ops = |id: usize, _| {
            module.functions[id].section().is_some_and(|it| it.contains("struct_ops"))
        };
        Self {
            module,
            declared,
            origins,
            calls,
            agenda: Agenda::new(module, flows),
            struct_ops_program: calls.first_program(is_struct_ops),
            loaded: HashMap::new(),
        }
    }

    pub(super) fn solve(&mut self) {
        self.enter_from_outside();
        self.agenda.add_all();
        while let Some((function, index)) = self.agenda.take() {
            let origin = self.evaluate(function, index);
            self.add(function, index, origin);
        }
    }

    pub(super) fn add(&mut self, function: usize, index: usize, mut origin: Origin) {
        if self.module.functions[function].instructions[index].ty.contains("addrspace(") {
            origin = Origin::of(Kinds::OPAQUE);
        } else if let Some(space) = self.declared.space(function, index)
            && (origin.kinds.is_number()
                || ((origin.kinds - Kinds::ADDRESS) == Kinds::TYPED && space.contains(Kinds::USER)))
        {
            origin = Origin::of(space);
        }
        if self.origins.values[function][index].join(&origin) {
            self.agenda.add_users((function, index));
        }
    }

    pub(super) fn operand(&self, function: usize, value: &Operand) -> Origin {
        operand(self.module, self.origins, function, value)
    }

    fn evaluate(&mut self, function: usize, index: usize) -> Origin {
        let instruction = &self.module.functions[function].instructions[index];
        match &instruction.op {
            Op::Alloca { allocated, is_dynamic } => {
                let size = self.module.types.size_of(allocated).filter(|_| !is_dynamic);
                let (locals, size) =
                    ([Local { function, index }].into(), size.map_or(Agreed::No, Agreed::On));
                Origin { locals, size, ..Origin::of(Kinds::STACK) }
            }
            Op::Load { address } => self.load(function, index, address),
            Op::Store { value, address } => {
                let (to, mut stored) =
                    (self.operand(function, address), self.operand(function, value));
                // A number that comes from a packet or its context is only data there.
                if !is_pointer(&value.ty)
                    && stored.kinds.contains(Kinds::OPAQUE)
                    && self.must_move(&to)
                {
                    stored = Origin::of(Kinds::PLAIN);
                }
                self.store(&to, &stored);
                Origin::default()
            }
            Op::Atomic { .. } => Origin::of(Kinds::ADDRESS),
            Op::Call(call) => self.call(function, index, call),
            Op::Return(Some(value)) => {
                let returned = self.operand(function, value);
                if self.origins.results[function].join(&returned) {
                    self.calls.call_sites[function].iter().for_each(|&call| self.agenda.add(call));
                }
                Origin::default()
            }
            Op::Offset { base, indices, .. }
                if let base = self.operand(function, base)
                    && base.is_kernel_struct()
                    && let Some(access) = FieldAccess::in_indices(
                        self.module,
                        &self.module.functions[function],
                        indices,
                    ) =>
            {
                self.field_of(function, base, access)
            }
            Op::Offset { element, base, indices }
                if let Some(first) = self.counted_element(function, element, base, indices) =>
            {
                first
            }
            Op::Float | Op::Other if !instruction.name.is_empty() => Origin::of(Kinds::OPAQUE),
            op => compute(self.module, self.origins, function, op),
        }
    }

    pub(super) fn store(&mut self, address: &Origin, value: &Origin) {
        for &local in &address.locals {
            let moved = self.once_moved(local, value);
            let cells = self.origins.stored.entry(local).or_default();
            let cell = cells.entry(address.offset.get()).or_default();
            if cell.join(moved.as_ref().unwrap_or(value)) {
                self.agenda.add_readers(local);
            }
        }
    }

    fn is_oversized(&self, local: Local) -> bool {
        self.origins.values[local.function][local.index].size.get() >= Some(STACK_LIMIT)
    }

    /// Whether `address` is in a local that is too large to stay on the stack.
    pub(super) fn must_move(&self, address: &Origin) -> bool {
        address.locals.iter().all(|&local| self.is_oversized(local))
    }

    /// What a pointer becomes in a local that is too large to stay on the stack, if a probe read can
    /// still follow it.
    fn once_moved(&self, local: Local, value: &Origin) -> Option<Origin> {
        let is_readable =
            (value.kinds - Kinds::readable_contexts(self.calls, local.function)).can_be_probed();
        (self.is_oversized(local) && value.kinds.is_pointer() && is_readable)
            .then(|| Origin::of((value.kinds - Kinds::POINTER) | Kinds::MOVED))
    }

    fn load(&mut self, function: usize, index: usize, address: &'a Operand) -> Origin {
        let from = self.operand(function, address);
        self.agenda.note_reads(&from.locals);
        let ty = &self.module.functions[function].instructions[index].ty;
        // The fields that give a packet's bounds are 32 bits wide, and hold pointers.
        let mut loaded = Origin::of(from.kinds & Kinds::OPAQUE);
        for cells in from.locals.iter().filter_map(|local| self.origins.stored.get(local)) {
            match from.offset.get() {
                None => cells.values().for_each(|cell| _ = loaded.join(cell)),
                known => [known, None]
                    .iter()
                    .filter_map(|at| cells.get(at))
                    .for_each(|cell| _ = loaded.join(cell)),
            }
        }
        if bits_of(ty).is_some_and(|bits| bits < 64) {
            return Origin::of(loaded.kinds & Kinds::OPAQUE | Kinds::PLAIN);
        }

        // The verifier keeps a pointer's type on the stack only at an offset that it knows.
        if from.offset.get().is_none() && loaded.is_kernel_struct() {
            loaded.kinds |= Kinds::KERNEL;
        }

        let declared = self.declared_type(function, index, address);
        let is_kptr = || match from.offset.get() {
            Some(offset) => self.declared.kptr_offsets.contains(&offset),
            None => !self.declared.kptr_offsets.is_empty(),
        };
        let record = match declared {
            Loaded::StructPointer(record) => self.module.metadata.get(record),
            _ => None,
        };
        let sources = from.for_read(self.module, Some(8));
        for source in sources {
            let origin = match (source, declared) {
                (Kinds::OPAQUE, _) => continue,
                (Kinds::STACK, _) if loaded.kinds.is_pointer() => continue,
                (Kinds::PLAIN, _) if sources != Kinds::PLAIN => continue,
                // The load becomes a probe read, which gives a number.
                (Kinds::TYPED, _) if sources.may_be_number() => continue,
                (Kinds::TYPED_CONTEXT, _) if let Some(record) = record => {
                    self.typed_argument(function, record)
                }
                (Kinds::TYPED_CONTEXT, Loaded::Unknown) if self.has_debug_info() => {
                    self.typed(Pointee::Unnamed)
                }
                (Kinds::TYPED, Loaded::Tagged(space)) => Origin::of(space),
                (Kinds::TYPED, _) if from.is_kernel_struct() => {
                    let pointee = from.member(self.module, 8).and_then(Node::pointee);
                    let record = pointee.filter(|it| it.is_record());
                    record.map_or(Origin::of(Kinds::ADDRESS), |it| self.typed_field(it))
                }
                (Kinds::ITERATOR_CONTEXT, _) if let Some(record) = record => {
                    self.typed(Pointee::Record(record.number))
                }
                _ => Origin::of(match (source, declared) {
                    (
                        Kinds::TYPED | Kinds::TYPED_CONTEXT,
                        Loaded::StructPointer(_) | Loaded::Unknown,
                    )
                    | (Kinds::ITERATOR_CONTEXT, _) => Kinds::TYPED,
                    (Kinds::MEMORY, _) if is_kptr() => Kinds::TYPED,
                    (_, Loaded::Tagged(space)) => space,
                    (Kinds::USER | Kinds::USER_CONTEXT, _) => Kinds::USER,
                    (
                        Kinds::KERNEL | Kinds::LIKELY_KERNEL | Kinds::MOVED,
                        Loaded::StructPointer(_),
                    ) => Kinds::LIKELY_KERNEL,
                    _ => Kinds::ADDRESS,
                }),
            };
            loaded.join(&origin);
        }
        loaded
    }

    pub(super) fn has_debug_info(&self) -> bool {
        self.module.metadata.compile_unit().is_some()
    }

    /// The type of the field if that is known, or else of the variable that it is loaded into.
    fn type_of_load(
        &self,
        function: usize,
        index: usize,
        address: &'a Operand,
    ) -> Option<Node<'a>> {
        let module = self.module;
        let access = FieldAccess::leading_to(module, &module.functions[function], address);
        let of_field = access.and_then(|access| access.field()).map(|field| field.ty);
        // The first element of an array or a struct has the address of the whole.
        let of_field = of_field.filter(|ty| ty.as_pointer().is_some() || ty.signedness().is_some());
        of_field.or_else(|| self.declared.variable_holding(module, function, index)?.child("type"))
    }

    fn declared_type(&mut self, function: usize, index: usize, address: &'a Operand) -> Loaded {
        if let Some(&known) = self.loaded.get(&(function, index)) {
            return known;
        }
        let loaded = match self.type_of_load(function, index, address) {
            None => Loaded::Unknown,
            Some(ty) if let Some(space) = tagged_space(ty) => Loaded::Tagged(space),
            Some(ty) if let Some(record) = ty.pointee().filter(|it| it.is_record()) => {
                Loaded::StructPointer(record.number)
            }
            Some(_) => Loaded::Other,
        };
        self.loaded.insert((function, index), loaded);
        loaded
    }
}

pub(super) fn operand(
    module: &Module,
    origins: &Origins,
    function: usize,
    operand: &Operand,
) -> Origin {
    match &operand.value {
        _ if operand.ty.contains("addrspace(") => Origin::of(Kinds::OPAQUE),
        Value::Local(index) => origins.values[function][*index].clone(),
        Value::Global => global(module, &operand.text),
        Value::Expression(op) if matches!(**op, Op::Offset { .. } | Op::Cast { .. }) => {
            compute(module, origins, function, op)
        }
        _ => Origin::of(if operand.text.contains('@') { Kinds::OPAQUE } else { Kinds::PLAIN }),
    }
}

fn global(module: &Module, name: &str) -> Origin {
    let Some(global) = module.globals.get(name) else { return Origin::of(Kinds::OPAQUE) };
    match global.section {
        _ if name.starts_with("@\"llvm.") => Origin::of(Kinds::MEMORY),
        Some(".maps") => Origin::of(Kinds::TYPED),
        Some(".ksyms") => {
            let variable =
                global.attachment("!dbg").and_then(|it| module.metadata.get(it)?.child("var"));
            let is_void =
                variable.is_some_and(|it| it.child("type").and_then(|ty| ty.bare()).is_none());
            Origin::of(if is_void { Kinds::KERNEL } else { Kinds::TYPED })
        }
        _ => {
            let size = module.types.size_of(global.ty).filter(|&size| size > 0);
            Origin { size: size.map_or(Agreed::No, Agreed::On), ..Origin::of(Kinds::MEMORY) }
        }
    }
}

/// The instructions that touch no memory.
fn compute(module: &Module, origins: &Origins, function: usize, op: &Op) -> Origin {
    let origin = |value| operand(module, origins, function, value);
    let any_of = |values: &mut dyn Iterator<Item = &Operand>| {
        let mut all = Origin::default();
        values.for_each(|value| _ = all.join(&operand(module, origins, function, value)));
        all
    };
    match op {
        Op::Offset { element, base, indices } => {
            let relocated =
                |it| Some(FieldAccess::giving(module, &module.functions[function], it)?.offset);
            let constants: Option<Vec<_>> =
                indices.iter().map(|it| it.integer().or_else(|| relocated(it))).collect();
            match (origin(base), &indices[..]) {
                (_, [index]) if base.text == "null" => origin(index),
                // A flavour of a record may list its fields in any order, so their offsets say nothing.
                (base, [.., last])
                    if base.kinds.intersects(Kinds::CONTEXT | Kinds::USER_CONTEXT)
                        && relocated(last).is_some() =>
                {
                    base.moved(None)
                }
                (base, _) => {
                    base.moved(constants.and_then(|it| module.types.offset_of(element, &it)))
                }
            }
        }
        Op::Cast { opcode: Cast::AddressSpace, .. } => Origin::of(Kinds::OPAQUE),
        Op::Cast { value, .. } => origin(value),
        Op::Binary { opcode, left, right } => {
            let (ours, theirs) = (origin(left), origin(right));
            match (opcode, ours.kinds.is_pointer(), theirs.kinds.is_pointer()) {
                _ if ours.kinds.is_empty() || theirs.kinds.is_empty() => Origin::default(),
                (Binary::Add | Binary::Or, true, false) => ours.moved(right.integer()),
                (Binary::Subtract | Binary::And | Binary::Xor, true, false) => ours.moved(None),
                (Binary::Add | Binary::Or | Binary::And | Binary::Xor, ..)
                | (Binary::Subtract, false, false)
                    if theirs.kinds.is_pointer() == ours.kinds.is_pointer() =>
                {
                    any_of(&mut [left, right].into_iter()).moved(None)
                }
                (Binary::Add | Binary::Or | Binary::And | Binary::Xor, false, true) => {
                    theirs.moved(None)
                }
                // Code that widens a packet's bounds by shifting is left as it is.
                (Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightSigned, ..) => {
                    Origin::of(ours.kinds & Kinds::OPAQUE | Kinds::PLAIN)
                }
                _ => Origin::of(Kinds::PLAIN),
            }
        }
        Op::Select { values, .. } => any_of(&mut values.iter()),
        Op::Phi(incoming) => any_of(&mut incoming.iter().map(|(value, _)| value)),
        Op::Compare { .. } => Origin::of(Kinds::PLAIN),
        _ => Origin::default(),
    }
}
