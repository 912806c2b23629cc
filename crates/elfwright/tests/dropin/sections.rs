//! Edits whose result is judged by using it.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};
use crate::summary::summary;

#[test]
fn a_program_runs_after_loaded_sections_are_edited() {
    for link in ["gcc", "gcc -static", "clang-22 -fuse-ld=lld"] {
        let s = built_by(&format!("{link} -g prog.c -o prog"));
        s.sh(r"elfwright objcopy --dump-section .rodata=rodata prog; cmp prog orig
               sed -i 's/%d$/%x/' rodata
               elfwright objcopy -R .note.ABI-tag -R .note.gnu.build-id --update-section .rodata=rodata prog");
        assert_eq!(s.sh("./prog"), "2a\n");
        s.sh("eu-readelf -ln prog").has("GNU_RELRO").lacks("Build ID");
        s.assert_no_new_lint("orig", "prog", "");
    }
}

#[test]
fn a_loaded_section_cannot_grow_into_the_next() {
    let s = with_program();
    s.fails("elfwright objcopy --update-section .interp=prog.c prog")
        .has("section .interp: it is loaded, and would grow into");
    s.sh("cmp prog orig");
}

#[test]
fn a_section_that_is_still_needed_cannot_go() {
    let s = built_by("gcc -c free.c -o prog");
    s.fails("elfwright objcopy -R .data prog").has("it needs symbol");
    s.fails("elfwright strip -N counter prog").has("cannot strip symbol counter");
    s.sh("cmp prog orig");
}

#[test]
fn a_removed_name_is_not_left_in_the_string_table() {
    let s = built_by("clang-22 -c free.c -o prog");
    s.sh("elfwright objcopy --redefine-sym hidden_helper=a -N _start --rename-section .comment=.b prog");
    s.fails("grep -E 'hidden_helper|_start|comment' prog");
}

#[test]
fn gcc_splits_dwarf_with_it() {
    let s = with_program();
    s.sh("elfwright install-links tools; strace -f -o trace -e trace=execve gcc -B tools -g -O1 -gsplit-dwarf -c prog.c
          grep -q 'tools/objcopy.*extract-dwo' trace; gcc prog.o -o prog");
    s.sections("prog.o").lacks(".dwo");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
    s.sh(
        "clang-22 -g -gsplit-dwarf=single -c prog.c; elfwright objcopy --split-dwo=prog.dwo prog.o",
    );
    s.sections("prog.o").lacks(".dwo");
    s.sh("llvm-dwarfdump-22 prog.dwo").has("hidden_helper");
}

#[test]
fn an_object_converts_to_x32_as_the_kernels_vdso_does() {
    let s = built_by("gcc -g -gz -O1 -fPIC -fcf-protection -c free.c -o prog");
    s.sh(
        "elfwright objcopy -O elf32-x86-64 prog x32.o; ld -m elf32_x86_64 -shared x32.o -o x32.so",
    );
    s.sh("readelf -hn x32.so").has("ELF32").has("IBT, SHSTK");
    s.sh("llvm-dwarfdump-22 x32.so").has("hidden_helper");
    let tables = |file| {
        let is_table = |line: &String| line.starts_with("symbol") || line.starts_with("relocation");
        summary(&s.read(file)).into_iter().filter(is_table).collect::<Vec<_>>()
    };
    assert_eq!(tables("x32.o"), tables("prog"));
    s.fails("elfwright objcopy -O elf32-i386 prog out")
        .has("relocations would mean something else");
}

#[test]
fn a_static_program_converts_to_32_bits_for_a_boot_loader() {
    let s = built_by("gcc -nostdlib -static free.c -o prog");
    s.sh("elfwright objcopy -O elf32-i386 prog out; objcopy -O binary prog a; objcopy -O binary out b; cmp a b");
    s.sh("readelf -h out").has("ELF32").has("80386");
}

#[test]
fn the_mini_debuginfo_recipe_works() {
    let s = with_program();
    s.sh("elfwright objcopy --only-keep-debug prog debug; echo hidden_helper > keep
          elfwright objcopy -S -R .comment -R .note.ABI-tag -R .data --keep-symbols=keep debug mini; xz mini
          elfwright strip prog; elfwright objcopy --add-section .gnu_debugdata=mini.xz prog");
    s.sh("gdb -nx -batch -ex 'info address hidden_helper' prog")
        .has("Symbol \"hidden_helper\" is at");
}

#[test]
fn compressing_and_linking_in_debians_order_works() {
    let s = with_program();
    s.sh("elfwright objcopy --only-keep-debug --compress-debug-sections prog stale.debug
          elfwright objcopy --only-keep-debug --compress-debug-sections=zstd prog prog.debug
          elfwright strip --remove-section=.comment --remove-section=.note prog
          elfwright objcopy --add-gnu-debuglink stale.debug prog; elfwright objcopy --add-gnu-debuglink prog.debug prog
          readelf -t stale.debug | grep -q ZLIB; rm stale.debug");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
}

/// Three units of annobin's notes: the first two adjoin.
const ATTRIBUTES: &str = r#".section .gnu.build.attributes,"",%note
.macro unit start, end
  .long 8, 16, 0x100; .ascii "GA$\0013a1\0"; .quad \start, \end
  .long 6, 0, 0x100; .ascii "GA*\002\003\0\0\0"
.endm
unit 0x1000, 0x1039; unit 0x1040, 0x1100; unit 0x9000, 0x9100; unit 0x9100, 0x9100
"#;

#[test]
fn build_attribute_notes_for_adjoining_ranges_are_merged() {
    let s = with_program();
    s.write("notes.s", ATTRIBUTES);
    s.sh("gcc prog.c notes.s -o prog; elfwright objcopy --merge-notes prog");
    assert_eq!(
        s.sh("readelf -nW prog | awk '/GA/ { print substr($1, 1, 3), $(NF - 2), $NF }'"),
        "GA$ 0x1000 0x1100\nGA* 0x1000 0x1100\nGA$ 0x9000 0x9100\nGA* 0x9000 0x9100\n"
    );
    s.sh("elfwright objcopy --remove-note=0x100 prog; eu-readelf -n prog")
        .has("Build ID")
        .lacks("GA");
}

#[test]
fn extract_symbol_leaves_a_file_to_link_against() {
    let s = built_by("gcc -nostdlib -static free.c -o prog");
    s.sh("elfwright objcopy --extract-symbol prog symbols");
    assert_eq!(s.sh("nm symbols"), s.sh("nm prog"));
    assert_eq!(s.sh("size symbols | awk 'NR == 2 { print $4 }'"), "0\n");
}

#[test]
fn memory_does_not_grow_with_a_section_that_is_copied() {
    let s = with_program();
    s.sh("truncate -s 300M big; ulimit -v 200000; elfwright objcopy --add-section .big=big prog; elfwright strip prog");
    assert_eq!(s.sh("./prog"), "42\n");
}

#[test]
fn the_section_names_are_never_compressed() {
    let s = built_by("seq 100 | sed 's/^/.section .a_long_name/' | as -o prog");
    s.sh("elfwright objcopy --compress-sections='*=zlib' prog");
    s.sections("prog").has(".a_long_name77");
}
