//! Kernel modules keep the relocations of their addresses, and objects keep all of theirs.

use dwarfcheck::programs::Language;
use testkit::{Sandbox, Text};

use crate::support::{Shrinking, built};

const THIS_MODULE: &str = r#"__attribute__((section(".gnu.linkonce.this_module"))) char this_module[8] = "m";
    __thread int per_thread = 1;
    static inline __attribute__((always_inline)) int twice(int n) { return per_thread += 2 * n; }
    __attribute__((section(".init.text"))) int start(int count) { return twice(count) + 1; }"#;

/// `a` is a module of several units.
fn module(compile: &str, linker: &str) -> Sandbox {
    let script = format!(
        "echo '{THIS_MODULE}' > unit_m.c; {compile} -g -c unit*.c; {linker} -r unit*.o -o a"
    );
    built(7, Language::C, script)
}

#[test]
fn addresses_keep_their_relocations_and_the_rest_are_applied() {
    for (compile, linker) in [
        ("gcc -O2", "ld"),
        ("gcc -O2 -gdwarf-4 -ffunction-sections -gz", "ld"),
        ("clang-22 -O2 -ffunction-sections", "ld.lld-22"),
        ("clang-22 -O2 --target=armv7-linux-gnueabihf -gdwarf-4", "ld.lld-22"),
        ("clang-22 -O1 --target=powerpc64-linux-gnu", "ld.lld-22"),
    ] {
        let s = module(compile, linker);
        s.shrinks();
        s.sh("llvm-readelf-22 -r b")
            .has(".debug_line' at")
            .lacks(" .debug_str")
            .lacks(" .debug_abbrev");
    }
}

#[test]
fn readers_place_a_module_at_its_load_address() {
    let s = module("gcc -O2", "ld");
    s.shrinks();
    let gdb = "gdb -nx -batch -ex \"add-symbol-file $f 0x500000 -s .init.text 0x900000\" \
        -ex 'info line start' -ex 'info scope start' -ex 'break twice'";
    s.same_answers(gdb).has("0x900000 <start>");
    s.same_answers("eu-addr2line -e $f -f -i -j .init.text 0").has("twice inlined at");
    let functions = "nm a | awk '$2 == \"T\" { print \"0x\" $1 }' | sort | tail -n 3";
    s.sh(format!(
        "diff <({functions} | llvm-addr2line-22 -e b) <({functions} | addr2line -e a -j .text)"
    ));
}

/// LLVM reads `.debug_aranges` without its relocations. binutils applies them as gdb does.
#[test]
fn llvm_finds_each_unit_of_a_module_for_another_machine() {
    for (compile, target) in [
        ("aarch64-linux-gnu-gcc", "aarch64"),
        ("clang-22 -gdwarf-4 -gdwarf-aranges --target=s390x-linux-gnu", "s390x"),
    ] {
        let s = module(&format!("{compile} -O2"), &format!("{target}-linux-gnu-ld"));
        s.shrinks();
        s.same_answers(format!(
            r"{target}-linux-gnu-objdump --dwarf=aranges $f | grep -E '^ +[0-9a-f]{{16}} '"
        ));
        s.sh("llvm-objcopy-22 -R .debug_aranges -R .rela.debug_aranges a whole
              llvm-objcopy-22 -R .elfwright.shrunk b again; elfwright shrink again --json")
            .has("nothing_to_gain");
        let ask = r#"llvm-nm-22 a | awk '/ enter/ { print "0x" $1 }' | llvm-addr2line-22 -e"#;
        s.sh(format!("diff <({ask} whole) <({ask} b); {ask} b")).has("unit3.c");
    }
}

#[test]
fn a_module_that_is_split_and_merged_again_has_lost_nothing() {
    let s = module("gcc -O2", "ld --build-id");
    s.sh("cp a m.ko; elfwright split m.ko --shrink; elfwright merge m.ko m.ko.debug -o whole");
    s.sh("readelf -S m.ko.debug").has(".elfwright.shrunk");
    s.assert_nothing_lost("a", "m.ko.debug");
    s.assert_nothing_lost("a", "whole");
}

#[test]
fn relocations_of_distances_leave_a_module_as_it_was() {
    let s = module("clang-22 -O2 --target=riscv64-linux-gnu -mrelax", "ld.lld-22");
    s.sh("elfwright shrink a -o b 2>&1; cmp a b").has("relocation of .debug_");
}

#[test]
fn an_object_that_is_still_to_be_linked_is_left_alone() {
    let s = built(7, Language::C, "gcc -g -c unit*.c; ld -r unit*.o -o a.o");
    s.sh("elfwright shrink a.o -o b.o --json; cmp a.o b.o").has("not_linked");
    s.sh("elfwright extract a.o --shrink -o a.debug; readelf -r a.debug").has(".debug_abbrev");
}

#[test]
fn the_object_that_makes_a_module_of_the_others_is_still_to_be_linked() {
    let s = module("gcc -O2", "ld");
    s.sh("cp a m.mod.o; elfwright shrink m.mod.o; ld -r unit_m.o m.mod.o -z muldefs -o m.ko
          cmp a m.mod.o; llvm-dwarfdump-22 --debug-info m.ko 2>&1 > dump | cmp - <(true)");
}
