//! `shrink`, and `--shrink` on `split` and `extract`: what becomes of the files.

use testkit::{Sandbox, Text};

use crate::common::{BUILD_WITH_REPEATS, Questions, built_by, sign_module};
use crate::knowledge::{Knowledge, tree};

/// With `$dead` on its command line, a program has functions that the linker discards.
const DEAD_CODE: &str = r#"
    for n in {1..100}; do echo "int unused$n(int n) { return n + $n; }"; done > dead.c
    dead='dead.c -ffunction-sections -Wl,--gc-sections'"#;

fn with_repeats(flags: &str) -> Sandbox {
    built_by(&format!("FLAGS='{flags}'; {BUILD_WITH_REPEATS}"))
}

/// gdb finds the DWARF of `program`, which is in `holder` and describes `struct record` this often.
#[track_caller]
fn assert_describes_record(s: &Sandbox, program: &str, holder: &str, times: usize) {
    s.assert_gdb_lists(program, "hidden_helper", "twice(n)");
    s.sh(format!("gdb -nx -batch -ex 'ptype struct record' {program}")).has("struct stat field;");
    let entries = s.sh(format!("readelf -wN -wi {holder} | grep DW_AT_name"));
    assert_eq!(
        entries.lines().filter(|line| line.ends_with(": record")).count(),
        times,
        "{entries}"
    );
}

#[test]
fn a_program_is_shrunk_in_place_and_still_runs() {
    let s = with_repeats("");
    s.sh("elfwright inspect prog").lacks("shrunk");
    s.sh("elfwright shrink prog").has("shrank 1 file").has("DWARF, inflated: ");
    s.sh("./prog; test $(stat -c %s prog) -lt $(stat -c %s orig)").has("42");
    assert_describes_record(&s, "prog", "prog", 1);
    s.assert_symbolizes_like_orig("prog", "main|hidden");
    s.sh("elfwright inspect prog").has("shrunk");
    s.sh("elfwright inspect prog --json").has(r#""shrunk": true"#);
    s.sh("strip -g prog -o bare; elfwright inspect bare --json").has(r#""shrunk": false"#);
    s.sh("cp prog once; elfwright shrink prog; cmp prog once").has("already shrunk (1)");
    s.sh("elfwright shrink orig -o - -j1 | cmp - once");
}

#[test]
fn each_section_keeps_its_compression_unless_another_is_asked_for() {
    // A codec finds a few repeats by itself, so it takes dead code to make a packed file smaller.
    let s = with_repeats("");
    s.sh(format!("{DEAD_CODE}; gcc -g -O1 prog.c one.c two.c $dead -u one -u two -o orig"));
    let format = |file| s.sh(format!("readelf -tW {file} | grep -A3 -E 'z?debug_info'"));
    for (name, sign) in [("zlib", "ZLIB"), ("zstd", "ZSTD"), ("zlib-gnu", ".zdebug")] {
        s.sh(format!(
            "rm -f packed *.out; elfwright compress orig --to {name} -o packed
             elfwright shrink packed -o kept.out; elfwright extract packed --shrink -o debug.out
             elfwright shrink orig --compress {name} -o asked.out
             elfwright shrink packed --compress none -o plain.out"
        ));
        for file in ["kept.out", "debug.out", "asked.out"] {
            format(file).has(sign);
            assert_describes_record(&s, file, file, 1);
        }
        format("plain.out").lacks(sign);
        assert_describes_record(&s, "plain.out", "plain.out", 1);
    }
}

#[test]
fn no_file_gets_larger() {
    // Only the gaps of `-g1` can be closed, and that gains less than tight compression did.
    let s = built_by(
        "for n in $(seq 300); do echo \"int function_$n(int n) { return n + $n; }\"; done >> prog.c
         gcc -g1 prog.c -o prog",
    );
    s.sh("size() { stat -c %s $1; }
          for how in zlib 'zlib --level 12' 'zstd --level 22'; do
              rm -f in* out*; elfwright compress prog --to $how -o in; elfwright extract in -o in.debug
              elfwright shrink in -o out; elfwright extract in.debug --shrink -o out.debug
              test $(size out) -le $(size in); test $(size out.debug) -le $(size in.debug)
          done");
}

#[test]
fn what_has_nothing_to_shrink_is_counted_and_stays() {
    let s = with_repeats("");
    s.sh(
        "mkdir tree; cp prog prog.c tree; gcc -g -gsplit-dwarf -c one.c -o tree/one.o
          strip prog -o tree/bare; cp prog a; cp prog b; dwz -m tree/common a b; cp -a tree before",
    );
    s.sh("elfwright shrink tree")
        .has("shrank 1 file")
        .has("not ELF (1), not linked (1), no DWARF (1), dwz, .dwp or .dwo file (2)");
    s.sh("diff -r tree before -x prog; elfwright shrink tree/bare -o copy; cmp copy tree/bare");
}

#[test]
fn dwarf_that_is_not_understood_stays_with_the_reason() {
    let s = with_repeats("");
    s.sh("objcopy --add-section .debug_novel=prog.c prog; cp prog orig");
    for (command, check) in [
        ("shrink prog", "cmp prog orig"),
        ("shrink prog -o copy", "cmp copy orig"),
        ("extract prog --shrink -o a", "elfwright extract prog -o b; cmp a b"),
        ("split prog --shrink", "elfwright merge prog prog.debug -o - | cmp - orig"),
    ] {
        let run = s.exits(0, format!("elfwright {command} --json"));
        run.stderr.has("prog: not shrunk: the section .debug_novel is not understood");
        run.stdout.has(".debug_novel");
        s.sh(check);
    }
}

#[test]
fn damaged_dwarf_and_a_missing_part_are_failures() {
    let s = with_repeats("-gsplit-dwarf");
    s.sh("rm two.dwo; gcc -g prog.c -o cut; objcopy --dump-section .debug_info=info cut
          truncate -s 100 info; objcopy --update-section .debug_info=info cut");
    s.assert_refuses("elfwright shrink cut", "cut: not shrunk");
    s.assert_refuses("elfwright shrink prog", "two.dwo");
    s.assert_refuses("elfwright shrink prog -o out", "two.dwo");
    s.exits(0, "elfwright split prog --shrink").stderr.has("not shrunk");
    s.sh("elfwright merge prog prog.debug -o - | cmp - orig");
}

#[test]
fn split_dwarf_is_folded_in() {
    for pack in ["", "llvm-dwp-22 -e prog -o prog.dwp; rm *.dwo"] {
        for (command, holder) in [
            ("elfwright shrink prog -o out/prog", "out/prog"),
            ("elfwright split prog --shrink -o out/prog", "out/prog.debug"),
            (
                "elfwright split prog; elfwright shrink prog.debug; mv prog{,.debug} out",
                "out/prog.debug",
            ),
        ] {
            let s = with_repeats("-gsplit-dwarf");
            s.sh(format!("mkdir out; {pack}\n{command}; rm -f *.dw[op]; ls out")).lacks(".dw");
            assert_describes_record(&s, "out/prog", holder, 1);
        }
    }
}

#[test]
fn a_dwz_file_stays_within_reach() {
    let s = tree(&format!(
        "{DEAD_CODE}; build bin/app $dead; build bin/other $dead
         (cd tree/bin; dwz -m common app other); mkdir a b"
    ));
    s.sh("elfwright shrink tree/bin/app -o a/app").has("shrank 1 file");
    s.sh("elfwright split tree/bin/other --shrink -o b/other").has("DWARF, inflated");
    s.sh("rm -r tree");
    s.assert_all_is_known(&["a/app", "b/other"]);
}

#[test]
fn hard_links_payloads_and_signatures_are_treated_as_by_compress() {
    let s = with_repeats("");
    s.sh(
        "mkdir tree; cat prog prog.c > tree/a; ln tree/a tree/b; ln tree/a outside; cp prog signed",
    );
    s.sh("elfwright shrink tree").has("shrank 1 file").has("1 hard link outside this run");
    s.sh("test tree/a -ef tree/b; tail -c $(stat -c %s prog.c) tree/a | cmp - prog.c");
    sign_module(&s, "signed");
    s.exits(0, "cp signed before; elfwright shrink signed; cmp signed before")
        .stderr
        .has("--force");
    s.exits(0, "elfwright shrink signed --force").stderr.has("dropped the module signature");
}

#[test]
fn merge_gives_a_whole_program_and_says_that_it_was_shrunk() {
    for flags in ["", "-Wl,--build-id=none"] {
        for script in [
            "elfwright split prog --shrink",
            "elfwright split prog; elfwright shrink prog.debug",
            "elfwright split prog --shrink; elfwright compress prog.debug --to zstd",
            "elfwright split prog --shrink; elfwright split prog --shrink; elfwright split prog",
            "elfwright split prog --shrink; elfwright split orig -o prog --shrink",
            "elfwright split prog; elfwright split orig -o prog --shrink",
        ] {
            let s = with_repeats(flags);
            s.sh(script);
            s.sections("prog").lacks(".elfwright");
            s.sections("prog.debug").lacks(".elfwright.merge");
            assert_describes_record(&s, "prog", "prog.debug", 1);
            s.sh("elfwright merge prog prog.debug -o merged").has("not exact").has("was shrunk");
            s.sh("rm prog.debug; ./merged; elfwright inspect merged").has("42").has("shrunk");
            assert_describes_record(&s, "merged", "merged", 1);
        }
    }
}

#[test]
fn a_plain_split_is_exact_after_any_shrinking() {
    let s = with_repeats("");
    s.sh("elfwright split orig -o other --debug-file prog.debug --shrink; elfwright split prog
          elfwright merge prog prog.debug -o - | cmp - orig");
    assert_describes_record(&s, "other", "prog.debug", 2);
    s.sh("elfwright shrink orig -o small; elfwright split small -o half
          elfwright merge half half.debug -o - | cmp - small");
}

#[test]
fn either_form_of_a_debug_file_takes_the_place_of_the_other() {
    let s = with_repeats("");
    s.sh("elfwright split prog");
    for (options, times) in [("--shrink", 1), ("--shrink", 1), ("", 2)] {
        s.sh(format!("elfwright extract orig -o prog.debug {options}"));
        assert_describes_record(&s, "prog", "prog.debug", times);
    }
}

#[test]
fn a_debug_file_that_holds_more_stays_whichever_is_shrunk() {
    for (old, new) in [("--shrink", ""), ("", "--shrink")] {
        let s = with_repeats("-Wl,--build-id=0xfeedface");
        s.sh(format!(
            "elfwright extract prog -o out {old}; sed -i s/field/other/ one.c two.c
             gcc -g -O1 -Wl,--build-id=0xfeedface prog.c one.c two.c -o prog"
        ));
        s.assert_refuses(&format!("elfwright extract prog -o out {new}"), "holds a different");
    }
    let s = with_repeats("-gsplit-dwarf");
    s.sh("elfwright extract prog -o out --shrink; rm two.dwo");
    s.assert_refuses("elfwright extract prog -o out --shrink", "taken from dwz, .dwp or .dwo");
}

#[test]
fn lines_are_kept_of_a_shrunk_file_and_what_is_kept_can_be_shrunk() {
    let s = with_repeats("");
    s.sh("elfwright shrink prog; elfwright extract prog --keep lines -o after
          elfwright extract orig --keep lines --shrink -o both
          elfwright extract orig --keep symbols --shrink -o symbols");
    for file in ["after", "both"] {
        s.assert_symbolizes_like_orig(file, "main|hidden");
        s.sh(format!("llvm-dwarfdump-22 {file}")).lacks("DW_TAG_structure_type");
    }
    s.sections("symbols").has(".symtab").lacks(".debug_");
    s.sh("for file in orig prog; do elfwright symbolize $file < addresses > $file.txt; done; cmp {orig,prog}.txt");
}

#[test]
fn a_process_gives_shrunk_debug_files() {
    let s = built_by(&format!(
        "sed -i 's/return 0;/fflush(stdout); return getchar() == 0;/' prog.c
         FLAGS='-gsplit-dwarf -static'; {BUILD_WITH_REPEATS}"
    ));
    s.sh("coproc { exec ./prog; }; read -r <&${COPROC[0]}
          elfwright extract --pid $COPROC_PID --shrink --debug-dir debug; find debug")
        .has("DWARF, inflated")
        .lacks(".dwo");
    let file = "$(grep -rl elfwright.shrunk debug)";
    s.sh("rm *.dwo");
    assert_describes_record(&s, file, file, 1);
}
