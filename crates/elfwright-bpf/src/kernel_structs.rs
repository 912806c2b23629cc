//! What is known of some structs by their names. `vmlinux.h` does not say which pointers are `__user`.

/// Structs that only the kernel has. Programs often declare them in part, with none of their pointers.
const IN_KERNEL: &str = "bio cred dentry file filename folio inode kiocb linux_binprm mm_struct \
    net_device page path pt_regs request sk_buff sock sock_common socket super_block task_struct \
    tcp_sock vm_area_struct";

/// What the `__user` fields of kernel structs point to.
const IN_USER_MEMORY: &str = "__kernel_timespec compat_msghdr compat_robust_list_head iocb iovec \
    linux_dirent linux_dirent64 old_timespec32 pollfd robust_list robust_list_head rseq sockaddr statx \
    user_msghdr";

/// libbpf ignores a suffix such as `___old`.
pub(crate) fn without_flavour(name: &str) -> &str {
    name.split("___").next().unwrap_or_default()
}

pub(crate) fn is_always_in_kernel(name: &str) -> bool {
    IN_KERNEL.split(' ').any(|it| it == without_flavour(name))
}

pub(crate) fn is_often_in_user_memory(name: &str) -> bool {
    IN_USER_MEMORY.split(' ').any(|it| it == without_flavour(name))
}

/// A field that must be tested for null if its struct is a trusted argument. The verifier lists them as
/// `BTF_TYPE_SAFE_TRUSTED_OR_NULL` and `BTF_TYPE_SAFE_RCU_OR_NULL`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct NullableField {
    pub(crate) record: &'static str,
    pub(crate) name: &'static str,
    /// The oldest kernel that is known to insist.
    pub(crate) since: (u32, u32),
    /// Whether it insists in a sleepable program too.
    pub(crate) holds_without_rcu: bool,
}

static NULLABLE: [NullableField; 5] = [
    NullableField { record: "socket", name: "sk", since: (6, 12), holds_without_rcu: true },
    NullableField { record: "dentry", name: "d_inode", since: (6, 12), holds_without_rcu: true },
    NullableField { record: "sk_buff", name: "sk", since: (6, 12), holds_without_rcu: false },
    NullableField {
        record: "vm_area_struct",
        name: "vm_mm",
        since: (7, 3),
        holds_without_rcu: true,
    },
    NullableField {
        record: "vm_area_struct",
        name: "vm_file",
        since: (7, 3),
        holds_without_rcu: true,
    },
];

pub(crate) fn nullable_field(record: &str, name: &str) -> Option<&'static NullableField> {
    NULLABLE.iter().find(|it| (it.record, it.name) == (without_flavour(record), name))
}
