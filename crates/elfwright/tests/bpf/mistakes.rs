//! The mistakes that newcomers make, beside the verifier's own answer.

use testkit::{Text, sandbox};

use crate::verifier::LOADED;
use crate::{CLANGS, list, write_source};

const LOOKUP: &str =
    "MAP(counts, HASH, int); KPROBE { int key = 0, *count = bpf_map_lookup_elem(&counts, &key);";
const RESERVE: &str = r#"struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 4096); } ring SEC(".maps");
    KPROBE { int *record = bpf_ringbuf_reserve(&ring, 4, 0); if (!record) return 0;"#;
const PACKET: &str = r#"SEC("xdp") int entry(struct xdp_md *ctx) { char *at = (char *)(long)ctx->data, *end = (char *)(long)ctx->data_end;"#;
const CHASE: &str = "KPROBE { long node = ctx[14];";
const STEP: &str = "{ long next; bpf_probe_read_kernel(&next, 8, (void *)node); node = next; }";
const ITERATOR: &str = r#"SEC("iter/task") int entry(int **ctx) { int *task = ctx[1];"#;

/// A name, the code of its error, and a source whose last line is wrong unless `FIXED` is 1.
pub(crate) fn cases() -> Vec<(&'static str, &'static str, String)> {
    vec![
        ("untested", "null-test", format!("{LOOKUP} if (FIXED && !count) return 0;\nreturn ++*count; }}")),
        ("past_the_last", "null-test", format!("{ITERATOR} if (FIXED && !task) return 0;\nsink = *task; return 0; }}")),
        ("short_test", "packet-bounds", format!("{PACKET} if (at + 14 + FIXED > end) return 0;\nreturn at[14]; }}")),
        ("leak", "unreleased", format!("{RESERVE} if (!FIXED && sink) return 0; bpf_ringbuf_submit(record, 0); return 0; }}")),
        ("moved_packet", "packet-bounds", format!("{PACKET} if (at + 1 > end) return 0; if (!FIXED) bpf_xdp_adjust_head(ctx, 0);\nreturn *at; }}")),
        ("option", "packet-bounds", "SEC(\"cgroup/setsockopt\") int entry(struct bpf_sockopt *ctx) { int *at = ctx->optval; if (FIXED && (void *)(at + 1) > ctx->optval_end) return 1;\nsink = *at; return 1; }".into()),
        ("filter", "packet-bounds", "SEC(\"socket\") int entry(struct __sk_buff *skb) { if (FIXED) return skb->len;\nsink = skb->data_end; return 0; }".into()),
        ("whole_packet", "unbounded", format!("{PACKET} for (int i = 0; at + i + 1 <= end && (!FIXED || i < 40); i++) sink = at[i]; return 0; }}")),
        ("no_bytes", "unbounded", format!("{PACKET} char to[64]; unsigned long n = ctx->rx_queue_index; if (n > 64) return 0; if (FIXED) n = 9;\nreturn bpf_xdp_load_bytes(ctx, 0, to, n); }}")),
        ("released", "unreleased", format!("{RESERVE} bpf_ringbuf_submit(record, 0);\nreturn FIXED || *record; }}")),
        ("index", "unbounded", "int table[8]; KPROBE { unsigned long i = ctx[14]; if (FIXED && i > 7) return 0;\nreturn table[i]; }".into()),
        ("negative", "unbounded", "char text[64]; KPROBE { long n = ctx[14]; if (n > 64) return 0; if (FIXED) n &= 63;\nreturn bpf_probe_read_kernel(text, n, 0); }".into()),
        ("chase", "unbounded", format!("{CHASE} for (int i = 0; node && (!FIXED || i < 99); i++) {STEP} return 0; }}")),
    ]
}

#[test]
fn each_mistake_is_one_that_the_kernel_rejects_and_its_fix_is_accepted() {
    for (name, code, source) in cases() {
        for (guest, reports) in LOADED.iter() {
            let judge = |object: &str| {
                let path = format!("root/objects/{object}");
                let report = reports.iter().find(|it| it["path"] == *path).unwrap();
                let findings =
                    list(&report["findings"]).iter().filter(|it| it["severity"] == "error");
                let errors = findings.map(|it| {
                    (it["code"].as_str().unwrap(), it["location"]["line"].as_u64().unwrap())
                });
                (
                    guest.verdicts[&[object, "entry"].map(Into::into)].is_none(),
                    errors.collect::<Vec<_>>(),
                )
            };
            let last_line = source.lines().count() as u64 + 1;
            assert_eq!(judge(&format!("{name}-0")), (false, vec![(code, last_line)]), "{name}");
            assert_eq!(judge(&format!("{name}-1")), (true, vec![]), "{name}");
        }
    }
}

#[test]
fn a_finding_can_be_allowed_and_a_warning_denied() {
    let sandbox = sandbox!();
    let build = "elfwright bpf build --clang clang-22 a.c -o a.o";
    write_source(&sandbox, "a", &format!("{LOOKUP} return ++*count; }}"));
    sandbox.fails(build).has("error[null-test]").has("help: test it first");
    sandbox.sh(format!("{build} --allow null-test"));
    sandbox.exits(2, format!("{build} --allow nul")).stderr.has("null-test");
    write_source(
        &sandbox,
        "a",
        &format!("const volatile int on; {LOOKUP} return on ? ++*count : 0; }}"),
    );
    sandbox.exits(0, build).stderr.has("warning[null-test]");
    sandbox.fails("elfwright bpf check --deny-warnings a.o").has("error[null-test]");
}

#[test]
fn a_mistake_is_found_after_the_tests_that_a_rewrite_adds() {
    let sandbox = sandbox!();
    let code = r#"SEC("tc") int entry(struct __sk_buff *skb) { char to[600];
        return bpf_skb_load_bytes(skb, 0, to, skb->len < 600 ? skb->len : 600); }"#;
    write_source(&sandbox, "a", code);
    sandbox.fails("elfwright bpf build --clang clang-22 a.c -o a.o").has("can be zero");
    write_source(&sandbox, "a", "long table[64]; KPROBE { return table[*(__u8 *)ctx[14]]; }");
    sandbox
        .fails("elfwright bpf build --clang clang-22 a.c -o a.o")
        .has("past the end of its array");
}

#[test]
fn string_functions_need_no_declaration() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", "char a[8], b[8]; KPROBE { return strcmp(a, b) + strnlen(a, 4); }");
    for clang in CLANGS {
        sandbox.sh(format!("elfwright bpf build --clang {clang} a.c -o a.o -- -Wall -Werror"));
    }
}

#[test]
fn repeats_are_one_message() {
    let sandbox = sandbox!();
    let second = LOOKUP.split_once("KPROBE").unwrap().1;
    let code = format!(
        "{LOOKUP} return ++*count; }}\nSEC(\"kprobe/f\") int other(void *ctx) {second} return *count; }}"
    );
    write_source(&sandbox, "a", &code);
    let said = sandbox.fails("elfwright bpf build --clang clang-22 a.c -o a.o");
    assert_eq!(said.matches("error[").count(), 1, "{said}");
    said.has("also at a.c:3");
}

#[test]
fn a_file_with_no_section_is_told_to_add_one() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", "int on_read(void *ctx) { return sink; }");
    sandbox
        .fails("elfwright bpf build --clang clang-22 a.c -o a.o")
        .has("error[no-program]")
        .has("`SEC(\"kprobe/vfs_read\")` before `on_read`");
}

#[test]
fn bccs_dialect_gets_the_steps_that_port_it() {
    let sandbox = sandbox!();
    let source = "#include <uapi/linux/ptrace.h>
BPF_HASH(sizes, u32);
int kprobe__vfs_read(struct pt_regs *ctx, struct file *file, char *buf, u64 count) {
    u32 pid = bpf_get_current_pid_tgid();
    sizes.update(&pid, &count);
    return ntohs(count);
}";
    sandbox.write("a.c", source);
    sandbox
        .fails("elfwright bpf build --clang clang-22 a.c -o a.o")
        .has("error[bcc-dialect]")
        .has("__type(key, u32); __type(value, u64); } sizes SEC(\".maps\");")
        .has("line 3: put `SEC(\"kprobe/vfs_read\")` before `kprobe__vfs_read`")
        .has("line 6: write `bpf_ntohs`")
        .has("line 5: for `sizes.update`, write `bpf_map_update_elem(&sizes, &pid, &count, BPF_ANY)`");
}
