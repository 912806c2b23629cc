//! The text that the two drop-ins print, beside the real tools'.

use testkit::Text;

use crate::common::{built_by, with_program};
use crate::fixtures::Addresses;

#[test]
fn addr2line_prints_what_gnus_does() {
    let s = built_by("gcc -gdwarf-4 -O1 prog.c -o prog");
    s.sh(format!("for n in 0 4 9; do printf '%x\\n' $(({} + n)); done > addresses; printf ',\\n\\nmain+4\\nffffffffffffffff\\n' >> addresses", s.address("hidden_helper")));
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
        format!("prog {helper}\nCODE \"prog\" {}\nprog 0x1\n", s.address("exported")),
    );
    for flags in [
        "",
        "-a",
        "-ap",
        "--no-inlines -s",
        "-f=short",
        "--functions=none",
        "--output-style=GNU",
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
