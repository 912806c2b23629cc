//! A table of flag sets, run by elfwright and by the peers on files for several machines.

use testkit::Sandbox;

use crate::common::built_by;
use crate::summary;

#[derive(Clone, Copy, PartialEq)]
enum Peer {
    Gnu,
    Llvm,
}

#[derive(Clone, Copy, PartialEq)]
enum On {
    Objects,
    Programs,
    All,
}

const GNU: &[Peer] = &[Peer::Gnu];
const LLVM: &[Peer] = &[Peer::Llvm];
const BOTH: &[Peer] = &[Peer::Gnu, Peer::Llvm];

/// Where the peers differ, the row names only GNU.
#[rustfmt::skip]
const TABLE: &[(&str, On, &[Peer])] = &[
    ("objcopy", On::All, BOTH),
    ("objcopy -g", On::All, GNU),
    ("objcopy -S", On::All, GNU),
    ("objcopy --strip-all-gnu", On::Programs, LLVM),
    ("objcopy --strip-unneeded", On::All, GNU),
    ("objcopy --only-keep-debug", On::All, GNU),
    ("objcopy -x", On::All, GNU),
    ("objcopy -X", On::All, BOTH),
    ("objcopy -g --keep-file-symbols --keep-section=.debug_str", On::All, BOTH),
    ("objcopy -S -K optional -K pointer", On::All, GNU),
    ("objcopy -S --keep-symbols=list", On::Programs, GNU),
    ("objcopy -w --strip-unneeded-symbol='*' --keep-symbols=list", On::Programs, GNU),
    ("objcopy -w --strip-unneeded-symbol='[a-z_]*' --keep-symbols=list", On::Objects, GNU),
    ("objcopy --strip-unneeded-symbols=list", On::Programs, LLVM),
    ("objcopy -N pointer", On::Programs, BOTH),
    ("objcopy --strip-symbols=list", On::Programs, BOTH),
    ("objcopy -L exported -W counter --globalize-symbol=hidden_helper", On::All, BOTH),
    ("objcopy --localize-symbols=list", On::All, BOTH),
    ("objcopy --keep-global-symbols=list", On::All, GNU),
    ("objcopy -G _start -G tentative", On::All, BOTH),
    ("objcopy --weaken-symbols=list", On::All, BOTH),
    ("objcopy --weaken", On::Objects, GNU),
    ("objcopy -w -W '*e*' -W '!zer*' -W '!tent*' -L 'f?llba[a-d]k'", On::All, BOTH),
    ("objcopy --localize-hidden", On::All, BOTH),
    ("objcopy --redefine-sym counter=tally --redefine-syms=pairs -W tally", On::All, GNU),
    ("objcopy --prefix-symbols=p_", On::All, BOTH),
    ("objcopy --add-symbol a=.data:4,object,weak --add-symbol b=0x99 --add-symbol c=.data:0,local,function", On::Objects, BOTH),
    ("objcopy --add-symbol a=.data:4,global,object --add-symbol c=.data:0,function,before=counter", On::All, GNU),
    ("objcopy --remove-symbol-prefix=ex --prefix-symbols=q --skip-symbol=counter", On::All, LLVM),
    ("objcopy --regex -L 'ex.*|count.r' --set-symbol-visibility='z.*=hidden'", On::All, LLVM),
    ("objcopy --new-symbol-visibility=protected --add-symbol a=1 --add-symbol b=2,hidden", On::All, LLVM),
    ("objcopy -R .comment -R '.debug_*'", On::All, BOTH),
    ("objcopy -R '.debug_*' -R '!.debug_str'", On::All, GNU),
    ("objcopy --remove-relocations='.text*'", On::Objects, GNU),
    ("objcopy -R '.rel*.debug_info' -R .rela.debug_line -R .rel.debug_line -g", On::Objects, GNU),
    ("objcopy -R .bss", On::Programs, GNU),
    ("objcopy -S -j .text -j .data -j .note.gnu.build-id", On::Programs, GNU),
    ("objcopy -j .comment --set-section-flags .comment=alloc,readonly --strip-all", On::Objects, GNU),
    ("objcopy --add-section .blob=list --add-section .note.mine=note", On::All, BOTH),
    ("objcopy --add-section .blob=list --set-section-flags .blob=contents,alloc,load,readonly,data --change-section-address .blob=0x9000", On::Objects, GNU),
    ("objcopy --update-section .comment=list", On::All, BOTH),
    ("objcopy --rename-section .data=.renamed --rename-section .comment=.remark,alloc,load,contents,code", On::Objects, GNU),
    ("objcopy --rename-section .data=.renamed", On::All, BOTH),
    ("objcopy --prefix-alloc-sections=.init", On::Objects, BOTH),
    ("objcopy --prefix-sections=.p", On::Objects, GNU),
    ("objcopy --set-section-flags .bss=alloc,load,contents --set-section-alignment .data=64", On::Objects, BOTH),
    ("objcopy --set-section-flags .data=alloc,readonly,exclude", On::Objects, GNU),
    ("objcopy --set-section-type .comment=0x6fff0000", On::All, LLVM),
    ("objcopy --add-gnu-debuglink=list", On::All, BOTH),
    ("objcopy --set-start=0x1234 --change-start=-4", On::Programs, BOTH),
    ("objcopy -g --change-addresses=0x100000 -R .comment", On::Programs, GNU),
    ("objcopy --change-section-lma '*+0x100000' -g -R .comment", On::Programs, GNU),
    ("objcopy --change-section-vma .data=0x5000", On::Objects, GNU),
    ("objcopy --strip-sections", On::Programs, LLVM),
    ("objcopy --strip-non-alloc", On::Programs, LLVM),
    ("strip", On::All, GNU),
    ("strip -S -p", On::All, GNU),
    ("strip -x", On::All, GNU),
    ("strip -g -N pointer", On::All, GNU),
    ("strip --remove-section=.comment --remove-section=.note --strip-unneeded", On::All, GNU),
];

/// What is left out of the comparison, by the start of a line. docs/objcopy.md gives the reasons.
fn is_deliberate(command: &str, line: &str) -> bool {
    let moves_all = command.contains("--change-addresses") || command.contains("'*+");
    // GNU drops the RELRO header whenever it rewrites the others.
    line.starts_with("segment PT_GNU_RELRO")
        || line.starts_with("segment PT_PHDR")
        // GNU's debug files store the padding in front of their notes.
        || (line.starts_with("segment") && command.contains("--only-keep-debug"))
        // GNU leaves the note segment behind, and moves sections that have no address.
        || (moves_all && line.starts_with("segment PT_NOTE"))
        || (moves_all && line.starts_with("section") && !line.contains("SHF_ALLOC"))
}

fn compare(s: &Sandbox, gnu_prefix: &str) {
    s.write("list", "exported\nzeroed\n");
    s.write("pairs", "exported api\nhidden_helper helper\n");
    s.write("note", [0; 12]);
    let mut differences = String::new();
    for &(command, on, peers) in TABLE {
        let inputs = [("prog.o", On::Objects), ("prog", On::Programs)]
            .into_iter()
            .filter(|&(_, kind)| on == kind || on == On::All);
        for (input, _) in inputs {
            let (tool, flags) = command.split_once(' ').unwrap_or((command, ""));
            let result = |program: String| {
                let output = if tool == "strip" { "-o out" } else { "out" };
                s.sh(format!("rm -f out; {program} {flags} {input} {output}"));
                s.read("out")
            };
            let ours = result(format!("elfwright {tool}"));
            // LLVM refuses the programs that GNU links for MIPS.
            let is_refused = |peer: &&Peer| {
                **peer == Peer::Llvm && input == "prog" && gnu_prefix.starts_with("mips")
            };
            for peer in peers.iter().filter(|peer| !is_refused(peer)) {
                let peer = if *peer == Peer::Gnu {
                    format!("{gnu_prefix}{tool}")
                } else {
                    format!("llvm-{tool}-22")
                };
                let theirs = result(peer.clone());
                let lines =
                    summary::differences(&theirs, &ours, |line| is_deliberate(command, line));
                if !lines.is_empty() {
                    differences += &format!("{peer} {flags} {input}\n{lines}");
                }
            }
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// The object has a group, a hidden and a common symbol, and a label.
const MORE: &str = r#"__attribute__((visibility("hidden"))) int internal = 5;
__attribute__((common)) int tentative;
__asm__(".section .data.shared,\"awG\",%progbits,shared,comdat\n.weak shared\nshared: .dc.a internal\n.text");
"#;

fn cross(target: &str) {
    let s = built_by(&format!(
        "cat >> free.c <<'END'\n{MORE}END
         clang-22 --target={target} -gdwarf-4 -O1 -fno-pic -fno-addrsig -Wa,-L -c free.c -o prog.o
         {target}-ld --build-id -e _start prog.o -o prog"
    ));
    compare(&s, &format!("{target}-"));
}

#[test]
fn aarch64() {
    cross("aarch64-linux-gnu");
}

#[test]
fn arm() {
    cross("arm-linux-gnueabihf");
}

#[test]
fn mips64el() {
    cross("mips64el-linux-gnuabi64");
}

#[test]
fn powerpc() {
    cross("powerpc-linux-gnu");
}

#[test]
fn s390x() {
    cross("s390x-linux-gnu");
}

fn native(gnu_prefix: &str) {
    let s = built_by(&format!(
        "cat >> free.c <<'END'\n{MORE}END
         gcc -g -O1 -Wa,-L -c free.c -o prog.o; gcc -nostartfiles prog.o -o prog"
    ));
    compare(&s, gnu_prefix);
}

#[test]
fn x86_64() {
    native("");
}

#[test]
fn conda_x86_64_with_the_newest_gnu() {
    native("$TOOLS/peers/bin/x86_64-conda-linux-gnu-");
}
