//! Joining halves.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};

const PEER_SPLITS: [&str; 3] = [
    "objcopy --only-keep-debug --compress-debug-sections prog prog.debug; objcopy $STRIP --add-gnu-debuglink=prog.debug prog",
    "llvm-objcopy-22 --only-keep-debug prog prog.debug; llvm-objcopy-22 $STRIP --add-gnu-debuglink=prog.debug prog",
    "eu-strip -f prog.debug prog",
];

#[test]
fn programs_split_by_other_tools_are_joined() {
    for split in PEER_SPLITS {
        let s = with_program();
        s.sh(format!("STRIP=-S; {split}"));
        s.sh("elfwright merge prog prog.debug -o merged; rm prog.debug").has("not exact");
        assert_eq!(s.sh("./merged"), "42\n");
        assert_eq!(s.sh("nm merged"), s.sh("nm orig"));
        s.assert_symbolizes_like_orig("merged", "^main$|hidden_helper");
        s.assert_no_new_lint("orig", "merged", "");
    }
}

#[test]
fn objects_split_by_other_tools_link_with_their_dwarf() {
    for split in PEER_SPLITS {
        let s = built_by(
            "g++ -x c++ -g3 -fno-inline -include string -fdebug-types-section -c prog.c -o prog",
        );
        s.sh(format!("STRIP=--strip-unneeded; {split}"));
        s.sh("elfwright merge prog prog.debug -o merged.o; g++ merged.o -o linked");
        assert_eq!(s.sh("./linked"), "42\n");
        s.assert_gdb_lists("linked", "hidden_helper", "return twice(n)");
    }
}

#[test]
fn converting_what_was_plain_keeps_the_merge_exact() {
    let s = with_program();
    s.sh("elfwright split prog; for format in zstd zlib-gnu none; do
              elfwright compress prog.debug --to $format; elfwright merge prog prog.debug -o merged; cmp merged orig
          done");
}

#[test]
fn converting_what_was_compressed_is_reported_as_not_exact() {
    let s = built_by("gcc -g -O1 -gz prog.c -o prog");
    s.sh("elfwright split prog --compress none");
    s.sh("elfwright merge prog prog.debug -o merged --json").has(r#""exact": false"#);
    s.assert_symbolizes_like_orig("merged", "^main$");
}

#[test]
fn a_stripped_file_that_was_edited_is_joined_but_not_called_exact() {
    let s = with_program();
    s.sh(r"elfwright split prog; sed -i 's/%d$/%x/' prog");
    s.sh("elfwright merge prog prog.debug -o merged").has("not exact");
    assert_eq!(s.sh("./merged"), "2a\n");
}

#[test]
fn bytes_that_belong_to_no_section_come_back() {
    let s = with_program();
    let mut bytes = s.read("prog");
    let table = u64::from_le_bytes(bytes[40..48].try_into().unwrap());
    bytes.splice(table as usize..table as usize, *b"sixteen odd byte");
    bytes[40..48].copy_from_slice(&(table + 16).to_le_bytes());
    bytes[9..16].copy_from_slice(b"padding");
    bytes.extend([0; 5]);
    s.write("prog", &bytes);
    s.sh("elfwright split prog; elfwright merge prog prog.debug -o prog");
    assert!(s.read("prog") == bytes);
}

#[test]
fn halves_of_different_builds_are_refused() {
    for (flag, why) in [("", "its build ID is"), ("-Wl,--build-id=none", "its CRC is")] {
        let s =
            built_by(&format!("gcc -g {flag} prog.c -o prog; gcc -g -O2 {flag} prog.c -o other"));
        s.sh("elfwright split prog other");
        s.fails("elfwright merge prog other.debug -o merged")
            .has("other.debug: it does not belong to prog")
            .has(why);
        s.fails("elfwright merge prog.debug prog -o merged").has("the stripped file comes first");
        s.sh("test ! -e merged");
    }
}

#[test]
fn a_file_that_has_an_old_record_merges_back_exactly() {
    let s = with_program();
    s.sh("elfwright split prog; eu-unstrip prog prog.debug -o joined; elfwright split joined -o second
          elfwright merge second second.debug -o merged; cmp merged joined");
    s.sections("joined").has(".elfwright.merge");
}

#[test]
fn an_allocated_section_that_goes_with_the_dwarf_comes_back() {
    let s = built_by(
        r#"printf '.section .debug_x\nx: .byte 1\n.section .ordered,"ao",@progbits,x\n.byte 2\n.section .last,"a"\n.byte 3\n' |
           clang-22 -xassembler -c - -o prog"#,
    );
    s.sh("elfwright split prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
}

#[test]
fn a_program_that_loses_a_loaded_section_merges_back_exactly() {
    let s = built_by("gcc -g prog.c -o prog; objcopy --rename-section .interp=.gnu_debuglink prog");
    s.sh("elfwright split prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
}
