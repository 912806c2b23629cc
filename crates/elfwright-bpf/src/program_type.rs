//! What a section's name says about the program in it, by libbpf's conventions.

/// The other sections of code hold subprograms.
pub(crate) fn holds_programs(section: &str) -> bool {
    section != ".text" && !section.starts_with(".text.")
}

/// Program types, grouped by what their context holds and what their return value means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProgramType {
    Kprobe,
    /// A kprobe on a system call, whose arguments are in a second set of registers.
    Syscall {
        is_32_bit: bool,
    },
    Uprobe,
    /// On a function's return, or at a USDT marker: the registers do not hold arguments.
    Registers {
        in_user_space: bool,
    },
    /// A tracepoint or a perf event: a record of plain numbers.
    Event,
    /// An array of plain numbers.
    RawTracepoint,
    /// An array of values that the verifier knows the types of.
    Trampoline,
    /// The same, where the return value decides something.
    TypedHook,
    Iterator,
    /// It replaces a function of another program, and has that function's parameters.
    Extension,
    /// Networking, cgroups and all the rest. The return value is a verdict.
    Other,
}

impl ProgramType {
    pub(crate) fn of(section: &str) -> Self {
        let section = section.trim_start_matches('?');
        let (prefix, target) = section.split_once('/').unwrap_or((section, ""));
        let wrapper = target.strip_prefix("__").and_then(|it| it.split_once('_'));
        let convention =
            wrapper.filter(|(_, rest)| rest.starts_with("sys_") || rest.starts_with("compat_sys_"));
        match prefix.split('.').next().unwrap_or_default() {
            // The first argument is a buffer that the program may write to.
            "raw_tp" | "raw_tracepoint" if prefix.ends_with(".w") => Self::Other,
            "kprobe" => match convention {
                Some(("x64" | "arm64" | "riscv" | "s390x", _)) => {
                    Self::Syscall { is_32_bit: false }
                }
                Some(("ia32" | "s390", _)) => Self::Syscall { is_32_bit: true },
                _ => Self::Kprobe,
            },
            "ksyscall" => Self::Syscall { is_32_bit: false },
            "uprobe" => Self::Uprobe,
            "kretprobe" | "kretsyscall" => Self::Registers { in_user_space: false },
            "uretprobe" | "usdt" => Self::Registers { in_user_space: true },
            "tp" | "tracepoint" | "perf_event" => Self::Event,
            "raw_tp" | "raw_tracepoint" => Self::RawTracepoint,
            "fentry" | "fexit" | "tp_btf" => Self::Trampoline,
            "fmod_ret" | "lsm" | "lsm_cgroup" | "struct_ops" => Self::TypedHook,
            "iter" => Self::Iterator,
            "freplace" => Self::Extension,
            _ => Self::Other,
        }
    }

    /// Whether it only watches, so that to skip a run changes nothing in the system.
    pub(crate) fn only_observes(self) -> bool {
        !matches!(self, Self::TypedHook | Self::Iterator | Self::Extension | Self::Other)
    }

    /// Whether its context is plain numbers that lie in memory just as the program sees them.
    pub(crate) fn has_real_context(self) -> bool {
        self.only_observes() && !matches!(self, Self::Event | Self::Trampoline)
    }

    /// As in `bpf_enable_priv_stack`: LSM programs and iterators have no guard against recursion.
    pub(crate) fn may_have_private_stack(section: &str) -> bool {
        !matches!(Self::of(section), Self::Iterator | Self::Extension | Self::Other)
            && !section.trim_start_matches('?').starts_with("lsm")
    }
}
