//! `bpf check` beside the verifier itself.

use std::sync::LazyLock;

use serde_json::Value;
use testkit::{Sandbox, sandbox};

use crate::guest::{Guest, KERNELS, boot};
use crate::{compile, list, mistakes, reports};

/// For 6.1 and 6.12: whether the kernel accepts it, and the worst finding.
type Outcomes = [(bool, &'static str); 2];
const FINE: Outcomes = [(true, "none"); 2];
const REJECTED: Outcomes = [(false, "error"); 2];
const ONLY_NEWER: Outcomes = [(false, "error"), (true, "none")];
const DEAD: Outcomes = [(true, "warning"); 2];
const SILENT_OVERRUN: Outcomes = [(true, "error"); 2];

fn cases() -> Vec<(&'static str, String, Outcomes)> {
    let leaf =
        |size| format!("static __noinline int leaf(void) {{ FRAME({size}); return sink; }}\n");
    let sum = |caller, callee| {
        leaf(callee) + &format!("SOCKET {{ FRAME({caller}); return leaf() + bytes[0]; }}")
    };
    let guarded = |declaration: &str, test: &str| {
        format!("{declaration}\n{}SOCKET {{ FRAME(400); return {test} ? leaf() : 0; }}", leaf(400))
    };
    let nested = |count: usize, test: &str| {
        let calls = (1..count - 1).map(|n| {
            format!("static __noinline int f{n}(void) {{ return f{}() * sink; }}\n", n - 1)
        });
        let first = "const volatile int off;\nstatic __noinline int f0(void) { return sink; }\n";
        format!(
            "{first}{}SOCKET {{ return {test} ? f{}() * sink : 0; }}",
            calls.collect::<String>(),
            count - 2
        )
    };
    let looped = |size| {
        format!(
            "static long body(int i, void *c) {{ FRAME({size}); return 0; }}
        SOCKET {{ FRAME(256); return bpf_loop(2, body, 0, 0); }}"
        )
    };
    let tail = |size, through: &str| {
        format!(
            "MAP(next, PROG_ARRAY, int);
        static {through} int hop(void *ctx) {{ bpf_tail_call(ctx, &next, 0); return sink; }}
        SOCKET {{ FRAME({size}); return hop(ctx) + bytes[0]; }}"
        )
    };
    let timer = |size| {
        format!(
            r#"struct state {{ struct bpf_timer timer; }}; MAP(states, ARRAY, struct state);
        static int later(void *map, int *key, struct state *state) {{ FRAME({size}); return 0; }}
        SEC("tc") int entry(void *ctx) {{
            FRAME(400); int key = 0; struct state *state = bpf_map_lookup_elem(&states, &key);
            return state ? bpf_timer_set_callback(&state->timer, later) : 0;
        }}"#
        )
    };
    let read = |declarations, size| {
        format!(
            "KPROBE {{ char {declarations}; bpf_probe_read_kernel(small, {size}, 0); return 0; }}"
        )
    };
    let socket_mark = |test: &str| {
        format!(
            r#"struct sock {{ unsigned sk_mark; }} __attribute__((preserve_access_index));
        struct socket {{ struct sock *sk; }} __attribute__((preserve_access_index));
        SEC("lsm/socket_listen") int entry(struct socket **ctx) {{
            struct sock *sk = ctx[0]->sk; if ({test}) sink = sk->sk_mark; return 0;
        }}"#
        )
    };
    vec![
        ("full_frame", "SOCKET { FRAME(512); return 0; }".into(), FINE),
        ("overfull_frame", "SOCKET { FRAME(520); return 0; }".into(), REJECTED),
        ("full_chain", sum(256, 256), FINE),
        ("overfull_chain", sum(400, 400), REJECTED),
        ("rounded_chain", sum(264, 232), ONLY_NEWER),
        ("empty_leaf", "static __noinline int leaf(void) { return sink; }\nSOCKET { FRAME(504); return leaf() + bytes[0]; }".into(), ONLY_NEWER),
        ("siblings", leaf(320) + "static __noinline int other(void) { FRAME(304); return sink; }\nSOCKET { FRAME(64); return leaf() + other(); }", FINE),
        ("global_function", sum(400, 400).replace("static ", ""), REJECTED),
        ("eight_frames", nested(8, "1"), FINE),
        ("nine_frames", nested(9, "1"), REJECTED),
        ("nine_dead_frames", nested(9, "off"), REJECTED),
        ("full_callback", looped(256), FINE),
        ("overfull_callback", looped(288), REJECTED),
        ("tail_call_under_224", tail(224, "__noinline"), FINE),
        ("tail_call_under_232", tail(232, "__noinline"), ONLY_NEWER),
        ("tail_call_under_256", tail(256, "__noinline"), REJECTED),
        ("tail_call_from_program", tail(504, "__always_inline"), FINE),
        ("timer", timer(400), FINE),
        ("overfull_timer", timer(520), REJECTED),
        ("behind_rodata", guarded("const volatile int off;", "off"), DEAD),
        ("behind_kconfig", guarded("extern int LINUX_KERNEL_VERSION __kconfig;", "LINUX_KERNEL_VERSION < 9"), DEAD),
        ("behind_co_re", guarded("struct file { int absent; } *file;", "__builtin_preserve_field_info(file->absent, 2)"), DEAD),
        ("behind_a_result", guarded("const volatile int off; static __noinline int is_on(void) { return off; }", "is_on()"), DEAD),
        ("behind_a_variable", guarded("", "sink"), REJECTED),
        ("past_a_guard", guarded("const volatile int off;", "(!off || sink == 7)"), REJECTED),
        ("dead_global", guarded("const volatile int off;", "off").replace("static ", ""), [(false, "error"), (true, "warning")]),
        ("untested_field", socket_mark("1"), [(true, "warning"), (false, "error")]),
        ("tested_field", socket_mark("sk"), FINE),
        ("only_a_helper_touches", read("small[400]", 400), FINE),
        ("past_the_frame", read("small[16]", 64), REJECTED),
        ("into_a_neighbour", read("large[128], small[16]; USE(large)", 64), SILENT_OVERRUN),
    ]
}

/// One boot of each kernel, for the cases and for Debian's programs.
pub(crate) static LOADED: LazyLock<Loaded> = LazyLock::new(|| {
    let sandbox = sandbox!();
    for (name, code, _) in cases() {
        compile(&sandbox, name, &code, "");
    }
    for (name, _, code) in mistakes::cases() {
        for fixed in [0, 1] {
            compile(&sandbox, &format!("{name}-{fixed}"), &code, &format!("-DFIXED={fixed}"));
        }
    }
    sandbox.sh(
        "mkdir -p root/objects; for object in *.o; do cp $object root/objects/${object%.o}; done",
    );
    extract_real_objects(&sandbox);
    boot(&sandbox, KERNELS, "load").map(|guest| {
        let reports = reports(&sandbox, &format!("--kernel {} root/objects/*", guest.kernel));
        (guest, reports)
    })
});

type Loaded = [(Guest, Vec<Value>); 2];

fn extract_real_objects(sandbox: &Sandbox) {
    let found = reports(
        sandbox,
        r#"$(cd "$TOOLS"/bpf-programs/usr; find "$PWD"/{sbin,lib/*/bpf} -type f)"#,
    );
    assert_eq!(found.len(), 52 + 15);
    for object in found {
        let (offset, size) =
            (object["offset"].as_u64().unwrap_or(0), object["size"].as_u64().unwrap());
        let bytes = std::fs::read(object["path"].as_str().unwrap()).unwrap();
        let name = format!("root/objects/debian-{}-{offset}", file_name(&object));
        sandbox.write(name, &bytes[offset as usize..][..size as usize]);
    }
}

fn file_name(report: &Value) -> &str {
    report["path"].as_str().unwrap().rsplit('/').next().unwrap()
}

fn worst_finding(report: &Value) -> &'static str {
    let has = |severity| list(&report["findings"]).iter().any(|it| it["severity"] == severity);
    ["error", "warning"].into_iter().find(|&severity| has(severity)).unwrap_or("none")
}

#[test]
fn each_rule_is_judged_as_the_kernel_judges_it() {
    for (name, _, outcomes) in cases() {
        for ((guest, reports), expected) in LOADED.iter().zip(outcomes) {
            let report = reports.iter().find(|report| file_name(report) == name).unwrap();
            let rejection = &guest.verdicts[&[name, "entry"].map(Into::into)];
            let context = format!("{name} on {}: {rejection:?}\n{report:#}", guest.kernel);
            assert_eq!((rejection.is_none(), worst_finding(report)), expected, "{context}");
            let verdicts: &[_] = match expected {
                (false, _) => &["reject"],
                (true, "warning") => &["depends"],
                (true, _) => &["accept", "unjudged"],
            };
            assert!(verdicts.iter().any(|it| report["programs"][0]["verdict"] == *it), "{context}");
        }
    }
}

#[test]
fn real_programs_get_no_error_and_no_depth_below_the_verifiers() {
    for (guest, reports) in LOADED.iter() {
        let real: Vec<_> =
            reports.iter().filter(|it| file_name(it).starts_with("debian-")).collect();
        let (mut loaded, mut exact) = (0, 0);
        for report in &real {
            assert_eq!(worst_finding(report), "none", "{report:#}");
            let is_here = |key: &[String]| key[0] == file_name(report);
            for ([_, program], _) in
                guest.verdicts.iter().filter(|(key, why)| is_here(*key) && why.is_none())
            {
                let mut is_exact = true;
                for ([.., function], &theirs) in
                    guest.depths.iter().filter(|(key, _)| is_here(*key) && key[1] == *program)
                {
                    let frame =
                        list(&report["frames"]).iter().find(|it| it["function"] == **function);
                    let ours = frame.unwrap()["depth"].as_u64().unwrap();
                    assert!(
                        ours >= theirs,
                        "{function} in {}: {ours} < {theirs}",
                        file_name(report)
                    );
                    is_exact &= ours == theirs;
                }
                (loaded, exact) = (loaded + 1, exact + usize::from(is_exact));
            }
        }
        let all: usize = real.iter().map(|report| list(&report["programs"]).len()).sum();
        println!("{}: {loaded} of {all} programs load, and {exact} match exactly", guest.kernel);
        assert!(loaded >= 200 && exact * 10 >= loaded * 9, "{loaded}, {exact}\n{}", guest.log);
    }
}
