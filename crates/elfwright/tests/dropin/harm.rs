//! The inputs on which the peers do harm. Those about archives are in `archives`.

use testkit::Text;

use crate::common::{Questions, built_by, cross_built, with_program};

#[test]
fn a_payload_stays_the_tail_at_its_offset() {
    let s = built_by("gcc -g prog.c -o prog; echo PAYLOAD >> prog");
    s.sh("elfwright strip prog; elfwright objcopy --add-gnu-debuglink=orig prog");
    let (stripped, original) = (s.read("prog"), s.read("orig"));
    assert!(stripped.len() == original.len() && stripped.ends_with(b"PAYLOAD\n"));
    s.sections("prog").lacks(".symtab");
    s.fails("elfwright objcopy --add-gnu-debuglink=prog orig").has("appended");
}

#[test]
fn a_symlink_and_hard_links_stay() {
    let s = with_program();
    s.sh("ln prog second; ln -s prog alias; elfwright strip alias; test -L alias; test prog -ef second");
    s.sections("second").lacks(".symtab");
}

#[test]
fn another_machines_file_is_stripped() {
    let s = cross_built("riscv64-linux-gnu");
    s.sh("elfwright strip prog; riscv64-linux-gnu-readelf -lA prog")
        .has("RISCV_ATTRIBUT")
        .has("Tag_RISCV_arch");
    s.sections("prog").lacks(".symtab");
}

#[test]
fn compact_relocations_still_link() {
    let s = built_by("clang-22 -g -O1 -Wa,--crel,--allow-experimental-crel -c prog.c -o prog");
    for tool in ["strip -g", "strip --strip-unneeded", "eu-strip -f prog.debug"] {
        assert_eq!(
            s.sh(format!(
                "cp orig prog; elfwright {tool} prog; clang-22 -fuse-ld=lld prog; ./a.out"
            )),
            "42\n"
        );
    }
}

#[test]
fn safe_folding_still_works_after_stripping() {
    let s = built_by(
        "echo 'static int unused; int a(void) { return 1; } int b(void) { return 1; } int c(void) { return 1; }
               int (*volatile taken)(void) = c; int main(void) { return a() + b() + unused; }' > same.c
         clang-22 -g -O1 -fno-inline -faddrsig -ffunction-sections -c same.c -o prog",
    );
    s.sh("elfwright strip -g prog");
    let folded = |file| {
        s.sh(format!("cp {file} x.o; clang-22 -fuse-ld=lld -Wl,--icf=safe,--print-icf-sections,--fatal-warnings x.o"))
    };
    assert_eq!(&folded("prog"), folded("orig").has(".text.b").lacks(".text.c"));
}

#[test]
fn zdebug_sections_are_stripped_inflated_and_converted() {
    let s = built_by("gcc -g3 -Wl,--compress-debug-sections=zlib-gnu prog.c -o prog");
    s.sh("elfwright strip -g prog -o stripped; elfwright objcopy --decompress-debug-sections prog plain
          elfwright objcopy --compress-debug-sections=zstd prog zstd");
    s.sections("stripped").lacks("debug_");
    s.sh("llvm-dwarfdump-22 plain").has("hidden_helper");
    s.sh("llvm-dwarfdump-22 zstd").has("hidden_helper");
}

#[test]
fn zlib_is_converted_to_zstd() {
    let s = built_by("gcc -g3 -gz=zlib prog.c -o prog");
    s.sh("elfwright objcopy --compress-debug-sections=zstd prog; readelf -t prog")
        .has("ZSTD")
        .lacks("ZLIB");
}

#[test]
fn symbols_are_not_renumbered_under_a_section_of_unknown_format() {
    let s = with_program();
    s.write(
        "odd.yaml",
        "--- !ELF
FileHeader: { Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_REL, Machine: EM_X86_64 }
Sections: [{ Name: .odd, Type: 0x6abcdef0, Link: .symtab, Content: '02000000' }]
Symbols: [{ Name: first, Index: SHN_ABS }, { Name: second, Index: SHN_ABS, Binding: STB_GLOBAL }]
",
    );
    s.sh("yaml2obj-22 odd.yaml -o odd.o; cp odd.o orig.o");
    s.fails("elfwright strip -N first odd.o").has(".odd").has("format is unknown");
    s.sh("cmp odd.o orig.o; elfwright objcopy --redefine-sym first=renamed odd.o");
    s.sh("llvm-readelf-22 -s odd.o | grep ' 2: '").has("second");
    s.sh("elfwright strip -N renamed -R .odd odd.o; nm odd.o").lacks("renamed");
}

#[test]
fn a_payload_does_not_cost_a_copy_the_crc_that_a_link_holds() {
    let s = built_by("gcc -g prog.c; elfwright strip -N hidden_helper a.out -o prog");
    s.sh("echo PAYLOAD >> prog; cp prog alone");
    s.sh("objcopy -S --add-gnu-debuglink=prog prog stripped");
    s.fails("elfwright objcopy --weaken-symbol main prog").has("no room");
    s.sh("cmp prog alone; elfwright objcopy --weaken-symbol main alone; nm alone").has("W main");
}
