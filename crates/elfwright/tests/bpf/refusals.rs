//! What `bpf build` cannot do, and how it says so.

use testkit::{Text, sandbox};

use crate::{CLANGS, write_source};

/// With each compiler, `code` is refused at its last line, in these words and none of LLVM's.
#[track_caller]
fn refused(code: &str, flags: &str, words: &[&str]) {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", code);
    for clang in CLANGS {
        let said =
            sandbox.fails(format!("elfwright bpf build a.c -o a.o --clang {clang} -- {flags}"));
        said.has(format!("--> a.c:{}", code.lines().count() + 1))
            .has("help: ")
            .lacks("clang says")
            .lacks("LLVM");
        words.iter().for_each(|part| _ = said.has(part));
        assert!(!sandbox.path("a.o").exists());
    }
}

#[track_caller]
fn not_moved(code: &str, why: &str) {
    refused(code, "", &["cannot be moved off the stack", why]);
}

#[test]
fn a_read_from_the_address_of_a_pointer_is_refused_with_its_fix() {
    let code = "struct big { long words[200]; };
    KPROBE { struct big copy = {}, *source = (void *)ctx[14]; bpf_probe_read(&copy, sizeof(copy), &source); return copy.words[9]; }";
    refused(code, "", &["reads 1,600 bytes from `source` (struct big *)", "drop the `&`"]);
}

#[test]
fn an_overrun_of_a_moved_local_is_still_found() {
    let code = "KPROBE { char big[600]; return bpf_probe_read_kernel(big, 700, ctx); }";
    refused(code, "", &["writes 700 bytes into `big` (char[600]), which holds 600"]);
}

#[test]
fn a_store_through_a_kernel_pointer_is_refused() {
    for store in ["*p = 1", "__sync_fetch_and_add(p, 1)", "__builtin_memset(p, 0, 100)"] {
        refused(
            &format!("KPROBE {{ long *p = (long *)ctx[14]; {store}; return 0; }}"),
            "",
            &["stores through a kernel pointer"],
        );
    }
}

#[test]
fn a_probe_read_needs_a_gpl_compatible_licence() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", "KPROBE { return *(int *)ctx[14]; }");
    let build = "elfwright bpf build a.c -o a.o --clang clang-22";
    sandbox.sh(format!(r#"sed -i 's|"GPL"|"Dual MIT/GPL"|' prelude.h; {build}"#));
    sandbox
        .fails(format!("sed -i 's|Dual MIT/GPL|MIT|' prelude.h; {build}"))
        .has(r#"the licence is "MIT""#)
        .has("a.c:2");
    sandbox.fails(format!("sed -i /LICENSE/d prelude.h; {build}")).has("there is no licence");
}

#[test]
fn a_kernel_struct_is_not_copied_to_where_it_cannot_grow() {
    let code = "struct inode { long first[20], last; } __attribute__((preserve_access_index));
    struct { struct inode copy; char name[8]; } event;
    KPROBE { event.copy = *(struct inode *)ctx[14]; USE(&event); return event.copy.last; }";
    refused(code, "", &["error[kernel-struct]", "copy only the fields that you need"]);
}

#[test]
fn a_table_of_addresses_is_not_read_as_zeros() {
    let code = r#"const char *names[] = { "one", "two" }; KPROBE { return *names[sink & 1]; }"#;
    refused(code, "", &["starts with the address of another", "char names[][16]"]);
}

#[test]
fn a_length_needs_a_bound() {
    let code = "char small[8], large[64];
    SOCKET { __builtin_memset(sink ? small : large, 0, sink); return 0; }";
    refused(code, "", &["the length of this memset has no bound"]);
}

#[test]
fn a_program_keeps_its_locals_if_busy_storage_would_force_a_verdict() {
    for section in ["cgroup_skb/ingress", "fmod_ret/vfs_read"] {
        not_moved(
            &format!(r#"SEC("{section}") int entry(void *ctx) {{ FRAME(600); return 1; }}"#),
            "is a verdict",
        );
    }
    let chain = "static __noinline int leaf(void) { FRAME(400); return sink; } SOCKET { FRAME(300); return leaf(); }";
    refused(chain, "", &["takes 736 bytes", "is a verdict"]);
    not_moved(
        "KPROBE { FRAME(600); return bpf_override_return((void *)ctx, -1); }",
        "gives a verdict",
    );
}

#[test]
fn a_local_stays_where_the_storage_would_be_unclaimed_or_never_released() {
    not_moved(
        "MAP(next, PROG_ARRAY, int);\nKPROBE { FRAME(600); bpf_tail_call(ctx, &next, 0); return 0; }",
        "tail call",
    );
    not_moved(
        "MAP(next, PROG_ARRAY, int);\nKPROBE { FRAME(600); bpf_tail_call_static(ctx, &next, 0); return 0; }",
        "tail call",
    );
    not_moved("int library(void) { FRAME(600); return 0; }", "no program in this file calls");
    let timer = r#"struct state { struct bpf_timer timer; } state; static int later(void *map, int *key, void *value);
    SEC("fentry/vfs_read") int entry(void *ctx) { return bpf_timer_set_callback(&state.timer, later); }
    static int later(void *map, int *key, void *value) { FRAME(600); return 0; }"#;
    not_moved(timer, "timer");
}

#[test]
fn a_local_stays_where_the_verifier_would_lose_track_of_it() {
    not_moved(
        r#"SEC("xdp") int entry(struct xdp_md *ctx) { struct { struct xdp_md *ctx; char pad[600]; } big; big.ctx = ctx; USE(&big); return big.ctx->rx_queue_index; }"#,
        "holds a pointer",
    );
    not_moved(
        "KPROBE { struct { long n; char text[600]; } big; big.n = sink & 63; USE(&big); return bpf_get_current_comm(big.text, big.n); }",
        "whose bounds the verifier would lose",
    );
    not_moved(
        "static long body(int i, char *big) { return big[1]; }\nKPROBE { char big[600]; big[1] = 1; return bpf_loop(2, body, big, 0); }",
        "callback's context",
    );
    not_moved("KPROBE { FRAME(40000); return 0; }", "at most 32,768 bytes");
}

#[test]
fn arguments_are_refused_where_there_are_none_to_load() {
    refused(
        r#"SEC("kretprobe/f") int entry(void *ctx, long a) { return a; }"#,
        "",
        &["no longer hold them"],
    );
    refused(r#"SEC("xdp") int entry(void *ctx, long a) { return a; }"#, "", &["has none"]);
    let seven = r#"SEC("kprobe/f") int entry(void *ctx, int a, int b, int c, int d, int e, int f, int g) { return g; }"#;
    refused(seven, "-D__TARGET_ARCH_x86", &["only 6 can be found on x86"]);
    let wrapper = r#"SEC("kprobe/__ia32_sys_close") int entry(void *ctx, int fd) { return fd; }"#;
    refused(wrapper, "-D__TARGET_ARCH_x86", &["32-bit system call"]);
    refused(&wrapper.replace("ia32", "riscv"), "-D__TARGET_ARCH_riscv", &["BPF_KSYSCALL"]);
}

#[test]
fn what_bpf_lacks_is_explained_at_its_line() {
    let cases = [
        ("SOCKET { return sink * 1.5; }", "no floating point"),
        ("short count; SOCKET { return __sync_fetch_and_add(&count, 1); }", "only on 32 and 64"),
        ("SOCKET { __sync_synchronize(); return 0; }", "no memory barrier"),
        ("SOCKET { char text[sink]; USE(text); return 0; }", "cannot vary"),
        ("SOCKET { return sink / (sink + 2); }", "signed division"),
        ("SOCKET { unsigned __int128 wide = sink; return wide * wide * wide >> 70; }", "128-bit"),
        (
            "int sum(int count, ...) { __builtin_va_list all; __builtin_va_start(all, count); return __builtin_va_arg(all, int); }",
            "variadic",
        ),
        (
            "struct three { long a, b, c; }; struct three make(void) { return (struct three){ sink }; }",
            "returns more than a register",
        ),
        (
            "int six(int a, int b, int c, int d, int e, int f) { return a + f; }",
            "more arguments than the 5 registers",
        ),
    ];
    for (code, words) in cases {
        refused(code, "-mcpu=v3", &[words]);
    }
}
