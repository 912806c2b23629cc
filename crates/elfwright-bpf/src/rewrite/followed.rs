//! Which reads the verifier follows by itself.

use super::co_re::{FieldAccess, passed_through};
use super::origin::Kinds;
use super::probes::Extent;
use super::{Pass, Rewriter};
use crate::ir::{Function, Op, Operand, Value, is_pointer, with_value_replaced};
use crate::program_type::ProgramType;
use crate::{Code, Diagnostic};

/// Unreachable code may define a value by itself.
const MAX_STEPS: usize = 16;
/// The kernel keeps the address of the registers in these first bytes of a tracepoint's record.
const RECORD_HEADER: i64 = 8;

impl Rewriter<'_> {
    /// What `address` is for this read. It may be a number, unless the verifier follows the read.
    pub(super) fn kinds_for_read(&self, id: usize, address: &Operand, extent: Extent) -> Kinds {
        let size = match extent {
            Extent::Load(size) | Extent::Inlined(size) => Some(size),
            Extent::Varying => None,
        };
        let kinds = self.origins.of(&self.module, id, address).for_read(&self.module, size);
        let is_context = kinds.intersects(Kinds::readable_contexts(&self.calls, id));
        if is_context && !self.reads_context_directly(id, address, extent) {
            return kinds | Kinds::KERNEL;
        }
        kinds
    }

    /// A probe's context is ordinary memory, so a pointer that is only sometimes one can be read.
    pub(super) fn can_be_probed(&self, id: usize, kinds: Kinds) -> bool {
        (kinds - Kinds::readable_contexts(&self.calls, id)).can_be_probed()
    }

    /// The verifier wants the context's own address in the register, and the whole offset in the
    /// instruction. Clang puts constants there, or a relocation that leads straight to one load.
    fn reads_context_directly(&self, id: usize, address: &Operand, extent: Extent) -> bool {
        let function = &self.module.functions[id];
        let offset = |address| self.origins.of(&self.module, id, address).offset.get();
        let is_in_header = || {
            offset(address).is_some_and(|offset| offset < RECORD_HEADER)
                && self.calls.tracepoint_program[id].is_some()
        };
        let is_relocated = FieldAccess::leading_to(&self.module, function, address).is_some();
        let start = match extent {
            Extent::Varying => return false,
            Extent::Inlined(_) if is_in_header() => return false,
            Extent::Load(_)
                if is_relocated && let Some((base, _)) = passed_through(function, address) =>
            {
                base
            }
            _ => without_constant_offsets(function, address),
        };
        offset(start) == Some(0)
    }
}

fn without_constant_offsets<'a>(function: &'a Function, address: &'a Operand) -> &'a Operand {
    let base = |address: &&'a Operand| match function.definition(function.uncast(address))? {
        Op::Offset { base, indices, .. } if indices.iter().all(|it| it.integer().is_some()) => {
            Some(base)
        }
        _ => None,
    };
    std::iter::successors(Some(address), base).take(MAX_STEPS).last().unwrap_or(address)
}

impl Pass<'_> {
    /// A copy of the record has no more of the header than the record itself.
    pub(super) fn check_tracepoint_header(&mut self, index: usize, address: &Operand) {
        if self.function.section().map(ProgramType::of) != Some(ProgramType::Tracepoint) {
            return;
        }
        let is_header = match FieldAccess::leading_to(&self.rewriter.module, self.function, address)
        {
            Some(access) => {
                access.root.name().is_some_and(|name| name.starts_with("trace_event_raw_"))
                    && access.field().is_some_and(|field| field.name.starts_with("ent."))
            }
            None => {
                let origin = self.origin(address);
                origin.kinds == Kinds::CONTEXT
                    && origin.offset.get().is_some_and(|offset| offset < RECORD_HEADER)
            }
        };
        if is_header {
            let message = "a program cannot read the first 8 bytes of a tracepoint's record";
            let help = "use `bpf_get_current_pid_tgid` for the PID, and start a struct of your own with 8 bytes of padding";
            self.report(index, Diagnostic::error(Code::Arguments, message).help(help));
        }
    }

    /// No loader fills in an address that a global starts with, so a probe read of it would give zeros.
    pub(super) fn check_initial_pointer(&mut self, index: usize, address: &Operand) {
        let start = std::iter::successors(Some(address), |it| {
            match (&it.value, self.function.definition(it)) {
                (_, Some(Op::Offset { base, .. } | Op::Cast { value: base, .. })) => Some(base),
                (Value::Expression(op), _) => op.operands().next(),
                _ => None,
            }
        });
        let name = start.take(MAX_STEPS).find_map(Operand::global);
        let global = name.and_then(|name| self.rewriter.module.globals.get(name));
        let holds_address = |value: &str| {
            value.starts_with('@') || value.contains("ptr @") || value.contains("* @")
        };
        if is_pointer(&self.instruction(index).ty)
            && global.is_some_and(|it| it.section.is_none() && holds_address(it.initial_value))
        {
            let message =
                "this global starts with the address of another, which libbpf does not fill in";
            let help = "keep the data in the global itself, as in `char names[][16]`";
            self.report(index, Diagnostic::error(Code::Unsupported, message).help(help));
        }
    }

    /// The verifier does not let an index with no bound be added to a pointer. All that is read at
    /// such an address is probe-read, so the pointer may as well be a number first.
    pub(super) fn untrack_indexed_pointers(&mut self) {
        let module = &self.rewriter.module;
        let contexts = Kinds::readable_contexts(&self.rewriter.calls, self.id);
        for (index, instruction) in self.function.instructions.iter().enumerate() {
            let Op::Offset { base, indices, .. } = &instruction.op else { continue };
            let origin = self.origin(base);
            let pointers = origin.kinds & Kinds::POINTER;
            let is_probed = pointers.is_only(contexts)
                || (pointers == Kinds::TYPED && origin.is_kernel_struct());
            let varies = |it: &Operand| {
                it.integer().is_none() && FieldAccess::giving(module, self.function, it).is_none()
            };
            if is_probed
                && indices.iter().any(varies)
                && !self.rewriter.origins.has_known_offset(self.id, index)
            {
                let mut code = self.code(index);
                let address = code.address(base);
                let number = code.untracked(&address);
                let untracked = code.convert(&number, "i64", &base.ty);
                code.keep_as(with_value_replaced(&instruction.text, &base.text, &untracked));
                code.into_replacement(index, &mut self.edits);
            }
        }
    }
}
