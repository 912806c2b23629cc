//! A kernel's addresses: from a list of symbols, in an oops, and in a running guest.

use testkit::guest::{Machine, boot};
use testkit::{Sandbox, Text};

use crate::common::built_by;
use crate::fixtures::{HELPERS, dialogue_with};
use crate::profiles::{locations, write_profile};

const SOURCE: &str = "static inline __attribute__((always_inline)) void inner(void (*call)(void)) {
    call();
}
void work(void (*call)(void)) {
    inner(call);
    call();
}
";

/// A small vmlinux and a module, where Debian puts them, and the `kallsyms` of a boot that moved them.
fn small_kernel() -> Sandbox {
    built_by(&format!(
        r#"echo '{SOURCE}' > work.c; gcc -g -O1 -c work.c
        echo 'SECTIONS {{ .text 0xffffffff81000000 : {{ _text = .; _stext = .; . += 48; __pfx_work = .; . += 16; *(.text) _etext = .; }} }}' > script
        ld -e work --build-id -T script work.o -o prog; install -D prog debug/boot/vmlinux-6.0-test
        ld -r --build-id work.o -o m.ko; install -D m.ko debug/lib/modules/6.0-test/kernel/my-module.ko
        nm -n prog | sed s/^ffffffff81/ffffffff9a/ > kallsyms
        printf 'ffffffffc0001000 t in_module\t[ext4]\nffffffffc0001040 d its_data\t[ext4]\n' >> kallsyms
        printf 'ffffffffc0000100 t bpf_prog_0123_spin\t[bpf]\n0000000000001000 A per_cpu\n' >> kallsyms"#
    ))
}

#[test]
fn a_list_names_the_image_modules_and_bpf_programs_and_nothing_past_their_ends() {
    let s = small_kernel();
    let ask =
        |addresses| s.sh(format!("elfwright symbolize --kernel --kallsyms kallsyms {addresses}"));
    ask("ffffffff9a000041 ffffffffc000103f ffffffffc0001040 ffffffffc0000110")
        .has("([kernel.kallsyms]): work\n")
        .has("([ext4]): in_module\n")
        .has("its_data\n  why: it is data")
        .has("([bpf]): bpf_prog_0123_spin\n");
    ask("--json ffffffffc0000140").has(r#""frames":[]"#).has(r#""code":"unknown_size""#);
    let outside = ask("ffffffff99ffffff ffffffff9a000100 ffffffffc0100000 1001");
    assert_eq!(outside.matches("nothing is mapped").count(), 4, "{outside}");

    s.sh("sed -i 's/^[0-9a-f]*/0000000000000000/' kallsyms");
    ask("--json ffffffff9a000041").has(r#""frames":[]"#).has(r#""code":"hidden""#);
    s.fails("elfwright symbolize --kallsyms work.c 0").has("work.c: cannot read kernel symbols");
}

#[test]
fn vmlinux_gives_lines_only_if_it_is_the_kernel_of_the_list() {
    let s = small_kernel();
    let ask = "elfwright symbolize --kallsyms kallsyms --vmlinux prog ffffffff9a000044";
    let expected = s.sh("addr2line -e prog ffffffff81000044");
    s.sh(ask).has("+0xffffffff81000044)").has(expected.trim());
    s.sh("sed -i 's/040 T work/038 T work/' kallsyms");
    s.sh(ask).has("): work\n").has("is not the kernel");
}

#[test]
fn a_vmlinux_that_is_rebuilt_meanwhile_is_checked_again() {
    let s = small_kernel();
    s.sh("sed -i s/48/46/ script; sed -i '1s/^/\u{feff}/; s/$/\r/' kallsyms");
    let dialogue = dialogue_with("elfwright symbolize --json --kallsyms kallsyms --vmlinux prog");
    s.sh(format!(
        "{dialogue}; ask ffffffff9a000001 > first; ask ffffffff9a000044 > before
         ld -e work --build-id -T script work.o -o prog; ask ffffffff9a000044"
    ))
    .has("is not the kernel")
    .lacks("work.c");
    s.sh("cat first").has(r#""function":"_stext""#);
    s.sh("cat before").has("work.c");
}

#[test]
fn a_profile_takes_kernel_names_from_a_list_but_not_from_another_machines_kernel() {
    let s = small_kernel();
    let rows = [
        "[kernel.kallsyms]_text 0123abcd 0xffffffff9a000000 0xffffffffc0000000 0 0xffffffff9a000044",
        "[ext4] - 0xffffffffc0001000 0xffffffffc0002000 0 0xffffffffc0001010",
    ];
    write_profile(&s, "", &rows);
    s.sh("elfwright symbolize --profile in.pb -o out.pb.gz").has("named 0");
    s.sh("elfwright symbolize --profile in.pb -o out.pb.gz --kallsyms kallsyms");
    let found = locations(&s, "out.pb.gz");
    assert!(found[0].starts_with("work ") && found[1].starts_with("in_module "), "{found:?}");
}

#[test]
fn an_oops_gets_lines_by_build_id_or_by_release_and_none_from_another_build() {
    let s = small_kernel();
    let annotate = |oops: &str, options: &str| {
        s.sh(format!(
            r#"{HELPERS}; size=$(printf %#x 0x$(nm -S m.ko | awk '/ work$/ {{ print $2 }}'))
            back=0x$(objdump -d m.ko | awk '/call/ && !seen++ {{ getline; print $1 }}' | tr -d :)
            echo "{oops}" | elfwright symbolize --log {options}"#
        ))
    };
    let cpu = "[ 1.5] CPU: 0 PID: 1 Comm: sh Not tainted";
    s.sh("elfwright publish prog m.ko --store store");
    for (oops, options) in [
        (format!("{cpu} 6.0-test #1\n[ 1.5]  work+$back/$size"), "--debug-dir debug"),
        (format!("{cpu} 6.0-test #1\n ? work+$back/0x1000 [my_module]"), "--debug-dir debug"),
        (format!("{cpu} 7.0-gone #1 $(id prog)\n work+$back/$size"), "--store store"),
        (" work+$back/$size [my_module $(id m.ko)]".into(), "--store store"),
        (" work+$back/$size".into(), "--vmlinux prog"),
    ] {
        annotate(&oops, options)
            .has(" in inner at /")
            .has("work.c:2:5\n        inlined in work at /");
    }
    annotate("\x1b[1m work+$back/$size\x1b[0m", "--vmlinux prog").has("[0m in inner at /");
    annotate("RIP: 0010:work+$back/$size", "--vmlinux prog").has("work.c:6:").lacks("inner");
    annotate(" ? __pfx_work+0x10/0x10", "--vmlinux prog").has(" in work at /").has("work.c:4:");
    annotate(" work+$back/0x200", "--vmlinux prog").lacks("work.c");
    annotate(" work+$back/$size", "--debug-dir debug").lacks("work.c");
}

/// Boots a kernel that has `programs`, and runs `guest/SCRIPT.sh`.
fn in_guest(script: &str, programs: &str, more_setup: &str) -> String {
    let s = built_by("touch prog");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/symbolize/guest");
    s.sh(format!(
        r#"{HELPERS}; mkdir -p root/bin; strip "$(which elfwright)" -o root/bin/elfwright
        gcc -g -O1 -Wall -Werror '{source}/busy.c' -o root/bin/busy; cp "$TOOLS"/guest/bin/busybox {programs} root/bin
        cp --parents $(ldd $(ls root/bin/* | grep -v busybox) | grep -oP '\s\K/\S+' | sort -u) root
        install '{source}/init.sh' root/init; cp '{source}/{script}.sh' root/script.sh
        xz -dc $(find "$TOOLS/linux-6.12/" -name xxhash_generic.ko.xz) > root/module.ko
        {more_setup}"#
    ));
    let [report] = boot(&s, [Machine { kernel: "6.12", arguments: "", disks: &[] }]);
    report
}

#[test]
fn a_running_kernel_is_followed_as_modules_and_programs_are_loaded() {
    let setup = r#"id=$(id root/module.ko); install -D root/module.ko root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
        printf %#x $(($(at root/module.ko xxhash64_update) + 1)) > root/address_in_module"#;
    in_guest("running", "", setup).has("\npassed");
}

#[test]
#[ignore = "it takes minutes in an emulator"]
fn every_sample_of_a_busy_machine_is_named_as_perf_names_it() {
    let setup = r#"for it in af_alg algif_hash; do xz -dc $(find "$TOOLS/linux-6.12/" -name $it.ko.xz) > root/$it.ko; done"#;
    let report = in_guest("sampled", "$(which perf)", setup);
    println!("{report}");
    report.has("\npassed");
}
