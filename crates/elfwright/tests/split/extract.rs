//! What a debug file must keep.

use testkit::Text;

use crate::common::{Questions, built_by, cross_built, with_program};

#[test]
fn symbolizers_need_nothing_but_the_debug_file() {
    for build in ["gcc -g -O1", "clang-22 -gdwarf-4 -gdwarf-aranges -O1 -fuse-ld=lld"] {
        let s = built_by(&format!("{build} prog.c -o prog"));
        s.sh("elfwright extract prog -o out.debug; cmp prog orig");
        s.assert_symbolizes_like_orig("out.debug", "^main$|hidden_helper");
        s.assert_gdb_lists("out.debug", "hidden_helper", "return twice(n)");
        s.assert_no_new_lint("orig", "out.debug", "--debuginfo");
        s.sh("objcopy out.debug copy.debug; llvm-objcopy-22 out.debug copy.debug");
    }
}

#[test]
fn placeholders_and_segments_keep_their_addresses_and_sizes() {
    for target in ["x86_64-linux-gnu", "s390x-linux-gnu", "mips-linux-gnu"] {
        let s = cross_built(target);
        s.sh("elfwright extract prog -o out.debug");
        for query in [
            r"-SW $file | sed 's/^.*\] //' | awk '$7 ~ /A/ { print $1, $3, $5 }'",
            r"-lW $file | awk '/^  LOAD/ { print $3, $4, $6 }'",
            "-h $file | grep -E 'Class|Data|Machine|Entry|Flags'",
        ] {
            let ask = |file| s.sh(format!("file={file}; llvm-readelf-22 {query}"));
            assert_eq!(&ask("out.debug"), ask("orig").has("0"), "{target}");
        }
        s.sections("out.debug").has(".text             NOBITS");
    }
}

#[test]
fn the_note_segment_points_at_the_notes() {
    let s = built_by(
        "echo 'SECTIONS { .text : { *(.text*) } .data : { . += 100000; *(.data) } .notes : { *(.note.gnu.build-id) } }' > late.ld
         gcc -g -nostdlib -static -Wl,--build-id,-T,late.ld,-z,max-page-size=0x200000 free.c -o prog",
    );
    s.sh("elfwright extract prog -o out.debug; cp out.debug bare");
    // With e_shoff and e_shnum cleared, readelf has only the program headers to go by.
    let mut bare = s.read("bare");
    bare[40..48].fill(0);
    bare[60..64].fill(0);
    s.write("bare", bare);
    let id = |file| s.sh(format!("llvm-readelf-22 -n {file} | grep 'Build ID'"));
    assert_eq!(id("bare"), id("orig"));
    assert!(s.read("out.debug").len() < 20_000);
}

#[test]
fn relocation_sections_keep_their_links() {
    let s = built_by("gcc -g -c prog.c -o prog");
    s.sh("elfwright extract prog -o out.debug");
    let links = |file| {
        s.sh(format!(
            r"llvm-readelf-22 -SW {file} | sed 's/^.*\] //' | awk '/RELA/ {{ print $1, $8, $9 }}'"
        ))
    };
    assert_eq!(&links("out.debug"), links("orig").has(".rela.debug_info"));
}

#[test]
fn plt_entries_can_be_named() {
    let s = with_program();
    s.sh("elfwright extract prog -o out.debug");
    s.sh("llvm-objdump-22 -d -j .plt out.debug").has("<printf@plt>");
}

#[test]
fn the_link_to_a_dwz_file_survives() {
    let s = built_by(
        "gcc -g -O1 prog.c -o prog; cp prog other; dwz -m shared.dwz -M $PWD/shared.dwz prog other",
    );
    s.sh("elfwright extract prog -o out.debug; elfwright split prog");
    for file in ["out.debug", "prog"] {
        s.sh(format!("gdb -nx -batch -ex 'ptype main' {file}")).has("int (int, char **)");
    }
}

#[test]
fn keep_symbols_drops_the_dwarf() {
    let s = with_program();
    s.sh("elfwright extract prog --keep symbols -o out.debug");
    s.sections("out.debug").lacks(".debug_");
    assert_eq!(s.sh("llvm-nm-22 -j -S out.debug"), s.sh("llvm-nm-22 -j -S orig"));
}

#[test]
fn compressed_sections_are_copied_unless_a_format_is_named() {
    let s = built_by("gcc -g3 prog.c -o prog; llvm-objcopy-22 --compress-debug-sections=zstd prog");
    s.sh("elfwright extract prog -o copied.debug; elfwright extract prog --compress zlib -o converted.debug");
    let stored = |file| s.sh(format!("llvm-readelf-22 -x .debug_str {file}"));
    assert_eq!(stored("copied.debug"), stored("orig"));
    s.sh("readelf -t converted.debug").has("ZLIB").lacks("ZSTD");
}

#[test]
fn debians_libc_debug_file_extracts_and_converts() {
    let s = with_program();
    s.sh(r#"libc=$(gcc -print-file-name=libc.so.6)
        id=$(readelf -n $libc 2>/dev/null | awk '/Build ID/ { print $3 }')
        cp /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug orig
        elfwright extract orig -o extracted.debug; cmp orig extracted.debug
        elfwright extract orig --compress zstd -o zstd.debug
        elfwright compress zstd.debug --to none -o none.debug
        elfwright compress none.debug --to zlib -o zlib.debug
        elfwright merge $libc zlib.debug -o merged"#);
    for file in ["none.debug", "zlib.debug", "merged"] {
        s.assert_symbolizes_like_orig(file, "^_int_malloc$|^__vfprintf_internal$");
    }
}

#[test]
fn a_file_with_no_debug_info_is_an_error() {
    let s = built_by("gcc -nostdlib -static -s free.c -o prog");
    s.fails("elfwright extract prog -o out.debug").has("prog: it has no debug info and no symbols");
    s.sh("test ! -e out.debug");
}
