//! Which helper reads an address, and whether the program may call it.

use super::Pass;
use super::origin::Kinds;
use crate::helpers::Helper;
use crate::ir::{Module, Operand, Snippet};
use crate::{Code, Diagnostic, Location};

/// As in the kernel's `license_is_gpl_compatible`.
const GPL_COMPATIBLE: [&str; 6] =
    ["GPL", "GPL v2", "GPL and additional rights", "Dual BSD/GPL", "Dual MIT/GPL", "Dual MPL/GPL"];

#[derive(Clone, Copy)]
pub(super) enum Probe {
    With(Helper),
    /// By this bit of the address, where `bpf_probe_read` is not allowed or would choose wrongly.
    ByAddress {
        bit: u32,
        for_user: Helper,
    },
}

/// How the code would read an address if it were left alone.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// With one load of this many bytes.
    Load(u64),
    /// With the loads that clang makes of a short copy.
    Inlined(u64),
    /// With a loop or a helper.
    Varying,
}

/// How an address is to be read.
pub(super) enum Reading {
    Directly,
    Probed(Probe),
    /// An error has been reported.
    Impossible,
}

impl Probe {
    pub(super) fn name(self) -> String {
        match self {
            Self::With(helper) => helper.name().into(),
            Self::ByAddress { for_user, .. } => {
                format!("bpf_probe_read_kernel or {}, by its address", for_user.name())
            }
        }
    }

    /// The helpers fill the target with zeros if the read faults.
    pub(super) fn emit(self, code: &mut Snippet, target: &str, size: &str, source: &str) {
        self.choose(code, source, |code, helper| read(code, helper, [target, size, source]));
    }

    /// Reads up to a NUL, and returns the count of bytes with that, or else a negative number.
    pub(super) fn emit_string(
        self,
        code: &mut Snippet,
        target: &str,
        size: &str,
        source: &str,
    ) -> String {
        self.choose(code, source, |code, helper| {
            let for_strings = match helper {
                Helper::PROBE_READ => Helper::PROBE_READ_STR,
                Helper::PROBE_READ_KERNEL => Helper::PROBE_READ_KERNEL_STR,
                _ => Helper::PROBE_READ_USER_STR,
            };
            // No helper for strings waits for a page, so both ends are touched with one that does.
            if helper == Helper::COPY_FROM_USER {
                let (byte, end) = (code.slot("read", 1), code.offset(source, size));
                let last = code.offset(&end, -1);
                for address in [source, &last] {
                    read(code, helper, [&byte, "1", address]);
                }
            }
            read(code, for_strings, [target, size, source])
        })
    }

    /// Runs `body` with the helper that suits `source`, and returns its result.
    fn choose(
        self,
        code: &mut Snippet,
        source: &str,
        body: impl Fn(&mut Snippet, Helper) -> String,
    ) -> String {
        let (bit, for_user) = match self {
            Self::With(helper) => return body(code, helper),
            Self::ByAddress { bit, for_user } => (bit, for_user),
        };
        let (in_kernel, done, number) = (code.fresh(), code.fresh(), code.untracked(source));
        let shifted = code.value(format_args!("shl i64 {number}, {}", 63 - bit));
        code.jump_if(format_args!("slt i64 {shifted}, 0"), &in_kernel);
        let result = body(code, for_user);
        let from_user = code.leave_with(&result, &done);
        code.label(&in_kernel);
        let result = body(code, Helper::PROBE_READ_KERNEL);
        let from_kernel = code.leave_with(&result, &done);
        code.join(&done, "i64", &[from_user, from_kernel])
    }
}

fn read(code: &mut Snippet, helper: Helper, [target, size, source]: [&str; 3]) -> String {
    let pointer = code.address_type();
    code.call(helper, "i64", &[(&pointer, target), ("i64", size), (&pointer, source)])
}

impl Pass<'_> {
    pub(super) fn reading(&mut self, index: usize, address: &Operand, extent: Extent) -> Reading {
        let kinds = self.rewriter.kinds_for_read(self.id, address, extent);
        if !kinds.may_be_number() {
            return Reading::Directly;
        }
        if !self.rewriter.can_be_probed(self.id, kinds) {
            let message = "this pointer may lead to a context, a packet or an arena, or else to kernel memory";
            let doubt = Diagnostic::error(Code::AddressSpace, message)
                .into_warning(
                    "it is left alone, and the verifier will reject it if it can be the latter",
                )
                .help("use a separate pointer or function for each");
            self.report(index, doubt);
            return Reading::Directly;
        }
        self.probe(index, kinds).map_or(Reading::Impossible, Reading::Probed)
    }

    /// The way to read an address of these kinds. If there is none, an error has been reported.
    pub(super) fn probe(&mut self, index: usize, kinds: Kinds) -> Option<Probe> {
        let (architecture, calls) = (self.rewriter.architecture, &self.rewriter.calls);
        let contexts = Kinds::readable_contexts(calls, self.id);
        let kernel = Kinds::KERNEL | Kinds::MOVED | Kinds::READABLE | contexts;
        self.output.first_probe.get_or_insert_with(|| self.rewriter.location(self.id, index));
        if kinds.is_only(kernel) {
            return Some(Probe::With(Helper::PROBE_READ_KERNEL));
        }
        self.output.user_readers.insert(self.id);
        let may_wait = self.rewriter.sleep.is_allowed_at(self.id, index);
        let for_user = if may_wait { Helper::COPY_FROM_USER } else { Helper::PROBE_READ_USER };
        let has_probe_read =
            calls.deciding_program[self.id].is_none() && architecture.can_rely_on_probe_read();
        Some(match architecture.kernel_bit {
            _ if kinds.is_only(Kinds::USER) => Probe::With(for_user),
            Some(_) if has_probe_read && for_user == Helper::PROBE_READ_USER => {
                Probe::With(Helper::PROBE_READ)
            }
            Some(bit) => Probe::ByAddress { bit, for_user },
            None if kinds.is_only(kernel | Kinds::LIKELY_KERNEL) => {
                Probe::With(Helper::PROBE_READ_KERNEL)
            }
            None => {
                let refusal = Diagnostic::error(Code::AddressSpace, "this pointer may lead to user or to kernel memory")
                    .note(format!("on {} an address does not tell which", architecture.name))
                    .help("keep it in a variable that is declared like `char __attribute__((btf_type_tag(\"user\"))) *name`, or with \"kernel\"");
                self.report(index, refusal);
                return None;
            }
        })
    }

    /// Reports a store that the verifier is sure to reject.
    pub(super) fn may_store(&mut self, index: usize, address: &Operand) -> bool {
        let kinds = self.origin(address).kinds;
        if kinds.is_number() && kinds.contains(Kinds::MOVED) {
            self.report(index, lost_in_move("this stores through"));
        } else if kinds.is_number() {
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

/// `what` is the start of a sentence, whose object is the pointer.
pub(super) fn lost_in_move(what: &str) -> Diagnostic {
    Diagnostic::error(Code::PerCpu, format!("{what} a pointer that was kept in a large local"))
        .note("that local is moved off the stack, and then the pointer can only be read through")
        .help("keep the pointer in a variable of its own")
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
