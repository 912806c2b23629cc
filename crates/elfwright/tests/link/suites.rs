//! `link replay` on many cases, and `--diff`.

use testkit::Text;

use crate::Project;

fn with_suite() -> Project {
    let project = Project::new();
    project.sh("gcc -fPIC -c one.c main.c
        for name in one main; do record -- ld -shared $name.o -o $name.so; done
        record -- ld main.o -o broken || true; elfwright link extract ../links -o suite");
    project
}

#[test]
fn each_case_gets_a_line_and_an_output() {
    let project = with_suite();
    let lines =
        project.sh("elfwright link replay suite --check -o out; cmp out/one.so one.so; ls out");
    assert_eq!(
        lines,
        "broken: not written: the linker failed with 1, as the recorded link did\n\
         main.so: identical: the original, byte for byte\n\
         one.so: identical: the original, byte for byte\n\
         3 cases: 3 passed, 0 failed\nmain.so\none.so\n"
    );
    project.sh("elfwright link replay suite").has("3 cases: 3 passed");
    project.fails("elfwright link replay suite -o one.so").has("-o must name a folder");
}

#[test]
fn one_bad_case_fails_the_run_and_the_others_are_done() {
    let project = with_suite();
    let run = project.exits(
        1,
        "echo --no-such-option >> suite/main.so/response.txt; elfwright link replay suite -o out --json",
    );
    run.stderr.has("main.so: ").has("no-such-option");
    let rows: Vec<serde_json::Value> = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["passed"])), [true, false, true]);
    let other = "elfwright link replay suite --only one.so --only broken --linker ld.gold";
    project.sh(format!("test -s out/one.so; {other} -o out"));
    project.exits(1, format!("{other} --check")).stdout.has("one.so: different");
}

#[test]
fn cases_run_side_by_side() {
    let project = with_suite();
    let meeting = project.0.path("meeting").display().to_string();
    project.write(
        "meets",
        format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && exec ld --version\ntouch {meeting}/$$\n\
             until [ $(ls {meeting} | wc -l) = 2 ]; do sleep 0.01; done; exec ld \"$@\"\n"
        ),
    );
    project.sh("chmod +x meets; mkdir ../meeting
        elfwright link replay -j2 suite --only '*.so' --linker ./meets --check --timeout 60");
}

#[test]
fn diff_names_the_sections_and_symbols_that_differ() {
    let project = with_suite();
    let diff = "elfwright link replay suite/one.so --diff";
    project
        .sh(format!(
            "sed s/1/2/ one.c | gcc -xc -fPIC -c - -o two.o
            find suite/one.so -name one.o -exec objcopy -O binary -j .text two.o text ';' \\
                -exec objcopy --update-section .text=text {{}} ';'; {diff}"
        ))
        .has("my src/one.so\n  section .text: other bytes\n  symbol one: other bytes\n");
    project
        .sh("rm main.so; elfwright link replay suite/main.so --diff --linker 'ld -s --defsym=extra=1'")
        .has("the original, linked anew")
        .has("section .symtab: removed")
        .has("symbol extra: added");
    project
        .sh("elfwright link replay ../links --only one.so --diff=one.so")
        .has("no section or symbol differs");
}

#[test]
fn a_crash_is_not_the_failure_that_was_recorded() {
    let project = with_suite();
    project.write("crashes", "#!/bin/sh\nld \"$@\" || kill -SEGV $$\n");
    let run = project.exits(1, "chmod +x crashes; elfwright link replay suite --linker ./crashes");
    run.stdout.has("broken: not written: the linker failed with 139\n").has("2 passed, 1 failed");
}

#[test]
fn an_output_that_was_never_filled_does_not_pass() {
    let project = with_suite();
    project.write(
        "blanks",
        "#!/bin/sh\nld \"$@\" && truncate -cs 0 one.so && truncate -cs 999 one.so\n",
    );
    project
        .fails("chmod +x blanks; elfwright link replay suite/one.so --linker ./blanks -o out")
        .has("its output is wrong");
    project.sh(r#"test ! -e out; echo 'OUTPUT_FORMAT("binary") SECTIONS { .text : { *(.text) } }' > raw.ld
        record -- ld -T raw.ld one.o -o raw
        elfwright link replay ../links --only raw --linker 'ld --gc-sections -e one' -o out; test -s out"#);
}

#[test]
fn no_case_of_a_suite_is_passed_over() {
    let project = with_suite();
    project
        .sh("cp -r suite/one.so suite/copy; record -- ld -r one.o -o conftest
            elfwright link extract ../links --all --only conftest -o suite; elfwright link replay suite")
        .has("5 cases: 5 passed");
    project.fails("ln -s collected suite/gone; elfwright link replay suite").has("suite/gone");
}

#[test]
fn two_links_in_one_archive_are_not_mixed() {
    with_suite()
        .fails("for name in one main; do ld.lld -shared $name.o -o out --reproduce=$name.tar; tar xf $name.tar; done
            tar czf both.tgz one main; elfwright link extract both.tgz -o mixed")
        .has("second top folder");
}
