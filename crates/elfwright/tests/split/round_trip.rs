//! Any object or program, split and converted in any way, merges back to its own bytes.

use proptest::prelude::*;
use proptest::sample::select;
use testkit::{sandbox, seeded};

use crate::common::TARGETS;

/// Assembly for one section: its kind, its alignment, and how many words of what it holds.
fn section(number: usize, (kind, align, words, refers): (&str, u32, u32, bool)) -> String {
    let header = kind.replace('N', &number.to_string());
    let content = match (kind.contains("nobits"), refers) {
        (true, _) => format!(".zero {words}"),
        (false, true) => format!(".dc.a _start\n.fill {words}, 4, {number}"),
        (false, false) => format!(".fill {words}, 4, {number}"),
    };
    format!(".section {header}\n.p2align {align}\nlocal{number}:\n{content}\n")
}

const KINDS: [&str; 7] = [
    r#".debug_N,"",%progbits"#,
    r#".debug_N,"G",%progbits,groupN,comdat"#,
    r#".data.N,"awG",%progbits,groupN,comdat"#,
    r#".dataN,"aw",%progbits"#,
    r#".bssN,"aw",%nobits"#,
    r#".tdata.N,"awT",%progbits"#,
    r#".otherN,"",%progbits"#,
];

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn split_convert_and_merge_give_back_the_original(
        target in select(&TARGETS[..]),
        sections in prop::collection::vec((select(&KINDS[..]), 0..13u32, prop_oneof![0..40u32, 0..200_000u32], any::<bool>()), 0..12),
        link in select(&["cp prog.o prog", "ld.lld-22 -e _start prog.o -o prog", "ld.lld-22 -shared --emit-relocs prog.o -o prog"][..]),
        strip in select(&["debug", "unneeded", "all"][..]),
        formats in prop::array::uniform2(select(&["none", "zlib", "zstd", "zlib-gnu"][..])),
        payload in select(&["", "x", "a longer payload"][..]),
    ) {
        let s = sandbox!();
        let sections: String = sections.into_iter().enumerate().map(|(number, shape)| section(number, shape)).collect();
        s.write("prog.s", format!(".text\n.globl _start\n.hidden _start\n_start: .long 0\n.section .debug_always\n.zero 200\n{sections}"));
        let [first, second] = formats;
        s.sh(format!(
            "clang-22 --target={target} -c prog.s; {link}; printf '{payload}' >> prog; cp prog orig
             elfwright split prog --strip {strip} --compress {first}
             elfwright compress prog.debug --to {second}
             llvm-readobj-22 --all prog > /dev/null; llvm-readobj-22 -S -s -l prog.debug > /dev/null
             elfwright merge prog prog.debug -o merged; cmp merged orig"
        ));
    }
}
