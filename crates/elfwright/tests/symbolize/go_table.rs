//! Go programs without DWARF, which their own table names.

use testkit::Sandbox;

use crate::fixtures::{Addresses, NEWEST_GO, go};

const BY_GNU_LD: &str = "-buildmode=pie -ldflags=-linkmode=external";
/// lld leaves the pointers of a PIE to the loader.
const BY_LLD: &str =
    "-buildmode=pie -ldflags='-linkmode=external -extld=clang-22 -extldflags=-fuse-ld=lld'";

/// Each frame's file and line, by address.
fn positions(s: &Sandbox, command: &str) -> Vec<String> {
    let text = s.sh(format!("{command} --output-style=GNU -a < addresses"));
    text.split("0x").skip(1).map(String::from).collect()
}

fn check(tool: &str, flags: &str) {
    let s = go(tool, flags);
    s.spread_addresses();
    s.sh("elfwright strip prog; elfwright extract prog -o tables.debug");
    s.sh("llvm-objcopy-22 --strip-sections prog headless; elfwright extract headless -o headless.debug");

    s.sh("elfwright split orig --keep symbols -o /dev/null --debug-file split.debug");

    let expected = positions(&s, "llvm-symbolizer-22 -f=short -e orig");
    let is_inlined = |frames: &&String| frames.lines().count() > 3;
    assert!(expected.iter().filter(is_inlined).count() > 100);
    for file in ["prog", "tables.debug", "split.debug", "headless", "headless.debug"] {
        let actual = positions(&s, &format!("elfwright llvm-symbolizer -f=short -e {file}"));
        // The table has no line for padding or for C, and the DWARF says less of wrappers.
        let is_comparable = |frames: &str| !frames.contains("??:0") && !frames.contains("<autogen");
        let compared = expected.iter().zip(&actual).filter(|(_, actual)| is_comparable(actual));
        assert!(compared.clone().count() > expected.len() * 9 / 10);
        let differences = compared.filter(|(expected, actual)| expected != actual);
        assert_eq!(differences.take(5).collect::<Vec<_>>(), [], "{file}");
    }
}

#[test]
fn a_stripped_program_has_the_frames_of_its_dwarf() {
    check("go", "");
}

#[test]
fn so_has_a_pie_whose_table_the_c_linker_has_merged_into_other_data() {
    check("go", BY_GNU_LD);
    check("go", BY_LLD);
    // Here the pointers hold stale values until they are relocated.
    check("env GOARCH=arm64 CC=aarch64-linux-gnu-gcc go", BY_GNU_LD);
}

#[test]
fn conda_so_has_one_from_go_1_26_whose_table_has_no_text_start() {
    for flags in ["", "-buildmode=pie", BY_LLD] {
        check(NEWEST_GO, flags);
    }
}
