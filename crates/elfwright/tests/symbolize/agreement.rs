//! The same frames as LLVM's, from the full DWARF and from what `--keep lines` leaves.

use testkit::{Sandbox, Text};

use crate::common::{Questions, TARGETS, built_by, cross_built};
use crate::fixtures::{Addresses, NEWEST_GO, cpp, go};

const LLVM: &str = "llvm-symbolizer-22 --no-demangle -a -e";
const OURS: &str = "elfwright llvm-symbolizer --no-demangle -a -e";

/// Returns the answers.
fn check(s: &Sandbox) -> String {
    s.spread_addresses();
    assert_eq!(s.exits(0, "elfwright extract prog --keep lines -o lines.debug").stderr, "");
    s.assert_same_answers(&format!("{LLVM} prog"), &format!("{LLVM} lines.debug"));
    s.assert_same_answers(&format!("{LLVM} prog"), &format!("{OURS} lines.debug"));
    s.assert_same_answers(&format!("{LLVM} prog"), &format!("{OURS} prog"))
}

fn check_cpp(compile: &str) -> Sandbox {
    let s =
        cpp(&format!("{compile} -O2 -ffunction-sections -Wl,--gc-sections a.cc sub/b.cc -o prog"));
    check(&s).has("stl_tree.h:").has("sub/b.cc:4");
    s
}

#[test]
fn gcc_with_dwarf_4_and_5() {
    for version in [4, 5] {
        let s = check_cpp(&format!("g++ -gdwarf-{version} -gz"));
        // Debian's GNU addr2line misreads the file numbers of the full DWARF 5.
        for tool in &["addr2line -afi -e", "eu-addr2line -afi -e"][version - 4..] {
            s.assert_same_answers(&format!("{tool} prog"), &format!("{tool} lines.debug"));
        }
        s.sh("llvm-dwarfdump-22 lines.debug").lacks("DW_TAG_variable").lacks("DW_AT_type");
        s.sections("lines.debug").lacks(".debug_loc").has(".debug_aranges");
    }
}

#[test]
fn clang_with_dwarf_4_and_5_and_no_aranges() {
    for version in [4, 5] {
        let s = check_cpp(&format!("clang++-22 -fuse-ld=lld -gdwarf-{version}"));
        s.sections("prog").lacks(".debug_aranges");
        s.sh("llvm-dwarfdump-22 --verify lines.debug");
    }
}

#[test]
fn link_time_optimization_with_references_between_units() {
    check_cpp("g++ -g -flto");
    check_cpp("clang++-22 -fuse-ld=lld -g -flto");
}

#[test]
fn aranges_for_only_some_units() {
    check(&cpp("g++ -g -O2 -c a.cc; clang++-22 -g -O2 -c sub/b.cc; g++ a.o b.o -o prog"))
        .has("sub/b.cc:4");
}

#[test]
fn rust_with_dwarf_4_and_5() {
    for version in [4, 5] {
        let source = "fn main() { let mut all: Vec<_> = std::env::args().collect(); all.sort(); println!(\"{all:?}\") }";
        check(&built_by(&format!(
            "echo '{source}' > prog.rs; rustc -g -O -Cdwarf-version={version} prog.rs"
        )))
        .has("prog.rs:1");
    }
}

#[test]
fn go_with_dwarf_4() {
    check(&go("go", "")).has("sort.go:");
}

#[test]
fn conda_go_with_dwarf_5() {
    check(&go(NEWEST_GO, "")).has("proc.go:");
}

#[test]
fn every_class_and_byte_order() {
    for target in TARGETS {
        check(&cross_built(target)).has("free.c:6");
    }
}

#[test]
fn objects_are_relocated() {
    for target in TARGETS {
        let s = built_by(&format!("clang-22 --target={target} -g -O1 -c free.c -o prog"));
        s.sh("elfwright extract prog --keep lines -o lines.debug");
        s.spread_addresses();
        // In an object, LLVM takes a symbol from any section for the function.
        let (llvm, ours) =
            ("llvm-symbolizer-22 -f=short -e", "elfwright llvm-symbolizer -f=short -e");
        s.assert_same_answers(&format!("{llvm} prog"), &format!("{llvm} lines.debug"));
        s.assert_same_answers(&format!("{llvm} prog"), &format!("{ours} prog")).has("free.c:6");
    }
    let s = built_by("gcc -g -O1 -ffunction-sections -c free.c -o prog");
    s.sh("echo 0 4 | tr ' ' '\\n' > addresses");
    s.assert_same_answers(
        "addr2line -f -j .text.exported -e prog",
        "elfwright addr2line -f -j .text.exported -e prog",
    )
    .has("exported");
}

#[test]
fn split_dwarf_in_dwo_and_dwp_files() {
    for compile in ["g++ -gdwarf-5", "clang++-22 -gdwarf-4", "clang++-22 -gdwarf-5"] {
        let s = cpp(&format!(
            "{compile} -gsplit-dwarf -O2 -c a.cc sub/b.cc; g++ a.o b.o -o prog; {compile} -O2 a.cc sub/b.cc -o whole"
        ));
        s.spread_addresses();
        s.assert_same_answers(&format!("{LLVM} whole"), &format!("{OURS} prog")).has("stl_tree.h:");
        s.sh("elfwright extract prog --keep lines -o lines.debug; mkdir away; mv *.dwo away");
        s.assert_same_answers(&format!("{LLVM} whole"), &format!("{LLVM} lines.debug"));
        s.sh(format!("elfwright symbolize prog {}", s.address("main")))
            .has("main at /")
            .has("a.dwo: not there");
        if compile.starts_with("clang") {
            s.sh("llvm-dwp-22 away/*.dwo -o prog.dwp");
            s.assert_same_answers(&format!("{LLVM} whole"), &format!("{OURS} prog"));
        }
    }
}

#[test]
fn dwz_keeps_the_names_of_inlined_functions() {
    for flag in ["", "--dwarf-5"] {
        let s = cpp("g++ -g -O2 a.cc sub/b.cc -o prog");
        s.sh(format!("cp prog twin; dwz {flag} -m shared.dwz prog twin; elfwright extract prog --keep lines -o lines.debug"));
        s.spread_addresses();
        s.assert_same_answers(&format!("{LLVM} orig"), &format!("{OURS} prog"));
        s.sh("rm shared.dwz");
        s.assert_same_answers(&format!("{LLVM} orig"), &format!("{LLVM} lines.debug"));
        s.sh("elfwright symbolize prog < addresses")
            .has("why: no dwz file: ")
            .has("shared.dwz: not there");
    }
}

#[test]
fn gdb_gives_the_same_backtrace_from_lines() {
    let s = built_by("gcc -g prog.c -o prog");
    s.sh("elfwright split orig --keep lines -o prog");
    let backtrace = |file| {
        let gdb =
            "gdb -nx -batch -ex 'set print frame-arguments none' -ex 'break twice' -ex run -ex bt";
        s.sh(format!(r"{gdb} {file} 2>&1 | grep '^#' | sed 's/(.*)//'"))
    };
    assert_eq!(
        &backtrace("prog"),
        backtrace("orig").has("twice").has("hidden_helper").has("prog.c:4")
    );
    // The full DWARF may replace the slim one, but not the reverse.
    s.sh("elfwright extract orig -o prog.debug");
    s.fails("elfwright extract orig --keep lines -o prog.debug").has("same build");
}

#[test]
fn debians_libc_is_found_by_build_id() {
    let s = built_by(
        r#"cp $(gcc -print-file-name=libc.so.6) libc; id=$(readelf -n libc 2>/dev/null | awk '/Build ID/ { print $3 }')
                        cp /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug prog"#,
    );
    check(&s).has("malloc.c:");
    s.assert_same_answers(&format!("{LLVM} prog"), &format!("{OURS} libc"));
}

#[test]
fn an_empty_or_remapped_folder_survives() {
    for compile in ["gcc", "clang-22"] {
        let s = built_by(&format!(
            "echo 'int main(void) {{ return 0; }}' > m.c
             printf '.text\\n.globl f\\nf: ret\\n.section .note.GNU-stack,\"\"\\n' > f.s
             {compile} -gdwarf-5 -ffile-prefix-map=$PWD= m.c -o prog f.s"
        ));
        s.spread_addresses();
        assert_eq!(s.exits(0, "elfwright extract prog --keep lines -o lines.debug").stderr, "");
        s.assert_same_answers(&format!("{LLVM} prog"), &format!("{LLVM} lines.debug")).has("m.c:1");
    }
}
