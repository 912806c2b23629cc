//! The real callers of the drop-ins, and pprof profiles.

use testkit::{Sandbox, Text};

use crate::common::built_by;

const BUSY: &str = "static inline __attribute__((always_inline)) void inlined_spin(void) {
    for (volatile long n = 0; n < 100000000; n++) {}
}
__attribute__((noinline)) void outer_work(void) { inlined_spin(); }
int main(void) { outer_work(); }
";

fn busy() -> Sandbox {
    built_by(&format!(
        "echo '{BUSY}' > busy.c; gcc -g -O1 busy.c -o prog; elfwright install-links links"
    ))
}

/// Runs `command` with the links first on `PATH`; it must call `tool`.
fn through(s: &Sandbox, tool: &str, command: &str) -> String {
    let output = s.sh(format!("PATH=$PWD/links:$PATH strace -f --seccomp-bpf -s 200 -o trace -e trace=execve {command} 2>&1"));
    s.sh(format!("grep -q 'execve(\"[^\"]*/links/{tool}\"' trace"));
    output
}

#[test]
fn perf_report_shows_source_lines() {
    let s = busy();
    s.sh("perf record -q -N -e cpu-clock:u -o perf.data ./prog");
    through(&s, "addr2line", "perf report --stdio -i perf.data --dsos prog --sort srcline")
        .has("busy.c:2");
}

#[test]
fn address_sanitizer_names_the_frames_and_the_global() {
    let s = built_by(
        "printf 'int table[4];\\nstatic inline int peek(int n) { return table[n]; }\\nint main(int n, char **v) { return peek(n + 3); }' > bad.c
         clang-22 -g -O1 -fsanitize=address bad.c -o prog; elfwright install-links links; elfwright split prog",
    );
    // Without address randomization, the runtime also starts on kernels with many random bits.
    let report = s.fails("ASAN_SYMBOLIZER_PATH=$PWD/links/llvm-symbolizer setarch -R ./prog");
    report.has(" in peek /").has("bad.c:2:").has(" in main /").has("bad.c:3:");
}

/// Writes `cpu.pb.gz`, with addresses only, from a profile in gperftools' text form.
fn record_profile(s: &Sandbox) {
    s.sh(r#"offset=$(objdump -d prog | awk '/<outer_work>:/ { found = 1 } found && /\tadd / { sub(":", "", $1); print $1; exit }')
        { echo 'heap profile: 1: 4096 [1: 4096] @ heap/1'; printf '1: 4096 [1: 4096] @ 0x%x\n' $((0x550000000001 + 16#$offset))
          echo 'MAPPED_LIBRARIES:'; echo "550000001000-550000002000 $PWD/prog (@1000) $(readelf -n prog | awk '/Build ID/ { print $3 }')"; } > heap.txt
        go tool pprof -symbolize=none -proto -output cpu.pb.gz heap.txt"#);
}

#[test]
fn pprof_symbolizes_through_either_drop_in() {
    let s = busy();
    record_profile(&s);
    // `go tool pprof` swaps in Go's own symbolizer. This is its pprof, with the default that calls tools.
    s.write("main.go", "package main\nimport \"github.com/google/pprof/driver\"\nfunc main() { driver.PProf(&driver.Options{}) }\n");
    s.sh("mkdir go; ln -s $(go env GOROOT)/src/cmd/vendor go/src
          GO111MODULE=off GOPATH=$PWD/go CGO_ENABLED=0 go build -o pprof main.go");
    let pprof = "./pprof -tools=$PWD/links -symbolize=local -top cpu.pb.gz";
    through(&s, "llvm-symbolizer", pprof).has("inlined_spin").has("outer_work");
    s.sh("rm links/llvm-symbolizer; printf '#!/nonexistent' > links/llvm-symbolizer; chmod +x links/llvm-symbolizer");
    through(&s, "addr2line", pprof).has("inlined_spin").has("outer_work");
}

#[test]
fn a_profile_is_filled_in_from_the_program_or_from_its_debug_file_alone() {
    let s = busy();
    record_profile(&s);
    let top = "go tool pprof -symbolize=none -lines -top named.pb.gz";
    s.sh("elfwright symbolize --profile cpu.pb.gz -o named.pb.gz").has("named 1 location");
    s.sh(top).has("inlined_spin").has("busy.c:2 (inline)").has("outer_work");

    s.sh("elfwright split prog --debug-dir ids; gcc -g busy.c -o prog");
    s.sh("elfwright symbolize --profile cpu.pb.gz -o named.pb.gz")
        .has("named 0")
        .has("another build ID");
    s.sh("elfwright symbolize --profile cpu.pb.gz -o named.pb.gz --debug-dir ids")
        .has("named 1 location");
    s.sh(top).has("busy.c:2 (inline)");
    s.fails("elfwright symbolize --profile busy.c -o out").has("busy.c: it is not a pprof profile");
}

/// Names one sample at `address` in `mapping`, which are shell words, and returns pprof's report.
fn name_one_sample(s: &Sandbox, mapping: &str, address: &str) -> String {
    s.sh(format!(
        r#"id=$(readelf -n prog | awk '/Build ID/ {{ print $3 }}')
        at=0x$(nm prog | awk '/ outer_work$/ {{ print $1 }}')
        {{ echo 'heap profile: 1: 4096 [1: 4096] @ heap/1'; printf '1: 4096 [1: 4096] @ 0x%x\n' $(({address} + 1))
          echo 'MAPPED_LIBRARIES:'; echo "{mapping}"; }} > heap.txt
        go tool pprof -symbolize=none -proto -output cpu.pb.gz heap.txt
        elfwright split prog --debug-dir ids
        elfwright symbolize --profile cpu.pb.gz -o named.pb.gz --debug-dir ids
        go tool pprof -symbolize=none -top named.pb.gz"#
    ))
}

#[test]
fn a_debug_file_serves_a_mapping_of_the_whole_file_with_a_padded_id() {
    let s = busy();
    s.sh("gcc -g -O1 -Wl,--build-id=md5 busy.c -o prog");
    let mapping = "550000000000-550000005000 /gone (@0) ${id}00000000";
    name_one_sample(&s, mapping, "0x550000000000 + at").has("outer_work");
}

#[test]
fn a_kernel_that_was_moved_at_boot_is_named() {
    let s = busy();
    s.write("k.c", "void _stext(void) {}\nint outer_work(int n) { return n + 1; }\n");
    s.sh("gcc -g -fno-pie -static -nostdlib -e _stext -Wl,--build-id,-Ttext=0xffffffff81000000 k.c -o prog");
    let mapping = "ffffffff83000000-ffffffff84000000 /gone (@0) $id";
    name_one_sample(&s, mapping, "at + 0x2000000").has("outer_work");
}
