//! What `bpf check` reads, and what it says.

use serde_json::json;
use testkit::{Text, sandbox};

use crate::{CLANGS, PLAIN, WITH_VMLINUX, compile, list, reports, with_programs, write_source};

const CHAIN: &str = "static __noinline int leaf(void) { FRAME(232); return sink; }
SOCKET { FRAME(264); return leaf() + bytes[0]; }";

const OVERRUN: &str = "KPROBE {
    char large[128], small[16];
    USE(large);
    return bpf_probe_read_kernel(small, 64, ctx);
}";

/// The findings for `code`, which must be the same from both compilers.
#[track_caller]
fn findings(code: &str) -> Vec<String> {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", code);
    let [old, new] = CLANGS.map(|clang| {
        sandbox.sh(format!("{clang} {PLAIN} -c a.c -o a.o"));
        let describe = |it: &serde_json::Value| {
            let [severity, message, help] =
                ["severity", "message", "help"].map(|key| it[key].as_str().unwrap());
            format!("{severity}: {message}; {help}")
        };
        list(&reports(&sandbox, "a.o")[0]["findings"]).iter().map(describe).collect::<Vec<_>>()
    });
    assert_eq!(old, new);
    new
}

#[test]
fn a_chain_is_drawn_and_its_error_has_the_line_the_numbers_and_a_fix() {
    let sandbox = sandbox!();
    compile(&sandbox, "a", CHAIN, "");
    let run = sandbox.exits(1, "elfwright bpf check a.o");
    run.stdout
        .has("entry (socket): 544 of 512 bytes, 32 over; will not load")
        .has("  entry: 264 bytes, counted as 288\n       264  ████████████████   ")
        .has("bytes: char[264]\n  → leaf: 232 bytes, counted as 256");
    run.stderr
        .has("error[chain-size]: a call chain from `entry` takes 544 bytes and the stack holds 512")
        .has("--> a.c:3:29")
        .has("3 | SOCKET { FRAME(264); return leaf() + bytes[0]; }\n  |                             ^^^^")
        .has("entry 288 (from 264) + leaf 256 (from 232)")
        .has("help: save 32 bytes: the largest variable is `bytes` (char[264]) in `entry`");
    sandbox.sh("elfwright bpf check --kernel 6.12.3-amd64 a.o").has("512 of 512 bytes, 0 left");
    sandbox.fails("elfwright bpf check --kernel 6.12 --no-jit a.o").has("6.12 without JIT");
    sandbox.exits(2, "elfwright bpf check --kernel 5.4 a.o").stderr.has("5.10");
}

#[test]
fn either_byte_order_and_any_debug_info_give_the_same_stack() {
    let sandbox = sandbox!();
    for flags in
        ["-target bpfeb", "-g0", "-gdwarf-4", "-gz", "-mcpu=v1", "-mcpu=v4", "-target bpfeb -g0"]
    {
        compile(&sandbox, "a", CHAIN, flags);
        let report = &reports(&sandbox, "a.o")[0];
        assert_eq!(report["programs"][0]["stack"], 544, "{flags}");
        assert_eq!(report["overruns_checked"], !flags.contains("-g0"), "{flags}");
        let variable = json!({"kind": "variable", "name": "bytes", "type": "char[264]", "offset": -264, "size": 264});
        let slots = list(&report["frames"]).iter().flat_map(|frame| list(&frame["slots"]));
        assert_eq!(
            slots.filter(|&slot| *slot == variable).count(),
            usize::from(!flags.contains("-g0")),
            "{flags}"
        );
    }
}

#[test]
fn a_line_comes_from_btf_or_from_dwarf() {
    let sandbox = sandbox!();
    compile(&sandbox, "a", CHAIN, "");
    sandbox.sh("llvm-objcopy-22 -g a.o btf.o; llvm-objcopy-22 -R '*.BTF*' a.o dwarf.o");
    sandbox.fails("elfwright bpf check dwarf.o").has("a.c:3:29").has("return leaf()");
    sandbox.fails("rm a.c; elfwright bpf check btf.o").has("a.c:3:29").has("return leaf()");
    sandbox.fails("elfwright bpf check dwarf.o").has("a.c:3");
}

#[test]
fn an_overrun_is_an_error_that_is_kept_apart_from_the_verdict() {
    let sandbox = sandbox!();
    compile(&sandbox, "a", OVERRUN, "");
    sandbox
        .fails("elfwright bpf check a.o")
        .has("error[overrun]: bpf_probe_read_kernel writes 64 bytes into `small` (char[16]), which holds 16")
        .has("a.c:5:12");
    assert_eq!(reports(&sandbox, "a.o")[0]["programs"][0]["verdict"], "accept");
    let stripped = sandbox.exits(0, "llvm-objcopy-22 -g a.o; elfwright bpf check a.o");
    stripped.stderr.has("overruns of local variables were not looked for");
}

#[test]
fn overruns_are_found_however_the_buffer_reaches_the_helper() {
    let found = |code: &str| findings(code).join("\n");
    found("KPROBE { char pad[64], b[16]; USE(pad); return bpf_get_current_comm(b + 4, 16); }")
        .has("error: bpf_get_current_comm writes 16 bytes into `b` (char[16]), which holds 12 past offset 4");
    found("KPROBE { char b[64]; long *p = (long *)*ctx; return bpf_probe_read(b, 64, &p); }")
        .has("reads 64 bytes from `p` (long *), which holds 8; drop the `&`");
    found("char first[8], second[64];\nKPROBE { return bpf_get_current_comm(first, 16); }")
        .has("error: bpf_get_current_comm writes 16 bytes into `first`, which holds 8");
    found(
        "static __noinline long fill(char *to, unsigned size) { return bpf_get_current_comm(to, size); }
        KPROBE { char a[32], b[8]; return fill(a, 32) + fill(b, 16); }",
    )
    .has("error: bpf_get_current_comm writes 16 bytes into `b`")
    .lacks("`a`");
    found(
        "KPROBE { char pad[64], b[16]; USE(pad); return bpf_probe_read_kernel(b, sink & 63, 0); }",
    )
    .has("warning: bpf_probe_read_kernel writes up to 63 bytes into `b`");
    found(&format!("const volatile int on;\n{}", OVERRUN.replace("return", "return on &&")))
        .has("warning: ");
}

#[test]
fn sizes_that_fit_raise_no_alarm() {
    let code = "static __noinline long fill(char *to, unsigned size) { return size < 32 ? 0 : bpf_get_current_comm(to, 32); }
    KPROBE {
        char a[32], b[8];
        unsigned n = sink;
        if (sink) { char narrow[8]; bpf_get_current_comm(narrow, 8); sink = narrow[1]; }
        else { char wide[200]; bpf_probe_read_kernel(wide, 200, ctx); sink = wide[3]; }
        if (n <= sizeof(b)) bpf_probe_read_kernel(b, n, ctx);
        bpf_probe_read_kernel(sink ? a : b, 8, ctx);
        bpf_probe_read_kernel(a + (sink & 15), 16, ctx);
        return fill(a, 32) + fill(b, 8);
    }";
    assert_eq!(findings(code), [""; 0]);
}

#[test]
fn a_call_must_be_defined_or_declared() {
    let code = "extern int kfunc(void) __ksym; extern int linked_later(void); unsigned long strlen(const char *);
    char text[4000];
    SOCKET { return kfunc() + linked_later() + strlen(text) + __builtin_memcmp(text, text + 7, sink); }";
    let found = findings(code);
    assert_eq!(found.len(), 2);
    found
        .join("\n")
        .has("error: `entry` calls `strlen`, which nothing defines")
        .has("calls `memcmp`");
}

#[test]
fn recursion_is_an_error() {
    let code = "static __noinline int fall(int n) { return n ? fall(n - 1) * fall(sink) + 3 : 1; }
    SOCKET { return fall(sink); }";
    findings(code).join("\n").has("error: `fall` is called recursively");
}

#[test]
fn a_large_struct_is_explained_by_the_field_that_is_read() {
    let sandbox = with_programs();
    sandbox.sh(format!(
        "sed -i 's/copy = {{}}/copy/' big_local.c
        clang-22 {PLAIN} {WITH_VMLINUX} -mllvm -bpf-stack-size=4096 -c big_local.c -o a.o"
    ));
    sandbox
        .fails("elfwright bpf check a.o")
        .has("`copy` (struct super_block) takes 1,472 bytes and the stack holds 512")
        .has("struct super_block copy;")
        .has("help: only `s_magic` is read, so read that field");
}

#[test]
fn spills_are_told_from_variables() {
    let sandbox = sandbox!();
    let code = "volatile long wide;
    KPROBE {
        long a = wide, b = wide, c = wide, d = wide, e = wide, f = wide, g = wide;
        char name[16];
        bpf_get_current_comm(name, 16);
        wide = a, wide = b, wide = c, wide = d, wide = e, wide = f, wide = g;
        return 0;
    }";
    compile(&sandbox, "a", code, "");
    let spills = sandbox.sh("llvm-objdump-22 -d a.o | grep -c '(u64 \\*)(r10 - 0x[0-9a-f]*) = r'");
    let slots = &reports(&sandbox, "a.o")[0]["frames"][0]["slots"];
    assert_eq!(slots[0]["size"], 8 * spills.trim().parse::<u64>().unwrap());
    assert_eq!([&slots[0]["kind"], &slots[1]["name"]], ["spill", "name"]);
}

#[test]
fn an_old_object_is_read_and_its_overruns_are_only_warnings() {
    let sandbox = sandbox!();
    compile(
        &sandbox,
        "a",
        "KPROBE { FRAME(8); char name[8]; return bpf_get_current_comm(name, 16); }",
        "",
    );
    sandbox.fails("elfwright bpf check a.o").has("error[overrun]");
    sandbox.sh(r"sed -i 's/clang version 22\./clang version 06./' a.o");
    sandbox.exits(0, "elfwright bpf check a.o").stderr.has("warning[overrun]").has("`name`");
    sandbox.sh(r"printf '\0\0' | dd of=a.o bs=1 seek=18 conv=notrunc status=none");
    sandbox.sh("readelf -h a.o | grep Machine").has("None");
    sandbox.sh("elfwright bpf check a.o").has("entry: 16 bytes");
}

#[test]
fn max_stack_is_a_gate() {
    let sandbox = sandbox!();
    compile(&sandbox, "a", "SOCKET { FRAME(100); return 0; }", "");
    assert_eq!(sandbox.sh("elfwright bpf check --quiet --max-stack 128 a.o"), "");
    sandbox
        .fails("elfwright bpf check --max-stack 127 a.o")
        .has("takes 128 bytes of stack and --max-stack allows 127");
}

#[test]
fn private_stacks_make_a_long_tracing_chain_a_warning() {
    let sandbox = sandbox!();
    let code = "static __noinline int leaf(void) { FRAME(400); return sink; }\nKPROBE { FRAME(400); return leaf(); }";
    compile(&sandbox, "a", code, "");
    sandbox.exits(0, "elfwright bpf check --kernel 6.13 a.o").stderr.has("private stacks");
    for section in ["lsm/file_open", "iter/task"] {
        let header = format!(r#"SEC("{section}") int entry(void *ctx)"#);
        compile(&sandbox, "a", &code.replace("KPROBE", &header), "");
        sandbox.fails("elfwright bpf check --kernel 6.13 a.o").has("error[chain-size]");
    }
}

#[test]
fn linux_7_allows_more_frames_and_a_newer_kernel_than_is_known_gets_a_warning() {
    let sandbox = sandbox!();
    for (linkage, count, too_old, new_enough) in
        [("", 11, "7.0", "7.1"), ("static", 15, "7.1", "7.2")]
    {
        let callers = (1..count).map(|n| {
            format!("{linkage} __noinline int f{n}(void) {{ return f{}() * sink; }}\n", n - 1)
        });
        let code = format!(
            "{linkage} __noinline int f0(void) {{ return sink; }}\n{}SOCKET {{ return f{}() * sink; }}",
            callers.collect::<String>(),
            count - 1
        );
        compile(&sandbox, "a", &code, "");
        sandbox
            .fails(format!("elfwright bpf check --kernel {too_old} a.o"))
            .has("error[frame-count]");
        assert_eq!(
            sandbox.exits(0, format!("elfwright bpf check --kernel {new_enough} a.o")).stderr,
            ""
        );
    }
    sandbox.exits(0, "elfwright bpf check --kernel 9.0 a.o").stderr.has("9.0 is newer than any");
}

#[test]
fn what_only_the_kernels_types_can_decide_is_not_called_accepted() {
    let sandbox = sandbox!();
    compile(
        &sandbox,
        "a",
        r#"SEC("fentry/vfs_read") int entry(long **ctx) { return ctx[0][999]; }"#,
        "",
    );
    assert_eq!(reports(&sandbox, "a.o")[0]["programs"][0]["verdict"], "unjudged");
}

#[test]
fn the_spills_around_a_fastcall_do_not_shift_the_variables() {
    let sandbox = sandbox!();
    let code = "static unsigned (*const cpu)(void) __attribute__((bpf_fastcall)) = (void *)8;
    KPROBE {
        struct { long first; unsigned cpu; char name[16]; } event = {};
        long first = ctx[0];
        event.cpu = cpu();
        event.first = first;
        bpf_get_current_comm(event.name, sizeof(event.name));
        return bpf_probe_write_user(0, &event, sizeof(event));
    }";
    compile(&sandbox, "a", code, "");
    let report = &reports(&sandbox, "a.o")[0];
    assert_eq!(report["findings"], json!([]));
    let event = list(&report["frames"][0]["slots"]).iter().find(|it| it["name"] == "event");
    assert_eq!([&report["frames"][0]["depth"], &event.unwrap()["offset"]], [40, -32]);
}

#[test]
fn an_object_from_before_bpf_had_a_machine_number_is_read() {
    let sandbox = sandbox!();
    compile(&sandbox, "a", CHAIN, "-g0");
    let mut object = sandbox.read("a.o");
    object[18..20].fill(0);
    sandbox.write("a.o", object);
    sandbox.sh("readelf -h a.o | grep Machine").has("None");
    assert_eq!(reports(&sandbox, "a.o")[0]["programs"][0]["stack"], 544);
}

#[test]
fn objects_are_found_in_a_skeleton_and_one_bad_file_stops_no_other() {
    let sandbox = sandbox!();
    compile(&sandbox, "a", OVERRUN, "");
    sandbox.sh(r#"/usr/sbin/bpftool gen skeleton a.o name a > a.h
        printf '#include "a.h"\nint main(void) { return !a__open(); }' | gcc -x c - -lbpf -o tool"#);
    let run = sandbox.exits(1, "elfwright bpf check a.c /bin/true tool");
    run.stdout.has("tool at 0x").has("entry (kprobe/vfs_read)");
    run.stderr
        .has("a.c: not an ELF file")
        .has("/bin/true: not a BPF object, and none is embedded")
        .has("error[overrun]");
    assert_eq!(reports(&sandbox, "tool")[0]["size"], sandbox.read("a.o").len());
}

#[test]
fn names_and_source_lines_cannot_drive_the_terminal() {
    let sandbox = sandbox!();
    compile(&sandbox, "a", &CHAIN.replace("return leaf()", "/* \x1b[2J é */ return leaf()"), "");
    sandbox.sh(r"llvm-objcopy-22 --redefine-sym leaf=$'\e[2Jleaf' a.o");
    let run = sandbox.exits(1, "CLICOLOR_FORCE=1 elfwright bpf check a.o");
    (run.stdout + &run.stderr).has(r"\u{1b}[2Jleaf").lacks("\x1b[2J");
}
