//! `bpf check` and `bpf build`. The judge is a real kernel, in QEMU.

mod build;
mod cc;
mod check;
mod damaged;
mod guest;
mod mistakes;
mod refusals;
mod run;
mod verifier;

use serde_json::Value;
use testkit::{Sandbox, sandbox};

const CLANGS: [&str; 2] = ["clang-14", "clang-22"];
/// What `bpf build` adds by itself.
const PLAIN: &str = "-target bpf -O2 -g -idirafter /usr/include/x86_64-linux-gnu";
const WITH_VMLINUX: &str = r#"-D__TARGET_ARCH_x86 -I"$TOOLS/bpf-include""#;

/// For programs that need no kernel types, and so compile fast.
const PRELUDE: &str = r#"#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
char LICENSE[] SEC("license") = "GPL";
volatile int sink;
#define USE(pointer) asm volatile("" : : "r"(pointer) : "memory")
#define FRAME(size) volatile char bytes[size] __attribute__((aligned(8))); bytes[0] = 1; USE(bytes)
#define SOCKET SEC("socket") int entry(void *ctx)
#define KPROBE SEC("kprobe/vfs_read") int entry(long *ctx)
#define MAP(name, kind, value_type) struct { __uint(type, BPF_MAP_TYPE_##kind); \
    __uint(max_entries, 1); __type(key, int); __type(value, value_type); } name SEC(".maps")
"#;

/// A sandbox that has the files of `programs/`.
fn with_programs() -> Sandbox {
    let sandbox = sandbox!();
    let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bpf/programs");
    for entry in std::fs::read_dir(programs).unwrap().map(Result::unwrap) {
        sandbox.write(entry.file_name(), std::fs::read(entry.path()).unwrap());
    }
    sandbox
}

/// Writes `name.c`, in which `code` starts on line 2.
fn write_source(sandbox: &Sandbox, name: &str, code: &str) {
    sandbox.write("prelude.h", PRELUDE);
    sandbox.write(format!("{name}.c"), format!("#include \"prelude.h\"\n{code}\n"));
}

/// Makes `name.o`, however large its frames are.
fn compile(sandbox: &Sandbox, name: &str, code: &str, flags: &str) {
    write_source(sandbox, name, code);
    sandbox.sh(format!(
        "clang-22 {PLAIN} -mllvm -bpf-stack-size=4096 {flags} -c {name}.c -o {name}.o"
    ));
}

/// The objects in the JSON of `bpf check`, whatever it found.
fn reports(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    let run = sandbox.run(format!("elfwright bpf check --json {arguments}"));
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}
