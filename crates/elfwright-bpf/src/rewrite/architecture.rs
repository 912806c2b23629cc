//! What the rewrites must know about the machine that a program will run on.

/// Named as in libbpf's `__TARGET_ARCH_` macros.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Architecture {
    pub(crate) name: &'static str,
    /// The offsets in `struct pt_regs` of a function's arguments.
    pub(super) arguments: &'static [u64],
    /// Those of a system call's, where every kernel passes them in a second `struct pt_regs`.
    pub(super) syscall_arguments: &'static [u64],
    /// The bit that is set in kernel addresses and in no others, if there is one.
    pub(super) kernel_bit: Option<u32>,
}

const fn row(
    name: &'static str,
    arguments: &'static [u64],
    syscall_arguments: &'static [u64],
    kernel_bit: Option<u32>,
) -> Architecture {
    Architecture { name, arguments, syscall_arguments, kernel_bit }
}

const TABLE: [Architecture; 7] = [
    row("x86", &[112, 104, 96, 88, 72, 64], &[112, 104, 96, 56, 72, 64], Some(63)),
    // The top byte of a user pointer may hold a tag.
    row("arm64", &[0, 8, 16, 24, 32, 40, 48, 56], &[0, 8, 16, 24, 32, 40], Some(55)),
    row("riscv", &[80, 88, 96, 104, 112, 120, 128, 136], &[], Some(63)),
    row("powerpc", &[24, 32, 40, 48, 56, 64, 72, 80], &[], Some(63)),
    row("loongarch", &[32, 40, 48, 56, 64, 72, 80, 88], &[], Some(63)),
    row("s390", &[40, 48, 56, 64, 72], &[], None),
    row("this architecture", &[], &[], None),
];

impl Architecture {
    pub(crate) fn named(name: &str) -> Self {
        let [known @ .., other] = TABLE;
        known.into_iter().find(|it| it.name == name).unwrap_or(other)
    }

    /// Whether `bpf_probe_read` can be left to choose by address. On arm64 it takes a tagged user
    /// pointer for the kernel's, and the others lack it in some kernels.
    pub(super) fn can_rely_on_probe_read(self) -> bool {
        self.name == "x86"
    }

    pub(crate) fn host() -> Self {
        Self::named(match std::env::consts::ARCH {
            "x86_64" => "x86",
            "aarch64" => "arm64",
            "riscv64" => "riscv",
            "powerpc64" => "powerpc",
            "loongarch64" => "loongarch",
            "s390x" => "s390",
            other => other,
        })
    }
}
