//! `bpf build` as a compiler in a build.

use testkit::{Sandbox, Text, sandbox};

use crate::{CLANGS, PLAIN, WITH_VMLINUX, with_programs, write_source};

const BUILD: &str = "elfwright bpf build --clang clang-22";
const ONE_READ: &str = "KPROBE { return *(int *)ctx[14]; }";

fn disassembly(sandbox: &Sandbox, object: &str, section: &str) -> String {
    let listing = sandbox.sh(format!("llvm-objdump-22 -dr -j '{section}' {object} | tail -n +4"));
    listing.has("exit");
    listing
}

#[test]
fn code_that_needs_no_change_compiles_as_with_plain_clang() {
    let sandbox = with_programs();
    sandbox.sh(r#"(cat untouched.c; echo 'SEC("kprobe/other") int needy(long **ctx) { return **ctx; }') > mixed.c"#);
    for clang in CLANGS {
        let run = sandbox.exits(
            0,
            format!(
                "{clang} {PLAIN} {WITH_VMLINUX} -c untouched.c -o plain.o
            elfwright bpf build --clang {clang} mixed.c -o mixed.o -- {WITH_VMLINUX}"
            ),
        );
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        assert_eq!(
            runs_of(&sandbox, clang, &format!("untouched.c -o same.o -- {WITH_VMLINUX}")),
            1
        );
        sandbox.sh("cmp plain.o same.o");
        for section in [".text", "fentry/vfs_read", "kprobe/vfs_read", "xdp", "tc"] {
            assert_eq!(
                disassembly(&sandbox, "plain.o", section),
                disassembly(&sandbox, "mixed.o", section)
            );
        }
    }
}

/// How often a build with these arguments runs `clang`.
fn runs_of(sandbox: &Sandbox, clang: &str, arguments: &str) -> usize {
    sandbox.write("counted", "echo >> runs; exec \"$@\"");
    let build = format!("elfwright bpf build --clang 'sh counted {clang}' {arguments}");
    sandbox.sh(format!("rm -f runs; {build}; cat runs")).len()
}

#[test]
fn a_global_function_costs_more_runs_of_clang_only_if_it_is_passed_a_kernel_pointer() {
    let sandbox = sandbox!();
    let code = "__noinline int get(int *at) { return at ? *at : 0; } KPROBE { int own = sink; return get(AT); }";
    write_source(&sandbox, "a", code);
    assert_eq!(runs_of(&sandbox, "clang-22", "a.c -o a.o -- '-DAT=&own'"), 1);
    assert_eq!(runs_of(&sandbox, "clang-22", "a.c -o a.o -- '-DAT=(int *)ctx[14]'"), 3);
}

#[test]
fn a_pointer_that_a_global_function_leaves_in_a_local_is_read_with_a_helper() {
    let sandbox = sandbox!();
    let code = "struct box { long *at; };
    __noinline int set(struct box *box) { if (box) box->at = (long *)bpf_get_current_task(); return 0; }
    KPROBE { long own = 5; struct box box = { &own }; set(&box); return *box.at; }";
    write_source(&sandbox, "a", code);
    sandbox.exits(0, format!("{BUILD} a.c -o a.o")).stderr.has("bpf_probe_read");
}

#[test]
fn a_string_that_may_be_too_long_is_refused_and_not_cut_short() {
    let sandbox = sandbox!();
    for start in ["text", "text + (bpf_get_prandom_u32() & 3)"] {
        let code = format!("char text[70000]; KPROBE {{ return __builtin_strlen({start}); }}");
        write_source(&sandbox, "a", &code);
        sandbox.fails(format!("{BUILD} a.c -o a.o")).has("too long for the verifier");
    }
}

#[test]
fn an_index_that_varies_is_still_read_with_a_helper() {
    let sandbox = sandbox!();
    let code = "struct task_struct { int pid; char comm[16]; } __attribute__((preserve_access_index));
    KPROBE { struct task_struct *task = bpf_get_current_task_btf(); return task->comm[sink & 15]; }";
    write_source(&sandbox, "a", code);
    sandbox.exits(0, format!("{BUILD} a.c -o a.o")).stderr.has("bpf_probe_read");
}

#[test]
fn many_chains_that_do_not_fit_cost_no_more_runs_of_clang_than_one() {
    let sandbox = sandbox!();
    let code = r"#define LEAF(n) static __noinline int leaf##n(void) { FRAME(400 + n); return sink; }
    LEAF(1) LEAF(2) LEAF(3) LEAF(4) LEAF(5) LEAF(6)
    KPROBE { FRAME(200); return leaf1() + leaf2() + leaf3() + leaf4() + leaf5() + leaf6(); }";
    write_source(&sandbox, "a", code);
    assert_eq!(runs_of(&sandbox, "clang-22", "a.c -o a.o"), 3);
}

#[test]
fn a_constant_that_clang_14_misplaces_is_put_where_libbpf_looks() {
    let sandbox = sandbox!();
    write_source(
        &sandbox,
        "a",
        "static const int table[4] = { 1, 2, 3, 5 }; KPROBE { return table[sink & 3]; }",
    );
    sandbox.sh(format!("clang-14 {PLAIN} -c a.c -o plain.o"));
    sandbox.run("/usr/sbin/bpftool gen skeleton plain.o").stderr.has("failed to open");
    sandbox.fails("elfwright bpf check plain.o").has("error[constant-section]").has("`table`");
    sandbox
        .sh("elfwright bpf build --clang clang-14 a.c -o a.o; /usr/sbin/bpftool gen skeleton a.o")
        .has("a__open");
}

#[test]
fn arenas_kptrs_and_other_pointers_that_the_verifier_types_are_left_alone() {
    let sandbox = sandbox!();
    let code = r#"struct task_struct { int pid; } __attribute__((preserve_access_index));
    struct held { long count; struct task_struct __attribute__((btf_type_tag("kptr"))) *task; };
    MAP(tasks, ARRAY, struct held);
    struct node { struct node __attribute__((address_space(1))) *next; int value; };
    struct node __attribute__((address_space(1))) *head;
    extern struct task_struct *from_kfunc(void) __ksym;
    KPROBE {
        int key = 0;
        struct held *held = bpf_map_lookup_elem(&tasks, &key);
        head->next->value = from_kfunc()->pid;
        return held && held->task ? held->task->pid : head->value;
    }
    struct bpf_iter__bpf_map_elem { void *key, *value; } __attribute__((preserve_access_index));
    SEC("iter/bpf_map_elem") int visit(struct bpf_iter__bpf_map_elem *ctx) {
        long *registers = (long *)bpf_task_pt_regs(bpf_get_current_task_btf());
        return ctx->value ? *(int *)ctx->value = *registers : 0;
    }
    long in_arena;
    SEC("kprobe/arena") int cast_by_hand(void *ctx) {
        long **node = (long **)in_arena;
        asm volatile("%0 = addr_space_cast(%0, 0, 1)" : "+r"(node));
        return *node[1] = 1;
    }
    SEC("raw_tp.w/writable") int change(int **ctx) { return **ctx = 0; }
    SEC("freplace/other") int replace(int first, struct __sk_buff *skb) { return skb->len + first; }"#;
    write_source(&sandbox, "a", code);
    sandbox.sh(format!("clang-22 {PLAIN} -c a.c -o plain.o; {BUILD} a.c -o a.o; cmp plain.o a.o"));
}

#[test]
fn each_change_has_a_note_and_no_rewrite_only_explains() {
    let sandbox = with_programs();
    let command = format!("{BUILD} big_local.c -o a.o");
    let notes = sandbox.exits(0, format!("{command} -- {WITH_VMLINUX}")).stderr;
    assert_eq!(notes.lines().filter(|line| line.contains(": note: ")).count(), 5, "{notes}");
    notes
        .has("big_local.c:6: note: `snapshot` declares arguments after its context")
        .has("big_local.c:8:40: note: `f_path.mnt` of struct file is behind a pointer")
        .has("big_local.c:9: note: `copy` (struct super_block) takes 1,472 bytes")
        .has("counted in elfwright_busy[0] for `snapshot`");
    for clang in CLANGS {
        sandbox
            .fails(format!("elfwright bpf build --clang {clang} big_local.c -o a.o --no-rewrite -- {WITH_VMLINUX}"))
            .has("error[probe-read]: `mnt_sb` of struct vfsmount")
            .has("`copy` (struct super_block) takes 1,472 bytes and the stack holds 512")
            .has("only `s_magic` is read");
        assert!(!sandbox.path("a.o").exists());
    }
}

#[test]
fn it_stands_in_a_makefile() {
    let sandbox = sandbox!();
    write_source(
        &sandbox,
        "a",
        &format!("#warning mind this\n{}", ONE_READ.replace("14", "INDEX")),
    );
    sandbox.write(
        "Makefile",
        "out/a.o: a.c\n\telfwright bpf build -q $< -o $@ -- -c -std=gnu11 -Wall -D INDEX=14 -MD -MP\n-include out/a.d\n",
    );
    let run = sandbox.exits(0, "mkdir out; CLANG=clang-14 make -s; make -q; cat out/a.d");
    run.stdout.has("out/a.o: a.c prelude.h");
    assert_eq!(run.stderr.matches("warning: mind this").count(), 1, "{}", run.stderr);
    assert_eq!(
        sandbox.sh("touch -d tomorrow prelude.h; make -q 2>/dev/null || ls . out"),
        ".:\nMakefile\na.c\nout\nprelude.h\n\nout:\na.d\na.o\n"
    );
    sandbox
        .sh(format!("{BUILD} a.c -o b.o -- -DINDEX=1 -MMD -MF deps -MT name; cat deps"))
        .has("name: a.c");
}

#[test]
fn a_failed_build_leaves_no_object_and_never_touches_its_source() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", "SOCKET { return nonsense; }");
    sandbox
        .fails(format!("touch a.o; {BUILD} a.c -o a.o"))
        .has("a.c:2:17: error: use of undeclared identifier");
    assert!(!sandbox.path("a.o").exists());
    sandbox.exits(2, format!("{BUILD} a.c -o ./a.c")).stderr.has("its own source");
    sandbox.exits(2, format!("{BUILD} a.c -o a.o -- -S")).stderr.has("-S");
    sandbox.exits(2, format!("{BUILD} a.c -o a.o -- -O0")).stderr.has("use -O2");
    sandbox
        .fails("elfwright bpf build a.c -o a.o --clang no-such-clang")
        .has("cannot run no-such-clang");
    sandbox.fails(format!("{BUILD} missing.c -o a.o")).has("missing.c: cannot open");
    sandbox.sh("grep -q nonsense a.c");
}

#[test]
fn odd_names_and_line_ends_change_nothing() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", "KPROBE { *(int *)ctx[14] = 1; return 0; }");
    sandbox
        .fails(format!(r#"sed 's/$/\r/' a.c > '-é "x".c'; {BUILD} -o a.o ./'-é "x".c'"#))
        .has(r#"-é "x".c:2:26"#)
        .has("2 | KPROBE { *(int *)ctx[14] = 1; return 0; }\n");
    write_source(&sandbox, "@b", ONE_READ);
    sandbox.sh(format!("{BUILD} @b.c -o - > b.o; elfwright bpf check b.o")).has("entry");
}

#[test]
fn libbpfs_macros_get_this_machines_architecture_if_none_is_named() {
    let sandbox = with_programs();
    let run =
        sandbox.exits(0, format!(r#"{BUILD} chain.c -o a.o --json -- -I"$TOOLS/bpf-include""#));
    run.stderr.has("-D__TARGET_ARCH_x86 is added");
    let result: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!([&result["output"], &result["report"]["programs"][0]["verdict"]], ["a.o", "accept"]);
}

#[test]
fn where_addresses_overlap_a_pointer_needs_a_tag() {
    let sandbox = sandbox!();
    let build = format!("{BUILD} a.c -o a.o -- -target bpfeb -D__TARGET_ARCH_s390");
    let code = r#"SEC("kprobe/vfs_read") int entry(void *ctx, void *file, char TAG *buf) { return *buf; }"#;
    write_source(&sandbox, "a", code);
    sandbox
        .fails(format!("{build} -DTAG="))
        .has("may lead to user or to kernel memory")
        .has("btf_type_tag");
    for (space, helper) in [("user", "0x70"), ("kernel", "0x71")] {
        sandbox.sh(format!(r#"{build} '-DTAG=__attribute__((btf_type_tag("{space}")))'"#));
        disassembly(&sandbox, "a.o", "kprobe/vfs_read")
            .has("(r1 + 0x30)")
            .has(format!("call {helper}"));
    }
}

#[test]
fn the_top_byte_of_an_arm64_pointer_does_not_decide_whose_it_is() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", ONE_READ);
    sandbox.sh(format!("{BUILD} a.c -o a.o -- -D__TARGET_ARCH_arm64"));
    disassembly(&sandbox, "a.o", "kprobe/vfs_read")
        .has("<<= 0x8")
        .has("call 0x70")
        .has("call 0x71");
}

#[test]
fn a_key_in_kernel_memory_is_copied_first() {
    let sandbox = sandbox!();
    let code =
        "MAP(seen, HASH, int); KPROBE { return !bpf_map_lookup_elem(&seen, (int *)ctx[14] + 1); }";
    write_source(&sandbox, "a", code);
    sandbox.exits(0, format!("{BUILD} a.c -o a.o")).stderr.has("a helper's argument of 4 bytes");
}

#[test]
fn a_sleepable_program_does_not_wait_for_a_page_while_it_holds_a_lock() {
    let sandbox = sandbox!();
    let code = r#"void bpf_rcu_read_lock(void) __ksym, bpf_rcu_read_unlock(void) __ksym;
    static __noinline int first(const char *text) { return *text; }
    SEC("uprobe.s") int entry(void *ctx, const char *text) {
        bpf_rcu_read_lock();
        sink = first(text);
        bpf_rcu_read_unlock();
        return first(text + 1);
    }"#;
    write_source(&sandbox, "a", code);
    let listing = sandbox.sh(format!(
        "{BUILD} a.c -o a.o; llvm-objdump-22 -d -j .text a.o | grep -Eo '<first.*>|call 0x..'"
    ));
    assert_eq!(listing, "<first>\ncall 0x70\n<first_sleepable>\ncall 0x94\n");
}
