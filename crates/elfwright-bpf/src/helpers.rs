//! The kernel's helper functions, by their numbers in `include/uapi/linux/bpf.h`.

use Access::{Probe, Read, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Helper(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// A read from an address that the verifier does not look at.
    Probe,
}

/// What a helper does to a buffer, then the indices of its pointer and size arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer(pub(crate) Access, pub(crate) usize, pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Returns {
    AnyNumber,
    BoundedNumber,
    Other,
}

/// An argument that must point to memory of the program's own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OwnMemory {
    pub(crate) access: Access,
    pub(crate) argument: usize,
    pub(crate) size: Size,
}

/// What says how many bytes a helper takes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Size {
    InArgument(usize),
    OfKey,
    OfValue,
}

impl Helper {
    pub(crate) const MAP_LOOKUP_ELEM: Self = Self(1);
    pub(crate) const MAP_UPDATE_ELEM: Self = Self(2);
    pub(crate) const MAP_DELETE_ELEM: Self = Self(3);
    /// Picks kernel or user memory by address, on the architectures where that can be done.
    pub(crate) const PROBE_READ: Self = Self(4);
    pub(crate) const GET_PRANDOM_U32: Self = Self(7);
    pub(crate) const TAIL_CALL: Self = Self(12);
    pub(crate) const GET_CURRENT_TASK: Self = Self(35);
    pub(crate) const PROBE_READ_STR: Self = Self(45);
    pub(crate) const OVERRIDE_RETURN: Self = Self(58);
    pub(crate) const GET_LOCAL_STORAGE: Self = Self(81);
    const MAP_PUSH_ELEM: Self = Self(87);
    const MAP_POP_ELEM: Self = Self(88);
    const MAP_PEEK_ELEM: Self = Self(89);
    const SK_STORAGE_GET: Self = Self(107);
    pub(crate) const PROBE_READ_USER: Self = Self(112);
    pub(crate) const PROBE_READ_KERNEL: Self = Self(113);
    pub(crate) const PROBE_READ_USER_STR: Self = Self(114);
    pub(crate) const PROBE_READ_KERNEL_STR: Self = Self(115);
    pub(crate) const RINGBUF_RESERVE: Self = Self(131);
    pub(crate) const RINGBUF_SUBMIT: Self = Self(132);
    pub(crate) const RINGBUF_DISCARD: Self = Self(133);
    const INODE_STORAGE_GET: Self = Self(145);
    /// Waits for a page that is not resident, so only a sleepable program may call it.
    pub(crate) const COPY_FROM_USER: Self = Self(148);
    const TASK_STORAGE_GET: Self = Self(156);
    pub(crate) const GET_CURRENT_TASK_BTF: Self = Self(158);
    pub(crate) const FOR_EACH_MAP_ELEM: Self = Self(164);
    pub(crate) const TIMER_SET_CALLBACK: Self = Self(170);
    /// Its prototype says `long`, but the verifier knows better.
    pub(crate) const TASK_PT_REGS: Self = Self(175);
    pub(crate) const FIND_VMA: Self = Self(180);
    pub(crate) const LOOP: Self = Self(181);
    pub(crate) const STRNCMP: Self = Self(182);
    const MAP_LOOKUP_PERCPU_ELEM: Self = Self(195);
    const DYNPTR_FROM_MEM: Self = Self(197);
    const RINGBUF_RESERVE_DYNPTR: Self = Self(198);
    const RINGBUF_SUBMIT_DYNPTR: Self = Self(199);
    const RINGBUF_DISCARD_DYNPTR: Self = Self(200);
    const DYNPTR_READ: Self = Self(201);
    const DYNPTR_WRITE: Self = Self(202);
    const DYNPTR_DATA: Self = Self(203);
    pub(crate) const USER_RINGBUF_DRAIN: Self = Self(209);
    const CGRP_STORAGE_GET: Self = Self(210);

    fn row(self) -> Option<&'static Row> {
        let index = BUFFERS.binary_search_by_key(&self.0, |&(number, ..)| number).ok()?;
        Some(&BUFFERS[index])
    }

    pub(crate) fn name(self) -> &'static str {
        let with_buffers = self.row().map(|&(_, name, _)| name);
        let typed = || TYPED_ARGUMENTS.iter().find(|row| row.0 == self.0).map(|row| row.1);
        with_buffers.or_else(typed).unwrap_or("the helper")
    }

    pub(crate) fn buffers(self) -> &'static [Buffer] {
        self.row().map_or(&[], |&(.., buffers)| buffers)
    }

    /// The arguments that must be memory of the program's own: buffers, keys and values.
    pub(crate) fn own_memory(self) -> impl Iterator<Item = OwnMemory> {
        // The map itself is argument 0.
        let keys_and_values: &[_] = match self {
            Self::MAP_LOOKUP_ELEM | Self::MAP_LOOKUP_PERCPU_ELEM | Self::MAP_DELETE_ELEM => {
                &[(Read, 1, Size::OfKey)]
            }
            Self::MAP_PUSH_ELEM => &[(Read, 1, Size::OfValue)],
            Self::MAP_POP_ELEM | Self::MAP_PEEK_ELEM => &[(Write, 1, Size::OfValue)],
            Self::MAP_UPDATE_ELEM => &[(Read, 1, Size::OfKey), (Read, 2, Size::OfValue)],
            _ => &[],
        };
        let checked = self.buffers().iter().filter(|&&Buffer(access, ..)| access != Probe);
        let buffers =
            checked.map(|&Buffer(access, pointer, size)| (access, pointer, Size::InArgument(size)));
        let all = buffers.chain(keys_and_values.iter().copied());
        all.map(|(access, argument, size)| OwnMemory { access, argument, size })
    }

    /// The argument that must be a kernel pointer whose type the verifier knows.
    pub(crate) fn typed_argument(self) -> Option<usize> {
        TYPED_ARGUMENTS.iter().find(|row| row.0 == self.0).map(|&(.., argument)| argument)
    }

    /// Whether it copies from an address that the verifier does not look at.
    pub(crate) fn is_probe_read(self) -> bool {
        self.buffers().iter().any(|&Buffer(access, ..)| access == Probe)
    }

    pub(crate) fn reads_string(self) -> bool {
        matches!(
            self,
            Self::PROBE_READ_STR | Self::PROBE_READ_USER_STR | Self::PROBE_READ_KERNEL_STR
        )
    }

    /// Whether the pointer that it returns leads to a map value or a ring buffer's record.
    pub(crate) fn returns_own_memory(self) -> bool {
        matches!(
            self,
            Self::MAP_LOOKUP_ELEM
                | Self::MAP_LOOKUP_PERCPU_ELEM
                | Self::GET_LOCAL_STORAGE
                | Self::SK_STORAGE_GET
                | Self::INODE_STORAGE_GET
                | Self::TASK_STORAGE_GET
                | Self::CGRP_STORAGE_GET
                | Self::RINGBUF_RESERVE
                | Self::DYNPTR_DATA
        )
    }

    /// Whether its result is a number, and how much the verifier knows of it.
    pub(crate) fn returns(self) -> Returns {
        const LAST_KNOWN: u32 = 211;
        match self.0 {
            // The CPU's number, and the lengths of strings and of stack traces.
            8 | 45 | 67 | 114 | 115 | 141 => Returns::BoundedNumber,
            // Sockets, tasks, registers, per-CPU variables and kptrs.
            84
            | 85
            | 95
            | 96
            | 98
            | 99
            | 136..=140
            | 153
            | 154
            | 158
            | 162
            | 175
            | 178
            | 194
            | 196 => Returns::Other,
            _ if self.0 > LAST_KNOWN || self.returns_own_memory() => Returns::Other,
            _ => Returns::AnyNumber,
        }
    }

    /// Whether the verifier forgets all pointers into the packet, as in `bpf_helper_changes_pkt_data`.
    pub(crate) fn moves_packet(self) -> bool {
        matches!(self.0, 9..=11 | 13 | 18 | 19 | 31 | 38 | 39 | 43 | 44 | 50 | 54 | 65)
    }

    /// Whether the verifier must see that its size is at least 1. It holds for more helpers than these.
    pub(crate) fn refuses_size_zero(self) -> bool {
        matches!(
            self.name(),
            "bpf_skb_load_bytes"
                | "bpf_skb_store_bytes"
                | "bpf_xdp_load_bytes"
                | "bpf_xdp_store_bytes"
        )
    }

    /// Whether the buffer that it fills may be null.
    pub(crate) fn has_optional_output(self) -> bool {
        matches!(self.name(), "bpf_snprintf" | "bpf_read_branch_records")
    }

    /// Whether this argument is a callback's context or a dynptr, which must be on the stack.
    pub(crate) fn needs_stack(self, argument: usize) -> bool {
        self.callback_context() == Some(argument) || self.dynptr() == Some(argument)
    }

    /// The argument that the helper passes on to its callback.
    fn callback_context(self) -> Option<usize> {
        match self {
            Self::FOR_EACH_MAP_ELEM | Self::LOOP | Self::USER_RINGBUF_DRAIN => Some(2),
            Self::FIND_VMA => Some(3),
            _ => None,
        }
    }

    /// The argument that is a `struct bpf_dynptr *`.
    fn dynptr(self) -> Option<usize> {
        match self {
            Self::RINGBUF_SUBMIT_DYNPTR
            | Self::RINGBUF_DISCARD_DYNPTR
            | Self::DYNPTR_WRITE
            | Self::DYNPTR_DATA => Some(0),
            Self::DYNPTR_READ => Some(2),
            Self::DYNPTR_FROM_MEM | Self::RINGBUF_RESERVE_DYNPTR => Some(3),
            _ => None,
        }
    }
}

/// Whether this kfunc takes a callback that runs later, on a stack of its own.
pub(crate) fn defers_callback(kfunc: &str) -> bool {
    kfunc.starts_with("bpf_wq_set_callback") || kfunc.starts_with("bpf_task_work_schedule")
}

/// A helper's number, its name, and its argument that is a kernel struct.
const TYPED_ARGUMENTS: &[(u32, &str, usize)] = &[
    (107, "bpf_sk_storage_get", 1),
    (108, "bpf_sk_storage_delete", 1),
    (136, "bpf_skc_to_tcp6_sock", 0),
    (137, "bpf_skc_to_tcp_sock", 0),
    (141, "bpf_get_task_stack", 0),
    (145, "bpf_inode_storage_get", 1),
    (146, "bpf_inode_storage_delete", 1),
    (147, "bpf_d_path", 0),
    (156, "bpf_task_storage_get", 1),
    (157, "bpf_task_storage_delete", 1),
    (161, "bpf_ima_inode_hash", 0),
    (162, "bpf_sock_from_file", 0),
    (175, "bpf_task_pt_regs", 0),
    (180, "bpf_find_vma", 0),
    (191, "bpf_copy_from_user_task", 3),
    (193, "bpf_ima_file_hash", 0),
];

/// A helper's number, its name and its buffers.
type Row = (u32, &'static str, &'static [Buffer]);

/// Every helper that takes a buffer and its size, in order of number.
const BUFFERS: &[Row] = &[
    (4, "bpf_probe_read", &[Buffer(Write, 0, 1), Buffer(Probe, 2, 1)]),
    (6, "bpf_trace_printk", &[Buffer(Read, 0, 1)]),
    (9, "bpf_skb_store_bytes", &[Buffer(Read, 2, 3)]),
    (16, "bpf_get_current_comm", &[Buffer(Write, 0, 1)]),
    (20, "bpf_skb_get_tunnel_key", &[Buffer(Write, 1, 2)]),
    (21, "bpf_skb_set_tunnel_key", &[Buffer(Read, 1, 2)]),
    (25, "bpf_perf_event_output", &[Buffer(Read, 3, 4)]),
    (26, "bpf_skb_load_bytes", &[Buffer(Write, 2, 3)]),
    (28, "bpf_csum_diff", &[Buffer(Read, 0, 1), Buffer(Read, 2, 3)]),
    (29, "bpf_skb_get_tunnel_opt", &[Buffer(Write, 1, 2)]),
    (30, "bpf_skb_set_tunnel_opt", &[Buffer(Read, 1, 2)]),
    (36, "bpf_probe_write_user", &[Buffer(Read, 1, 2)]),
    (45, "bpf_probe_read_str", &[Buffer(Write, 0, 1)]),
    (49, "bpf_setsockopt", &[Buffer(Read, 3, 4)]),
    (55, "bpf_perf_event_read_value", &[Buffer(Write, 2, 3)]),
    (56, "bpf_perf_prog_read_value", &[Buffer(Write, 1, 2)]),
    (57, "bpf_getsockopt", &[Buffer(Write, 3, 4)]),
    (64, "bpf_bind", &[Buffer(Read, 1, 2)]),
    (66, "bpf_skb_get_xfrm_state", &[Buffer(Write, 2, 3)]),
    (67, "bpf_get_stack", &[Buffer(Write, 1, 2)]),
    (68, "bpf_skb_load_bytes_relative", &[Buffer(Write, 2, 3)]),
    (69, "bpf_fib_lookup", &[Buffer(Write, 1, 2)]),
    (73, "bpf_lwt_push_encap", &[Buffer(Read, 2, 3)]),
    (74, "bpf_lwt_seg6_store_bytes", &[Buffer(Read, 2, 3)]),
    (76, "bpf_lwt_seg6_action", &[Buffer(Read, 2, 3)]),
    (84, "bpf_sk_lookup_tcp", &[Buffer(Read, 1, 2)]),
    (85, "bpf_sk_lookup_udp", &[Buffer(Read, 1, 2)]),
    (99, "bpf_skc_lookup_tcp", &[Buffer(Read, 1, 2)]),
    (100, "bpf_tcp_check_syncookie", &[Buffer(Read, 1, 2), Buffer(Read, 3, 4)]),
    (101, "bpf_sysctl_get_name", &[Buffer(Write, 1, 2)]),
    (102, "bpf_sysctl_get_current_value", &[Buffer(Write, 1, 2)]),
    (103, "bpf_sysctl_get_new_value", &[Buffer(Write, 1, 2)]),
    (104, "bpf_sysctl_set_new_value", &[Buffer(Read, 1, 2)]),
    (105, "bpf_strtol", &[Buffer(Read, 0, 1)]),
    (106, "bpf_strtoul", &[Buffer(Read, 0, 1)]),
    (110, "bpf_tcp_gen_syncookie", &[Buffer(Read, 1, 2), Buffer(Read, 3, 4)]),
    (111, "bpf_skb_output", &[Buffer(Read, 3, 4)]),
    (112, "bpf_probe_read_user", &[Buffer(Write, 0, 1), Buffer(Probe, 2, 1)]),
    (113, "bpf_probe_read_kernel", &[Buffer(Write, 0, 1), Buffer(Probe, 2, 1)]),
    (114, "bpf_probe_read_user_str", &[Buffer(Write, 0, 1)]),
    (115, "bpf_probe_read_kernel_str", &[Buffer(Write, 0, 1)]),
    (119, "bpf_read_branch_records", &[Buffer(Write, 1, 2)]),
    (120, "bpf_get_ns_current_pid_tgid", &[Buffer(Write, 2, 3)]),
    (121, "bpf_xdp_output", &[Buffer(Read, 3, 4)]),
    (126, "bpf_seq_printf", &[Buffer(Read, 1, 2), Buffer(Read, 3, 4)]),
    (127, "bpf_seq_write", &[Buffer(Read, 1, 2)]),
    (130, "bpf_ringbuf_output", &[Buffer(Read, 1, 2)]),
    (141, "bpf_get_task_stack", &[Buffer(Write, 1, 2)]),
    (142, "bpf_load_hdr_opt", &[Buffer(Write, 1, 2)]),
    (143, "bpf_store_hdr_opt", &[Buffer(Read, 1, 2)]),
    (147, "bpf_d_path", &[Buffer(Write, 1, 2)]),
    (148, "bpf_copy_from_user", &[Buffer(Write, 0, 1), Buffer(Probe, 2, 1)]),
    (149, "bpf_snprintf_btf", &[Buffer(Write, 0, 1), Buffer(Read, 2, 3)]),
    (150, "bpf_seq_printf_btf", &[Buffer(Read, 1, 2)]),
    (152, "bpf_redirect_neigh", &[Buffer(Read, 1, 2)]),
    (161, "bpf_ima_inode_hash", &[Buffer(Write, 1, 2)]),
    (165, "bpf_snprintf", &[Buffer(Write, 0, 1), Buffer(Read, 3, 4)]),
    (166, "bpf_sys_bpf", &[Buffer(Read, 1, 2)]),
    (167, "bpf_btf_find_by_name_kind", &[Buffer(Read, 0, 1)]),
    (176, "bpf_get_branch_snapshot", &[Buffer(Write, 0, 1)]),
    (177, "bpf_trace_vprintk", &[Buffer(Read, 0, 1), Buffer(Read, 2, 3)]),
    (179, "bpf_kallsyms_lookup_name", &[Buffer(Read, 0, 1)]),
    (182, "bpf_strncmp", &[Buffer(Read, 0, 1)]),
    (189, "bpf_xdp_load_bytes", &[Buffer(Write, 2, 3)]),
    (190, "bpf_xdp_store_bytes", &[Buffer(Read, 2, 3)]),
    (191, "bpf_copy_from_user_task", &[Buffer(Write, 0, 1), Buffer(Probe, 2, 1)]),
    (193, "bpf_ima_file_hash", &[Buffer(Write, 1, 2)]),
    (197, "bpf_dynptr_from_mem", &[Buffer(Write, 0, 1)]),
    (201, "bpf_dynptr_read", &[Buffer(Write, 0, 1)]),
    (202, "bpf_dynptr_write", &[Buffer(Read, 2, 3)]),
    (204, "bpf_tcp_raw_gen_syncookie_ipv4", &[Buffer(Read, 1, 2)]),
    (205, "bpf_tcp_raw_gen_syncookie_ipv6", &[Buffer(Read, 1, 2)]),
];
