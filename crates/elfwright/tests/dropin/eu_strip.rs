//! RPM's calls of eu-strip.

use testkit::Text;

use crate::common::{Questions, TARGETS, built_by, cross_built, with_program};

#[test]
fn it_leaves_the_sections_that_eu_strip_leaves() {
    let s = built_by(
        "gcc -g prog.c -o prog; objcopy --add-section .extra=prog.c prog; gcc -g -c prog.c
         gcc -g -Wl,--emit-relocs prog.c -o relocated; gcc -g -static prog.c -o static",
    );
    for flags in [
        "",
        "-g",
        "--remove-comment",
        "--keep-section=.extra",
        "-g --remove-section=.ext*",
        "--keep-section=.symtab",
    ] {
        for input in ["prog", "prog.o", "relocated", "static"] {
            let names = |tool| {
                s.sh(format!(
                    r"set -f; rm -f out.debug; {tool} {flags} -f out.debug -o out {input}
                      readelf -SW out | sed -n 's/^ *\[ *[0-9]*\] \(\.[^ ]*\).*/\1/p' | grep -v GNU-stack | sort"
                ))
            };
            assert_eq!(names("elfwright eu-strip"), names("eu-strip"), "{flags} {input}");
        }
    }
}

#[test]
fn an_object_does_not_start_to_ask_for_an_executable_stack() {
    let s = built_by("gcc -g -c prog.c -o prog");
    assert_eq!(s.sh("elfwright eu-strip prog; gcc -Wl,--fatal-warnings prog; ./a.out"), "42\n");
}

#[test]
fn gdb_and_eu_unstrip_take_the_halves() {
    let s = with_program();
    s.sh("elfwright eu-strip --remove-comment -f tmp.debug -F prog.debug prog; mv tmp.debug prog.debug");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
    s.sh("eu-unstrip prog prog.debug -o joined; chmod +x joined; ./joined");
    s.assert_symbolizes_like_orig("joined", "^main$");
}

#[test]
fn resolved_debug_relocations_give_the_same_dwarf_in_less_space() {
    for target in TARGETS {
        let s = cross_built(target);
        s.sh("elfwright eu-strip -f full.debug -o out prog.o; elfwright eu-strip --reloc-debug-sections -f less.debug -o out prog.o");
        let dwarf =
            |file| s.sh(format!("llvm-dwarfdump-22 --debug-info --debug-line {file} | tail -n +2"));
        assert_eq!(&dwarf("less.debug"), dwarf("prog.o").has("hidden_helper"), "{target}");
        assert!(s.read("less.debug").len() < s.read("full.debug").len(), "{target}");
    }
}

#[test]
fn wrong_calls_change_nothing() {
    let s = with_program();
    s.fails("elfwright eu-strip --remove-section=.text prog")
        .has("cannot remove allocated section .text");
    s.fails("elfwright eu-strip --reloc-debug-sections prog").has("needs -f");
    s.fails("elfwright eu-strip -f prog prog").has("one name");
    s.sh("cmp prog orig");
}

#[test]
fn a_program_keeps_the_relocations_that_its_linker_emitted() {
    let s = built_by("gcc -g -Wl,--emit-relocs prog.c -o prog");
    let relocations =
        |file| s.sh(format!("readelf -rW {file} | awk '/R_X86/ {{ print $1, $3, $5 }}'"));
    s.sh("eu-strip -f theirs.debug -o theirs prog; elfwright eu-strip -f prog.debug prog; ./prog");
    assert_eq!(&relocations("prog"), relocations("theirs").has("printf"));
    s.sections("prog").has(".rela.text").lacks(".debug_info");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
}
