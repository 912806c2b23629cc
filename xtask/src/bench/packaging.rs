//! A distribution's debug pipeline, with the links on `PATH` and without; and kernel modules.

use anyhow::Result;

use super::corpus::{self, Input};
use super::job::{Contender, Goal, Job};
use super::split::split_modules_with_gnu;
use crate::setup::debian;

const SMALLER: Goal = Goal::SizeShare(0.6);

pub(super) fn jobs() -> Result<Vec<Job>> {
    debian::install(&["debhelper", "debugedit", "dwz", "elfutils", "gdb"])?;
    let (libraries, tree) = (corpus::ceph_libraries()?, corpus::module_tree()?);
    let netfilter =
        Input { name: "netfilter modules", path: format!("{}/*/kernel/net/netfilter", tree.path) };
    Ok(vec![
        debhelper(&libraries),
        find_debuginfo(&libraries),
        modules(&netfilter, vec![Goal::SizeShare(0.2)]),
        modules(&tree, vec![Goal::Speedup(1.0), Goal::MemoryMiB(1024)]),
    ])
}

/// Runs `script` with the links and without. It must leave only debug files, whose size counts.
fn with_and_without_links(peer: &'static str, script: &str) -> Vec<Contender> {
    vec![
        Contender::new("elfwright", [format!("sh -ec 'PATH=$PWD/links:$PATH; {script}'")]),
        Contender::new(peer, [format!("sh -ec '{script}'")]),
    ]
}

/// gdb finds a type that all the libraries have, from each debug file under `folder`.
fn gdb_knows_a_shared_type(folder: &str) -> String {
    format!(
        r#"files=$(find {folder} -type f -name '*.debug' ! -path '*/.dwz/*'); test -n "$files"
        for file in $files; do
            gdb -nx -batch -iex "set debug-file-directory $PWD/{folder}" \
                -ex 'set language c++' -ex 'ptype struct timespec' "$file" | grep tv_nsec >/dev/null
        done"#
    )
}

fn debhelper(Input { name, path }: &Input) -> Job {
    Job {
        name: "dh_dwz, dh_strip".into(),
        input: name.to_string(),
        prepare: format!(
            r"elfwright install-links links >/dev/null
            mkdir -p debian/demo/usr/lib; cp {path}/* debian/demo/usr/lib
            printf 'Source: demo\nBuild-Depends: debhelper-compat (= 13)\n\nPackage: demo\nArchitecture: any\n' > debian/control
            printf 'demo (1) unstable; urgency=low\n\n  * Demo.\n\n -- Demo <demo@example.org>  Fri, 01 Jan 2027 00:00:00 +0000\n' > debian/changelog"
        ),
        contenders: with_and_without_links(
            "dwz and GNU",
            "export DEB_RULES_REQUIRES_ROOT=no; dh_dwz; dh_strip; rm debian/demo/usr/lib/*.so.*",
        ),
        check: gdb_knows_a_shared_type("debian/.debhelper/demo/dbgsym-root/usr/lib/debug"),
        goals: vec![Goal::Speedup(4.0), SMALLER],
        ..Job::default()
    }
}

/// With Fedora's limits. `debugedit` is the step that elfwright does not replace, and so the floor.
fn find_debuginfo(Input { name, path }: &Input) -> Job {
    const SCRIPT: &str = "export RPM_BUILD_ROOT=$PWD/root RPM_BUILD_DIR=$PWD RPM_PACKAGE_NAME=demo
        find-debuginfo -j$(nproc) --run-dwz --dwz-low-mem-die-limit 10000000 --dwz-max-die-limit 110000000 $PWD
        rm root/usr/lib/*.so.* *.list";
    const DEBUGEDIT: &str = "sh -c 'ls root/usr/lib/* | xargs -n1 -P$(nproc) debugedit -b $PWD -d /usr/src/debug -i -l sources.list'";
    Job {
        name: "find-debuginfo with dwz".into(),
        input: name.to_string(),
        prepare: format!(
            "elfwright install-links links >/dev/null; mkdir -p root/usr/lib; cp {path}/* root/usr/lib"
        ),
        contenders: with_and_without_links("dwz and elfutils", SCRIPT),
        floor: Some(Contender::new("debugedit", [DEBUGEDIT])),
        check: gdb_knows_a_shared_type("root/usr/lib/debug"),
        goals: vec![Goal::AddsShare(0.25), SMALLER],
        ..Job::default()
    }
}

/// The stripped modules are deleted, so that the output is the debug files.
fn modules(Input { name, path }: &Input, goals: Vec<Goal>) -> Job {
    let delete = "find tree -name *.ko -delete";
    let ours = "elfwright split tree --shrink --shared tree/common.debug";
    Job {
        name: "split --shrink --shared".into(),
        input: name.to_string(),
        prepare: format!("cp -r {path} tree; sync"),
        contenders: vec![
            Contender::new("elfwright", [ours, delete]),
            Contender::new("GNU, plain", [&split_modules_with_gnu(), delete]),
        ],
        check: r#"file=$(find tree -name nf_conntrack.ko.debug); readelf -S "$file" | grep debugaltlink >/dev/null
            gdb -nx -batch -ex 'ptype struct sk_buff' "$file" | grep truesize >/dev/null"#
            .into(),
        goals,
        ..Job::default()
    }
}
