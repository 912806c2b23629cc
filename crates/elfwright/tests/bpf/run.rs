//! What `bpf build` makes, run by real kernels.

use std::sync::LazyLock;

use testkit::guest::ARM64;

use crate::guest::{Guest, KERNELS, boot};
use crate::{CLANGS, with_programs};

const SOURCES: [(&str, &str); 12] = [
    ("arguments", include_str!("programs/arguments.c")),
    ("asleep", include_str!("programs/asleep.c")),
    ("big_local", include_str!("programs/big_local.c")),
    ("chain", include_str!("programs/chain.c")),
    ("everywhere", include_str!("programs/everywhere.c")),
    ("longest", include_str!("programs/longest.c")),
    ("memory", include_str!("programs/memory.c")),
    ("moved", include_str!("programs/moved.c")),
    ("preempted", include_str!("programs/preempted.c")),
    ("reads", include_str!("programs/reads.c")),
    ("shared", include_str!("programs/shared.c")),
    ("untouched", include_str!("programs/untouched.c")),
];

/// A boot takes seconds, so all the tests share one for each kernel.
static GUESTS: LazyLock<[Guest; 2]> = LazyLock::new(|| run_all(KERNELS, "x86"));

fn run_all<const N: usize>(kernels: [&'static str; N], architecture: &str) -> [Guest; N] {
    let sandbox = with_programs();
    sandbox.sh("mkdir -p root/objects");
    for (clang, (name, _)) in CLANGS.iter().flat_map(|clang| SOURCES.map(|source| (clang, source)))
    {
        sandbox.sh(format!(
            r#"elfwright bpf build {name}.c -o root/objects/{name}.{clang} --clang {clang} \
                -- -D__TARGET_ARCH_{architecture} -I"$TOOLS/bpf-include""#
        ));
    }
    boot(&sandbox, kernels, "run")
}

fn for_each_build(guests: &[Guest], name: &str, mut test: impl FnMut(&dyn Fn(&str) -> i64, &str)) {
    for (guest, clang) in guests.iter().flat_map(|guest| CLANGS.map(|clang| (guest, clang))) {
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
    assert_eq!(wrong_values(&*GUESTS, name), [""; 0]);
}

fn wrong_values(guests: &[Guest], name: &str) -> Vec<String> {
    let (_, source) = SOURCES.into_iter().find(|source| source.0 == name).unwrap();
    let lines = source.lines().filter_map(|line| line.strip_prefix("EXPECT(")?.strip_suffix(");"));
    let expected: Vec<_> = lines.map(|line| line.split_once(", ").unwrap()).collect();
    assert!(!expected.is_empty());
    let mut wrong = Vec::new();
    for_each_build(guests, name, |value, build| {
        assert_eq!(value("skipped"), 0, "{build}");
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
    wrong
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
fn the_same_c_works_in_every_type_of_program() {
    gives_expected_values("everywhere");
}

#[test]
fn a_moved_local_survives_preemption_and_no_run_is_lost() {
    gives_expected_values("preempted");
    for_each_build(&*GUESTS, "preempted", |value, build| {
        assert!(value("overlaps") > 0, "{build}");
        assert_eq!(value("runs"), value("calls"), "{build}");
    });
}

#[test]
fn no_run_is_lost_while_more_tasks_sleep_in_a_probe_than_there_are_slots() {
    gives_expected_values("asleep");
}

#[test]
fn a_function_that_other_programs_share_still_waits_for_a_page_in_a_sleepable_one() {
    gives_expected_values("shared");
}

#[track_caller]
fn all_give_expected_values(guests: &[Guest]) {
    let wrong: Vec<_> = SOURCES.iter().flat_map(|(name, _)| wrong_values(guests, name)).collect();
    assert_eq!(wrong, [""; 0]);
}

#[test]
#[ignore = "`cargo xtask bpf-kernels` fetches the kernel and runs this"]
fn every_value_is_right_on_the_newest_kernel() {
    all_give_expected_values(&run_all(["newest"], "x86"));
}

#[test]
#[ignore = "`cargo xtask bpf-kernels` fetches the kernel and runs this"]
fn every_value_is_right_on_arm64() {
    all_give_expected_values(&run_all([ARM64], "arm64"));
}
