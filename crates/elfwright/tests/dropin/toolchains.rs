//! What compilers, linkers and gdb expect of objcopy and of the files that it writes.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};

#[test]
fn a_dwo_has_no_relocations() {
    let s = built_by(
        "elfwright install-links bin; PATH=$PWD/bin:$PATH gcc -g3 -gsplit-dwarf -c prog.c; gcc prog.o -o prog
         gcc -g -gsplit-dwarf -S prog.c; as prog.s -o whole.o; elfwright objcopy --split-dwo=split.dwo whole.o",
    );
    for dwo in ["prog.dwo", "split.dwo"] {
        s.sections(dwo).has(".debug_info.dwo").lacks("RELA");
        s.sh(format!("llvm-dwarfdump-22 {dwo} 2>&1")).has("hidden_helper").lacks("warning");
    }
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
}

#[test]
fn dumping_what_is_not_there_is_a_warning_in_gnus_words() {
    let s = with_program();
    let run = s.exits(
        0,
        "elfwright objcopy --dump-section .absent=a --dump-section .bss=b --dump-section .text=c prog
         test ! -e a; test ! -e b; test -s c; cmp prog orig",
    );
    run.stderr.has("can't dump section '.absent' - it does not exist").has("it has no contents");
}

#[test]
fn gdb_add_index_adds_the_strings_that_a_file_lacks() {
    let s = built_by(
        "echo 'int main(void) { return 0; }' > m.c; gcc -g -fno-merge-debug-strings m.c -o prog",
    );
    s.sections("prog").lacks(".debug_str ");
    s.sh("elfwright install-links bin; OBJCOPY=$PWD/bin/objcopy gdb-add-index -dwarf-5 prog");
    s.sections("prog").has(".debug_names").has(".debug_str ");
    s.assert_gdb_lists("prog", "main", "return 0");
}

#[test]
fn objects_with_localized_groups_link_side_by_side() {
    let s = built_by(
        "for name in a b; do
           echo \"void poke(); struct S { S() { n = 1; } int n; };
                  extern \\\"C\\\" int $name() { try { poke(); } catch (...) { return S().n; } return 0; }\" > $name.cc
           g++ -fPIC -c $name.cc; elfwright objcopy -G $name $name.o
         done
         echo 'extern \"C\" int a(), b(); void poke() { throw 1; } int main() { return a() + b() != 2; }' > m.cc
         clang++-22 -fuse-ld=lld m.cc a.o b.o -o prog",
    );
    s.sh("./prog; g++ m.cc a.o b.o; ./a.out");
    s.sh("g++ -c a.cc; elfwright objcopy -L a a.o; readelf -g a.o").has("COMDAT");
}

#[test]
fn a_globalized_symbol_is_never_made_local_by_keep_global() {
    let s = built_by("gcc -c free.c -o prog");
    s.sh("elfwright objcopy -G exported --globalize-symbol=counter --globalize-symbol=local_data prog");
    assert_eq!(s.sh("nm -gj --defined-only prog"), "counter\nexported\nlocal_data\n");
}

#[test]
fn tables_are_never_compressed() {
    let s = built_by("gcc -g3 -ffunction-sections -c prog.c -o prog");
    for table in [".symtab", ".strtab", ".rela.debug_info"] {
        s.fails(format!("elfwright objcopy --compress-sections {table}=zlib prog out")).has(table);
    }
    s.sh("elfwright objcopy --compress-sections '*=zlib' prog out.o; readelf -t out.o").has("ZLIB");
    assert_eq!(s.sh("llvm-nm-22 out.o"), s.sh("llvm-nm-22 prog"));
    assert_eq!(s.sh("clang-22 -fuse-ld=lld out.o; ./a.out"), "42\n");
}

#[test]
fn the_default_format_is_that_of_the_tools_name() {
    let s = built_by("gcc prog.c -o prog; elfwright install-links bin --prefix s390x-linux-gnu-");
    let header = |command: &str| {
        s.sh(format!("{command} prog.c out; readelf -h out | grep -E 'Class|Data|Machine'"))
    };
    for (ours, gnu) in [
        ("elfwright objcopy -O default", "objcopy"),
        ("bin/s390x-linux-gnu-objcopy -O default", "s390x-linux-gnu-objcopy"),
        ("elfwright objcopy -O s390x-linux-gnu", "s390x-linux-gnu-objcopy"),
    ] {
        assert_eq!(
            header(&format!("{ours} -I binary")),
            header(&format!("{gnu} -I binary -O default"))
        );
    }
    s.sh("elfwright objcopy -F default prog out; cmp prog out");
}

#[test]
fn standard_input_and_pipes_are_inputs() {
    let s = built_by("gcc -g prog.c -o prog; gcc -g -c prog.c; ar rc lib.a prog.o");
    for input in ["prog", "lib.a"] {
        s.sh(format!(
            "elfwright objcopy -g {input} expected
             cat {input} | elfwright objcopy -g - - | cmp - expected
             elfwright strip -g - < {input} | cmp - expected
             elfwright objcopy -g <(cat {input}) out; cmp out expected"
        ));
    }
    s.sh("cat prog | elfwright strip - -o stripped; ./stripped");
    assert_eq!(
        s.sh("chmod 600 prog; elfwright strip - -o private < prog; stat -c %a private"),
        "600\n"
    );
}

#[test]
fn conda_mold_links_large_zstd_sections_of_objects_and_archives() {
    let s = built_by(
        r"seq 900000 > text
          printf '.globl _start\n_start: ret\n.section .debug_info\n.incbin \42text\42\n' | as -o prog; ar rc lib.a prog",
    );
    for (input, command) in [
        ("prog", "objcopy --compress-debug-sections=zstd"),
        ("lib.a", "objcopy --compress-debug-sections=zstd"),
        ("prog", "compress --to zstd"),
    ] {
        s.sh(format!(
            "for threads in 1 3; do
               cp {input} with$threads; RAYON_NUM_THREADS=$threads elfwright {command} with$threads
             done
             cmp with1 with3; $TOOLS/mold/bin/ld.mold with1 -o out
             elfwright objcopy --dump-section .debug_info=linked out; cmp linked text"
        ));
        s.sh("readelf -t with1").has("ZSTD");
    }
}
