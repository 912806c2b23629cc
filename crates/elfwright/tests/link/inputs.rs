//! Each way in which a link can come by a file.

use testkit::Text;

use crate::{Project, with_each_linker};

with_each_linker!(response_files_archives_and_scripts);
fn response_files_archives_and_scripts(linker: &str) {
    let project = Project::new();
    project.write("outer.rsp", "main.o\r\n\r\n@inner.rsp\r\n");
    project.write("inner.rsp", "\"sub dir/libthin.a\" -o by\\ response\n");
    project.write("exports.map", "/* none else */\r\nV1 { global: one; local: *; };\r\n");
    project.write("dynamic.list", "{ main; };\n");
    project.sh(format!(
        r#"{linker} gcc -fPIC -c main.c one.c; mkdir "sub dir"; ln -s "sub dir" linked
        ar rcT "sub dir/libthin.a" one.o; ar rcT libabsolute.a "$PWD/one.o"
        echo "INPUT(\"$PWD/main.o\") GROUP(-lthin)" > inputs.ld
        record -- $ld -e main @outer.rsp
        record -- gcc $use main.o -L linked/../linked -lthin -Wl,--dynamic-list=dynamic.list -o thin
        record -- gcc $use main.o libabsolute.a -o absolute
        record -- gcc $use inputs.ld -L"$PWD/linked" -o scripted
        record -- gcc $use -shared one.o -Wl,--version-script,"$PWD/exports.map",-soname,libone.so -o libone.so
        replays_identically "by response" thin absolute scripted libone.so"#
    ));
}

with_each_linker!(relocatable_output);
fn relocatable_output(linker: &str) {
    Project::new().sh(format!(
        "{linker} gcc -c main.c one.c; record -- $ld -r main.o one.o -o both.o; replays_identically both.o"
    ));
}

with_each_linker!(full_linker_script: gnu lld);
fn full_linker_script(linker: &str) {
    let project = Project::new();
    project.write("main.ld", "ENTRY(main) OUTPUT(image) INCLUDE sections.ld\n");
    project.write("parts/sections.ld", "SECTIONS { .text 0x1000 : { one.o(.text) *(.text) } }\n");
    project.sh(format!(
        "{linker} gcc -c main.c one.c; record -- $ld -Lparts -T main.ld main.o one.o; replays_identically image"
    ));
}

#[test]
fn indirect_libraries_are_kept_even_if_the_linker_did_not_open_them() {
    let project = Project::new();
    project.write("top.c", "int deep(void); int one(void) { return deep(); }\n");
    project.write("deep.c", "int deep(void) { return 1; }\n");
    project.sh(
        r#"mkdir private; gcc -shared -fPIC deep.c -Wl,-soname,libdeep.so.1 -o private/libdeep.so.1.0
        ln -s libdeep.so.1.0 private/libdeep.so.1
        gcc -shared -fPIC top.c private/libdeep.so.1 -Wl,-soname,libtop.so,-rpath,"$PWD/private" -o libtop.so
        record -- gcc main.c -L. -ltop -o by-gnu
        record -- gcc -fuse-ld=lld main.c -L. -ltop -o by-lld
        replays_identically by-gnu by-lld
        elfwright link replay suite/by-lld --linker ld.bfd -o replayed; cmp replayed built/by-gnu"#,
    );
}

#[test]
fn a_library_that_an_object_asks_for() {
    let project = Project::new();
    project.write("asks.c", "#pragma comment(lib, \"one\")\n#include \"main.c\"\n");
    project.sh("clang -c asks.c one.c; ar rc libone.a one.o; ar rc libasks.a asks.o
        record -- clang -fuse-ld=lld -L. -lasks -o app; replays_identically app");
}

#[test]
fn a_relocatable_link_takes_the_static_library() {
    Project::new()
        .sh("gcc -fPIC -c main.c one.c; ar rc libone.a one.o; gcc -shared one.o -o libone.so
        record -- ld -r main.o -L. -lone -o both.o; replays_identically both.o");
}

#[test]
fn a_library_for_another_machine_is_passed_over() {
    Project::new().sh("mkdir arm host; aarch64-linux-gnu-gcc -c one.c; ar rc arm/libone.a one.o
        gcc -c one.c; ar rc host/libone.a one.o
        record -- gcc main.c -Larm -Lhost -lone -o app; replays_identically app");
}

#[test]
fn names_that_are_not_text_and_raw_inputs() {
    Project::new().sh(r#"gcc -c one.c -o $'\xff"\'.o'; printf 'INPUT(nothing)' > data.bin
        record -- ld -r $'\xff"\'.o' -b binary data.bin -o both.o; replays_identically both.o"#);
}

#[test]
fn an_input_that_the_link_overwrites() {
    Project::new().sh(
        "gcc -c main.c one.c; record -- ld.lld -r main.o one.o -o main.o; replays_identically main.o",
    );
}

#[test]
fn a_temp_name_that_the_linker_writes_into_the_output_is_kept() {
    let project = Project::new();
    project
        .write("one.s", ".globl one\none:\nlocal: mov $1, %eax\nret\n.section .note.GNU-stack\n");
    project.sh("record -- gcc main.c one.s -o app; readelf -s app | grep 'FILE.* cc'; replays_identically app");
}

#[test]
fn a_library_with_no_soname_by_absolute_path_is_a_reported_exception() {
    let replayed = Project::new()
        .sh(r#"gcc -shared -fPIC one.c -o libone.so; record -- gcc main.c "$PWD/libone.so" -o app
        elfwright link replay ../links -o replayed"#);
    replayed.has("different: a library with no SONAME");
}

#[test]
fn the_value_of_an_unknown_option_is_no_input() {
    Project::new().sh("record -- gcc -fuse-ld=gold hello.c -Wl,--icf,all -o by-gold
        record -- gcc -fuse-ld=lld hello.c -Wl,--threads,1,--pack-dyn-relocs,relr -o by-lld
        replays_identically by-gold by-lld");
}

with_each_linker!(a_script_names_a_file_in_a_default_folder: gnu gold);
fn a_script_names_a_file_in_a_default_folder(linker: &str) {
    Project::new().sh(format!(
        "{linker} gcc -fPIC -c one.c; echo 'INPUT(libm.so.6)' > in.ld
        record -- $ld -shared one.o in.ld -o one.so; replays_identically one.so"
    ));
}

#[test]
fn a_library_that_is_linked_against_its_last_version() {
    Project::new().sh(
        "gcc -fPIC -c main.c one.c; ld -shared one.o -soname libone.so -o libone.so.1; ln -s libone.so.1 libone.so
        record -- ld.lld -shared main.o -L. -lone -o libone.so.1; replays_identically libone.so.1",
    );
}

with_each_linker!(a_raw_input_by_absolute_path_keeps_its_symbols: gnu gold lld);
fn a_raw_input_by_absolute_path_keeps_its_symbols(linker: &str) {
    Project::new().sh(format!(
        r#"{linker} record -- $ld -m elf_x86_64 -shared -b binary "$PWD/one.c" "$PWD/main.c" -o data.so
        replays_identically data.so"#
    ));
}

#[test]
fn what_follows_two_dashes_is_ignored_by_gnu_ld_and_is_input_to_gold() {
    Project::new().sh("gcc -fPIC -c main.c one.c; cp one.o ./-x.o
        record -- ld.bfd -shared one.o -lm -o ends --
        record -- ld.bfd -shared one.o -o ignores -- main.o gone.o -o other
        record -- ld.gold -shared -o takes -lm -- main.o -x.o
        replays_identically ends ignores takes");
}

#[test]
fn each_of_many_libraries_is_found_in_the_first_of_many_folders() {
    Project::new().sh(
        r#"gcc -fPIC -c main.c one.c; ar rc one.a one.o; ar rc empty.a; mkdir {1..100}; ln -s 50 linked
        for n in {1..100}; do cp empty.a $n/lib$n.a; echo "-Lgone$n -L$n -l$n"; done > many
        cp one.a 50/liblast.a; cp empty.a 70/liblast.a; echo 'INPUT(liblast.a)' > 90/libscript.so
        record -- ld -shared main.o -Llinked @many -lscript -llast -o out.so; replays_identically out.so"#,
    );
}

#[test]
fn an_incremental_link_is_a_reported_exception() {
    Project::new()
        .sh("gcc -c main.c one.c; record -- ld.gold --incremental -z norelro -e main main.o one.o
        elfwright link replay ../links -o replayed")
        .has("different: an incremental link");
}

#[test]
fn a_file_that_only_an_option_for_llvm_names_is_captured_unless_it_is_written() {
    Project::new().sh(r#"clang -O1 -fPIC -flto -c one.c; printf 'v1\nf one\nc 0\n' > blocks.txt; echo old > stats.txt
        record -- ld.lld -shared one.o "--lto-basic-block-sections=$PWD/blocks.txt" \
            --plugin-opt=stats-file=stats.txt -o one.so
        replays_identically one.so; test -z "$(find suite -name stats.txt)"
        cd suite/one.so; ld.lld @response.txt; cmp one.so ../../built/one.so"#);
}
