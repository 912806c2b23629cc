//! Splitting relocatable objects and kernel modules.

use testkit::{Sandbox, Text, sandbox};

use crate::common::{Questions, TARGETS, built_by, cross_built, sign_module, with_program};

const TEMPLATES: &str = "#include <cstdio>
#include <vector>
struct Answer { int value; };
template <class T> inline T pick(std::vector<T> &all) { return all.at(1); }
int main() { std::vector<Answer> all{{1}, {42}}; std::printf(\"%d\\n\", pick(all).value); }
";

/// Splits `prog.o`; it must link to the same code as before, and merge back.
fn check_object(s: &Sandbox, link: &str) {
    s.sh(format!(
        "cp prog.o orig.o
         image() {{ {link} $1 -Wl,--build-id=none -o linked; llvm-objcopy-22 -O binary linked $1.bin; }}
         image orig.o
         for level in debug unneeded all; do
             elfwright split orig.o -o prog.o --strip $level --debug-file $level.debug
             image prog.o; cmp orig.o.bin prog.o.bin
             elfwright merge prog.o $level.debug -o merged.o; cmp merged.o orig.o
         done"
    ));
    s.sections("prog.o").lacks(".debug_info").has(".symtab");
}

#[test]
fn section_groups_survive() {
    let s = sandbox!();
    s.write("prog.cc", TEMPLATES);
    for compiler in ["g++ -g3", "clang++-22 -g"] {
        s.sh(format!(
            "rm -f *.debug; {compiler} -fdebug-types-section -ffunction-sections -c prog.cc"
        ));
        check_object(&s, "g++");
        assert_eq!(s.sh("./linked"), "42\n");
        s.assert_no_new_lint("orig.o", "prog.o", "");
    }
}

#[test]
fn relocations_of_every_machine_follow_their_symbols() {
    for target in TARGETS {
        let link =
            format!("clang-22 --target={target} -fuse-ld=lld -nostdlib -static -Wl,-e,_start");
        check_object(&cross_built(target), &link);
    }
}

#[test]
fn compact_relocations_follow_their_symbols() {
    for target in ["x86_64-linux-gnu", "powerpc-linux-gnu"] {
        let clang = format!("clang-22 --target={target}");
        let s = built_by(&format!(
            "{clang} -g -O1 -Wa,--crel,--allow-experimental-crel -c free.c -o prog; cp prog prog.o"
        ));
        check_object(&s, &format!("{clang} -fuse-ld=lld -nostdlib -static"));
        s.sections("prog.o").has("CREL");
    }
}

#[test]
fn the_address_significance_table_is_renumbered() {
    let s = built_by("clang-22 -g -O1 -faddrsig -ffunction-sections -c free.c -o prog");
    s.sh("elfwright split prog");
    let table = |file| {
        s.sh(format!("llvm-readelf-22 --addrsig {file} | awk '/^ +[0-9]+:/ {{ print $2 }}'"))
    };
    assert_eq!(&table("prog"), table("orig").has("optional"));
    s.sh("ld.lld-22 --icf=safe --fatal-warnings prog -o linked");
}

#[test]
fn more_sections_than_the_header_can_count() {
    let s = sandbox!();
    let function =
        |n| format!(".section .text.f{n},\"ax\"\n.globl f{n}\nf{n}: mov ${n}, %eax\nret\n");
    let functions: String = (0..66_000).map(function).collect();
    s.write(
        "many.s",
        format!(".section .debug_first\n.byte 1\n{functions}.section .note.GNU-stack\n"),
    );
    s.write("main.c", "int f65999(void); int main(void) { return f65999() != 65999; }");
    s.sh("clang-22 -c many.s; cp many.o orig.o; elfwright split many.o");
    s.sh("clang-22 -fuse-ld=lld main.c many.o -o prog; ./prog");
    s.sh("llvm-readelf-22 -s many.o.debug | tail -1").has("f65999");
    s.sh("elfwright merge many.o many.o.debug -o merged.o; cmp merged.o orig.o");
}

#[test]
fn a_section_of_unknown_type_is_kept_as_it_is() {
    let s = with_program();
    s.write("odd.s", ".section .odd,\"\",@0x6abcdef0\n.ascii \"opaque bytes\"\n");
    s.sh("gcc -g -c prog.c; clang-22 -c odd.s; ld.lld-22 -r prog.o odd.o -o both.o; elfwright split both.o");
    s.sh("llvm-readelf-22 -p .odd both.o").has("opaque bytes");
    s.sections("both.o").has("LOOS+0xabcdef0");
}

#[test]
fn btf_stays_in_the_stripped_file() {
    let s = built_by(
        "echo 'int probe(int *p) { return *p; }' > b.c; clang-22 --target=bpf -g -O2 -c b.c -o prog",
    );
    s.sh("elfwright split prog");
    s.sections("prog").has(" .BTF ").has(" .BTF.ext ").has(".rel.BTF.ext").lacks(".debug_info");
}

#[test]
fn the_debug_file_of_an_object_can_be_relocated() {
    let s = built_by("gcc -g -O1 -c prog.c -o prog");
    s.sh("elfwright split prog");
    let dump =
        |file| s.sh(format!("llvm-dwarfdump-22 --debug-info --debug-line {file} | tail -n +2"));
    assert_eq!(&dump("prog.debug"), dump("orig").has("hidden_helper"));
}

#[test]
fn a_signed_module_is_left_alone_unless_forced() {
    let s = built_by("gcc -g -c free.c -o prog");
    sign_module(&s, "prog");
    s.sh("cp prog orig");
    for verb in ["split prog", "compress prog --to zstd"] {
        s.exits(0, format!("elfwright {verb}; cmp prog orig; test ! -e prog.debug"))
            .stderr
            .has("--force");
    }
    s.exits(0, "elfwright split prog --force").stderr.has("dropped the module signature");
    s.sh("elfwright compress orig --to zstd --force -o compressed");
    s.fails("grep -l 'Module signature' prog compressed");
    s.sh("elfwright merge prog prog.debug -o merged; cmp merged orig");
}
