//! What a section's name says about the program in it, by libbpf's conventions.

/// The other sections of code hold subprograms.
pub(crate) fn holds_programs(section: &str) -> bool {
    section != ".text" && !section.starts_with(".text.")
}

/// The part of a section's name that gives the type, such as `uprobe.s`.
fn prefix(section: &str) -> &str {
    section.trim_start_matches('?').split('/').next().unwrap_or_default()
}

/// The same without its variant, such as `uprobe`.
fn family(section: &str) -> &str {
    prefix(section).split('.').next().unwrap_or_default()
}

pub(crate) fn is_sleepable(section: &str) -> bool {
    prefix(section).ends_with(".s") || prefix(section) == "syscall"
}

/// Whether it is attached to a function of the kernel, which may take pointers to user memory.
pub(crate) fn traces_a_function(section: &str) -> bool {
    matches!(family(section), "fentry" | "fexit" | "fmod_ret")
}

/// Whether the verifier takes the pointers among its arguments to be valid.
pub(crate) fn has_trusted_arguments(section: &str) -> bool {
    matches!(family(section), "lsm" | "tp_btf")
}

/// Where `data` and `data_end` are in `struct __sk_buff`.
pub(crate) const SKB_BOUNDS: [i64; 2] = [76, 80];

fn is_traffic_control(section: &str) -> bool {
    matches!(family(section), "tc" | "tcx" | "classifier" | "action" | "netkit")
}

/// Where the context has the start and the end of a packet, a message or a socket option.
pub(crate) fn packet_bounds(section: &str) -> Option<[i64; 2]> {
    match family(section) {
        "xdp" => Some([0, 4]),
        "sk_msg" | "sk_reuseport" => Some([0, 8]),
        "cgroup" if section.ends_with("etsockopt") => Some([8, 16]),
        "cgroup_skb" | "flow_dissector" | "lwt_in" | "lwt_out" | "lwt_xmit" | "sk_skb" => {
            Some(SKB_BOUNDS)
        }
        _ if is_traffic_control(section) => Some(SKB_BOUNDS),
        _ => None,
    }
}

/// Where an iterator's context has the pointers that are null in its last run.
pub(crate) fn iterated_objects(section: &str) -> &'static [i64] {
    match section.split_once('/').unwrap_or_default().1 {
        "task_file" => &[8, 24],
        "task_vma" => &[8, 16],
        "task" | "tcp" | "udp" | "unix" | "netlink" | "cgroup" | "ksym" | "bpf_map"
        | "bpf_prog" => &[8],
        _ => &[],
    }
}

/// Whether any number of runs can be under way on one CPU. The kernel lets a kprobe, a tracepoint or
/// an fentry program have only one.
pub(crate) fn is_reentrant(section: &str) -> bool {
    is_sleepable(section)
        || matches!(family(section), "uprobe" | "uretprobe" | "usdt" | "lsm" | "iter")
}

/// What a program does if there is no storage for its moved locals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WithoutStorage {
    /// It only watches, so the run is left out.
    Skip,
    /// An iterator asks to be run again for the same object.
    Retry,
    /// A security hook fails the operation, as the kernel's own do when they cannot allocate.
    Fail,
    /// XDP and tc programs are not preempted, so storage is set aside for them.
    CannotHappen,
}

impl WithoutStorage {
    /// Nothing if every result that the program could give would be a made-up verdict.
    pub(crate) fn of(section: &str) -> Option<Self> {
        match family(section) {
            "iter" => Some(Self::Retry),
            "lsm" => Some(Self::Fail),
            "xdp" => Some(Self::CannotHappen),
            _ if is_traffic_control(section) => Some(Self::CannotHappen),
            _ => ProgramType::of(section).only_observes().then_some(Self::Skip),
        }
    }

    pub(crate) fn result(self) -> i32 {
        const ENOMEM: i32 = 12;
        match self {
            Self::Skip | Self::CannotHappen => 0,
            Self::Retry => 1,
            Self::Fail => -ENOMEM,
        }
    }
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
    /// A record of plain numbers.
    Tracepoint,
    /// The same, but the verifier translates each access to it.
    PerfEvent,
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
        let (_, target) = section.split_once('/').unwrap_or_default();
        let wrapper = target.strip_prefix("__").and_then(|it| it.split_once('_'));
        let convention =
            wrapper.filter(|(_, rest)| rest.starts_with("sys_") || rest.starts_with("compat_sys_"));
        match family(section) {
            // The first argument is a buffer that the program may write to.
            "raw_tp" | "raw_tracepoint" if prefix(section).ends_with(".w") => Self::Other,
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
            "tp" | "tracepoint" => Self::Tracepoint,
            "perf_event" => Self::PerfEvent,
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
        self.only_observes() && !matches!(self, Self::PerfEvent | Self::Trampoline)
    }

    /// As in `bpf_enable_priv_stack`: LSM programs and iterators have no guard against recursion.
    pub(crate) fn may_have_private_stack(section: &str) -> bool {
        !matches!(Self::of(section), Self::Iterator | Self::Extension | Self::Other)
            && !family(section).starts_with("lsm")
    }
}
