//! Scenarios that need a kernel of their own. Each is a script in `nfs/` or `power_cut/`, which
//! passes if it runs to its end. All of one folder share a boot.

use std::sync::LazyLock;

use testkit::guest::{Machine, boot};
use testkit::{Sandbox, Text};

use crate::common::built_by;

/// `prog` is large enough for its space to be reserved ahead, which is what lets a name get to the
/// disk before the bytes. The expected results are made here, on the host.
const INPUTS: &str = r#"
    head -c 400000 /dev/urandom > noise
    echo '__asm__(".section .rodata; .incbin \"noise\"; .text");' > noise.c
    gcc -g -Wl,--build-id prog.c noise.c -o prog
    mkdir -p root/files; cp prog noise root/files; cd root/files
    elfwright strip prog -o stripped
    elfwright objcopy --add-section .noise=noise prog grown
    elfwright split prog -o half
    ld -r -b binary noise -o noise.o
    elfwright link record --into links -- ld -r noise.o -o linked.o
    cd ../.."#;

const PROGRAMS: &str = r#"
    mkdir -p root/{bin,modules}
    strip "$(which elfwright)" -o root/bin/elfwright
    cp "$TOOLS"/guest/{bin/busybox,usr/sbin/{exportfs,rpc.mountd}} "$(which strace)" root/bin
    cp --parents /etc/{netconfig,protocols,services} root
    cp --parents $(ldd root/bin/{elfwright,exportfs,rpc.mountd,strace} | grep -oP '\s\K/\S+' | sort -u) root
    gcc -O1 -Wall -Werror -static "$source/stop_disk.c" -o root/bin/stop-disk
    install "$source/init.sh" root/init
    cp -r "$source/$folder" root/scenarios
    for module in $(sed -n 's/^load_modules //p' root/scenarios/setup.sh); do
        cp $(find "$TOOLS/linux-6.1/" -name $module.ko) root/modules
    done"#;

fn with_scenarios(folder: &str) -> Sandbox {
    let sandbox = built_by(INPUTS);
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/disk");
    sandbox.sh(format!("source='{source}' folder={folder}\n{PROGRAMS}"));
    sandbox
}

fn report_of(sandbox: &Sandbox, disks: &[&str]) -> String {
    let [report] = boot(sandbox, [Machine { kernel: "6.1", arguments: "", disks }]);
    report
}

static NFS: LazyLock<String> = LazyLock::new(|| report_of(&with_scenarios("nfs"), &[]));

static POWER_CUT: LazyLock<String> = LazyLock::new(|| {
    let sandbox = with_scenarios("power_cut");
    sandbox.sh("truncate -s 300M ext4.img xfs.img; mkfs.ext4 -q ext4.img; mkfs.xfs -q xfs.img");
    report_of(&sandbox, &["ext4.img", "xfs.img"])
});

#[test]
fn on_a_full_nfs_server_every_verb_fails_and_nothing_is_lost() {
    NFS.has("passed full_server on nfs");
}

#[test]
fn on_nfs_hard_links_can_be_stripped_by_many_runs_at_once() {
    NFS.has("passed hard_links on nfs");
}

#[test]
fn on_nfs_a_read_only_file_can_be_locked() {
    NFS.has("passed read_only on nfs");
}

#[test]
fn on_nfs_a_signal_leaves_no_temporary_file() {
    NFS.has("passed signals on nfs");
}

#[test]
fn on_nfs_a_publisher_sees_what_the_gc_of_another_client_has_deleted() {
    NFS.has("passed two_clients on nfs");
}

#[track_caller]
fn assert_passes_on_ext4_and_xfs(scenario: &str) {
    POWER_CUT.has(format!("passed {scenario} on ext4")).has(format!("passed {scenario} on xfs"));
}

#[test]
fn the_simulated_power_cut_damages_a_file_that_is_replaced_carelessly() {
    assert_passes_on_ext4_and_xfs("control");
}

#[test]
fn a_power_cut_leaves_the_old_file_or_the_new_one() {
    assert_passes_on_ext4_and_xfs("replace");
}

#[test]
fn a_power_cut_leaves_both_halves_or_the_original() {
    assert_passes_on_ext4_and_xfs("halves");
}

#[test]
fn a_power_cut_does_not_lose_a_file_with_hard_links() {
    assert_passes_on_ext4_and_xfs("hard_links");
}
