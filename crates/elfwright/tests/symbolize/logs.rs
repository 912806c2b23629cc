//! `--log`, and `llvm-symbolizer --filter-markup`.

use testkit::{Sandbox, Text};

use crate::common::built_by;
use crate::fixtures::{HELPERS, dialogue_with};

const OVERFLOW: &str = "int table[4];
static inline int peek(int n) { return table[n]; }
int main(int n, char **v) { return peek(n + 3); }
";

/// `report` is what AddressSanitizer prints with these options, and `ids` has the debug file.
fn sanitizer_report(options: &str) -> Sandbox {
    built_by(&format!(
        "echo '{OVERFLOW}' > bad.c; clang-22 -g -O1 -fsanitize=address -shared-libasan bad.c -o prog
         export LD_LIBRARY_PATH=$(dirname $(clang-22 -print-file-name=libclang_rt.asan-$(uname -m).so))
         ! ASAN_OPTIONS={options} setarch -R ./prog 2> report; elfwright split prog --debug-dir ids"
    ))
}

#[test]
fn a_sanitizers_frames_are_found_by_build_id_and_a_second_run_adds_nothing() {
    let s = sanitizer_report("symbolize=0");
    s.sh("gcc -g prog.c -o prog; elfwright symbolize --log report --debug-dir ids > named");
    s.sh("cat named").has(") in peek at /").has("bad.c:2:40\n        inlined in main at /");
    s.sh("elfwright symbolize --log --debug-dir ids < named | cmp - named");
    s.sh("sed '/^ *inlined in /d; /^ *#[0-9]/s/) in .*/)/' named | cmp - report");

    let rebuilt = s.exits(0, "elfwright symbolize --log report");
    rebuilt.stdout.lacks("prog.c");
    assert_eq!(rebuilt.stderr.matches("another build ID").count(), 1);
}

#[test]
fn a_sanitizers_frames_without_a_build_id_get_no_name_from_a_rebuilt_file() {
    for access in ["own[n + 3]", "*(int *)(long)n"] {
        let s = built_by(&format!(
            "echo '__attribute__((noipa)) int peek(int n) {{ volatile int own[4]; return {access}; }}
                   int main(int n, char **v) {{ return peek(n) + 1; }}' > bad.c
             gcc -g -O1 -fsanitize=address bad.c -o prog; ! ASAN_OPTIONS=symbolize=0 setarch -R ./prog 2> report"
        ));
        let lines = |command: &str| {
            s.sh(format!("{command} 2> log | grep -o 'bad.c:[0-9]*' | xargs || true"))
        };
        let expected = lines(r"sed -n 's/.*#.*prog+\(0x.*\))/\1/p' report | addr2line -e prog");
        expected.has("bad.c:1 bad.c:2");
        assert_eq!(lines("elfwright symbolize --log report"), expected);

        // Only the time tells that the lines have moved.
        s.sh("sed -i '1i //' bad.c; gcc -g -O1 -fsanitize=address bad.c -o prog");
        assert_eq!(lines("elfwright symbolize --log < report"), "\n");
        s.sh("cat log").has("newer than the log");

        s.sh(r#"sed -i '1c void first(void) { asm(".fill 999, 1, 0x90"); }' bad.c
                gcc -g -O1 -fsanitize=address bad.c -o prog"#);
        assert_eq!(lines("cat report | elfwright symbolize --log"), "\n");
        s.sh("cat log").has("may not be the build in the log");
    }
}

/// Each trampoline gives `body` a return address that follows no call.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_coroutines_stack_is_not_taken_for_that_of_another_build() {
    const COROUTINE: &str = r#"__attribute__((noipa)) int peek(int *nowhere) { return *nowhere; }
int body(int *nowhere) { return peek(nowhere) + 1; }
int main(void) { asm("xor %edi, %edi; lea body(%rip), %rsi; lea finish(%rip), %rax; jmp enter"); }
asm("enter: .cfi_startproc; .cfi_undefined rip; push %rax; jmp *%rsi;" GAP "finish: hlt; .cfi_endproc");
"#;
    for gap in ["", "nop; .type finish, @function; .size finish, 1;"] {
        let s = built_by(&format!(
            "cat > co.c <<'END'\n{COROUTINE}END
             gcc -g -O1 -fsanitize=address '-DGAP=\"{gap}\"' co.c -o prog
             test -n '{gap}' || objcopy -N finish prog
             ! ASAN_OPTIONS=symbolize=0 setarch -R ./prog 2> report"
        ));
        s.sh("grep '#2 .*/prog+' report");
        let named = s.sh("elfwright symbolize --log report");
        named.has("in body at /");
        assert_eq!(named.contains("in finish"), !gap.is_empty());
    }
}

#[test]
fn markup_is_filtered_as_llvm_does() {
    let s = sanitizer_report("enable_symbolizer_markup=1");
    s.sh("elfwright symbolize --log report --debug-dir ids").has("}}} in peek at /");
    // libc's debug file names a function by another alias.
    s.sh(format!(
        r#"{HELPERS}; grep -v '{{bt:[1-9]' report > markup; cat >> markup <<END
{{{{{{reset}}}}}}
log: {{{{{{module:1:app:elf:$(id orig)}}}}}} dropped
{{{{{{mmap:0x11000:0x100000:load:1:rX:0x1000}}}}}}
{{{{{{mmap:0x10000:0x1000:load:1:r:0}}}}}}
{{{{{{symbol:_ZN1a1bEv}}}}}} {{{{{{other:1}}}}}} {{{{{{pc:12}}}}}} {{{{{{bt:1:0x5}}}}}} $(printf '\033[31mred\033[0m\r')
{{{{{{mmap:0x200000:0x1000:load:1:rw:0}}}}}}
$(printf '{{{{{{pc:%#x}}}}}} {{{{{{data:%#x}}}}}}\n{{{{{{bt:12:%#x:pc}}}}}}' $(for it in main table _start; do echo $(($(at ids/.build-id/*/*.debug $it) + 0x10000)); done))
END"#
    ));
    let filter = "--filter-markup --debug-file-directory=ids < markup 2> errors";
    let expected = s.sh(format!("llvm-symbolizer-22 {filter}"));
    assert_eq!(s.sh(format!("elfwright llvm-symbolizer {filter}")), expected);
    expected.has("#0.1 ").has("bad.c:2:40").has("] table\n");
}

const BACKTRACE: &str = r#"#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static void report(int signal) {
    void *frames[9]; int count = backtrace(frames, 9);
    backtrace_symbols_fd(frames, count, 1);
    for (int n = 0; n < count; n++) dprintf(1, "Jan 1 host: %s\r\n", backtrace_symbols(frames, count)[n]);
    _exit(0);
}
__attribute__((noipa)) int crash(int *nowhere) { return *nowhere; }
int main(void) {
    signal(SIGSEGV, report);
    crash(0);
    return 0;
}
"#;

#[test]
fn glibcs_frames_get_the_lines_of_the_calls_and_of_the_fault() {
    for link in ["-pie", "-rdynamic", "-no-pie"] {
        let s = built_by(&format!(
            "cat > trace.c <<'END'\n{BACKTRACE}END\ngcc -g -O1 {link} trace.c -o prog; install -D prog 'a b/prog'"
        ));
        let named = s.sh("'./a b/prog' | elfwright symbolize --log");
        for frame in [
            "report at /",
            "trace.c:6:",
            "crash at /",
            "trace.c:11:",
            "trace.c:14:",
            "libc-start.c:",
        ] {
            assert_eq!(named.matches(frame).count(), 2, "{link}: {frame} in\n{named}");
        }
        assert!(
            named.lines().filter(|line| line.starts_with("Jan")).count()
                == named.matches("\r\n").count()
        );
    }
}

#[test]
fn other_lines_pass_unchanged_and_at_once() {
    let s = built_by("touch prog");
    let long = [b"#0 0x1 (".repeat(40_000), b"{{{".repeat(40_000)].concat();
    let odd = b"\xff\xfe\0 \r\r\n\n\xef\xbb\xbf  a[0x10]\n#1 (+0x)\n{{{bt:1:0x5}}} f+0x1/0x2 \n\x1b[1mno newline";
    s.write("log", [&odd[..], &long, odd].concat());
    s.sh("elfwright symbolize --log log | cmp - log; cat log | elfwright symbolize --log | cmp - log");
    assert_eq!(s.sh(dialogue_with("elfwright symbolize --log") + "; ask hello"), "hello\n");
}

#[test]
fn options_come_from_the_environment_and_an_oops_frame_is_an_address() {
    let s =
        built_by("gcc -g prog.c -o prog; cp prog whole; elfwright split prog --debug-dir 'my ids'");
    let options = r#"LLVM_SYMBOLIZER_OPTS="-s '--debug-file-directory=my ids' --output-style=GNU""#;
    let answer =
        s.sh(format!("{options} elfwright llvm-symbolizer --output-style=LLVM -e prog main"));
    answer.has("main\nprog.c:4:");
    let frames = "-fe whole main+0x14/0x80 'main+0x14/0x80 [module]'";
    assert_eq!(s.sh(format!("elfwright addr2line {frames}")), s.sh(format!("addr2line {frames}")));
}

#[test]
fn glibcs_frames_get_no_name_from_a_file_that_has_been_rebuilt() {
    let s = built_by(&format!("cat > trace.c <<'END'\n{BACKTRACE}END\ngcc -g -O1 trace.c -o prog"));
    // The frame after a signal is no return address, so nothing can vouch for it.
    s.sh(r#"./prog | grep -F './prog(' | sed -n '1p; 3p' > log
            echo 'void later(void) { asm(".fill 999, 1, 0x90"); }' > later.c
            gcc -g -O1 later.c trace.c -o prog"#);
    let run = s.exits(0, "cat log | elfwright symbolize --log | cmp - log");
    run.stderr.has("may not be the build in the log");
}

#[test]
fn every_kind_of_call_leaves_a_return_address() {
    for (tools, calls) in [
        ("", "call f; call *%rax; call *%r11; call *(%rax); call *(%r12); call *8(%rbp); call *8(%rsp)
              call *f(%rip); call *f(,%rax,8); call *999(%rax); notrack call *999(%rax,%rbx)"),
        ("aarch64-linux-gnu-", ".arch armv8.3-a; bl f; blr x3; blraa x3, x4; blrabz x5"),
    ] {
        let s = built_by(&format!(
            "echo '.globl _start; _start: f: nop; {calls}; nop' | {tools}as -o a.o; {tools}ld a.o -o prog"
        ));
        s.sh(format!(
            r#"{tools}objdump -d prog | awk -F'[:\t ]+' '/^ +[0-9a-f]+:\t.*\t/ {{ print "./prog[0x" $2 "]" }}' > log
               elfwright symbolize --log log > named 2> warnings
               diff <(grep -v ' in ' named) <(head -n 2 log) >&2"#
        ));
    }
}

#[test]
fn an_oops_frame_picks_a_static_function_by_size_and_is_never_taken_for_a_number() {
    let s = built_by(
        r#"echo 'static void f(void) { asm(".fill 8, 1, 0x90"); } void *one = f;' > one.c
           sed 's/8,/24,/; s/one/two/' one.c > two.c; gcc -g -O1 one.c two.c prog.c -o prog"#,
    );
    let ask = |frame| s.sh(format!("elfwright addr2line -ase prog {frame}"));
    ask("f+0x1/0x9").has("one.c");
    ask("f+0x1/0x19").has("two.c");
    assert_eq!(ask("add_timer+0x1/0x9"), s.sh("addr2line -ase prog add_timer+0x1/0x9"));
}
