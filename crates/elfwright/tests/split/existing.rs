//! What happens to a file that is already where the debug file is to go.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};

#[test]
fn splitting_in_two_steps_keeps_the_dwarf() {
    for flag in ["", "-Wl,--build-id=none"] {
        let s = built_by(&format!("gcc -g -O1 {flag} prog.c -o prog"));
        s.sh("elfwright split prog --strip debug; cp prog.debug first; elfwright split prog")
            .has("kept 1 debug file");
        s.sections("prog").lacks(".symtab");
        s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
        s.sh("cmp prog.debug first; elfwright merge prog prog.debug -o merged; cmp merged orig");
    }
}

#[test]
fn a_debug_file_that_nothing_links_to_is_neither_replaced_nor_trusted() {
    let s = built_by("gcc -g -O1 -Wl,--build-id=none prog.c -o prog");
    s.sh("objcopy --only-keep-debug prog prog.debug; strip -g prog; cp prog.debug first");
    s.fails("elfwright split prog").has("prog.debug: ").has("holds .debug_");
    s.sh("cmp prog.debug first");
}

#[test]
fn a_rebuild_replaces_the_debug_file() {
    for flag in ["", "-Wl,--build-id=none"] {
        let s = built_by(&format!("gcc -g -O1 {flag} prog.c -o prog"));
        s.sh(format!("elfwright split prog; sed -i s/hidden_helper/renamed/ prog.c; gcc -g -O1 {flag} prog.c -o prog"));
        s.sh("elfwright split prog");
        s.assert_gdb_lists("prog", "renamed", "return twice(n)");
    }
}

#[test]
fn a_richer_file_replaces_a_poorer_one_but_not_the_reverse() {
    let s = with_program();
    s.sh("elfwright extract prog --keep symbols -o out.debug; elfwright extract prog -o out.debug
          elfwright extract prog --compress none -o out.debug; cp out.debug full");
    s.fails("elfwright extract prog --keep symbols -o out.debug").has("holds .debug_");
    s.fails("elfwright split prog --keep symbols -o out").has("holds .debug_");
    s.sh("cmp out.debug full; test ! -e out");
}

#[test]
fn different_dwarf_under_one_build_id_is_not_replaced() {
    let s = built_by("gcc -g -Wl,--build-id=0xabcdef prog.c -o prog");
    s.sh("elfwright split prog; cp prog.debug first; gcc -g3 -Wl,--build-id=0xabcdef prog.c -o prog; cp prog second");
    s.fails("elfwright split prog")
        .has("prog.debug: it is from the same build and holds a different");
    s.sh("cmp prog.debug first; cmp prog second");
}

#[test]
fn a_target_that_is_not_a_debug_file_is_an_error() {
    let s = with_program();
    s.sh("echo notes > prog.debug");
    s.fails("elfwright split prog").has("prog.debug: it exists and is not a debug file");
    s.fails("elfwright split prog --debug-file orig")
        .has("orig: it exists and is not a debug file");
    s.fails("elfwright extract prog -o prog").has("prog: it exists and is not a debug file");
    s.fails("elfwright split prog -o same --debug-file ./same").has("one name");
    assert_eq!(s.sh("cmp prog orig; cat prog.debug"), "notes\n");
}

#[test]
fn dropping_debug_info_in_place_is_refused() {
    let s = with_program();
    s.exits(2, "elfwright split prog --keep symbols").stderr.has("-o");
    s.fails("ln -s prog alias; elfwright split prog --keep symbols -o alias").has("would lose");
    s.fails(
        "elfwright extract prog -o a.debug; elfwright extract a.debug --keep symbols -o a.debug",
    )
    .has("would lose");
    s.sh("cmp prog orig");
}
