//! Many files at once.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};

#[test]
fn a_tree_is_split_and_the_rest_is_counted() {
    let s = with_program();
    s.sh("mkdir -p tree/a/b; cp prog tree/a/b/; gcc -g -c prog.c -o tree/a/prog.o; ar rc tree/lib.a tree/a/prog.o
          cp prog.c tree; touch tree/empty; strip prog -o tree/stripped; ln -s ../orig tree/link; mkfifo tree/fifo");
    let summary = s.sh("elfwright split tree");
    summary
        .has("split 2 files")
        .has("skipped 4 files: not ELF (2), archive (1), nothing to remove (1)");
    s.assert_gdb_lists("tree/a/b/prog", "hidden_helper", "return twice(n)");
    s.sh("cmp prog orig; cp -a tree once");
    s.sh("elfwright split tree").has("split 0 files").has("debug file (2)");
    s.sh("diff -r -x fifo tree once");
}

#[test]
fn gdb_finds_files_in_the_build_id_layout() {
    let s = with_program();
    s.sh("elfwright split prog --debug-dir new/debug");
    s.sh("id=$(readelf -n prog | awk '/Build ID/ { print $3 }'); test -f new/debug/.build-id/${id:0:2}/${id:2}.debug");
    s.assert_gdb_lists(
        "-iex \"set debug-file-directory $PWD/new/debug\" prog",
        "hidden_helper",
        "return twice(n)",
    );
}

#[test]
fn of_two_different_files_with_one_build_id_the_first_wins() {
    let s = built_by("gcc -g -Wl,--build-id=0xabcdef prog.c -o prog");
    s.sh("cp prog a; cp prog copy; gcc -g -O2 -Wl,--build-id=0xabcdef prog.c -o b; cp b b.before");
    s.fails("elfwright split copy b a --debug-dir debug")
        .has("b: left unstripped")
        .has("a different file, a");
    s.fails("elfwright split copy b a --debug-dir debug").has("same build");
    s.sh("cmp b b.before; cmp a copy; elfwright merge a debug/.build-id/ab/cdef.debug -o merged; cmp merged orig");
}

#[test]
fn of_two_files_with_one_target_the_first_wins() {
    let s = with_program();
    s.sh("cp prog a; gcc -g -O2 prog.c -o b; cp b b.before");
    s.fails("elfwright split b a --debug-file one.debug").has("b: left unstripped");
    s.sh("cmp b b.before; elfwright merge a one.debug -o merged; cmp merged orig");
}

#[test]
fn hard_links_in_the_run_stay_linked_and_others_are_reported() {
    let s = with_program();
    s.sh("mkdir tree; ln prog tree/a; ln prog tree/b");
    s.sh("elfwright split tree ./tree/a")
        .has("split 1 file")
        .has("tree/a: the old bytes remain under 1 hard link");
    s.sh("test tree/a -ef tree/b; cmp prog orig");
    assert_eq!(s.sh("ls -A tree"), "a\na.debug\nb\n");
    s.assert_gdb_lists("tree/b", "hidden_helper", "return twice(n)");
}

#[test]
fn one_bad_file_does_not_stop_the_rest() {
    let s = with_program();
    let run = s.exits(1, "head -c 9000 prog > cut; elfwright split cut missing prog");
    run.stderr.has("cut: truncated").has("missing: cannot open");
    run.stdout.has("split 1 file").has("failed on 2 files");
    s.sh("test -f prog.debug");
}

#[test]
fn equal_debug_files_of_one_name_each_serve_their_own_program() {
    let s = with_program();
    s.sh("for n in 1 2 3; do mkdir -p tree/$n; cp prog tree/$n; done; elfwright split tree
          elfwright compress tree/{1,2}/prog.debug tree/*/prog --to none")
        .has("converted 2 files");
    for n in 1..=3 {
        s.assert_gdb_lists(&format!("tree/{n}/prog"), "main", "hidden_helper");
    }
}
