//! Under a name with `llvm-` in it, the defaults are LLVM's.

use testkit::{Sandbox, Text};

use crate::common::{Questions, built_by};
use crate::summary::differences;

/// Commands whose result depends on the dialect.
const COMMANDS: &[&str] = &[
    "strip",
    "strip -K exported",
    "strip --keep-section=.extra",
    "strip --strip-all-gnu",
    "strip -s --no-strip-all",
    "strip -g",
    "strip -s -g",
    "strip -g -x",
    "strip --strip-unneeded -g",
    "objcopy -S",
    "objcopy -X",
    "objcopy --strip-non-alloc",
    "objcopy -g --only-keep-debug",
    "objcopy -j .text -j .data -j .comment -R .comment",
    "objcopy --weaken",
    "objcopy -G exported --globalize-symbol=fallback",
    "objcopy -L counter --globalize-symbol=counter",
    "objcopy -L pointer -x",
    "objcopy --redefine-sym counter=tally -W counter -L tally",
    "objcopy --redefine-sym counter=one --redefine-sym zeroed=one",
    "objcopy --strip-unneeded-symbol=pointer",
    "objcopy --add-symbol a=.data:0,object",
    "objcopy --change-start=1 --set-start=64 --change-start=2 --change-start=4",
];

fn with_links(target: &str) -> Sandbox {
    built_by(&format!(
        "clang-22 --target={target} -g -O1 -fno-pic -fno-addrsig -c free.c -o prog.o
         llvm-objcopy-22 --add-section .extra=free.c --add-section .gnu.warning.x=free.c prog.o
         ld.lld-22 -e _start prog.o -o prog; llvm-objcopy-22 --add-gnu-debuglink=free.c prog
         elfwright install-links bin --prefix llvm-"
    ))
}

#[test]
fn the_results_are_those_of_llvm() {
    let mut report = String::new();
    for target in ["x86_64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu"] {
        let s = with_links(target);
        for command in COMMANDS {
            let (tool, flags) = command.split_once(' ').unwrap_or((command, ""));
            let output = if tool == "strip" { "-o" } else { "" };
            for input in ["prog", "prog.o"] {
                let theirs = format!("llvm-{tool}-22 {flags} {input} {output} theirs");
                // LLVM refuses to take the symbols from an object and leave its relocations.
                if input == "prog.o" && s.run(&theirs).stderr.contains("cannot be removed") {
                    continue;
                }
                s.sh(format!("{theirs}; bin/llvm-{tool} {flags} {input} {output} ours"));
                // LLVM leaves the program headers of sections that it removes.
                let is_ignored = |line: &str| {
                    line.starts_with("segment") && (flags.contains("-j") || flags.contains("only"))
                };
                let found = differences(&s.read("theirs"), &s.read("ours"), is_ignored);
                if !found.is_empty() {
                    report += &format!("{target}: {command} {input}\n{found}");
                }
            }
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn any_such_name_drops_a_reproducer_and_says_llvm() {
    let s = built_by("gcc prog.c -o prog; objcopy --add-section .lld_repro=prog.c prog");
    for name in ["llvm-strip", "llvm-strip-22", "x86_64-linux-gnu-llvm-strip"] {
        s.sh(format!("ln -s $(which elfwright) {name}; ./{name} prog -o out; ./out"));
        s.sections("out").lacks(".lld_repro");
        s.sh(format!("./{name} --version")).has("llvm").has("GNU strip");
    }
    s.sh("elfwright strip prog");
    s.sections("prog").has(".lld_repro");
}

#[test]
fn what_llvm_refuses_by_default_is_refused() {
    let s = built_by("gcc prog.c -o prog; elfwright install-links bin --prefix llvm-");
    for (flags, error) in [
        ("--dump-section .absent=dump", "it does not exist"),
        ("--add-section .note.x=prog.c", "section .note.x"),
        ("-R .dynstr", "it links to .dynstr"),
    ] {
        s.fails(format!("llvm-objcopy-22 {flags} prog out"));
        s.fails(format!("bin/llvm-objcopy {flags} prog out")).has(error);
        s.sh(format!("elfwright objcopy {flags} prog out"));
    }
    s.sh("bin/llvm-objcopy --allow-broken-links -R .dynstr prog out");
}

#[test]
fn an_archive_still_links_without_an_executable_stack() {
    let s =
        built_by("gcc -g -c prog.c; ar rc prog prog.o; elfwright install-links bin --prefix llvm-");
    assert_eq!(s.sh("bin/llvm-strip prog; gcc -Wl,--fatal-warnings prog; ./a.out"), "42\n");
}

#[test]
fn llvm_addr2line_answers_as_llvms_does() {
    let s = built_by("g++ -g -O1 prog.c -o prog; elfwright install-links bin --prefix llvm-");
    s.sh("ls bin").has("llvm-symbolizer").lacks("llvm-llvm");
    s.sh("llvm-nm-22 prog | awk '/hidden_helper| main$/ { print $1; print \"0x\" $1 }' > addresses; echo 0 >> addresses");
    for flags in ["", "-a", "-f", "-fi", "-fpiC", "-f --output-style=LLVM"] {
        let answers = |tool| s.sh(format!("{tool} {flags} -e prog < addresses"));
        assert_eq!(
            &answers("bin/llvm-addr2line"),
            answers("llvm-addr2line-22").has("prog.c"),
            "{flags}"
        );
    }
}
