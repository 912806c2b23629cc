//! `dwz`, beside the real one.

use testkit::{Sandbox, Text};

use crate::common::{BUILD_WITH_REPEATS, Questions, built_by};

#[track_caller]
fn assert_nothing_lost(s: &Sandbox, before: &str, after: &str) {
    let found = dwarfcheck::differences(&s.path(before), &s.path(after), dwarfcheck::Rules::Shrink);
    assert_eq!(found.unwrap(), Vec::<String>::new(), "{before} and {after}");
}

#[test]
fn exit_statuses_and_written_files_are_dwzs() {
    let s = built_by(BUILD_WITH_REPEATS);
    s.sh("gcc -g -c prog.c; ar rc lib.a prog.o; gcc prog.c -o bare; cp prog a.out
          cp prog shared; cp prog other; dwz -m common shared other
          objcopy -R .debug_abbrev prog damaged; mkdir folder; cp prog folder
          mkdir inputs; cp -r prog other shared common damaged bare a.out lib.a prog.[oc] folder inputs");
    let entries: u64 = s.sh("readelf -wi prog | grep -c '(DW_TAG'").trim().parse().unwrap();
    let (at_limit, over_limit) = (format!("-L{entries} prog"), format!("-L {} prog", entries - 1));
    #[rustfmt::skip]
    let calls = [
        "", "prog", "prog a.out -j0", "-qh -- prog", "prog -o out", "--out=out prog", "bare", "bare -o out",
        "prog.c prog", "prog.o", "lib.a", "missing prog", "folder", "damaged", "shared", "common",
        "-o out prog a.out", "-m new prog", "-m new prog bare", "-m new -M name -r prog a.out",
        &at_limit, &over_limit, "-L0 prog", "-Lnone -lnone prog", "-l0 prog", "-L 0x100000 prog", "-L many prog",
        "--odr --no-odr --odr-mode basic --no-import-optimize -p native -e l prog", "--odr-mode x prog",
        "-e x prog", "-x prog", "--x prog", "'-?' prog", "--help prog", "-v prog", "prog -o",
    ];
    for call in calls {
        let outcome = |tool| {
            s.sh(format!(
                "rm -rf work; cp -r inputs work; cd work; {tool} {call} >&2 || echo \"exit $?\"
                 diff -rq ../inputs . || true"
            ))
        };
        assert_eq!(outcome("elfwright dwz"), outcome("dwz"), "dwz {call}");
    }
}

#[test]
fn a_second_run_changes_nothing() {
    let s = built_by(BUILD_WITH_REPEATS);
    s.sh("elfwright install-links bin; ln prog twin; bin/dwz -h prog twin; test prog -ef twin; cp prog once");
    assert!(s.read("prog").len() < s.read("orig").len());
    assert_nothing_lost(&s, "orig", "prog");
    s.exits(0, "bin/dwz prog; cmp prog once").stderr.has("not beneficial");
    assert_eq!(s.sh("bin/dwz -q prog 2>&1"), "");
    s.exits(0, "bin/dwz prog -o out; cmp once out; ./out").stderr.has("not beneficial");
}

#[test]
fn clangs_debug_files_are_shrunk_and_stay_linked() {
    let s =
        built_by(&BUILD_WITH_REPEATS.replace("gcc", "clang-22 -fno-eliminate-unused-debug-types"));
    s.sh("eu-strip -f prog.debug prog; cp prog stripped; cp prog.debug before
          elfwright dwz prog.debug; cmp prog stripped");
    assert!(s.read("prog.debug").len() < s.read("before").len());
    assert_nothing_lost(&s, "before", "prog.debug");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
}

/// `bin/one`, `bin/two` and `bin/three`, which are copies of `orig`.
const COPIES: &str =
    "rm -rf bin common; mkdir bin; for name in one two three; do cp orig bin/$name; done";

#[test]
fn the_link_to_the_multifile_is_as_dwz_writes_it() {
    let s = built_by(BUILD_WITH_REPEATS);
    for flags in ["-M /usr/lib/debug/.dwz/common", "", "-r -5", "-r", "-l0", "-p4", "-e b"] {
        let link = |tool| {
            s.sh(format!(
                "{COPIES}; {tool} -m common {flags} bin/*; ls common || true
                 llvm-readelf-22 -p .gnu_debugaltlink -p .debug_sup bin/two | grep -ao '^String.*\\|[^ ]*common' || true"
            ))
        };
        assert_eq!(link("dwz"), link("elfwright dwz"), "{flags}");
        if flags.starts_with("-r") {
            assert_nothing_lost(&s, "orig", "bin/two");
        }
    }
}

#[test]
fn a_multifile_that_exists_stays() {
    let s = built_by(BUILD_WITH_REPEATS);
    s.sh(format!(
        "{COPIES}; elfwright dwz bin/one; elfwright dwz -r -m common bin/*; cp common first"
    ));
    s.sections("bin/one").has(".gnu_debugaltlink");
    s.fails("elfwright dwz -r -m common bin/*").has("already present");
    s.sh("clang-22 -g -fno-eliminate-unused-debug-types prog.c one.c two.c -o clang; cp clang a; cp clang b");
    s.exits(0, "elfwright dwz -m common a b; cmp common first").stderr.has("it stays");
    assert!(s.read("a").len() < s.read("clang").len());
    assert_nothing_lost(&s, "clang", "a");
    assert_nothing_lost(&s, "orig", "bin/one");
}
