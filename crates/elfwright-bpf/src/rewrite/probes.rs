//! Which helper reads an address, and whether the program may call it.

use super::Pass;
use super::origin::Kinds;
use crate::helpers::Helper;
use crate::ir::{Call, Callee, Module, Operand, Snippet};
use crate::{Code, Diagnostic, Location};

/// As in the kernel's `license_is_gpl_compatible`.
const GPL_COMPATIBLE: [&str; 6] =
    ["GPL", "GPL v2", "GPL and additional rights", "Dual BSD/GPL", "Dual MIT/GPL", "Dual MPL/GPL"];

#[derive(Clone, Copy)]
pub(super) enum Probe {
    With(Helper),
    /// By this bit of the address, where `bpf_probe_read` is not allowed or would choose wrongly.
    ByAddress(u32),
}

/// How an address is to be read.
pub(super) enum Reading {
    Directly,
    Probed(Probe),
    /// An error has been reported.
    Impossible,
}

impl Probe {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::With(helper) => helper.name(),
            Self::ByAddress(_) => "bpf_probe_read_kernel or bpf_probe_read_user, by its address",
        }
    }

    /// The helpers fill the target with zeros if the read faults.
    pub(super) fn emit(self, code: &mut Snippet, target: &str, size: &str, source: &str) {
        let pointer = code.address_type();
        let arguments = [(&*pointer, target), ("i64", size), (&*pointer, source)];
        match self {
            Self::With(helper) => _ = code.call(helper, "i64", &arguments),
            Self::ByAddress(bit) => {
                let number = code.convert(source, &pointer, "i64");
                let shifted = code.value(format_args!("shl i64 {number}, {}", 63 - bit));
                code.either(format_args!("slt i64 {shifted}, 0"), |code, is_kernel| {
                    let helper =
                        if is_kernel { Helper::PROBE_READ_KERNEL } else { Helper::PROBE_READ_USER };
                    code.call(helper, "i64", &arguments);
                });
            }
        }
    }
}

impl Pass<'_> {
    pub(super) fn reading(&mut self, index: usize, address: &Operand) -> Reading {
        let kinds = self.origin(address).kinds;
        if !kinds.may_be_number() {
            return Reading::Directly;
        }
        // A probe's context is ordinary memory, so a pointer that is only sometimes one can be read.
        let calls = &self.rewriter.calls;
        let is_context_readable = self.rewriter.architecture.kernel_bit.is_some()
            && calls.program_without_real_context[self.id].is_none();
        let contexts =
            if is_context_readable { Kinds::CONTEXT | Kinds::USER_CONTEXT } else { Kinds::empty() };
        if !(kinds - contexts).can_be_probed() {
            let message = "this pointer may lead to a context, a packet or an arena, or else to kernel memory";
            let doubt = Diagnostic::error(Code::AddressSpace, message)
                .into_warning(
                    "it is left alone, and the verifier will reject it if it can be the latter",
                )
                .help("use a separate pointer or function for each");
            self.report(index, doubt);
            return Reading::Directly;
        }
        let is_tracing = calls.deciding_program[self.id].is_none();
        let kernel = Kinds::KERNEL | Kinds::READABLE;
        let probe = match self.rewriter.architecture.kernel_bit {
            _ if kinds.is_only(Kinds::USER) => Probe::With(Helper::PROBE_READ_USER),
            _ if kinds.is_only(kernel) => Probe::With(Helper::PROBE_READ_KERNEL),
            Some(_) if is_tracing && self.rewriter.architecture.can_rely_on_probe_read() => {
                Probe::With(Helper::PROBE_READ)
            }
            Some(bit) => Probe::ByAddress(bit),
            None if kinds.is_only(kernel | Kinds::LIKELY_KERNEL) => {
                Probe::With(Helper::PROBE_READ_KERNEL)
            }
            None => {
                let name = self.rewriter.architecture.name;
                let refusal = Diagnostic::error(Code::AddressSpace, "this pointer may lead to user or to kernel memory")
                    .note(format!("on {name} an address does not tell which"))
                    .help("keep it in a variable that is declared like `char __attribute__((btf_type_tag(\"user\"))) *name`, or with \"kernel\"");
                self.report(index, refusal);
                return Reading::Impossible;
            }
        };
        self.output.first_probe.get_or_insert_with(|| self.rewriter.location(self.id, index));
        Reading::Probed(probe)
    }

    /// Warns of a helper that is given kernel or user memory where it wants the program's own.
    pub(super) fn check_helper_memory(&mut self, index: usize, call: &Call) {
        let Callee::Helper(helper) = call.callee else { return };
        for position in helper.own_memory() {
            let Some(argument) = call.arguments.get(position) else { continue };
            let kinds = self.origin(argument).kinds;
            if kinds.is_number() && kinds != Kinds::PLAIN {
                let message = format!(
                    "argument {} of {} points into kernel or user memory",
                    position + 1,
                    helper.name()
                );
                let doubt = Diagnostic::error(Code::AddressSpace, message)
                    .into_warning("the verifier will reject the call, unless it is dead")
                    .help("use a local, and pass the address of that");
                self.report(index, doubt);
            }
        }
    }

    /// Reports a store that the verifier is sure to reject.
    pub(super) fn may_store(&mut self, index: usize, address: &Operand) -> bool {
        let kinds = self.origin(address).kinds;
        if kinds.is_number() {
            let (whose, help) = match kinds.is_only(Kinds::USER) {
                true => ("user", "use `bpf_probe_write_user`, or change a local copy"),
                false => ("kernel", "change a local copy, or keep the value in a map"),
            };
            let message =
                format!("this stores through a {whose} pointer, and BPF can only read through one");
            self.report(index, Diagnostic::error(Code::KernelStore, message).help(help));
        }
        !kinds.is_number()
    }
}

pub(super) fn check_licence(module: &Module, first_probe: Option<Location>) -> Option<Diagnostic> {
    let licence = module.globals.values().find(|global| global.section == Some("license"));
    let text = licence.map(|it| it.initial_value.strip_prefix("c\"").unwrap_or_default());
    let problem = match text.and_then(|text| text.split(['\\', '"']).next()) {
        Some(name) if GPL_COMPATIBLE.contains(&name) => return None,
        Some(name) => format!("the licence is \"{}\"", name.escape_debug()),
        None => "there is no licence".into(),
    };
    let message = format!(
        "this needs a probe read, which only GPL-compatible programs may use, and {problem}"
    );
    let help =
        "if you may, declare `char LICENSE[] SEC(\"license\") = \"Dual BSD/GPL\";` or \"GPL\"";
    Some(Diagnostic::error(Code::Licence, message).at(first_probe).help(help))
}
