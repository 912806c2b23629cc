//! `bpf cc` in the place of clang.

use testkit::{Sandbox, Text, sandbox};

use crate::{PLAIN, write_source};

const CC: &str = "ELFWRIGHT_CLANG=clang-22 elfwright bpf cc";
const LARGE: &str = "KPROBE { FRAME(600); return 0; }";

/// It runs its arguments, as ccache does, and adds a line to `runs`.
fn write_wrapper(sandbox: &Sandbox, name: &str) {
    sandbox.write(name, "#!/bin/sh\necho \"$1\" >> runs\nexec \"$@\"\n");
    sandbox.sh(format!("chmod +x {name}"));
}

#[test]
fn a_link_takes_clangs_command_line_even_when_make_names_it_as_clang() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", LARGE);
    sandbox.write("flags", "--target=bpfel -O2 -g");
    sandbox.write("Makefile", "a.o: a.c\n\t$(CLANG) @flags -MD -c $<\n");
    sandbox.sh(r#"ln -s "$(command -v elfwright)" my-bpf-clang
        ELFWRIGHT_CLANG=clang-14 make CLANG=./my-bpf-clang"#);
    sandbox.sh("readelf -sW a.o").has("elfwright_slots");
    sandbox.sh("cat a.d").has("a.o: a.c prelude.h");
}

#[test]
fn what_is_not_a_bpf_compile_goes_to_clang_untouched() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int main(void) { return 3; }");
    for arguments in
        ["--version", "-c a.c -o -", "-target bpf -O2 -S a.c -o -", "-target bpf -E a.c"]
    {
        sandbox
            .sh(format!("{CC} {arguments} > ours; clang-22 {arguments} > theirs; cmp ours theirs"));
    }
    sandbox.fails(format!("{CC} missing.c")).has("no such file or directory: 'missing.c'");
}

#[test]
fn a_file_that_needs_no_change_costs_one_run_of_clang() {
    let sandbox = sandbox!();
    write_wrapper(&sandbox, "ccache");
    let code = "MAP(counts, HASH, int);
    KPROBE { int key = ctx[14], *count = bpf_map_lookup_elem(&counts, &key); return count ? ++*count : 0; }";
    write_source(&sandbox, "a", code);
    sandbox.sh(format!(
        "elfwright bpf cc ./ccache clang-22 {PLAIN} -c a.c -o ours.o
        clang-22 {PLAIN} -c a.c -o theirs.o; cmp ours.o theirs.o"
    ));
    assert_eq!(sandbox.sh("cat runs"), "clang-22\n");
}

#[test]
fn the_newest_versioned_clang_is_found() {
    let sandbox = sandbox!();
    let script = r#"mkdir bin; ln -s "$(command -v elfwright)" bin/bpf-clang
        ln -s "$(command -v clang-14)" bin/clang-9; ln -s "$(command -v clang-22)" bin/clang-22
        PATH=$PWD/bin CLANG= bpf-clang --version"#;
    sandbox.sh(script).has("version 22");
}

#[test]
fn options_come_from_the_environment() {
    let sandbox = sandbox!();
    write_source(&sandbox, "a", LARGE);
    sandbox
        .fails(format!("ELFWRIGHT_BPF_OPTIONS=--no-rewrite {CC} {PLAIN} -c a.c"))
        .has("error[frame-size]");
}
