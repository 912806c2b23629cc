//! The code of JIT compilers, by their perf maps.

use testkit::{Sandbox, Text};

use crate::common::built_by;
use crate::fixtures::dialogue_with;

/// Prints the address of a page of code, and waits.
const RUNTIME: &str = r#"#include <stdio.h>
#include <sys/mman.h>
int main(void) {
    printf("%p\n", mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    fflush(stdout);
    getchar();
}
"#;

fn beside_a_runtime(script: &str) -> String {
    beside(RUNTIME, script)
}

/// Runs `script`, with no privileges, beside a runtime that is process 1 of a container.
/// `line OFFSET SIZE NAME` prints a line of its map, and `name OFFSET` asks about its code.
fn beside(runtime: &str, script: &str) -> String {
    let s: Sandbox = built_by(&format!(
        "cat > runtime.c <<'END'\n{runtime}END\ngcc -static runtime.c -o prog; install -D prog root/prog; mkdir root/tmp"
    ));
    let dialogue = dialogue_with("elfwright symbolize --json --pid $(pgrep -P $COPROC_PID)");
    s.write("script", format!(
        r#"coproc {{ exec unshare --pid --fork chroot root /prog; }}
        read -r code <&${{COPROC[0]}}; map=root/tmp/perf-1.map; {dialogue}
        line() {{ printf "${{prefix:-}}%x ${{prefix:-}}%x %s\n" $((code + $1)) $2 "$3"; }}
        name() {{ ask $(printf %x $((code + $1))) | tee -a json | grep -oP '"(function|code)":"\K[^"]*' | sed -n 1p; }}
        {script}"#
    ));
    s.sh("unshare --map-root-user bash -e script")
}

#[test]
fn a_map_is_found_in_the_container_and_followed_as_it_grows() {
    let names = beside_a_runtime(
        r#"name 0
        line 0 16 'JS:*first /app/a.js:1:2' > $map; name 15; name 16
        line 16 16 'second half' | head -c -6 >> $map; name 16; echo ' half' >> $map; name 16
        line 0 8 recompiled >> $map; name 0"#,
    );
    let expected = "no_file\nJS:*first /app/a.js:1:2\nno_file\nno_file\nsecond half\nrecompiled\n";
    assert_eq!(names, expected);
}

#[test]
fn a_map_that_is_written_anew_as_javas_is_replaces_the_old_one() {
    let names = beside_a_runtime(
        r#"prefix=0x; line 0 16 'int A.old(int)' > $map; name 0
        { line 32 16 'void B.moved()'; line 64 16 'void B.other()'; } > $map; name 0; name 32"#,
    );
    assert_eq!(names, "int A.old(int)\nno_file\nvoid B.moved()\n");
}

#[test]
fn code_in_shared_memory_is_named_without_the_right_to_open_that() {
    let shared = RUNTIME.replace("MAP_PRIVATE", "MAP_SHARED");
    let names = beside(&shared, "name 0; line 0 16 shared > $map; name 0");
    assert_eq!(names, "unreadable\nshared\n");
}

#[test]
fn the_map_of_an_earlier_process_with_that_id_is_not_used() {
    beside_a_runtime("line 0 16 stale > $map; touch -d '1 minute ago' $map; name 0; cat json")
        .lacks("stale")
        .has("/tmp/perf-1.map: it is older than the process");
}
