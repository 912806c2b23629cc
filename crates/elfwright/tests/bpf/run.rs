//! What `bpf build` makes, run by both kernels.

use std::sync::LazyLock;

use crate::guest::{Guest, boot};
use crate::{CLANGS, WITH_VMLINUX, with_programs};

const SOURCES: [(&str, &str); 9] = [
    ("arguments", include_str!("programs/arguments.c")),
    ("big_local", include_str!("programs/big_local.c")),
    ("chain", include_str!("programs/chain.c")),
    ("longest", include_str!("programs/longest.c")),
    ("memory", include_str!("programs/memory.c")),
    ("moved", include_str!("programs/moved.c")),
    ("preempted", include_str!("programs/preempted.c")),
    ("reads", include_str!("programs/reads.c")),
    ("untouched", include_str!("programs/untouched.c")),
];

/// A boot takes seconds, so all the tests share one for each kernel.
static GUESTS: LazyLock<[Guest; 2]> = LazyLock::new(|| {
    let sandbox = with_programs();
    sandbox.sh("mkdir -p root/objects");
    for (clang, (name, _)) in CLANGS.iter().flat_map(|clang| SOURCES.map(|source| (clang, source)))
    {
        sandbox.sh(format!(
            "elfwright bpf build {name}.c -o root/objects/{name}.{clang} --clang {clang} -- {WITH_VMLINUX}"
        ));
    }
    boot(&sandbox, "run")
});

fn for_each_build(name: &str, mut test: impl FnMut(&dyn Fn(&str) -> i64, &str)) {
    for (guest, clang) in GUESTS.iter().flat_map(|guest| CLANGS.map(|clang| (guest, clang))) {
        let object = format!("{name}.{clang}");
        let mut rejections =
            guest.verdicts.iter().filter(|([it, _], why)| *it == object && why.is_some());
        assert_eq!(rejections.next(), None, "on {}", guest.kernel);
        let value = |variable: &str| {
            let found = guest.values.get(&[object.clone(), variable.into()]);
            *found.unwrap_or_else(|| panic!("{object} has no {variable}:\n{}", guest.log))
        };
        test(&value, &format!("{object} on {}", guest.kernel));
    }
}

/// Every `EXPECT` in the source holds.
#[track_caller]
fn gives_expected_values(name: &str) {
    let (_, source) = SOURCES.into_iter().find(|source| source.0 == name).unwrap();
    let lines = source.lines().filter_map(|line| line.strip_prefix("EXPECT(")?.strip_suffix(");"));
    let expected: Vec<_> = lines.map(|line| line.split_once(", ").unwrap()).collect();
    assert!(!expected.is_empty());
    let mut wrong = Vec::new();
    for_each_build(name, |value, build| {
        for &(variable, text) in &expected {
            let number =
                text.strip_prefix("0x").map_or(text.parse(), |hex| i64::from_str_radix(hex, 16));
            if number != Ok(value(variable)) {
                wrong.push(format!(
                    "{build}: {variable} is {0} ({0:#x}), not {text}",
                    value(variable)
                ));
            }
        }
    });
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_pointer_chain_gives_its_value() {
    gives_expected_values("chain");
}

#[test]
fn a_whole_super_block_can_be_a_local() {
    gives_expected_values("big_local");
}

#[test]
fn kernel_and_user_memory_is_read_however_the_pointer_came() {
    gives_expected_values("reads");
}

#[test]
fn arguments_may_follow_the_context() {
    gives_expected_values("arguments");
}

#[test]
fn memory_functions_work_at_any_bounded_length() {
    gives_expected_values("memory");
    gives_expected_values("longest");
}

#[test]
fn frames_and_chains_are_made_to_fit() {
    gives_expected_values("moved");
}

#[test]
fn code_that_needs_no_change_still_runs() {
    gives_expected_values("untouched");
}

#[test]
fn a_moved_local_survives_preemption_and_each_lost_run_is_counted() {
    gives_expected_values("preempted");
    for_each_build("preempted", |value, build| {
        let [runs, skipped, calls] = ["runs", "skipped", "calls"].map(value);
        assert!(runs > 0 && skipped >= 50, "{build}: {runs} runs, {skipped} skipped");
        assert_eq!(runs + skipped, calls, "{build}");
    });
}
