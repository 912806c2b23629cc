//! Inputs, and questions to other tools, that the tests of several areas share.
#![allow(dead_code, reason = "each test binary uses a part")]

pub(crate) mod pprof;

use std::collections::BTreeSet;

use testkit::{Sandbox, Text, sandbox};

pub(crate) const PROGRAM: &str = r#"#include <stdio.h>
static inline __attribute__((always_inline)) int twice(volatile int n) { return n * 2; }
static __attribute__((noinline)) int hidden_helper(int n) { return twice(n) + 2; }
int main(int argc, char **argv) { printf("%d\n", hidden_helper(argc * 20)); return 0; }
"#;

/// Shell that builds `prog` from `prog.c` and two more units that repeat its types, with any `$FLAGS`.
pub(crate) const BUILD_WITH_REPEATS: &str = r#"
    for unit in one two; do
        printf '#include <stdio.h>\n#include <sys/stat.h>\nstruct record { FILE file; struct stat field; } %s;\n' $unit > $unit.c
    done
    gcc -g -O1 ${FLAGS:-} -c prog.c one.c two.c; gcc ${FLAGS:-} prog.o one.o two.o -o prog; rm prog.o one.o two.o; cp prog orig"#;

/// Needs no C library, so that it builds for any machine.
pub(crate) const FREESTANDING: &str = "int counter = 7; int zeroed[64]; const char text[] = \"constant\";
static int local_data = 3;
extern int optional(void) __attribute__((weak));
static __attribute__((noinline)) int hidden_helper(int n) { return n * counter + local_data++ + text[n]; }
__attribute__((weak)) int fallback(void) { return 1; }
int exported(int n) { return hidden_helper(n) + zeroed[n] + fallback(); }
int (*volatile pointer)(void) = optional;
void _start(void) { exported(1); }
";

/// Both classes and byte orders, REL and RELA, and MIPS64's own relocation layout.
pub(crate) const TARGETS: [&str; 9] = [
    "x86_64-linux-gnu",
    "i686-linux-gnu",
    "aarch64-linux-gnu",
    "arm-linux-gnueabihf",
    "powerpc-linux-gnu",
    "s390x-linux-gnu",
    "mips-linux-gnu",
    "mips64el-linux-gnuabi64",
    "riscv64-linux-gnu",
];

/// A sandbox with `prog.c`, and `prog` built from it with a copy in `orig`.
pub(crate) fn with_program() -> Sandbox {
    built_by("gcc -g -O1 prog.c -o prog")
}

pub(crate) fn built_by(script: &str) -> Sandbox {
    let s = sandbox!();
    s.write("prog.c", PROGRAM);
    s.write("free.c", FREESTANDING);
    s.sh(format!("{script}\ncp prog orig"));
    s
}

/// `prog.o`, and `prog` linked from it, for another machine.
pub(crate) fn cross_built(target: &str) -> Sandbox {
    built_by(&format!(
        "clang-22 --target={target} -g -O1 -fno-pic -ffunction-sections -c free.c -o prog.o
         ld.lld-22 --build-id -e _start prog.o -o prog"
    ))
}

/// Appends what `sign-file` would: a signature, its description and the magic.
pub(crate) fn sign_module(s: &Sandbox, name: &str) {
    let description = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 64];
    s.write(
        name,
        [&s.read(name)[..], &[0x5a; 64], &description, b"~Module signature appended~\n"].concat(),
    );
}

pub(crate) trait Questions {
    fn sections(&self, file: &str) -> String;
    /// Three symbolizers give for `file` what they give for `orig`, at the start of each function
    /// whose name matches `functions` and a little way in.
    fn assert_symbolizes_like_orig(&self, file: &str, functions: &str);
    /// gdb finds the debug info of `file`, and with it the source of `function`.
    fn assert_gdb_lists(&self, file: &str, function: &str, source: &str);
    fn assert_no_new_lint(&self, original: &str, file: &str, flags: &str);
}

impl Questions for Sandbox {
    #[track_caller]
    fn sections(&self, file: &str) -> String {
        self.sh(format!("llvm-readelf-22 -SW {file}"))
    }

    #[track_caller]
    fn assert_symbolizes_like_orig(&self, file: &str, functions: &str) {
        self.sh(format!(
            r#"llvm-nm-22 orig | awk '$2 ~ /[tT]/ && $3 ~ /{functions}/ {{ print $1 }}' |
               while read -r start; do printf '0x%x\n' $((16#$start)) $((16#$start + 4)); done > addresses"#
        ));
        for tool in ["addr2line", "llvm-addr2line-22", "eu-addr2line"] {
            let answers = |file| self.sh(format!("{tool} -a -f -i -e {file} < addresses"));
            let expected = answers("orig");
            assert!(expected.contains('/'), "{tool} names no source file:\n{expected}");
            assert_eq!(answers(file), expected, "{tool}");
        }
    }

    #[track_caller]
    fn assert_gdb_lists(&self, file: &str, function: &str, source: &str) {
        let gdb = self.sh(format!(
            "gdb -nx -batch -iex 'set auto-load off' -ex 'list {function}' {file} 2>&1"
        ));
        gdb.has(source).lacks("warning");
    }

    #[track_caller]
    fn assert_no_new_lint(&self, original: &str, file: &str, flags: &str) {
        let complaints = |file| -> BTreeSet<String> {
            let run = self.run(format!("eu-elflint --gnu-ld --quiet {flags} {file}"));
            assert!(matches!(run.code, Some(0 | 1)) && run.stderr.is_empty(), "{run:?}");
            // Sections and symbols are renumbered.
            run.stdout
                .lines()
                .map(|line| line.replace(|c: char| c.is_ascii_digit() || c == ' ', ""))
                .collect()
        };
        let known = complaints(original);
        let new: Vec<_> =
            complaints(file).into_iter().filter(|line| !known.contains(line)).collect();
        assert!(new.is_empty(), "eu-elflint on {file}: {new:#?}");
    }
}
