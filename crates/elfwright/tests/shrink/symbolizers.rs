//! Symbolizers and backtraces answer as before.

use dwarfcheck::programs::Language;
use testkit::Text;

use crate::support::{COMPILERS, DROP_DEAD_CODE, Shrinking, built, go_program, rust_program};

/// Writes the address of each instruction of `a` to `addresses`.
const LIST_ADDRESSES: &str =
    r"objdump -d -j .text a | sed -nE 's/^ +([0-9a-f]+):.*/0x\1/p' > addresses";

fn check_addr2line(tools: &[&str]) {
    for (compiler, language) in COMPILERS {
        let s = built(
            8,
            language,
            format!("{compiler} -g -gdwarf-5 -O2 {DROP_DEAD_CODE} unit* -o a; {LIST_ADDRESSES}"),
        );
        s.shrinks();
        for tool in tools {
            s.same_answers(format!("{tool} -a -f -i -e $f < addresses 2>&1 || echo failed"))
                .has("enter3");
        }
    }
}

#[test]
fn addr2line_of_llvm_binutils_and_elfutils() {
    check_addr2line(&["llvm-addr2line-22", "addr2line", "eu-addr2line"]);
}

#[test]
fn conda_newest_addr2line_of_binutils_and_elfutils() {
    check_addr2line(&[
        "$TOOLS/peers/bin/x86_64-conda-linux-gnu-addr2line",
        "$TOOLS/peers/bin/eu-addr2line",
    ]);
}

/// Builds a program whose inlined `twice` calls `probe`, which `extra` defines.
fn with_probe(compiler: &str, language: Language, extra: &str, flags: &str) -> testkit::Sandbox {
    let s = built(
        9,
        language,
        "sed -i 's/^static inline int twice(int n) {/void probe(void) __asm__(\"probe\");\\n& probe();/' shared.h",
    );
    s.write("probe.c", extra);
    s.sh(format!("gcc -gdwarf-4 -c probe.c; {compiler} -O2 -no-pie unit* probe.o {flags} -o a"));
    s.shrinks();
    s
}

/// Debian's valgrind 3.19 does not name an inlined function that is described in another unit.
#[test]
fn conda_valgrind() {
    let overflows =
        "#include <stdlib.h>\nvoid probe(void) { volatile char *p = malloc(1); p[1] = 0; }\n";
    for (compiler, language) in [("gcc -g", Language::C), ("clang++-22 -gdwarf-4", Language::Cpp)] {
        with_probe(compiler, language, overflows, "")
            .same_answers(
                "VALGRIND_LIB=$TOOLS/valgrind/libexec/valgrind $TOOLS/valgrind/bin/valgrind -q --read-inline-info=yes $f 2>&1 | sed -E 's/^(==|--)[0-9]+//'",
            )
            .has("twice (shared.h:");
    }
}

#[test]
fn libbacktrace() {
    let prints = "#include <backtrace.h>\nvoid probe(void) { backtrace_print(backtrace_create_state(0, 0, 0, 0), 0, stdout); }\n";
    for (compiler, language) in [
        ("gcc -g", Language::C),
        ("g++ -g", Language::Cpp),
        ("clang++-22 -gdwarf-4", Language::Cpp),
    ] {
        with_probe(compiler, language, prints, "-lbacktrace")
            .same_answers("$f 2>&1 | sed -E 's/^0x7[0-9a-f]{11}//'")
            .has("twice")
            .has("shared.h:");
    }
}

#[test]
fn rust_backtraces_and_gdb() {
    let s = rust_program("-C opt-level=1");
    s.shrinks();
    s.same_answers(
        "RUST_BACKTRACE=full $f 2>&1 | sed -E 's/0x[0-9a-f]+//; s/\\([0-9]+\\)//' || true",
    )
    .has("a::largest")
    .has("a.rs:");
    s.same_answers("gdb -nx -batch -iex 'set auto-load off' -ex 'info line a::main' -ex 'ptype a::shapes::Shape' $f 2>&1")
        .has("Circle");
}

#[test]
fn debug_dwarf_of_go() {
    let s = go_program("go");
    s.shrinks();
    s.same_answers("./a $f").has("main.main").has("a.go:");

    // C, as in a program that uses cgo.
    let c = built(1, Language::C, "gcc -g -O2 unit* -o a");
    c.shrinks();
    c.same_answers(format!("{} $f", s.path("a").display())).has("enter3");
}
