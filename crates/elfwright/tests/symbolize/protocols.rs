//! The text that the two drop-ins print, beside the real tools'.

use testkit::Text;

use crate::common::{built_by, with_program};
use crate::fixtures::{Addresses, cpp};

#[test]
fn addr2line_prints_what_gnus_does() {
    let s = built_by("gcc -gdwarf-4 -O1 prog.c -o prog");
    s.sh(format!("for n in 0 4 9; do printf '%x\\n' $(({0} + n)); done > addresses; printf ',\\n\\nmain+4\\nffffffffffffffff\\n%s text\\n%s:\\n' {0} {0} >> addresses", s.address("hidden_helper")));
    for flags in
        ["", "-a", "-f", "-aif", "-afipC", "-p", "-s -i", "--functions --inl --demangle=auto"]
    {
        s.assert_same_answers(
            &format!("addr2line {flags} -e prog"),
            &format!("elfwright addr2line {flags} -e prog"),
        );
    }
}

#[test]
fn llvm_symbolizer_prints_what_llvms_does() {
    let s = built_by("clang-22 -g -O1 -nostdlib -static free.c -o prog");
    let helper = s.address("hidden_helper");
    s.write(
        "addresses",
        format!(
            "prog {helper} text\nCODE \"prog\" {}\nprog 0x1\nprog exported+4\nprog exported+9999\nprog absent\n",
            s.address("exported")
        ),
    );
    for flags in [
        "",
        "-a",
        "-ap",
        "--no-inlines -s",
        "-f=short",
        "--functions=none",
        "--output-style=GNU",
        "--verbose --relativenames --color --cache-size=1",
        "--inlining -demangle=false --output-style=JSON",
    ] {
        s.assert_same_answers(
            &format!("llvm-symbolizer-22 {flags}"),
            &format!("elfwright llvm-symbolizer {flags}"),
        );
    }
    s.write("addresses", format!("DATA prog {}\n", s.address("zeroed")));
    s.assert_same_answers(
        "llvm-symbolizer-22 --output-style=JSON",
        "elfwright llvm-symbolizer --output-style=JSON",
    )
    .has("zeroed");
}

#[test]
fn inlined_calls_are_printed_as_llvm_does_in_each_style() {
    let s = cpp("clang++-22 -g -O2 a.cc sub/b.cc -o prog");
    s.spread_addresses();
    for flags in [
        "--no-inlines",
        "--no-inlines --output-style=GNU",
        "--verbose --relativenames",
        "--output-style=JSON",
    ] {
        s.assert_same_answers(
            &format!("llvm-symbolizer-22 --no-demangle -e prog {flags}"),
            &format!("elfwright llvm-symbolizer --no-demangle -e prog {flags}"),
        );
    }
}

#[test]
fn data_and_frame_describe_variables_as_llvm_does() {
    let source = "void use(const void *); struct S { long a[3]; int f(); }; typedef const S Alias;
        int grid[3][5]; static Alias one = {}; namespace space { int (S::*member)(); }
        static inline int inner(int n) { char text[7][2]; use(text); static int calls; return n + calls++; }
        int main(int argc, char **argv) { S s; use(&s); { short block; use(&block); } use(&one); use(&argc); return inner(argc); }";
    for compile in [
        "g++ -gdwarf-4 -O1",
        "g++ -gdwarf-5 -O0",
        "clang++-22 -gdwarf-5 -O2",
        "clang++-22 -gdwarf-5 -O1 -gsplit-dwarf",
        "clang++-22 -g -O1 --target=aarch64-linux-gnu -fsanitize=hwaddress -mllvm -hwasan-globals=0",
    ] {
        let s = built_by(&format!(
            "echo '{source}' > a.cc; link() {{ ld.lld-22 --noinhibit-exec -e main a.o -o $1 2> /dev/null; }}
             {compile} -gno-split-dwarf -c a.cc; mkdir whole; link whole/prog; {compile} -c a.cc; link prog"
        ));
        s.spread_addresses();
        s.sh("sed -i 's/^/FRAME /' addresses
              llvm-nm-22 prog | awk '$2 ~ /[bBdDrR]/ && $3 ~ /grid|member/ { print \"DATA 0x\" $1 }' >> addresses");
        // LLVM misses some static variables.
        s.sh(format!("elfwright llvm-symbolizer -e prog 'DATA {}'", s.address("one")))
            .has("a.cc:2");
        for style in ["JSON", "LLVM"] {
            s.assert_same_answers(
                // It finds no variables in a split unit.
                &format!("env -C whole llvm-symbolizer-22 --output-style={style} -e prog"),
                &format!("elfwright llvm-symbolizer --output-style={style} -e prog"),
            )
            .has("block")
            .has("grid");
        }
    }
}

#[test]
fn a_package_may_be_named() {
    let s = built_by("clang-22 -g -O1 -gsplit-dwarf prog.c -o prog");
    s.spread_addresses();
    s.sh("llvm-dwp-22 -e prog -o other.dwp; rm *.dwo");
    s.assert_same_answers(
        "llvm-symbolizer-22 --dwp=other.dwp -e prog",
        "elfwright llvm-symbolizer --dwp=other.dwp -e prog",
    )
    .has("twice");
}

#[test]
fn each_line_is_answered_before_the_next_is_sent_and_none_ends_the_process() {
    let s = with_program();
    s.sh("mkdir 'a b'; cp prog 'a b'");
    let dialogue = format!(
        r#"coproc elfwright llvm-symbolizer 2>/dev/null
           for line in garbage '' 'missing 0x1' 'prog.c 0x1' $'\xff \xfe' 'FRAME prog 0x1' 'CODE a b/prog {}'; do
               echo "$line" >&${{COPROC[1]}}; while read -r answer <&${{COPROC[0]}} && [ -n "$answer" ]; do echo "$answer"; done
           done"#,
        s.address("main")
    );
    s.sh(dialogue).has("??\n??:0:0\n".repeat(5) + "??\nmain\n");
}

#[test]
fn more_files_than_the_soft_limit_on_descriptors_are_read() {
    let s = with_program();
    let requests = format!("seq 40 | sed 's/$/.copy {}/'", s.address("main"));
    s.sh("for n in $(seq 40); do cp prog $n.copy; done");
    let named =
        s.sh(format!("ulimit -Sn 20; {requests} | elfwright llvm-symbolizer | grep -cx main"));
    assert_eq!(named, "40\n");
}

#[test]
fn one_line_may_hold_any_number_of_addresses() {
    let s = crate::common::built_by("gcc -g prog.c -o prog");
    s.sh(r#"seq -f '0x%0200g' 9000 11000 > words
            xargs -s 1000000 < words | elfwright symbolize prog | grep ^0x | cut -d: -f1 | cmp - words"#);
}
