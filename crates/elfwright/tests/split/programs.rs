//! Splitting linked files from every toolchain.

use testkit::{Sandbox, Text};

use crate::common::{Questions, TARGETS, built_by, cross_built, with_program};

fn split_and_merge(s: &Sandbox, functions: &str) {
    s.sh("elfwright split prog").has("split 1 file");
    s.sections("prog").lacks(".debug_info").lacks(".symtab").has(".gnu_debuglink");
    s.assert_symbolizes_like_orig("prog", functions);
    s.assert_no_new_lint("orig", "prog", "");
    s.assert_no_new_lint("orig", "prog.debug", "--debuginfo");
    s.sh("elfwright merge prog prog.debug -o merged").has(": exact");
    s.sh("cmp merged orig");
}

fn check_c(build: &str) {
    let s = built_by(build);
    split_and_merge(&s, "^main$|hidden_helper");
    assert_eq!(s.sh("./prog"), "42\n");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
}

#[test]
fn gcc_program() {
    check_c("gcc -g -O1 prog.c -o prog");
}

#[test]
fn static_program() {
    let s = built_by("gcc -g -O1 -static prog.c -o prog");
    s.sh("elfwright split prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
    assert_eq!(s.sh("./prog"), "42\n");
    s.assert_symbolizes_like_orig("prog", "^main$|hidden_helper");
    // eu-elflint wants a symbol table for `.rela.plt`, though that names no symbol.
    s.sh("strip orig -o by-gnu");
    s.assert_no_new_lint("by-gnu", "prog", "");
}

#[test]
fn program_without_build_id() {
    check_c("gcc -gdwarf-4 -O1 -no-pie -Wl,--build-id=none prog.c -o prog");
}

#[test]
fn program_with_emitted_relocations() {
    check_c("gcc -g -O1 -Wl,--emit-relocs prog.c -o prog");
}

#[test]
fn clang_and_lld_program_with_relr() {
    check_c(
        "clang-22 -gdwarf-4 -gdwarf-aranges -O1 -fuse-ld=lld -Wl,-z,pack-relative-relocs prog.c -o prog",
    );
}

#[test]
fn program_that_is_compressed_already() {
    check_c("gcc -g -O1 -gz=zlib prog.c -o prog");
    let s = built_by("gcc -g3 -O1 -Wl,--compress-debug-sections=zlib-gnu prog.c -o prog");
    s.sh("elfwright split prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
    s.sections("prog").lacks("debug_");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
}

#[test]
fn segments_after_the_dwarf_move_down() {
    let s = built_by(
        "gcc -g3 -O1 prog.c -o prog
         head -c 1000000 /dev/zero > big; objcopy --add-section .debug_big=big prog
         patchelf --set-rpath /a/path/that/is/long/enough/to/need/a/new/segment prog",
    );
    split_and_merge(&s, "^main$");
    assert_eq!(s.sh("./prog"), "42\n");
    assert!(s.read("prog").len() < 50_000);
}

#[test]
fn shared_library_still_links_and_loads() {
    let s = built_by("gcc -g -O1 -shared -fPIC -Dmain=entry prog.c -o prog");
    split_and_merge(&s, "entry|hidden_helper");
    s.write("user.c", "int entry(int, char **); int main(void) { return entry(1, 0); }");
    assert_eq!(s.sh("gcc user.c ./prog -o user && ./user"), "42\n");
}

#[test]
fn rust_program_keeps_its_backtraces() {
    let s = built_by(r#"echo 'fn main() { panic!() }' > prog.rs; rustc -g prog.rs -o prog"#);
    split_and_merge(&s, "4prog4main");
    s.exits(101, "RUST_BACKTRACE=1 ./prog").stderr.has("prog::main").has("prog.rs:1");
}

fn check_go(go: &str) {
    let s = built_by(&format!(
        r#"printf 'package main\nfunc main() {{\n\tprintln(42)\n}}\n' > prog.go
           GOPATH=$PWD/go CGO_ENABLED=0 {go} build -o prog prog.go"#
    ));
    s.sh("elfwright split prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
    assert_eq!(s.sh("./prog 2>&1"), "42\n");
    s.sh("eu-unstrip prog prog.debug -o joined");
    s.assert_gdb_lists("prog", "main.main", "println(42)");

    s.sh("elfwright split orig -o staged --strip debug --debug-file staged.dbg; elfwright split staged
          elfwright compress staged.dbg --to zstd; elfwright split orig -o whole --debug-file staged.dbg");
    s.assert_gdb_lists("staged", "main.main", "println(42)");

    // Go's own tools need no DWARF, only the tables in the debug file.
    s.sh("elfwright extract orig --keep symbols -o symbols.debug");
    for file in ["prog.debug", "symbols.debug"] {
        s.sh(format!("chmod +x {file}; {go} version {file}")).has(": go1.");
        let address = "llvm-nm-22 orig | awk '$3 == \"main.main\" { print $1 }'";
        s.sh(format!("{address} | {go} tool addr2line {file}")).has("prog.go:2");
    }
}

#[test]
fn go_program() {
    check_go("go");
}

#[test]
fn conda_newest_go_program() {
    check_go("env GOROOT=$TOOLS/go/go $TOOLS/go/bin/go");
}

#[test]
fn every_class_and_byte_order() {
    for target in TARGETS {
        let s = cross_built(target);
        s.sh("elfwright split prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
        let lines = |file| {
            s.sh(format!("llvm-nm-22 orig | awk '/ [tT] / {{ print \"0x\" $1 }}' | llvm-addr2line-22 -fe {file}"))
        };
        assert_eq!(&lines("prog"), lines("orig").has("free.c:6"), "{target}");
        s.sh("llvm-dwarfdump-22 --verify prog.debug");
        s.assert_no_new_lint("orig", "prog", "");
        s.sh("for file in orig prog; do llvm-objcopy-22 -O binary $file $file.bin; done; cmp orig.bin prog.bin");
    }
}

#[test]
fn strip_levels_keep_what_they_say() {
    let s = with_program();
    s.sh("elfwright split orig -o debug --strip debug; elfwright split orig -o unneeded --strip unneeded");
    s.sh("nm debug").has("hidden_helper");
    s.sections("debug").lacks(".debug_info");
    s.sections("unneeded").lacks(".symtab");
    s.sh("cmp orig prog");
}

#[test]
fn mini_debuginfo_names_functions_without_the_debug_file() {
    let s = with_program();
    s.sh("elfwright split prog --mini-debuginfo; mv prog.debug elsewhere");
    s.sh("gdb -nx -batch -ex 'info address hidden_helper' prog")
        .has("Symbol \"hidden_helper\" is at");
    let symbols =
        s.sh("objcopy --dump-section .gnu_debugdata=mini.xz prog unused; xz -d mini.xz; nm mini");
    symbols.has("t hidden_helper").lacks("printf").lacks("_IO_stdin_used");
    s.sh("elfwright merge prog elsewhere -o merged; cmp merged orig");
}

#[test]
fn a_file_without_section_headers_has_nothing_to_remove() {
    let s = built_by("gcc -g prog.c -o prog; llvm-objcopy-22 --strip-sections prog");
    s.sh("elfwright split prog; cmp prog orig").has("nothing to remove (1)");
    let id = s.sh("eu-readelf -n prog | awk '/Build ID/ { printf $3 }'");
    s.sh("elfwright inspect prog").has(format!("build ID    {id}\n"));
}

#[test]
fn a_file_over_4_gib() {
    let s = with_program();
    // An added section is made to cover a huge hole at the end of the file.
    s.sh("echo > empty; llvm-objcopy-22 --add-section .debug_huge=empty prog");
    let mut bytes = s.read("prog");
    let (start, size) = (bytes.len().next_multiple_of(4096) as u64, (4 << 30) + 4096u64);
    let header = crate::damaged::section_header_offset(&bytes, ".debug_huge");
    bytes[header + 24..header + 40]
        .copy_from_slice(&[start.to_le_bytes(), size.to_le_bytes()].concat());
    s.write("prog", bytes);
    s.sh(format!("truncate -s {} prog; printf 'the end.' >> prog", start + size - 8));

    s.sh("(ulimit -v 1000000; elfwright -j2 split prog -o stripped --compress zstd)");
    assert_eq!(s.sh("./stripped"), "42\n");
    s.sh("readelf -tW stripped.debug").has(format!("ZSTD, {size:016x}"));
    s.sh("elfwright compress stripped.debug --to none -o plain.debug; rm prog");
    s.sh("llvm-nm-22 plain.debug").has("hidden_helper");
    s.sh("tail -c 100000 plain.debug | grep -c 'the end.'");
}

/// Rust's libraries export their metadata from such a section.
#[test]
fn a_dynamic_symbol_follows_a_section_that_is_not_loaded() {
    let s = built_by(
        r#"printf '.section .debug_str\n.zero 9\n.section .meta\n.globl meta\nmeta: .zero 4\n' > lib.s
           clang-22 -c lib.s; ld.lld-22 -shared lib.o -o prog"#,
    );
    s.sh("elfwright split prog; llvm-readobj-22 --dyn-syms prog").has("Section: .meta");
    s.sh("elfwright merge prog prog.debug -o merged; cmp merged orig");
}
